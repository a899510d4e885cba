"""PmBERT's embedding: a vector for each sound, added to those of the tokens that are read that way."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from tongyin.sound.languages import Language
from tongyin.sound.words import character_counts

NO_SOUND = 0
MASKED_SOUND = 1


def token_counts(vocabulary: Sequence[str], rows: int) -> torch.Tensor:
    """How common each token is in simplified text, for an embedding table that may have spare rows."""
    counts = torch.zeros(rows)
    counts[: len(vocabulary)] = torch.tensor([character_counts("cmn")[token] for token in vocabulary])
    return counts


def sound_ids(vocabulary: Sequence[str], rows: int, language: Language, representation: str) -> torch.Tensor:
    """[rows, parts]. No two parts share an id, so that one table holds initials, finals and tones."""
    readings = [language.sound_parts(token, representation) if len(token) == 1 else () for token in vocabulary]
    units = sorted({unit for reading in readings for unit in enumerate(reading)})
    ids = {unit: index for index, unit in enumerate(units, MASKED_SOUND + 1)}
    silent = [NO_SOUND] * max(1, *map(len, readings))
    table = [[ids[unit] for unit in enumerate(reading)] or silent for reading in readings]
    return torch.tensor(table + [silent] * (rows - len(table)))


class SoundEmbedding(nn.Module):
    """`of_token` is saved with the weights, so a newer pinyin dictionary cannot change a trained model.

    With `parallel`, every token gets its sound. Without, a sound only stands in for a masked token in pretraining.
    """

    of_token: torch.Tensor

    def __init__(self, of_token: torch.Tensor, weight: torch.Tensor, representation: str, parallel: bool) -> None:
        super().__init__()
        self.weight, self.representation, self.parallel = nn.Parameter(weight), representation, parallel
        self.register_buffer("of_token", of_token)

    @classmethod
    def for_vocabulary(
        cls, vocabulary: Sequence[str], words: torch.Tensor, language: Language, representation: str = "syllable"
    ) -> "SoundEmbedding":
        """All zeros, so that the model starts out equal to its base."""
        of_token = sound_ids(vocabulary, len(words), language, representation)
        sounds = max(int(of_token.max()), MASKED_SOUND) + 1
        return cls(of_token, torch.zeros(sounds, words.shape[1]), representation, parallel=True)

    def forward(self, sounds: torch.Tensor) -> torch.Tensor:
        """The sum of the vectors for the parts along the last axis."""
        return functional.embedding(sounds, self.weight, padding_idx=NO_SOUND).sum(dim=-2)

    def of_part(self) -> torch.Tensor:
        """[sounds, parts]: whether a part can have a sound."""
        possible = self.of_token.new_zeros((len(self.weight), self.of_token.shape[1]), dtype=torch.bool)
        return possible.scatter(0, self.of_token, True)

    def means(self, rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """For each sound, the weighted mean of the rows of its tokens."""
        sums, totals = torch.zeros(len(self.weight), rows.shape[1]), torch.zeros(len(self.weight))
        for part in self.of_token.T:
            sums.index_add_(0, part, rows * weights[:, None])
            totals.index_add_(0, part, weights)
        return sums / totals.clamp(min=1e-9)[:, None]

    @torch.no_grad()
    def start_from_homophones(self, vocabulary: Sequence[str], words: torch.Tensor, scale: float) -> None:
        """Point each sound at what sets its characters apart from Han characters at large."""
        weights = (token_counts(vocabulary, len(words)) + 1).sqrt() * (self.of_token[:, 0] != NO_SOUND)
        centred = words - weights @ words / weights.sum().clamp(min=1)
        self.weight.copy_(scale * self.means(centred, weights))
