"""PmBERT's embedding: one vector for each syllable, added to those of the tokens that are read that way."""

from collections.abc import Sequence

import torch
from torch import nn

from tongyin.sound.languages import Language
from tongyin.sound.words import character_counts

NO_SOUND = 0
MASKED_SOUND = 1


def token_counts(vocabulary: Sequence[str], rows: int) -> torch.Tensor:
    """How common each token is in simplified text, for an embedding table that may have spare rows."""
    counts = torch.zeros(rows)
    counts[: len(vocabulary)] = torch.tensor([character_counts()[token] for token in vocabulary])
    return counts


class SoundEmbedding(nn.Module):
    """`of_token` is saved with the weights, so a newer pinyin dictionary cannot change a trained model."""

    of_token: torch.Tensor

    def __init__(self, tokens: int, sounds: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(sounds, width))
        self.register_buffer("of_token", torch.zeros(tokens, dtype=torch.int64))

    @classmethod
    def for_vocabulary(cls, vocabulary: Sequence[str], words: torch.Tensor, language: Language) -> "SoundEmbedding":
        """All zeros, so that the model starts out equal to its base."""
        readings = [language.main_reading(token) if len(token) == 1 else "" for token in vocabulary]
        ids = {syllable: index for index, syllable in enumerate(sorted(set(readings) - {""}), MASKED_SOUND + 1)}
        embedding = cls(len(words), len(ids) + MASKED_SOUND + 1, words.shape[1])
        embedding.of_token[: len(readings)] = torch.tensor([ids.get(reading, NO_SOUND) for reading in readings])
        return embedding

    @torch.no_grad()
    def start_from_homophones(self, vocabulary: Sequence[str], words: torch.Tensor, scale: float) -> None:
        """Point each syllable at what sets its characters apart from Han characters at large."""
        weights = (token_counts(vocabulary, len(words)) + 1).sqrt() * (self.of_token != NO_SOUND)
        centred = words - weights @ words / weights.sum().clamp(min=1)
        sums = torch.zeros_like(self.weight).index_add(0, self.of_token, centred * weights[:, None])
        totals = torch.zeros(len(self.weight)).index_add(0, self.of_token, weights)
        self.weight.copy_(scale * sums / totals.clamp(min=1)[:, None])
