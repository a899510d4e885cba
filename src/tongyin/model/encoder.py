"""BERT's own weights, run on packed sequences."""

import torch
from torch import nn
from torch.nn import functional
from transformers import BertModel

from tongyin.model.packing import Packed


def encode(bert: BertModel, embedded: torch.Tensor, batch: Packed, layers: int | None = None) -> torch.Tensor:
    """Hidden states [len(batch.read), width] after `layers` layers, from token embeddings [tokens, width]."""
    tables = bert.embeddings
    embedded = embedded + tables.position_embeddings(batch.positions) + tables.token_type_embeddings(batch.segments)
    hidden = tables.dropout(tables.LayerNorm(embedded))
    stack = bert.encoder.layer[:layers]
    for layer in stack:
        context = _attend(layer.attention.self, hidden, batch)
        if layer is stack[-1]:  # nothing attends to the last layer, so only the wanted rows go on
            context, hidden = context.index_select(0, batch.read), hidden.index_select(0, batch.read)
        hidden = layer.attention.output(context, hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    return hidden


def _attend(attention: nn.Module, hidden: torch.Tensor, batch: Packed) -> torch.Tensor:
    projected = [attention.get_submodule(name)(hidden) for name in ("query", "key", "value")]
    dropout = attention.dropout.p if attention.training else 0.0  # type: ignore[union-attr]
    contexts = []
    for group in batch.groups:
        shape = (*group.rows.shape, attention.num_attention_heads, -1)
        query, key, value = (
            part.index_select(0, group.rows.flatten()).view(shape).transpose(1, 2)  # type: ignore[arg-type]
            for part in projected
        )
        context = functional.scaled_dot_product_attention(query, key, value, group.real[:, None, None], dropout)
        contexts.append(context.transpose(1, 2).flatten(2).flatten(0, 1))
    return torch.cat(contexts).index_select(0, batch.ungroup)
