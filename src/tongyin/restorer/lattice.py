"""The restorer's error model, and sums over every way to read a text as phrases."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tongyin.phonetics.confusion_matrix import SAME_SYLLABLE, get_confusion_matrix
from tongyin.phonetics.confusions import Confusions
from tongyin.phonetics.languages import Language
from tongyin.phonetics.words import full_names
from tongyin.text.script import simplified

# Against the same syllable, the weight of another is NEAR_SCALE times its squared odds in the confusion matrix, up to
# NEAR_SOUND. Unsquared, hundreds of faint confusions would crowd the homophones out of the candidates.
NEAR_SCALE, NEAR_SOUND = 5, 0.08
UNUSUAL_READING = 0.03
# Between a recogniser, which writes common characters (1), and a list that is drawn from evenly (0).
FREQUENCY_POWER = 0.5
# The share of a character's errors that follow the user's list, where the list knows the character.
LISTED_SHARE = 0.5
CANDIDATES_KEPT = 96
ROWS_AT_ONCE = 250


@dataclass(frozen=True)
class Channel:
    """Both are [alphabet, candidates]: what may be meant by each written character, and P(written | meant, error)."""

    meant: np.ndarray
    chance: np.ndarray


def build_channel(alphabet: str, counts: np.ndarray, language: Language, confusions: Confusions | None) -> Channel:
    readings = [
        dict.fromkeys(language.listed_readings(character), UNUSUAL_READING) | language.everyday_readings(character)
        for character in alphabet
    ]
    syllables = {syllable: index for index, syllable in enumerate(sorted({s for found in readings for s in found}))}
    read_as = np.zeros((len(alphabet), len(syllables)), dtype=np.float32)
    for row, found in zip(read_as, readings, strict=True):
        row[[syllables[syllable] for syllable in found]] = list(found.values())
    matrix = get_confusion_matrix(language.code)
    numbers = [matrix.sounds.number(syllable) for syllable in syllables]
    odds = np.exp(matrix.log_chance[np.ix_(numbers, numbers)].T) / SAME_SYLLABLE
    slips = np.minimum(NEAR_SCALE * odds**2, NEAR_SOUND)
    np.fill_diagonal(slips, 1)
    spelt_as = read_as * (counts[:, None] ** FREQUENCY_POWER).astype(np.float32)
    # A character cannot be its own error, so its weight is taken out of the total.
    heard_as = read_as @ slips
    totals = heard_as @ spelt_as.sum(axis=0) - (heard_as * spelt_as).sum(axis=1)
    heard_as /= np.maximum(totals, 1)[:, None]
    written, meant, listed_chance = _listed(alphabet, confusions)
    heard_as[np.unique(meant)] *= 1 - LISTED_SHARE

    # The root keeps rare characters in the running: inside a known word they are likely enough.
    priors = (counts**0.25).astype(np.float32)
    blocks = []
    for start in range(0, len(alphabet), ROWS_AT_ONCE):
        chance = spelt_as[start : start + ROWS_AT_ONCE] @ heard_as.T
        here = (start <= written) & (written < start + ROWS_AT_ONCE)
        np.add.at(chance, (written[here] - start, meant[here]), LISTED_SHARE * listed_chance[here])
        np.fill_diagonal(chance[:, start:], 0)
        kept = min(CANDIDATES_KEPT, len(alphabet))
        best = np.argpartition(chance * -priors, kept - 1, axis=1)[:, :kept]
        best.sort(axis=1)
        blocks.append((best.astype(np.int32), np.take_along_axis(chance, best, axis=1)))
    return Channel(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))


def _listed(alphabet: str, confusions: Confusions | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The user's list, character by character: what is written, what is meant, and its share of the latter's errors."""
    index = {character: position for position, character in enumerate(alphabet)}
    rows = [
        (index[written], index[meant], weight)
        for right, wrong, weight in (confusions.entries() if confusions else [])
        for meant, written in zip(simplified(right), simplified(wrong), strict=True)
        if meant != written and meant in index and written in index
    ]
    table = np.array(rows, dtype=np.float64).reshape(-1, 3)
    written, meant, weights = table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2]
    return written, meant, weights / np.bincount(meant, weights)[meant]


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
        cells = np.arange(size)[:, None] * mass.shape[1] + self.syllables[self.channel.meant]
        np.add.at(mass.ravel(), cells.ravel(), self.channel.chance.ravel())  # along one axis it is far quicker
        mass[np.arange(size), self.syllables] = np.inf
        heard = np.empty((size + 1, SYLLABLES_TRIED), dtype=np.int64)
        rows = np.arange(size + 1)
        for column in heard.T:  # on rows that are mostly zeros, argpartition takes several times as long
            best = mass.argmax(axis=1)
            column[:] = np.where(mass[rows, best] > 0, best, BREAK)
            mass[rows, best] = 0
        return heard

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
