"""Two CPU processes, over loopback."""

import json

import pytest

from tests import processes, tiny

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}
WORKER = ("-m", "tests.trainer.one_of_several")


def torchrun(port, *options):
    return "-m", "torch.distributed.run", "--master_addr", "127.0.0.1", "--master_port", port, *options


def test_two_processes_share_the_e_step_and_agree_with_one(backbone, tmp_path):
    alone = processes.start(*WORKER, backbone, tmp_path / "one")
    launcher = torchrun(processes.free_port(), "--nproc_per_node", 2)
    processes.run(*launcher, *WORKER, backbone, tmp_path / "two", **LOOPBACK)
    processes.finish(alone)
    files = ("one/seen-0.json", "two/seen-0.json", "two/seen-1.json")
    runs = [json.loads((tmp_path / name).read_text()) for name in files]

    for name, size in (("uneven", 51), ("small", 3)):
        one, first, second = (run[name] for run in runs)
        for same in ("labels", "history", "references"):
            assert one[same] == first[same] == second[same]
        assert len(one["references"]) == size
        assert first["loss"] == second["loss"] == pytest.approx(one["loss"], abs=1e-5)
        assert first["weights"] == second["weights"]
        assert first["e_step_passes"] + second["e_step_passes"] == one["e_step_passes"] > 0
        assert (second["e_step_passes"] == 0) == (name == "small")
        assert (tmp_path / "one" / name / "silver_labels.jsonl").read_text() == (
            tmp_path / "two" / name / "silver_labels.jsonl"
        ).read_text()


def train_command(backbone, tmp_path, folder, module="madnet"):
    chat = processes.write_chat(tmp_path / f"{folder}.jsonl", [{**r, "chat": "c"} for r in tiny.chat_records(60)])
    return "-m", module, "train", chat, "--backbone", backbone, "--output_dir", tmp_path / folder, "--use_cpu"


def test_two_nodes_with_separate_folders_end_alike_and_cleanly(backbone, tmp_path):
    port = processes.free_port()
    nodes = [
        processes.start(
            *torchrun(port, "--nnodes", 2, "--node_rank", node),
            *train_command(backbone, tmp_path, f"node{node}", "tests.trainer.leaving_no_threads"),
            "--save_on_each_node",
            **LOOPBACK,
        )
        for node in (0, 1)
    ]
    outputs = [processes.finish(node) for node in nodes]
    assert json.loads(outputs[0])["em_history"][0]["em_labels"] > 0
    assert outputs[1] == ""
    for name in ("model.safetensors", "silver_labels.jsonl", "checkpoint-2/silver_labels.jsonl"):
        assert (tmp_path / "node0" / name).read_bytes() == (tmp_path / "node1" / name).read_bytes()


def test_accelerate_launch(backbone, tmp_path):
    # `--cpu` would silently run one process.
    launcher = "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2
    address = "--main_process_ip", "127.0.0.1", "--main_process_port", processes.free_port()
    processes.run(*launcher, *address, *train_command(backbone, tmp_path, "bot"), **LOOPBACK)
    summary = json.loads((tmp_path / "bot" / "config.json").read_text())["training_summary"]
    assert summary["settings"]["world_size"] == 2
    assert sorted(path.name for path in tmp_path.glob("bot/checkpoint-*/rng*")) == [
        "rng_state_0.pth",
        "rng_state_1.pth",
    ]
