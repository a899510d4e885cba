"""Model the restorer's errors, and sum over every way to read a text as phrases.

The channel says how likely each character is to be written for another. With it, every phrase that may have been meant
becomes an edge of a lattice over the text, and the forward-backward algorithm sums over the paths of that lattice.
"""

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
NEAR_SCALE = 5
NEAR_SOUND = 0.08
UNUSUAL_READING = 0.03
# Between a recogniser, which writes common characters (1), and a list that is drawn from evenly (0).
FREQUENCY_POWER = 0.5
# The share of a character's errors that follow the user's list, where the list knows the character.
LISTED_SHARE = 0.5
CANDIDATES_KEPT = 96
ROWS_AT_ONCE = 250


@dataclass(frozen=True)
class Channel:
    """The error model. It holds the characters that each written one may stand for, and how likely each error is."""

    meant: np.ndarray  # [alphabet, candidates]: places in the alphabet
    chance: np.ndarray  # [alphabet, candidates]: P(written | meant, error)


class _ListedErrors(NamedTuple):
    """The user's list of confusions, with one item in each array for each pair of characters."""

    written: np.ndarray
    meant: np.ndarray
    share: np.ndarray  # of the meant character's errors


def build_channel(alphabet: str, counts: np.ndarray, language: Language, confusions: Confusions | None) -> Channel:
    """Build the error model for an alphabet whose characters are used as often as `counts` says.

    A character is read as a syllable, which may be misheard, and what is heard is then spelt with another character.
    """
    syllables, read_as = _reading_shares(alphabet, language)
    heard_as = read_as @ _slip_weights(syllables, language)
    spelt_as = read_as * (counts[:, None] ** FREQUENCY_POWER).astype(np.float32)
    # A character cannot be its own error, so its weight is taken out of the total.
    totals = heard_as @ spelt_as.sum(axis=0) - (heard_as * spelt_as).sum(axis=1)
    heard_as /= np.maximum(totals, 1)[:, None]
    listed = _listed_errors(alphabet, confusions)
    heard_as[np.unique(listed.meant)] *= 1 - LISTED_SHARE

    # The root keeps rare characters in the running: inside a known word they are likely enough.
    priors = (counts**0.25).astype(np.float32)
    kept = min(CANDIDATES_KEPT, len(alphabet))
    candidates = []
    chances = []
    for start in range(0, len(alphabet), ROWS_AT_ONCE):
        chance = spelt_as[start : start + ROWS_AT_ONCE] @ heard_as.T
        here = (start <= listed.written) & (listed.written < start + ROWS_AT_ONCE)
        np.add.at(chance, (listed.written[here] - start, listed.meant[here]), LISTED_SHARE * listed.share[here])
        np.fill_diagonal(chance[:, start:], 0)
        best = np.argpartition(chance * -priors, kept - 1, axis=1)[:, :kept]
        best.sort(axis=1)
        candidates.append(best.astype(np.int32))
        chances.append(np.take_along_axis(chance, best, axis=1))
    return Channel(np.concatenate(candidates), np.concatenate(chances))


def _reading_shares(alphabet: str, language: Language) -> tuple[list[str], np.ndarray]:
    """Return the alphabet's syllables, and how often each character is read as each, as [alphabet, syllables]."""
    readings = [
        dict.fromkeys(language.listed_readings(character), UNUSUAL_READING) | language.everyday_readings(character)
        for character in alphabet
    ]
    syllables = sorted({syllable for shares in readings for syllable in shares})
    columns = {syllable: column for column, syllable in enumerate(syllables)}
    read_as = np.zeros((len(alphabet), len(syllables)), dtype=np.float32)
    for row, shares in zip(read_as, readings, strict=True):
        row[[columns[syllable] for syllable in shares]] = list(shares.values())
    return syllables, read_as


