"""Batches with little padding."""

from collections.abc import Sequence
from itertools import groupby

import torch
from torch import Tensor, nn

from benchmarks.flat.text import Joined
from madnet.modeling.packing import Packing

MICRO_BATCHES = 4


def by_length(lengths: Sequence[int], parts: int = MICRO_BATCHES) -> list[list[int]]:
    """The indices, in at most `parts` groups of like length."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__)
    size = -(-len(order) // parts)
    return [order[start : start + size] for start in range(0, len(order), size)]


def by_context(examples: Sequence[Joined]) -> list[list[int]]:
    """The indices of each run of neighbours with one context."""
    return [list(run) for _, run in groupby(range(len(examples)), key=lambda index: examples[index].context)]


def embed(embeddings: nn.Embedding, rows: Sequence[Sequence[int]]) -> Tensor:
    """The rows one after another, in one look-up, since each look-up's gradient is as large as the whole table."""
    return embeddings(torch.tensor([token for row in rows for token in row], device=embeddings.weight.device))


def _mask(lengths: Sequence[int], device: torch.device) -> Tensor:
    return torch.arange(max(lengths), device=device) < torch.tensor(lengths, device=device)[:, None]


def packing(lengths: Sequence[int], device: torch.device) -> Packing:
    return Packing.of(_mask(lengths, device))


def padded(rows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """The rows padded on the right, and the mask of what is real."""
    mask = _mask([len(row) for row in rows], rows[0].device)
    return nn.utils.rnn.pad_sequence(list(rows), batch_first=True), mask


def left_padded(rows: Sequence[Sequence[int]], filler: int, device: torch.device) -> tuple[Tensor, Tensor]:
    width = max(map(len, rows))
    tokens = [[filler] * (width - len(row)) + list(row) for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(tokens, device=device), torch.tensor(mask, device=device)


def summed_losses(logits: Tensor, labels: Sequence[Sequence[int]]) -> list[Tensor]:
    """Each response's loss, from the logits of all their tokens one after another."""
    targets = torch.tensor([token for row in labels for token in row], device=logits.device)
    losses = nn.functional.cross_entropy(logits.float(), targets, reduction="none")
    return [part.sum() for part in losses.split([len(row) for row in labels])]
