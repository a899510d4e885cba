"""A BERT that pretrains in a minute on one core: two narrow layers, and the commonest tokens of the default base."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import torch
from torch.nn.functional import pad
from transformers import BertConfig, BertForPreTraining, BertModel

from tongyin.defaults import DEFAULT_BASE
from tongyin.encoding.markers import MARKER_TOKENS
from tongyin.encoding.tokens import Tokenizer
from tongyin.model.weights import load_base
from tongyin.storage.folders import find_model

TOKENS = 4000
WIDTH = 96
POSITIONS = 80
EMBEDDING_SCALE = 0.05
FREQUENCIES = torch.pi * (torch.arange(1, 9) * 0.618 % 1)
POSITION_WIDTH = 2 * len(FREQUENCIES)
MARKERS_PER_TOKEN = 0.45  # 70% of the sequences have one after each word
NEIGHBOURS = (-2, -1, 1, 2)


def write_small_base(texts: Iterable[str], folder: Path, has_markers: bool = False) -> Path:
    """Its embeddings are the main directions of the default base's, and its layers are nearly random."""
    source = find_model(DEFAULT_BASE)
    tokenizer, embeddings = Tokenizer.load(source), load_base(source).bert.embeddings
    characters = Counter(character for text in texts for character in text)
    counts: Counter[int] = Counter()
    for character, count in characters.items():
        counts.update(dict.fromkeys(tokenizer.tokenize(character).ids.tolist(), count))
    special = [
        tokenizer.ids[token] for token in ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *MARKER_TOKENS["plain"])
    ]
    kept = list(dict.fromkeys([*special, *(index for index, _ in counts.most_common())]))[:TOKENS]
    # The output biases start at each token's frequency. A short run is otherwise spent on learning the marker's.
    counts[special[-1]] = int(has_markers * MARKERS_PER_TOKEN * counts.total())
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(kept), hidden_size=WIDTH, num_hidden_layers=2, num_attention_heads=len(NEIGHBOURS),
        intermediate_size=4 * WIDTH, max_position_embeddings=POSITIONS, initializer_range=EMBEDDING_SCALE,
    )  # fmt: skip
    small = BertForPreTraining(config)
    with torch.no_grad():
        words = _narrowed(embeddings.word_embeddings.weight[kept])
        small.bert.embeddings.word_embeddings.weight.copy_(pad(words, (POSITION_WIDTH, 0)))
        small.bert.embeddings.token_type_embeddings.weight.zero_()
        _attend_to_neighbours(small.bert)
        small.cls.predictions.bias.copy_(torch.tensor([counts[index] + 1.0 for index in kept]).log())
    small.save_pretrained(folder)
    Tokenizer([tokenizer.vocabulary[index] for index in kept]).save(folder)
    return folder


def _narrowed(rows: torch.Tensor) -> torch.Tensor:
    centred = rows - rows.mean(dim=0)
    narrow = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[: WIDTH - POSITION_WIDTH].T
    return narrow * EMBEDDING_SCALE / narrow.std()


def _attend_to_neighbours(bert: BertModel) -> None:
    """Start each head of the first layer on one neighbour. So short a run would otherwise be spent finding them."""
    angles = torch.arange(POSITIONS)[:, None] * FREQUENCIES
    waves = 2**0.5 * EMBEDDING_SCALE * torch.cat([angles.cos(), angles.sin()], dim=1)
    bert.embeddings.position_embeddings.weight.copy_(pad(waves, (0, WIDTH - POSITION_WIDTH)))
    attention = bert.encoder.layer[0].attention.self
    for head, offset in enumerate(NEIGHBOURS):
        cos, sin = (torch.diag(wave(offset * FREQUENCIES)) for wave in (torch.cos, torch.sin))
        rotation = torch.cat([torch.cat([cos, -sin], dim=1), torch.cat([sin, cos], dim=1)])
        start = head * WIDTH // len(NEIGHBOURS)
        for projection, block in ((attention.query, rotation), (attention.key, torch.eye(POSITION_WIDTH))):
            projection.weight[start : start + POSITION_WIDTH] = pad(1.5 * block, (0, WIDTH - POSITION_WIDTH))
