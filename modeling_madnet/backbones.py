"""Starting a MADNet from a pretrained model. Each family of checkpoints is one `Backbone`."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any, Protocol

from torch import nn
from transformers import AutoModel, AutoTokenizer, BartConfig, PreTrainedConfig
from transformers.utils import logging

from madnet.configuration import MadNetConfig, get_preset
from madnet.configuration.pretrained import backbone_config, finding_checkpoint, hub_options_of
from madnet.errors import InputError
from madnet.modeling.base import is_new_parameter

Name = str | os.PathLike[str]
_CONFIG_FIELDS = frozenset(field.name for field in fields(MadNetConfig))


class Backbone(Protocol):
    def shape(self, name: Name, source: Any, hub_options: dict[str, Any]) -> dict[str, Any]:
        """The fields of `MadNetConfig` that follow from the checkpoint's own config."""

    def load(self, model_class: Any, name: Name, config: MadNetConfig, options: dict[str, Any]) -> tuple[Any, set[str]]:
        """The model with the checkpoint's weights in it, and the names of those that the checkpoint lacks."""


class Bart:
    """MADNet keeps BART's names, so the weights load as they are."""

    def shape(self, name: Name, source: Any, hub_options: dict[str, Any]) -> dict[str, Any]:
        # A backbone's own task and labels are not ours.
        generic = {field.name for field in fields(PreTrainedConfig)} - {"is_encoder_decoder"}
        return {field.name: getattr(source, field.name) for field in fields(BartConfig) if field.name not in generic}

    def load(self, model_class: Any, name: Name, config: MadNetConfig, options: dict[str, Any]) -> tuple[Any, set[str]]:
        model, report = model_class.from_pretrained(name, config=config, output_loading_info=True, **options)
        return model, {key for key in report["missing_keys"] if not is_new_parameter(key)}


class Bert:
    """BERT's layers compute what BART's encoder layers do, under other names. The decoder starts at random."""

    _LAYER_PARTS = (
        ("attention.self.query", "self_attn.q_proj"),
        ("attention.self.key", "self_attn.k_proj"),
        ("attention.self.value", "self_attn.v_proj"),
        ("attention.output.dense", "self_attn.out_proj"),
        ("attention.output.LayerNorm", "self_attn_layer_norm"),
        ("intermediate.dense", "fc1"),
        ("output.dense", "fc2"),
        ("output.LayerNorm", "final_layer_norm"),
    )

    def first_position(self, source: Any) -> int:
        return 0

    def shape(self, name: Name, source: Any, hub_options: dict[str, Any]) -> dict[str, Any]:
        if source.is_decoder or getattr(source, "position_embedding_type", "absolute") != "absolute":
            raise InputError(f"{name} is a causal or relative-position {source.model_type!r}, which is not supported")
        tokenizer = AutoTokenizer.from_pretrained(name, **hub_options)
        return {
            "vocab_size": source.vocab_size,
            "d_model": source.hidden_size,
            "max_position_embeddings": source.max_position_embeddings - self.first_position(source),
            "encoder_layers": source.num_hidden_layers,
            "decoder_layers": min(6, source.num_hidden_layers),  # HeterMPC's L3
            **dict.fromkeys(("encoder_attention_heads", "decoder_attention_heads"), source.num_attention_heads),
            **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim"), source.intermediate_size),
            "activation_function": source.hidden_act,
            "dropout": source.hidden_dropout_prob,
            "attention_dropout": source.attention_probs_dropout_prob,
            "init_std": source.initializer_range,
            "encoder_norm_eps": source.layer_norm_eps,
            "pretrained_decoder": False,
            "pad_token_id": tokenizer.pad_token_id,
            "bos_token_id": tokenizer.cls_token_id,
            **dict.fromkeys(("eos_token_id", "decoder_start_token_id"), tokenizer.sep_token_id),
            "forced_eos_token_id": None,
        }

    def load(self, model_class: Any, name: Name, config: MadNetConfig, options: dict[str, Any]) -> tuple[Any, set[str]]:
        hub_options = {option: options.pop(option) for option in hub_options_of(options)}
        bert, report = AutoModel.from_pretrained(
            name, add_pooling_layer=False, output_loading_info=True, dtype="float32", **hub_options
        )
        embeddings = bert.embeddings
        # An utterance is one segment, so the segment's vector is part of every position's.
        positions = embeddings.position_embeddings.weight[self.first_position(bert.config) :]
        positions = positions + embeddings.token_type_embeddings.weight[0]
        weights = {
            "model.shared.weight": embeddings.word_embeddings.weight.detach(),
            "model.encoder.embed_positions.weight": nn.functional.pad(positions.detach(), (0, 0, 2, 0)),  # BART skips 2
            **embeddings.LayerNorm.state_dict(prefix="model.encoder.layernorm_embedding."),
        }
        for index, layer in enumerate(bert.encoder.layer):
            for theirs, ours in self._LAYER_PARTS:
                weights |= layer.get_submodule(theirs).state_dict(prefix=f"model.encoder.layers.{index}.{ours}.")
        return model_class.from_pretrained(None, config=config, state_dict=weights, **options), report["missing_keys"]


class Roberta(Bert):
    def first_position(self, source: Any) -> int:
        return int(source.pad_token_id) + 1


BACKBONES: dict[str, Backbone] = {"bart": Bart(), "bert": Bert(), "roberta": Roberta(), "xlm-roberta": Roberta()}


def config_on_backbone(name: Name, preset: str, **options: Any) -> tuple[MadNetConfig, str]:
    """A MADNet's config, with the fields among `options`, and the backbone's type. No weights are read."""
    source = backbone_config(name, preset, **hub_options_of(options))
    settings = {option: value for option, value in options.items() if option in _CONFIG_FIELDS}
    # A local path may hold its owner's name, and the config gets pushed.
    hub_name = None if Path(name).exists() else str(name)
    with finding_checkpoint(name):
        shape = BACKBONES[source.model_type].shape(name, source, hub_options_of(options))
    config = MadNetConfig(**{**shape, **get_preset(preset).model, "preset": preset, "backbone": hub_name, **settings})
    return config, source.model_type


def load_backbone(model_class: Any, name: Name, preset: str, **options: Any) -> Any:
    config, kind = config_on_backbone(name, preset, **options)
    loading = {option: value for option, value in options.items() if option not in _CONFIG_FIELDS}
    loading["dtype"] = options.get("dtype", "float32")

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # the load report would list every graph weight as missing
    try:
        with finding_checkpoint(name):
            model, missing = BACKBONES[kind].load(model_class, name, config, loading)
    finally:
        logging.set_verbosity(verbosity)
    if missing:
        raise InputError(
            f"{name} is not a whole {kind.upper()}: it lacks {len(missing)} weights, such as {min(missing)}"
        )
    return model
