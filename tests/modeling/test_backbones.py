import pytest
import torch
from peft import get_peft_model
from transformers import AutoModel, AutoProcessor, GPT2Config, T5Config

import madnet
from madnet.configuration.presets import BACKBONE_TYPES
from madnet.modeling.backbones import BACKBONES
from tests import tiny
from tests.tiny import CONVERSATIONS


@pytest.fixture(scope="module", params=["bert", "roberta"])
def encoder(request, tmp_path_factory):
    return tiny.save_bert(tmp_path_factory.mktemp("encoder"), roberta=request.param == "roberta")


def test_the_encoder_starts_as_the_backbone_on_each_utterance(encoder):
    model, processor = tiny.load(encoder, "hetermpc-bert", graph_init="identity")
    batch = processor(CONVERSATIONS[:1])
    states = model(**batch, output_hidden_states=True).encoder_hidden_states[-1][0]
    bert = AutoModel.from_pretrained(encoder)
    for index, message in enumerate(CONVERSATIONS[0][:-1]):
        expected = bert(**processor.tokenizer(message["text"], return_tensors="pt")).last_hidden_state[0]
        torch.testing.assert_close(states[batch["utterance_ids"][0] == index], expected, atol=1e-5, rtol=1e-5)


def test_it_learns_a_reply_and_writes_it_again_once_saved(encoder, tmp_path):
    conversation = [{"speaker": "a", "text": "up?"}, {"speaker": "b", "text": "yes", "reply_to": 0}]
    settings = {"num_train_epochs": 40, "em_iterations": 0, "learning_rate": 1e-2, "freeze_embeddings": False}
    tiny.trainer(encoder, tmp_path, [conversation], "hetermpc-bert", **settings).train()
    model, processor = AutoModel.from_pretrained(tmp_path), AutoProcessor.from_pretrained(tmp_path)
    assert processor.batch_decode(model.generate(**processor([conversation])), skip_special_tokens=True) == ["yes"]


def test_its_separator_stays_text(encoder):
    processor = madnet.MadNetProcessor.from_backbone(encoder, "hetermpc-bert")
    separator = processor.tokenizer.sep_token
    labels = processor([[CONVERSATIONS[0][0], {"speaker": "b", "text": f"a {separator} b"}]])["labels"]
    assert (labels == processor.tokenizer.sep_token_id).sum() == 1


def test_lora_trains_the_whole_of_a_new_decoder(encoder):
    model, processor = tiny.load(encoder, "hetermpc-bert")
    adapted = get_peft_model(model, madnet.lora_config(model))
    adapted.train()(**processor(CONVERSATIONS)).loss.backward()
    trained = [name for name, weight in adapted.named_parameters() if weight.grad is not None]
    assert any("decoder.layers.1" in name and "fc1" in name for name in trained)
    assert not any("encoder.layers.1" in name and "fc1" in name for name in trained)


@pytest.mark.parametrize("load", [madnet.MadNetForConditionalGeneration, madnet.MadNetProcessor])
@pytest.mark.parametrize("config", [T5Config(), GPT2Config()])
def test_a_backbone_of_another_kind_is_refused_by_name(tmp_path, config, load):
    config.save_pretrained(tmp_path)
    with pytest.raises(madnet.InputError, match=f"'{config.model_type}'.*bart, bert, roberta"):
        load.from_backbone(tmp_path)


def test_a_preset_that_names_a_family_takes_no_other(backbone, encoder):
    for name, preset in [(backbone, "hetermpc-bert"), (encoder, "hetermpc-bart")]:
        with pytest.raises(madnet.InputError, match=preset):
            tiny.load(name, preset)


def test_every_accepted_family_has_a_loader():
    assert set(BACKBONE_TYPES) == set(BACKBONES)


@pytest.mark.parametrize("save", [tiny.save_backbone, tiny.save_bert])
def test_a_backbone_is_found_by_the_options_of_from_pretrained(save, tmp_path):
    save(tmp_path / "inner")
    model, processor = tiny.load(tmp_path / "inner")
    found = type(model).from_backbone(tmp_path, subfolder="inner")
    assert torch.equal(found.get_input_embeddings().weight, model.get_input_embeddings().weight)
    assert len(type(processor).from_backbone(tmp_path, subfolder="inner").tokenizer) == len(processor.tokenizer)
