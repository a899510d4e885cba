"""Windows, which fit a text of any length into an encoder of fixed length, and MarkBERT's word markers in them."""

from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from tongyin.errors import TongyinError
from tongyin.nn.tokens import Tokenizer
from tongyin.text.script import PARTS_OF_SPEECH, is_han, segment


class Choices(NamedTuple):
    """For each position, the tokens that it may hold and their probabilities. Both are [positions, choices]."""

    ids: np.ndarray
    weights: np.ndarray

    @classmethod
    def certain(cls, ids: np.ndarray, width: int = 1) -> "Choices":
        weights = np.zeros((len(ids), width), dtype=np.float32)
        weights[:, 0] = 1
        return cls(np.repeat(ids[:, None], width, axis=1), weights)

    def cut(self, start: int, end: int) -> "Choices":
        return Choices(self.ids[start:end], self.weights[start:end])


@dataclass(frozen=True)
class Window:
    """One sequence for the encoder, special tokens included."""

    choices: Choices
    segments: np.ndarray
    read: np.ndarray  # the positions whose outputs are wanted

    def __len__(self) -> int:
        return len(self.segments)

    @property
    def ids_read(self) -> np.ndarray:
        """The written token at each position that is read."""
        return self.choices.ids[self.read, 0]


def ranges(length: int, size: int, overlap: int = 0) -> list[tuple[int, int]]:
    """Return the fewest ranges of at most `size` that cover `length`. They are equally long, so none is a scrap."""
    count = max(1, ceil((length - overlap) / (size - overlap)))
    edges = [index * (length - overlap) // count for index in range(count + 1)]
    return [(0, length)] if count == 1 else [(start, end + overlap) for start, end in pairwise(edges)]


@dataclass(frozen=True)
class Windower:
    positions: int
    cls_id: int
    sep_id: int

    def for_tokens(self, text: Choices) -> list[Window]:
        """Return overlapping windows. Every token is read once, in order, where it has context on both sides."""
        length = len(text.ids)
        size = self.positions - 2
        spans = ranges(length, size, overlap=size // 4)
        cuts = [0, *((end + start) // 2 for (_, end), (start, _) in pairwise(spans)), length]
        return [
            self.window([text.cut(start, end)], np.arange(first, last) - start + 1)
            for (start, end), (first, last) in zip(spans, pairwise(cuts), strict=True)
        ]

    def for_text(self, text: Choices, pair: Choices | None = None) -> list[Window]:
        """Return windows that are read at [CLS]. A pair's short side is repeated beside each part of its long side."""
        at_cls = np.zeros(1, dtype=np.int64)
        if pair is None:
            return [self.window([text.cut(*span)], at_cls) for span in ranges(len(text.ids), self.positions - 2)]
        room = self.positions - 3
        text_room = max(1, min(len(text.ids), max(room // 2, room - len(pair.ids)), room - 1))
        text_parts = [text.cut(*span) for span in ranges(len(text.ids), text_room)]
        pair_parts = [pair.cut(*span) for span in ranges(len(pair.ids), room - text_room)]
        count = max(len(text_parts), len(pair_parts))
        windows = []
        for number in range(count):
            sides = [parts[number * len(parts) // count] for parts in (text_parts, pair_parts)]
            windows.append(self.window(sides, at_cls))
        return windows

    def window(self, sides: list[Choices], read: np.ndarray) -> Window:
        width = sides[0].ids.shape[1]
        separator = Choices.certain(np.array([self.sep_id]), width)
        parts = [Choices.certain(np.array([self.cls_id]), width)]
        for side in sides:
            parts += [side, separator]
        ids = np.concatenate([part.ids for part in parts])
        weights = np.concatenate([part.weights for part in parts])
        segments = (np.arange(len(ids)) >= len(sides[0].ids) + 2).astype(np.int64)
        return Window(Choices(ids, weights), segments, read)


MARKER_TOKENS = {
    "none": [],
    "plain": ["[unused1]"],
    "part of speech": [f"[unused{2 + index}]" for index in range(len(PARTS_OF_SPEECH))],
}


class Words(NamedTuple):
    lengths: np.ndarray  # in tokens
    parts: np.ndarray  # places in PARTS_OF_SPEECH


def split_words(ids: np.ndarray, tokenizer: Tokenizer, language: str) -> Words:
    """Group tokens into words. Only Han characters go to the segmenter, which would glue English words together."""
    words: list[tuple[int, str]] = []
    written = (tokenizer.vocabulary[index] for index in ids)
    for are_han, tokens in groupby(written, lambda token: len(token) == 1 and is_han(token)):
        if are_han:
            words += segment("".join(tokens), language)
            continue
        for token in tokens:
            if token.startswith("##") and words:
                length, part = words.pop()
                words.append((length + 1, part))
            else:
                words.append((1, _part_of_speech(token)))
    rows = [(length, PARTS_OF_SPEECH.index(part)) for length, part in words]
    return Words(*np.array(rows, dtype=np.int64).reshape(-1, 2).T)


def _part_of_speech(token: str) -> str:
    if token.isdigit():
        return "number"
    return "punctuation" if len(token) == 1 and not token.isalnum() else "other"


class Markers:
    """Inserts a marker after each word. It is one token for all words, or one for each part of speech."""

    def __init__(self, tokenizer: Tokenizer, language: str, kind: str) -> None:
        missing = [token for token in MARKER_TOKENS[kind] if token not in tokenizer.ids]
        if missing:
            raise TongyinError(
                f"The vocabulary has no {missing[0]} to mark words with. Pretraining with markbert adds it."
            )
        self._tokenizer = tokenizer
        self._language = language
        self._of_part = np.resize([tokenizer.ids[token] for token in MARKER_TOKENS[kind]], len(PARTS_OF_SPEECH))

    @property
    def ids(self) -> list[int]:
        return np.unique(self._of_part).tolist()

    def is_marker(self, ids: np.ndarray) -> np.ndarray:
        return np.isin(ids, self._of_part)

    def insert(self, ids: np.ndarray, words: Words) -> np.ndarray:
        return np.insert(ids, words.lengths.cumsum(), self._of_part[words.parts])

    def insert_choices(self, text: Choices) -> Choices:
        """Insert markers after the words of the likeliest spelling, since a wrong character breaks its word apart."""
        likeliest = text.ids[np.arange(len(text.ids)), text.weights.argmax(axis=1)]
        words = split_words(likeliest, self._tokenizer, self._language)
        markers = Choices.certain(self._of_part[words.parts], text.ids.shape[1])
        ends = words.lengths.cumsum()
        ids = np.insert(text.ids, ends, markers.ids, axis=0)
        weights = np.insert(text.weights, ends, markers.weights, axis=0)
        return Choices(ids, weights)


def markers_for(tokenizer: Tokenizer, language: str, kind: str) -> Markers | None:
    return None if kind == "none" else Markers(tokenizer, language, kind)
