"""Find the likeliest intended spelling of a text with a noisy-channel model, and fit such a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.names.index import Hotwords
from tongyin.phonetics.confusions import Confusions
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts
from tongyin.restorer import lexicon
from tongyin.restorer.lattice import (
    BREAK,
    NEGLIGIBLE,
    SHAPES,
    Channel,
    Matches,
    PhraseIndex,
    UnlistedWords,
    Votes,
    build_channel,
    name_slots,
    path_sums,
)
from tongyin.restorer.lexicon import NgramCounts
from tongyin.storage.manifest import RESTORER_FILE
from tongyin.storage.part_migrations import migrated_restorer
from tongyin.text.normalising import NUMERALS
from tongyin.text.script import code_points, is_han, is_traditional, simplified, traditional

ALTERNATIVES = 4
# A text is clean, or has some errors, or many. Weighing the three for each text is what leaves clean text alone.
RATES = np.array([0.0005, 0.2, 0.5])
RATE_PRIORS = np.array([0.8, 0.16, 0.04])
CHARACTERS_AT_ONCE = 8000
SURE = 0.9
_NUMERALS = code_points(NUMERALS)


@dataclass(frozen=True)
class Restoration:
    """The likeliest spelling of a text, which is as long as the written one, and the alternatives at each position."""

    text: str
    alternatives: np.ndarray  # [characters, ALTERNATIVES]: code points that may have been meant instead
    probabilities: np.ndarray  # the same shape; what a row leaves over belongs to the written character

    def sure(self, written: str, start: int) -> str:
        """Return the part that was `written` at the offset `start`, with only the sure changes made."""
        return "".join(
            self.text[at] if self.probabilities[at, 0] >= SURE else character
            for at, character in enumerate(written, start)
        )

    def with_hotwords(self, written: str, hotwords: Hotwords) -> "Restoration":
        """Return a copy in which the list decides how each of its names is spelt.

        Dropped and added characters are left as they are, so that offsets hold.
        """
        text = list(self.text)
        alternatives = self.alternatives.copy()
        probabilities = self.probabilities.copy()
        for mention in hotwords.find(written):
            name = slice(mention.start, mention.end)
            text[name] = written[name]
            probabilities[name] = 0
            for start, end, meant in mention.changes:
                if end - start == len(meant) == 1 and is_han(written[start] + meant):
                    text[start] = meant
                    alternatives[start, 0] = ord(meant)
                    probabilities[start, 0] = mention.match.score
        return Restoration("".join(text), alternatives, probabilities)


@dataclass(frozen=True)
class Restorer:
    """Weighs how likely each phrase is against how likely its errors are, to find what a text was meant to say."""

    alphabet: np.ndarray  # sorted code points, in simplified script
    index: PhraseIndex
    phrase_probabilities: np.ndarray
    unlisted: UnlistedWords
    spellings: np.ndarray  # for the alphabet: the traditional form that the user's text prefers, or 0

    def save(self, folder: Path) -> None:
        place_type = np.min_scalar_type(len(self.alphabet))  # places in the alphabet are half of the file
        arrays = {
            "alphabet": self.alphabet,
            "phrase_probabilities": self.phrase_probabilities,
            "spellings": self.spellings,
            "syllables": self.index.syllables,
            "characters": self.index.characters.astype(place_type),
            "offsets": self.index.offsets,
            "meant": self.index.channel.meant.astype(place_type),
            "chance": self.index.channel.chance,
            "slots": self.unlisted.slots,
        }
        (folder / RESTORER_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> "Restorer":
        arrays = migrated_restorer(load_file(folder / RESTORER_FILE))
        channel = Channel(arrays["meant"].astype(np.int32), arrays["chance"])
        index = PhraseIndex(arrays["syllables"], channel, arrays["characters"].astype(np.int32), arrays["offsets"])
        unlisted = UnlistedWords(channel, arrays["slots"])
        return cls(arrays["alphabet"], index, arrays["phrase_probabilities"], unlisted, arrays["spellings"])

    def restore(self, texts: Sequence[str], hotwords: Sequence[Hotwords | None] | None = None) -> list[Restoration]:
        """Restore each text. `hotwords` has a list of names, or None, for each of them."""
        restorations = (restoration for group in _groups(texts) for restoration in self._restore(group))
        return [
            restoration.with_hotwords(text, listed) if listed else restoration
            for text, restoration, listed in zip(texts, restorations, hotwords or [None] * len(texts), strict=True)
        ]

    def _restore(self, texts: Sequence[str]) -> Iterator[Restoration]:
        """Restore several texts in one lattice, where a break ends each."""
        joined = "\n".join(texts) + "\n"
        folded = simplified(joined)
        points = code_points(folded)
        places = np.minimum(np.searchsorted(self.alphabet, points), len(self.alphabet) - 1)
        written = np.where(self.alphabet[places] == points, places, BREAK)
        sizes = np.array([len(text) + 1 for text in texts])
        meant, probabilities = self._posteriors(written, np.repeat(np.arange(len(texts)), sizes))
        alternatives = self.alphabet[meant]
        # 十点 and 四点 are both right, and how often each was said tells nothing about this one.
        probabilities[self._is_numeral[places, None] & self._is_numeral[meant]] = 0
        replaced = probabilities[:, 0] > 1 - probabilities.sum(axis=1)
        for text, start in zip(texts, sizes.cumsum() - sizes, strict=True):
            part = slice(start, start + len(text))
            options = alternatives[part]
            best = np.where(replaced[part], alternatives[part, 0], points[part])
            if text != folded[part] and is_traditional(text):
                options = self._traditional_alphabet[meant[part]]
                usual = self.spellings[meant[part, 0]]
                best = np.where(usual, usual, code_points(traditional(_string(best))))
            restored = np.where(replaced[part], best, code_points(text))
            yield Restoration(_string(restored), options, probabilities[part])

    def _posteriors(self, written: np.ndarray, text_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the likeliest other characters at each position, and their probabilities.

        `text_of` says to which text each position belongs.
        """
        breaks = written == BREAK
        matches = self.index.matches(written)
        match_weights = [self._weights(found) for found in matches]
        longest = max([*map(len, SHAPES), *(found.length for found in matches)])
        weights = np.zeros((len(written), longest, len(RATES)))
        for found, by_rate in zip(matches, match_weights, strict=True):
            for rate in range(len(RATES)):
                weights[:, found.length - 1, rate] = np.bincount(found.starts, by_rate[:, rate], len(written))
        unlisted = self.unlisted.weigh(written, RATES)
        unlisted.add_to(weights)
        with np.errstate(divide="ignore"):
            forward, backward = path_sums(np.log(weights), breaks)

        # All the runs of one text share an error rate, so together they give its log posterior.
        run_totals = forward[np.flatnonzero(breaks)]
        evidence = np.tile(np.log(RATE_PRIORS), (text_of[-1] + 1, 1))
        np.add.at(evidence, text_of[breaks], run_totals)
        evidence -= np.logaddexp.reduce(evidence, axis=1, keepdims=True)
        run_of = breaks.cumsum() - breaks
        before = forward[: len(written)] + evidence[text_of] - run_totals[run_of]

        votes = unlisted.votes(before, backward)
        for found, by_rate in zip(matches, match_weights, strict=True):
            share = (by_rate * np.exp(before[found.starts] + backward[found.starts + found.length])).sum(axis=1)
            positions = found.starts[:, None] + np.arange(found.length)
            votes.append(Votes(positions, found.meant, share[:, None] * found.changed))
        return _count_votes(votes, len(written), len(self.alphabet))

    def _weights(self, found: Matches) -> np.ndarray:
        """Return the joint probability of each phrase and of what is written for it, as [matches, rates]."""
        errors = np.arange(found.length + 1)[:, None]
        by_errors = RATES**errors * (1 - RATES) ** errors[::-1]
        chance = self.phrase_probabilities[found.phrases] * found.chance
        return chance[:, None] * by_errors[found.changed.sum(axis=1)]

    @cached_property
    def _is_numeral(self) -> np.ndarray:
        return np.isin(self.alphabet, _NUMERALS)

    @cached_property
    def _traditional_alphabet(self) -> np.ndarray:
        converted = code_points(traditional(" ".join(_string(self.alphabet))))[::2]
        return np.where(self.spellings, self.spellings, converted)


