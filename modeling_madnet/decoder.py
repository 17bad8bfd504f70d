"""The backbone's decoder (HeterMPC section 4.4), with a way to read known responses without their padding."""

import torch
from torch import Tensor
from transformers.models.bart.modeling_bart import BartDecoder

from madnet.configuration import MadNetConfig
from madnet.modeling.encoder import MadNetEncoderOutput
from madnet.modeling.layout import ResponseLayout
from madnet.modeling.packing import Packing, additive_mask, allow_packing, with_positions


class MadNetDecoder(BartDecoder):
    def __init__(self, config: MadNetConfig) -> None:
        super().__init__(config)
        allow_packing(self.layers)

    def read_packed(self, responses: ResponseLayout, encoded: MadNetEncoderOutput, memory_packing: Packing) -> Tensor:
        """What `forward` gives at the responses' real tokens, as `[tokens, hidden]`."""
        return decode_packed(
            self,
            self.embed_tokens(responses.input_ids),
            responses.by_response,
            memory_packing.pack(encoded["last_hidden_state"]),
            encoded["cross_attention_mask"],
            (responses.by_context, memory_packing),
        )


def decode_packed(
    decoder: BartDecoder,
    embedded: Tensor,
    packing: Packing,
    memory: Tensor,
    memory_mask: Tensor,
    cross_packings: tuple[Packing, Packing],
) -> Tensor:
    """Any BART decoder that allows packing, on packed word embeddings and a packed memory."""
    tokens, width = with_positions(decoder, embedded, packing.columns), packing.mask.shape[1]
    earlier = torch.ones(1, 1, width, width, dtype=torch.bool, device=tokens.device).tril()
    causal_mask = additive_mask(earlier, tokens.dtype)
    for layer in decoder.layers:
        # Tensors go by position, where gradient checkpointing looks for them.
        tokens = layer(tokens, causal_mask, memory, memory_mask, packing=packing, cross_packings=cross_packings)
    return tokens
