"""Words that no list holds: a character by itself, or a person's name that is spelt as names usually are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tongyin.restoration.channel import Channel
from tongyin.restoration.lattice import BREAK, NEGLIGIBLE
from tongyin.sound.words import full_names

ALONE, SURNAME, MIDDLE, LAST = range(4)
# The slots of each shape of word, and the chance that the next word is a new one of that shape.
SHAPES = {(ALONE,): 1.0, (SURNAME, LAST): 0.002, (SURNAME, MIDDLE, LAST): 0.004}
ALTERNATIVES_TRIED = 8


def name_slots(alphabet: str) -> np.ndarray:
    """[3, alphabet]: how likely each character is as a surname, and as the middle and the end of a name."""
    index = {character: place for place, character in enumerate(alphabet)}
    places = np.array([[index[character] for character in name] for name in full_names()])
    return np.array([np.bincount(slot, minlength=len(alphabet)) / len(slot) for slot in places.T], dtype=np.float32)


@dataclass(frozen=True)
class UnlistedWords:
    channel: Channel
    slots: np.ndarray  # [slots, alphabet]: the probability of each character there

    def weigh(self, written: np.ndarray, rates: np.ndarray) -> "UnlistedMatches":
        _, _, total = self._errors
        fits = self.slots[:, written, None] * (1 - rates) + total[:, written, None] * rates
        fits[:, written == BREAK] = 0
        return UnlistedMatches(self, written, rates, fits)

    @cached_property
    def _errors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each slot and written character: the likeliest others, their weights, and the weight of all others."""
        weights = self.channel.chance * self.slots[:, self.channel.meant]
        best = np.argsort(-weights, axis=2)[..., :ALTERNATIVES_TRIED]
        meant = np.take_along_axis(self.channel.meant[None], best, 2)
        return meant, np.take_along_axis(weights, best, 2), weights.sum(axis=2)


@dataclass(frozen=True)
class UnlistedMatches:
    words: UnlistedWords
    written: np.ndarray
    rates: np.ndarray
    fits: np.ndarray  # [slots, positions, rates]: the chance of what is written, if the position fills that slot

    @cached_property
    def _shapes(self) -> list[tuple[tuple[int, ...], np.ndarray]]:
        """Each shape's slots, and its weight [positions, rates] from each position on."""
        return [
            (slots, chance * np.prod([np.roll(self.fits[slot], -at, 0) for at, slot in enumerate(slots)], axis=0))
            for slots, chance in SHAPES.items()
        ]

    def add_to(self, weights: np.ndarray) -> None:
        """`weights` is [positions, lengths, rates]."""
        for slots, weight in self._shapes:
            weights[:, len(slots) - 1] += weight

    def votes(self, before: np.ndarray, after: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Positions, the characters that may be meant there, and their probabilities, from the lattice's log sums."""
        (meant, errors, _), votes = self.words._errors, []
        for slots, weight in self._shapes:
            starts = np.flatnonzero(weight[:, 0])
            share = weight[starts] * np.exp(before[starts] + after[starts + len(slots)])
            starts, share = (values[share.sum(axis=1) > NEGLIGIBLE] for values in (starts, share))
            for at, slot in enumerate(slots):
                seen, wrong = self.written[starts + at], (share / self.fits[slot, starts + at]) @ self.rates
                votes.append(((starts + at)[:, None], meant[slot, seen], errors[slot, seen] * wrong[:, None]))
        return votes