def _count_votes(votes: list[Votes], size: int, alphabet: int) -> tuple[np.ndarray, np.ndarray]:
    """Add up the votes, and return the likeliest characters and their probabilities, as [size, ALTERNATIVES]."""
    vote_keys = []
    shares = []
    for vote in votes:
        matters = vote.probabilities > NEGLIGIBLE
        vote_keys.append((vote.positions * alphabet + vote.meant)[matters])
        shares.append(vote.probabilities[matters])
    keys, key_of_vote = np.unique(np.concatenate(vote_keys), return_inverse=True)
    totals = np.bincount(key_of_vote, np.concatenate(shares))

    order = np.lexsort((-totals, keys // alphabet))  # by position, and there the likeliest first
    positions, meant = np.divmod(keys[order], alphabet)
    totals = totals[order]
    ranks = np.arange(len(positions)) - np.searchsorted(positions, positions)
    kept = ranks < ALTERNATIVES
    best = np.zeros((size, ALTERNATIVES), np.int64)
    probabilities = np.zeros((size, ALTERNATIVES), np.float32)
    best[positions[kept], ranks[kept]] = meant[kept]
    probabilities[positions[kept], ranks[kept]] = totals[kept]
    return best, probabilities


def _groups(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = 0
    size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= CHARACTERS_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start = end
            size = 0


def _string(points: np.ndarray) -> str:
    return points.astype(np.uint32).tobytes().decode("utf-32-le")


# A character may stand alone in a word that no list has, such as a name, in about this share of its uses.
UNKNOWN_WORDS = 0.03


class RestorerFitter:
    """Fits restorers. It indexes the phrases once, so that several which each leave out some text cost little."""

    def __init__(
        self,
        language: str,
        own_counts: NgramCounts,
        confusions: Confusions | None = None,
        corpus: NgramCounts | None = None,
    ) -> None:
        """`corpus` is kept apart from `own_counts`, the task's own text, which it would otherwise drown."""
        corpus = corpus or NgramCounts()
        words = lexicon.background_probabilities(language, corpus)
        known = dict.fromkeys([*words, *own_counts.ngrams, *own_counts.names])
        phrases = [phrase for phrase in known if len(phrase) > 1]
        alphabet = "".join(sorted(set("".join(known))))
        self._rows = {phrase: row for row, phrase in enumerate([*alphabet, *phrases])}
        self._alphabet = code_points(alphabet)
        self._own_counts = own_counts
        spellings = lexicon.usual_spellings(corpus.traditional) | lexicon.usual_spellings(own_counts.traditional)
        self._spellings = code_points("".join(spellings.get(character, "\0") for character in alphabet))
        self._ngrams = self._vector(own_counts.ngrams)
        self._names = self._vector(own_counts.names)

        counts = np.array([character_counts(language)[character] + 1.0 for character in alphabet])
        self._words = self._vector(words)
        self._words[: len(alphabet)] += UNKNOWN_WORDS * counts / counts.sum()
        counts += self._ngrams[: len(alphabet)] * counts.sum() / (own_counts.characters + lexicon.WORD_LIST_CHARACTERS)
        self._name_slots = name_slots(alphabet)
        sounds = get_language(language)
        readings = [sounds.main_reading(character) or character for character in alphabet]
        _, syllables = np.unique(readings, return_inverse=True)
        self._index = PhraseIndex(
            syllables=syllables.astype(np.int32),
            channel=build_channel(alphabet, counts, sounds, confusions),
            characters=np.searchsorted(self._alphabet, code_points("".join(phrases))).astype(np.int32),
            offsets=np.cumsum([0, *map(len, phrases)], dtype=np.int32),
        )

    def restorer(self, without: NgramCounts | None = None) -> Restorer:
        """Return a restorer that is fitted on all the text but what `without` counts.

        A restorer that has seen its input is nearly perfect, so training leaves out the text that it restores.
        """
        without = without or NgramCounts()
        ngrams = np.maximum(self._ngrams - self._vector(without.ngrams) - lexicon.DISCOUNT, 0)
        share = lexicon.own_share(self._own_counts.characters - without.characters)
        probabilities = (1 - share) * self._words + share * ngrams / max(ngrams.sum(), 1)
        probabilities += lexicon.NAME_PROBABILITY * np.sqrt(self._names - self._vector(without.names))
        characters, phrases = np.split(probabilities.astype(np.float32), [len(self._alphabet)])
        unlisted = UnlistedWords(self._index.channel, np.vstack([characters, self._name_slots]))
        return Restorer(self._alphabet, self._index, phrases, unlisted, self._spellings)

    def _vector(self, values: Mapping[str, float]) -> np.ndarray:
        vector = np.zeros(len(self._rows))
        # The rarest n-grams of a large text are forgotten, though a part of that text may still count them.
        known = {self._rows[phrase]: value for phrase, value in values.items() if phrase in self._rows}
        vector[list(known)] = list(known.values())
        return vector
