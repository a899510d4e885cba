"""PmBERT's masking of tokens and their sounds."""

from dataclasses import dataclass

import numpy as np

from tongyin.model.sound_embedding import MASKED_SOUND, NO_SOUND
from tongyin.training.recipe import Masking


@dataclass(frozen=True)
class Masked:
    ids: np.ndarray
    sounds: np.ndarray
    chosen: np.ndarray  # the positions to predict


class Masker:
    def __init__(self, shares: Masking, sound_of_token: np.ndarray, counts: np.ndarray, mask_id: int) -> None:
        """`counts` says how common each token is; homophones are drawn in proportion."""
        self._shares, self._sound_of_token, self._counts, self._mask_id = shares, sound_of_token, counts, mask_id
        self._tokens_of_sound = {
            sound: np.flatnonzero((sound_of_token == sound) & (counts > 0) & (sound != NO_SOUND))
            for sound in np.unique(sound_of_token)
        }

    def mask(self, original: np.ndarray, random: np.random.Generator) -> Masked:
        shares, ids, sounds = self._shares, original.copy(), self._sound_of_token[original]
        # Rounded at random, so that the rate holds on average, and never to none, which would leave no loss.
        count = max(1, int(shares.rate * len(ids) + random.random()))
        chosen = np.sort(random.choice(len(ids), count, replace=False))
        fate, part = random.random((2, count))
        masked = fate < shares.masked
        ids[chosen[masked & (part < 1 - shares.sound_only)]] = self._mask_id
        sounds[chosen[masked & (part >= shares.token_only)]] = MASKED_SOUND
        for position in chosen[~masked & (fate < shares.masked + shares.homophone)]:
            ids[position] = self._homophone(ids[position], random)
        return Masked(ids, sounds, chosen)

    def _homophone(self, token: int, random: np.random.Generator) -> int:
        others = self._tokens_of_sound[self._sound_of_token[token]]
        others = others[others != token]
        return int(random.choice(others, p=self._counts[others] / self._counts[others].sum())) if len(others) else token
