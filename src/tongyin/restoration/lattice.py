"""Every way to read a text as a sequence of phrases, weighed all at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tongyin.restoration.channel import Channel

BREAK = -1  # a position that no phrase crosses: punctuation, Latin text, an unknown character
SYLLABLES_TRIED = 6
NEGLIGIBLE = 0.003  # a probability too small to keep
_HASH_STEP = np.uint64(0x9E3779B97F4A7C15)


def _extend(hashes: np.ndarray, syllables: np.ndarray) -> np.ndarray:
    return (hashes + syllables.astype(np.uint64) + np.uint64(1)) * _HASH_STEP


def _find(table: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = keys.argsort()  # keys in order search a large table in half the time, sorting included
    places = np.empty_like(order)
    places[order] = np.minimum(table.searchsorted(keys[order]), len(table) - 1)
    return places, table[places] == keys


class Matches(NamedTuple):
    """Phrases of one length, each at a place where it may have been meant."""

    starts: np.ndarray
    phrases: np.ndarray  # rows of the index
    meant: np.ndarray  # [matches, length]
    changed: np.ndarray  # [matches, length]
    chance: np.ndarray  # of what is written, given the phrase and errors at the changed places


@dataclass(frozen=True)
class PhraseIndex:
    """Phrases of two or more characters, found by their sound."""

    syllables: np.ndarray  # [alphabet]: a number for each character's usual reading
    channel: Channel
    characters: np.ndarray  # all phrases end to end
    offsets: np.ndarray  # [phrases + 1]

    @cached_property
    def _levels(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each length: the sounds that begin a phrase, and the phrases that end there, grouped by sound."""
        lengths = np.diff(self.offsets)
        rows, hashes = np.arange(len(lengths)), np.zeros(len(lengths), dtype=np.uint64)
        levels: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        while len(rows):
            hashes = _extend(hashes, self.syllables[self.characters[self.offsets[rows] + len(levels)]])
            sounds, sound_of_row = np.unique(hashes, return_inverse=True)
            ends = lengths[rows] == len(levels) + 1
            bounds = np.concatenate([[0], np.bincount(sound_of_row[ends], minlength=len(sounds)).cumsum()])
            levels.append((sounds, bounds, rows[ends][np.argsort(sound_of_row[ends], kind="stable")]))
            rows, hashes = rows[~ends], hashes[~ends]
        return levels

    @cached_property
    def _heard(self) -> np.ndarray:
        """[alphabet + 1, tried]: the syllables that each written character may stand for. The last row is a break's."""
        size = len(self.syllables)
        mass = np.zeros((size + 1, max(self.syllables.max() + 1, SYLLABLES_TRIED)), dtype=np.float32)
        np.add.at(mass, (np.arange(size)[:, None], self.syllables[self.channel.meant]), self.channel.chance)
        mass[np.arange(size), self.syllables] = np.inf
        best = np.argpartition(-mass, SYLLABLES_TRIED - 1, axis=1)[:, :SYLLABLES_TRIED]
        return np.where(np.take_along_axis(mass, best, axis=1) > 0, best, BREAK)

    @cached_property
    def _pairs(self) -> np.ndarray:
        return (np.arange(len(self.syllables))[:, None] * len(self.syllables) + self.channel.meant).ravel()

    def matches(self, written: np.ndarray) -> list[Matches]:
        """`written` holds places in the alphabet, and ends in a break."""
        starts = np.flatnonzero(written != BREAK)
        hashes, found = np.zeros(len(starts), dtype=np.uint64), []
        for length, (sounds, bounds, rows) in enumerate(self._levels, 1):
            heard = self._heard[written[starts + length - 1]]
            parents, columns = np.nonzero(heard != BREAK)
            hashes = _extend(hashes[parents], heard[parents, columns])
            places, known = _find(sounds, hashes)
            starts, hashes, places = starts[parents[known]], hashes[known], places[known]
            counts = bounds[places + 1] - bounds[places]
            if counts.any():
                within = np.arange(counts.sum()) + np.repeat(bounds[places] - (counts.cumsum() - counts), counts)
                found.append(self._weigh(written, np.repeat(starts, counts), rows[within], length))
        return found

    def _weigh(self, written: np.ndarray, starts: np.ndarray, phrases: np.ndarray, length: int) -> Matches:
        steps = np.arange(length)
        meant, seen = self.characters[self.offsets[phrases, None] + steps], written[starts[:, None] + steps]
        changed = meant != seen
        places, known = _find(self._pairs, seen[changed] * len(self.syllables) + meant[changed])
        chances = np.ones(meant.shape)
        chances[changed] = self.channel.chance.ravel()[places] * known
        chance = chances.prod(axis=1)
        possible = chance > 0
        return Matches(starts[possible], phrases[possible], meant[possible], changed[possible], chance[possible])


def path_sums(weights: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Forward and backward log sums [boundaries, rates] within each run of characters between `breaks`.

    `weights` is [positions, lengths, rates]: the log weight of all phrases that start there and are that long.
    """
    size, longest, rates = weights.shape
    ends = np.flatnonzero(breaks)
    starts = np.concatenate([[0], ends[:-1] + 1])
    order = np.argsort(starts - ends)
    starts, ends = starts[order], ends[order]
    forward, backward = np.zeros((2, size + longest, rates))
    for step in range(1, ends[0] - starts[0] + 1):
        live = np.searchsorted(starts - ends, -step, side="right")
        lengths = np.arange(1, min(step, longest) + 1)
        here = starts[:live] + step
        before = here[:, None] - lengths
        forward[here] = _log_sum(forward[before] + weights[before, lengths - 1])
        here = ends[:live] - step
        backward[here] = _log_sum(backward[here[:, None] + lengths] + weights[here[:, None], lengths - 1])
    return forward, backward


def _log_sum(terms: np.ndarray) -> np.ndarray:
    top = terms.max(axis=1)
    return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))
