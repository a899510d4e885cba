"""Find the few spellings that share sounds with a text, in a time that does not grow with the list."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tongyin.sound.characters import CharacterSounds

LONG = 5  # units; longer forms are indexed alike
# Which units make a key, and the lengths of the forms that have such keys. Short forms need loose ones.
GRAMS = {(0,): (1, 2), (0, 1): (2, 3, 4, LONG), (0, 2): (3, 4), (0, 1, 2): (3, 4, LONG)}
WHOLE_KEY_UNITS = 24
WHOLE_KEY_VOTES = 3
MOST_PER_WHOLE_KEY = 300
# Keys are read from the rarest on, until they have named this many forms for each unit of the text.
BUDGET_PER_UNIT = 600
FORMS_AT_ONCE = 50_000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(WHOLE_KEY_UNITS, _MIX))


@dataclass(frozen=True)
class SoundIndex:
    """A form is one way to say a name or an alias."""

    points: np.ndarray  # the units of all forms, end to end
    offsets: np.ndarray  # [forms + 1]
    keys: np.ndarray  # sorted; each holds a 32-bit hash above the number of a form

    @classmethod
    def build(cls, points: np.ndarray, offsets: np.ndarray, sounds: CharacterSounds) -> "SoundIndex":
        keys = [np.zeros(0, np.uint64)]
        for first in range(0, len(offsets) - 1, FORMS_AT_ONCE):
            own = offsets[first : first + FORMS_AT_ONCE + 1]
            keys += (each + np.uint64(first) for each in _keys_of(points[own[0] : own[-1]], own - own[0], sounds))
        joined = np.concatenate(keys)
        joined.sort()
        return cls(points, offsets, joined)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def search(self, query: "Query") -> tuple[np.ndarray, np.ndarray]:
        """Forms, and a rough measure of how well each fits some part of the text."""
        starts = np.searchsorted(self.keys, query.keys)
        counts = np.searchsorted(self.keys, query.keys | np.uint64(0xFFFFFFFF), side="right") - starts
        counts = np.where(query.is_whole, np.minimum(counts, MOST_PER_WHOLE_KEY), counts)
        order = np.lexsort((counts, ~query.is_whole))
        order = order[(counts[order].cumsum() <= query.budget) | query.is_whole[order]]
        starts, counts = starts[order], counts[order]
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        forms, form_of_place = np.unique(self.keys[places].astype(np.uint32), return_inverse=True)
        votes = np.bincount(form_of_place, np.repeat(np.where(query.is_whole[order], WHOLE_KEY_VOTES, 1), counts))
        return forms, votes - 0.5 * self.lengths[forms]

    def padded(self, forms: np.ndarray, width: int) -> np.ndarray:
        """[forms, width]: their units, and then zeros."""
        inside = np.arange(width) < self.lengths[forms, None]
        return np.where(inside, self.points[(self.offsets[forms, None] + np.arange(width)) * inside], 0)


@dataclass(frozen=True)
class Query:
    keys: np.ndarray
    is_whole: np.ndarray
    budget: int

    @classmethod
    def of(cls, points: np.ndarray, sounds: CharacterSounds) -> "Query":
        blurred, grams, wholes = sounds.blurred[points], [], []
        for gram, sizes in GRAMS.items():
            for _, hashes in _gram_hashes(blurred, np.arange(max(len(points) - gram[-1], 0)), gram):
                grams.append((hashes[:, None] + np.array(sizes, np.uint64)).ravel())
        for values in (blurred[:, 0], sounds.plain[points]):
            windows = sliding_window_view(np.append(values, np.zeros(WHOLE_KEY_UNITS - 1, np.uint32)), WHOLE_KEY_UNITS)
            wholes.append((windows * _POWERS).cumsum(axis=1)[windows > 0])
        parts = [np.unique(_key(np.concatenate(hashes))) for hashes in (grams, wholes)]
        is_whole = np.repeat([False, True], [len(part) for part in parts])
        return cls(np.concatenate(parts), is_whole, BUDGET_PER_UNIT * len(points))


def _keys_of(points: np.ndarray, offsets: np.ndarray, sounds: CharacterSounds) -> Iterator[np.ndarray]:
    lengths = np.diff(offsets)
    form = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    place, blurred = np.arange(len(points)) - offsets[form], sounds.blurred[points]
    left, size = lengths[form] - place, np.minimum(lengths, LONG).astype(np.uint8)[form]
    for gram, sizes in GRAMS.items():
        starts = np.flatnonzero((left > gram[-1]) & (size >= sizes[0]) & (size <= sizes[-1]))
        yield from (_key(hashes + size[at]) | form[at] for at, hashes in _gram_hashes(blurred, starts, gram))
    spoken = np.flatnonzero(lengths).astype(np.uint32)
    for values in (blurred[:, 0], sounds.plain[points]):
        terms = values * np.append(_POWERS, np.uint64(0))[np.minimum(place, WHOLE_KEY_UNITS)]
        yield _key(np.add.reduceat(terms, offsets[spoken])) | spoken


def _gram_hashes(
    blurred: np.ndarray, starts: np.ndarray, gram: tuple[int, ...]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Starts and their hashes: with every unit's first reading, and then with one unit at a time read otherwise."""
    powers = _POWERS[-len(gram) :]
    units = blurred[starts[:, None] + gram]
    yield starts, (first := units[..., 0] @ powers + _MIX)
    rows, steps, others = np.nonzero(units[..., 1:])
    power = powers[steps]
    yield starts[rows], first[rows] + units[rows, steps, others + 1] * power - units[rows, steps, 0] * power


def _key(hashes: np.ndarray) -> np.ndarray:
    return ((hashes ^ (hashes >> np.uint64(29))) * _MIX) & np.uint64(0xFFFFFFFF00000000)
