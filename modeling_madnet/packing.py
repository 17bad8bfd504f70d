"""Running BART's layers on real tokens only.

All of a Transformer layer but its attention treats each token alone, so it can run on `[tokens, hidden]` with no
padding. Only the attention weights need rows, and `PackedAttention` pads just for them.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS
from transformers.models.bart.modeling_bart import BartAttention, eager_attention_forward


@dataclass(frozen=True)
class Packing:
    """Where the items of a packed `[items, ...]` tensor stand in a padded `[rows, width, ...]` one."""

    mask: Tensor  # [rows, width], true at real items
    index: Tensor  # [items], into the flattened mask

    @classmethod
    def of(cls, mask: Tensor) -> "Packing":
        return cls(mask, mask.flatten().nonzero().squeeze(1))

    @classmethod
    def at(cls, rows: Tensor, columns: Tensor, row_count: int) -> "Packing":
        width = int(columns.max()) + 1
        index = rows * width + columns
        return cls(torch.zeros(row_count * width, dtype=torch.bool).index_fill_(0, index, True).view(-1, width), index)

    @property
    def columns(self) -> Tensor:
        return self.index % self.mask.shape[1]

    @property
    def rows(self) -> Tensor:
        return self.index // self.mask.shape[1]

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.index)

    def pad(self, packed: Tensor) -> Tensor:
        padded = packed.new_zeros(self.mask.numel(), *packed.shape[1:])
        return padded.index_copy_(0, self.index, packed).unflatten(0, self.mask.shape)


def additive_mask(allowed: Tensor, dtype: torch.dtype) -> Tensor:
    """Eager attention adds its mask to the scores, so a boolean one would be silently wrong."""
    return torch.zeros_like(allowed, dtype=dtype).masked_fill_(~allowed, torch.finfo(dtype).min)


def with_positions(stack: Any, embedded: Tensor, positions: Tensor) -> Tensor:
    """The input to the first layer of BART's encoder or decoder, from the packed tokens' word embeddings."""
    tokens = stack.layernorm_embedding(embedded + stack.embed_positions(positions, position_ids=positions)[0])
    return nn.functional.dropout(tokens, stack.config.dropout, stack.training)


class PackedAttention(BartAttention):
    """BART's attention, which also takes packed tokens when told their `packing`.

    Where it attends to other tokens, `cross_packings` puts the queries and those tokens in rows that match.
    """

    def forward(
        self,
        hidden_states: Tensor,
        key_value_states: Tensor | None = None,
        attention_mask: Tensor | None = None,
        packing: Packing | None = None,
        cross_packings: tuple[Packing, Packing] | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor | None]:
        if packing is None:
            return super().forward(hidden_states, key_value_states, attention_mask=attention_mask, **kwargs)

        sources, source_packing = hidden_states, packing
        if key_value_states is not None and cross_packings is not None:
            sources, (packing, source_packing) = key_value_states, cross_packings

        def heads(packed: Tensor, layout: Packing) -> Tensor:  # [rows, heads, width, head size]
            return layout.pad(packed).unflatten(-1, (self.num_heads, self.head_dim)).transpose(1, 2)

        attend = ALL_ATTENTION_FUNCTIONS.get_interface(self.config._attn_implementation, eager_attention_forward)
        attended, weights = attend(
            self,
            heads(self.q_proj(hidden_states), packing),
            heads(self.k_proj(sources), source_packing),
            heads(self.v_proj(sources), source_packing),
            attention_mask,
            dropout=self.dropout if self.training else 0.0,
            scaling=self.scaling,
        )
        return self.out_proj(packing.pack(attended.flatten(2))), weights


def allow_packing(layers: nn.Module) -> None:
    """Teach BART layers to take packed tokens. Their weights and names stay as they are."""
    for module in layers.modules():
        if type(module) is BartAttention:
            module.__class__ = PackedAttention