def _slip_weights(syllables: list[str], language: Language) -> np.ndarray:
    """Return the weight of hearing each syllable as each, as [said, heard]. Hearing it rightly has the weight 1."""
    matrix = get_confusion_matrix(language.code)
    numbers = [matrix.sounds.number(syllable) for syllable in syllables]
    odds = np.exp(matrix.log_chance[np.ix_(numbers, numbers)].T) / SAME_SYLLABLE
    slips = np.minimum(NEAR_SCALE * odds**2, NEAR_SOUND)
    np.fill_diagonal(slips, 1)
    return slips


def _listed_errors(alphabet: str, confusions: Confusions | None) -> _ListedErrors:
    index = {character: position for position, character in enumerate(alphabet)}
    pairs = []
    weights = []
    for right, wrong, weight in confusions.entries() if confusions else []:
        for meant, written in zip(simplified(right), simplified(wrong), strict=True):
            if meant != written and meant in index and written in index:
                pairs.append((index[written], index[meant]))
                weights.append(weight)
    written_places, meant_places = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
    totals = np.bincount(meant_places, weights)
    return _ListedErrors(written_places, meant_places, np.array(weights) / totals[meant_places])


BREAK = -1  # a position that no phrase crosses: punctuation, Latin text, an unknown character
SYLLABLES_TRIED = 6
NEGLIGIBLE = 0.003  # a probability too small to keep
FEW_TERMS = 200  # for which one slow NumPy call is quicker than five fast ones
_HASH_STEP = np.uint64(0x9E3779B97F4A7C15)


def _extend(hashes: np.ndarray, syllables: np.ndarray) -> np.ndarray:
    """Return the hashes of sequences of syllables after one more syllable is added to each."""
    return (hashes + syllables.astype(np.uint64) + np.uint64(1)) * _HASH_STEP


