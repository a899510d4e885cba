"""A BERT with random weights, for pretraining from nothing."""

from typing import NamedTuple

import numpy as np
import torch
from transformers import BertConfig, BertForPreTraining, BertModel

from tongyin.nn.networks import LanguageNetwork
from tongyin.nn.tokens import Tokenizer


class Size(NamedTuple):
    layers: int
    width: int
    heads: int


SIZES = {"tiny": Size(2, 128, 4), "small": Size(4, 256, 4), "base": Size(12, 768, 12)}
POSITIONS = 512
# Multiples of the golden ratio, so that the waves come into step at no distance but zero.
FREQUENCIES = torch.pi * (torch.arange(1, 17) * 0.618 % 1)
NEIGHBOURS = (-2, -1, 1, 2)
SHARPNESS = 1.5


def random_network(size: str, tokenizer: Tokenizer, counts: np.ndarray, dropout: float, seed: int) -> LanguageNetwork:
    """Return a BERT with random weights. It starts out guessing each token as often as `counts` has it."""
    layers, width, heads = SIZES[size]
    config = BertConfig(
        vocab_size=len(tokenizer.vocabulary),
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=4 * width,
        max_position_embeddings=POSITIONS,
        pad_token_id=tokenizer.ids.get("[PAD]"),
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
    )
    torch.manual_seed(seed)
    model = BertForPreTraining(config)
    with torch.no_grad():
        model.cls.predictions.bias.copy_(torch.from_numpy(np.log((counts + 1) / (counts + 1).sum())))
        _attend_to_neighbours(model.bert)
    return LanguageNetwork(model.bert, None, model.cls.predictions)


def _attend_to_neighbours(bert: BertModel) -> None:
    """Start four heads of the first layer on one neighbour each. Finding them otherwise takes thousands of steps."""
    tables = bert.embeddings
    config = bert.config
    used = 2 * len(FREQUENCIES)
    tables.word_embeddings.weight[:, :used] = 0
    tables.position_embeddings.weight.zero_()
    tables.token_type_embeddings.weight.zero_()
    angles = torch.arange(POSITIONS)[:, None] * FREQUENCIES
    waves = torch.cat([angles.cos(), angles.sin()], dim=1)
    tables.position_embeddings.weight[:, :used] = 2**0.5 * config.initializer_range * waves
    attention = bert.encoder.layer[0].attention.self
    for head, offset in enumerate(NEIGHBOURS):
        cos, sin = (torch.diag(wave(offset * FREQUENCIES)) for wave in (torch.cos, torch.sin))
        rotation = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)])
        start = head * config.hidden_size // config.num_attention_heads
        for projection, block in ((attention.query, rotation), (attention.key, torch.eye(used))):
            projection.weight[start : start + used] = 0
            projection.weight[start : start + used, :used] = SHARPNESS * block
