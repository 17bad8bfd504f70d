"""What each process of a distributed run does: `python -m tests.trainer.one_of_several BACKBONE FOLDER`."""

import json
import sys
from pathlib import Path

import madnet
from madnet.trainer.process_group import leaving_process_group
from tests import tiny


def observe(backbone, folder):
    seen = {}
    # The small set is one block of the E step, so the second process has nothing to relabel.
    for name, size in (("uneven", 51), ("small", 3)):
        dataset = madnet.load_dataset(tiny.chat_records(140, given_share=0.2), max_context=3, max_examples=size)
        settings = {"num_train_epochs": 0, "predict_with_generate": True, "generation_max_length": 4}
        settings["em_batch_tokens"] = 1024  # for blocks of 32 messages
        trainer = tiny.trainer(backbone, Path(folder, name), dataset, gradient_checkpointing=True, **settings)
        passes = []
        trainer.model.get_encoder().register_forward_pre_hook(lambda encoder, _, p=passes: p.append(encoder.training))
        predicted = trainer.predict(dataset)
        passes.clear()
        trainer.train()
        seen[name] = {
            "labels": [[link.id, link.posterior] for link in trainer.em.labels.links.values()],
            "history": trainer.em.history,
            "references": [[token for token in row if token > 1] for row in predicted.label_ids.tolist()],
            "loss": predicted.metrics["test_loss"],
            "e_step_passes": passes.count(False),
            "weights": sum(parameter.sum().item() for parameter in trainer.model.parameters()),
        }
    Path(folder, f"seen-{trainer.args.process_index}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    with leaving_process_group():
        observe(*sys.argv[1:])