def _find(table: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the place of each key in a sorted table, and whether it is really there."""
    order = keys.argsort()  # keys in order search a large table in half the time, sorting included
    places = np.empty_like(order)
    places[order] = np.minimum(table.searchsorted(keys[order]), len(table) - 1)
    return places, table[places] == keys


class Matches(NamedTuple):
    """Phrases of one length, each at a place in the text where it may have been meant."""

    starts: np.ndarray
    phrases: np.ndarray  # rows of the index
    meant: np.ndarray  # [matches, length]
    changed: np.ndarray  # [matches, length]
    chance: np.ndarray  # of what is written, given the phrase and errors at the changed places

    @property
    def length(self) -> int:
        return int(self.meant.shape[1])


class Votes(NamedTuple):
    """Says that characters were meant at positions, each with a probability. The three arrays broadcast together."""

    positions: np.ndarray
    meant: np.ndarray
    probabilities: np.ndarray


class _Level(NamedTuple):
    """One level of a trie of phrases by sound. The phrases of `sounds[i]` are `phrases[bounds[i] : bounds[i + 1]]`."""

    sounds: np.ndarray  # the sorted hashes of all prefixes of this length
    bounds: np.ndarray
    phrases: np.ndarray  # the rows of those that end at this level


@dataclass(frozen=True)
class PhraseIndex:
    """Finds phrases of two or more characters by their sound."""

    syllables: np.ndarray  # [alphabet]: a number for each character's usual reading
    channel: Channel
    characters: np.ndarray  # all phrases end to end
    offsets: np.ndarray  # [phrases + 1]

    @cached_property
    def _levels(self) -> list[_Level]:
        lengths = np.diff(self.offsets)
        rows = np.arange(len(lengths))
        hashes = np.zeros(len(lengths), dtype=np.uint64)
        levels: list[_Level] = []
        while len(rows):
            depth = len(levels)
            hashes = _extend(hashes, self.syllables[self.characters[self.offsets[rows] + depth]])
            sounds, sound_of_row = np.unique(hashes, return_inverse=True)
            ends_here = lengths[rows] == depth + 1
            sound_of_phrase = sound_of_row[ends_here]
            bounds = np.concatenate([[0], np.bincount(sound_of_phrase, minlength=len(sounds)).cumsum()])
            phrases = rows[ends_here][np.argsort(sound_of_phrase, kind="stable")]
            levels.append(_Level(sounds, bounds, phrases))
            rows = rows[~ends_here]
            hashes = hashes[~ends_here]
        return levels

    @cached_property
    def _heard(self) -> np.ndarray:
        """Return the syllables that each written character may stand for, as [alphabet + 1, SYLLABLES_TRIED].

        The last row is that of a break.
        """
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
        """Return a sorted key for each pair of a written and a meant character in the channel."""
        return (np.arange(len(self.syllables))[:, None] * len(self.syllables) + self.channel.meant).ravel()

    def matches(self, written: np.ndarray) -> list[Matches]:
        """Find the phrases that may have been meant. `written` holds places in the alphabet, and ends in a break."""
        starts = np.flatnonzero(written != BREAK)
        hashes = np.zeros(len(starts), dtype=np.uint64)
        found = []
        for length, level in enumerate(self._levels, 1):
            # Each prefix grows by every syllable that the next character may stand for.
            heard = self._heard[written[starts + length - 1]]
            parents, columns = np.nonzero(heard != BREAK)
            hashes = _extend(hashes[parents], heard[parents, columns])
            places, known = _find(level.sounds, hashes)
            starts = starts[parents[known]]
            hashes = hashes[known]
            places = places[known]
            if not len(starts):
                break

            firsts = level.bounds[places]
            counts = level.bounds[places + 1] - firsts
            if counts.any():
                within = np.arange(counts.sum()) + np.repeat(firsts - (counts.cumsum() - counts), counts)
                found.append(self._weigh(written, np.repeat(starts, counts), level.phrases[within], length))
        return found

    def _weigh(self, written: np.ndarray, starts: np.ndarray, phrases: np.ndarray, length: int) -> Matches:
        """Keep the phrases that the channel can turn into what is written, each with the chance that it does."""
        steps = np.arange(length)
        meant = self.characters[self.offsets[phrases, None] + steps]
        seen = written[starts[:, None] + steps]
        changed = meant != seen
        places, known = _find(self._pairs, seen[changed] * len(self.syllables) + meant[changed])
        chances = np.ones(meant.shape)
        chances[changed] = self.channel.chance.ravel()[places] * known
        chance = chances.prod(axis=1)
        possible = chance > 0
        return Matches(starts[possible], phrases[possible], meant[possible], changed[possible], chance[possible])


def path_sums(weights: np.ndarray, breaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the forward and backward log sums, as [boundaries, rates], within each run between `breaks`.

    `weights` is [positions, lengths, rates]. It holds the log weight of all phrases that start there and are that long.
    """
    size, longest, rates = weights.shape
    ends = np.flatnonzero(breaks)
    starts = np.concatenate([[0], ends[:-1] + 1])
    # All runs advance together. With the longest first, those that have not ended are a prefix.
    order = np.argsort(starts - ends)
    starts = starts[order]
    ends = ends[order]
    forward, backward = np.zeros((2, size + longest, rates))
    steps = np.arange(1, ends[0] - starts[0] + 1)
    for step, live in enumerate(np.searchsorted(starts - ends, -steps, side="right").tolist(), 1):
        lengths = steps[: min(step, longest)]
        here = starts[:live] + step
        before = here[:, None] - lengths
        forward[here] = _log_sum(forward[before] + weights[before, lengths - 1])
        here = ends[:live] - step
        backward[here] = _log_sum(backward[here[:, None] + lengths] + weights[here[:, None], lengths - 1])
    return forward, backward


def _log_sum(terms: np.ndarray) -> np.ndarray:
    if terms.size < FEW_TERMS:
        return np.logaddexp.reduce(terms, axis=1)
    top = terms.max(axis=1)
    return top + np.log(np.exp(terms - top[:, None]).sum(axis=1))


ALONE, SURNAME, MIDDLE, LAST = range(4)
# The slots of each shape of word, and the chance that the next word is a new one of that shape.
SHAPES = {(ALONE,): 1.0, (SURNAME, LAST): 0.002, (SURNAME, MIDDLE, LAST): 0.004}
ALTERNATIVES_TRIED = 8


def name_slots(alphabet: str) -> np.ndarray:
    """Return how likely each character is as a surname, in the middle of a name and at its end, as [3, alphabet]."""
    index = {character: place for place, character in enumerate(alphabet)}
    places = np.array([[index[character] for character in name] for name in full_names()])
    return np.array([np.bincount(slot, minlength=len(alphabet)) / len(slot) for slot in places.T], dtype=np.float32)


class _SlotErrors(NamedTuple):
    """What each written character may stand for in each slot of a word."""

    meant: np.ndarray  # [slots, alphabet, ALTERNATIVES_TRIED]: the likeliest other characters
    weights: np.ndarray  # of those
    totals: np.ndarray  # [slots, alphabet]: the weight of all other characters


@dataclass(frozen=True)
class UnlistedWords:
    """Models the words that no phrase covers, which are single characters and people's names."""

    channel: Channel
    slots: np.ndarray  # [slots, alphabet]: the probability of each character there

    def weigh(self, written: np.ndarray, rates: np.ndarray) -> "UnlistedMatches":
        fits = self.slots[:, written, None] * (1 - rates) + self.errors.totals[:, written, None] * rates
        fits[:, written == BREAK] = 0
        return UnlistedMatches(self, written, rates, fits)

    @cached_property
    def errors(self) -> _SlotErrors:
        weights = self.channel.chance * self.slots[:, self.channel.meant]
        best = np.argsort(-weights, axis=2)[..., :ALTERNATIVES_TRIED]
        meant = np.take_along_axis(self.channel.meant[None], best, 2)
        return _SlotErrors(meant, np.take_along_axis(weights, best, 2), weights.sum(axis=2))


@dataclass(frozen=True)
class UnlistedMatches:
    """The edges that unlisted words add to the lattice of one text."""

    words: UnlistedWords
    written: np.ndarray
    rates: np.ndarray
    fits: np.ndarray  # [slots, positions, rates]: the chance of what is written, if the position fills that slot

    @cached_property
    def _shapes(self) -> dict[tuple[int, ...], np.ndarray]:
        """Return the weight of a word of each shape that starts at each position, as [positions, rates]."""
        weights = {}
        for slots, chance in SHAPES.items():
            # The text ends in a break, which fits no slot, so no word runs past the end.
            weight = chance * self.fits[slots[0]]
            for at, slot in enumerate(slots[1:], 1):
                weight[:-at] *= self.fits[slot, at:]
            weights[slots] = weight
        return weights

    def add_to(self, weights: np.ndarray) -> None:
        """Add these edges to the lattice's weights, which are [positions, lengths, rates]."""
        for slots, weight in self._shapes.items():
            weights[:, len(slots) - 1] += weight

    def votes(self, before: np.ndarray, after: np.ndarray) -> list[Votes]:
        """Return the characters that these edges speak for, given the lattice's forward and backward log sums."""
        errors = self.words.errors
        votes = []
        for slots, weight in self._shapes.items():
            starts = np.flatnonzero(weight[:, 0])
            share = weight[starts] * np.exp(before[starts] + after[starts + len(slots)])
            is_likely = share.sum(axis=1) > NEGLIGIBLE
            starts = starts[is_likely]
            share = share[is_likely]
            for at, slot in enumerate(slots):
                positions = starts + at
                seen = self.written[positions]
                wrong = (share / self.fits[slot, positions]) @ self.rates
                probabilities = errors.weights[slot, seen] * wrong[:, None]
                votes.append(Votes(positions[:, None], errors.meant[slot, seen], probabilities))
        return votes
