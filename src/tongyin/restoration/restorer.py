"""The likeliest intended spelling of a text, by a noisy-channel model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.hotwords.index import Hotwords
from tongyin.restoration.channel import Channel
from tongyin.restoration.lattice import BREAK, NEGLIGIBLE, Matches, PhraseIndex, path_sums
from tongyin.restoration.unlisted import SHAPES, UnlistedWords
from tongyin.storage.layout import RESTORER_FILE
from tongyin.text.numerals import NUMERALS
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
    text: str
    alternatives: np.ndarray  # [characters, ALTERNATIVES]: code points that may have been meant instead
    probabilities: np.ndarray  # the same shape; what a row leaves over belongs to the written character

    def sure(self, written: str, start: int) -> str:
        """The part that was `written` at an offset, with only the sure changes."""
        return "".join(self.text[at] if self.probabilities[at, 0] >= SURE else c for at, c in enumerate(written, start))

    def with_hotwords(self, written: str, hotwords: Hotwords) -> "Restoration":
        """Where a listed name stands, the list decides. Dropped and added characters stay, so that offsets hold."""
        text, alternatives, probabilities = list(self.text), self.alternatives.copy(), self.probabilities.copy()
        for mention in hotwords.find(written):
            name = slice(mention.start, mention.end)
            text[name], probabilities[name] = written[name], 0
            for start, end, meant in mention.changes:
                if end - start == len(meant) == 1 and is_han(written[start] + meant):
                    text[start], alternatives[start, 0], probabilities[start, 0] = (
                        meant,
                        ord(meant),
                        mention.match.score,
                    )
        return Restoration("".join(text), alternatives, probabilities)


@dataclass(frozen=True)
class Restorer:
    alphabet: np.ndarray  # sorted code points, in simplified script
    index: PhraseIndex
    phrase_probabilities: np.ndarray
    unlisted: UnlistedWords
    spellings: np.ndarray  # for the alphabet: the traditional form that the user's text prefers, or 0

    def save(self, folder: Path) -> None:
        parts = (self, self.index, self.index.channel, self.unlisted)
        values = {field.name: getattr(part, field.name) for part in parts for field in fields(part)}
        (folder / RESTORER_FILE).write_bytes(save({k: v for k, v in values.items() if isinstance(v, np.ndarray)}))

    @classmethod
    def load(cls, folder: Path) -> "Restorer":
        arrays = load_file(folder / RESTORER_FILE)
        channel = Channel(arrays["meant"], arrays["chance"])
        index = PhraseIndex(arrays["syllables"], channel, arrays["characters"], arrays["offsets"])
        unlisted = UnlistedWords(channel, arrays["slots"])
        spellings = arrays.get("spellings", np.zeros_like(arrays["alphabet"]))
        return cls(arrays["alphabet"], index, arrays["phrase_probabilities"], unlisted, spellings)

    def restore(self, texts: Sequence[str], hotwords: Sequence[Hotwords | None] | None = None) -> list[Restoration]:
        """`hotwords` has a list, or None, for each text."""
        restorations = (restoration for group in _groups(texts) for restoration in self._restore(group))
        return [
            restoration.with_hotwords(text, listed) if listed else restoration
            for text, restoration, listed in zip(texts, restorations, hotwords or [None] * len(texts), strict=True)
        ]

    def _restore(self, texts: Sequence[str]) -> Iterator[Restoration]:
        joined = "\n".join(texts) + "\n"
        folded = simplified(joined)
        points = code_points(folded)
        places = np.minimum(np.searchsorted(self.alphabet, points), len(self.alphabet) - 1)
        written = np.where(self.alphabet[places] == points, places, BREAK)
        sizes = np.array([len(text) + 1 for text in texts])
        meant, probabilities = self._posteriors(written, np.repeat(np.arange(len(texts)), sizes))
        alternatives = self.alphabet[meant]
        # 十点 and 四点 are both right, and how often each was said tells nothing about this one.
        probabilities[np.isin(points, _NUMERALS)[:, None] & np.isin(alternatives, _NUMERALS)] = 0
        replaced = probabilities[:, 0] > 1 - probabilities.sum(axis=1)
        for text, start in zip(texts, sizes.cumsum() - sizes, strict=True):
            part = slice(start, start + len(text))
            options, best = alternatives[part], np.where(replaced[part], alternatives[part, 0], points[part])
            if text != folded[part] and is_traditional(text):
                options, usual = self._traditional_alphabet[meant[part]], self.spellings[meant[part, 0]]
                best = np.where(usual, usual, code_points(traditional(_string(best))))
            yield Restoration(_string(np.where(replaced[part], best, code_points(text))), options, probabilities[part])

    def _posteriors(self, written: np.ndarray, text_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest other characters at each position, and their probabilities."""
        breaks, matches = written == BREAK, self.index.matches(written)
        longest = max([*map(len, SHAPES), *(found.meant.shape[1] for found in matches)])
        weights = np.zeros((len(written), longest, len(RATES)))
        match_weights = [self._weights(found) for found in matches]
        for found, each in zip(matches, match_weights, strict=True):
            for rate in range(len(RATES)):
                weights[:, found.meant.shape[1] - 1, rate] = np.bincount(found.starts, each[:, rate], len(written))
        unlisted = self.unlisted.weigh(written, RATES)
        unlisted.add_to(weights)
        with np.errstate(divide="ignore"):
            forward, backward = path_sums(np.log(weights), breaks)

        run_totals = forward[np.flatnonzero(breaks)]
        evidence = np.tile(np.log(RATE_PRIORS), (text_of[-1] + 1, 1))
        np.add.at(evidence, text_of[breaks], run_totals)
        evidence -= np.logaddexp.reduce(evidence, axis=1, keepdims=True)
        before = forward[: len(written)] + evidence[text_of] - run_totals[breaks.cumsum() - breaks]

        votes = unlisted.votes(before, backward)
        for found, each in zip(matches, match_weights, strict=True):
            length = found.meant.shape[1]
            share = (each * np.exp(before[found.starts] + backward[found.starts + length])).sum(axis=1)
            votes.append((found.starts[:, None] + np.arange(length), found.meant, share[:, None] * found.changed))
        return _count_votes(votes, len(written), len(self.alphabet))

    def _weights(self, found: Matches) -> np.ndarray:
        errors = np.arange(found.meant.shape[1] + 1)[:, None]
        by_errors = RATES**errors * (1 - RATES) ** errors[::-1]
        return (self.phrase_probabilities[found.phrases] * found.chance)[:, None] * by_errors[found.changed.sum(axis=1)]

    @cached_property
    def _traditional_alphabet(self) -> np.ndarray:
        converted = code_points(traditional(" ".join(_string(self.alphabet))))[::2]
        return np.where(self.spellings, self.spellings, converted)


def _count_votes(
    votes: list[tuple[np.ndarray, np.ndarray, np.ndarray]], size: int, alphabet: int
) -> tuple[np.ndarray, np.ndarray]:
    keys = np.concatenate([(places * alphabet + meant)[shares > NEGLIGIBLE] for places, meant, shares in votes])
    keys, key_of_vote = np.unique(keys, return_inverse=True)
    totals = np.bincount(key_of_vote, np.concatenate([shares[shares > NEGLIGIBLE] for _, _, shares in votes]))
    order = np.lexsort((-totals, keys // alphabet))
    (places, meant), totals = np.divmod(keys[order], alphabet), totals[order]
    ranks = np.arange(len(places)) - np.searchsorted(places, places)
    kept = ranks < ALTERNATIVES
    best, probabilities = np.zeros((size, ALTERNATIVES), np.int64), np.zeros((size, ALTERNATIVES), np.float32)
    best[places[kept], ranks[kept]], probabilities[places[kept], ranks[kept]] = meant[kept], totals[kept]
    return best, probabilities


def _groups(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 1
        if size >= CHARACTERS_AT_ONCE or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _string(points: np.ndarray) -> str:
    return points.astype(np.uint32).tobytes().decode("utf-32-le")
