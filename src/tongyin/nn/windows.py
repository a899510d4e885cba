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


def ranges(length: int, size: int, overlap: int = 0) -> list[tuple[int, int]]:
    """The fewest ranges of at most `size` that cover `length`, even in length so that none is a scrap."""
    count = max(1, ceil((length - overlap) / (size - overlap)))
    edges = [index * (length - overlap) // count for index in range(count + 1)]
    return [(0, length)] if count == 1 else [(start, end + overlap) for start, end in pairwise(edges)]


@dataclass(frozen=True)
class Windower:
    positions: int
    cls_id: int
    sep_id: int

    def for_tokens(self, text: Choices) -> list[Window]:
        """Overlapping windows. Every token is read once, in order, where it has context on both sides."""
        length, size = len(text.ids), self.positions - 2
        spans = ranges(length, size, overlap=size // 4)
        cuts = [0, *((end + start) // 2 for (_, end), (start, _) in pairwise(spans)), length]
        return [
            self.window([text.cut(start, end)], np.arange(first, last) - start + 1)
            for (start, end), (first, last) in zip(spans, pairwise(cuts), strict=True)
        ]

    def for_text(self, text: Choices, pair: Choices | None = None) -> list[Window]:
        """Windows that are read at [CLS]. The short side of a pair is repeated beside each part of the long side."""
        at_cls = np.zeros(1, dtype=np.int64)
        if pair is None:
            return [self.window([text.cut(*span)], at_cls) for span in ranges(len(text.ids), self.positions - 2)]
        room = self.positions - 3
        text_room = max(1, min(len(text.ids), max(room // 2, room - len(pair.ids)), room - 1))
        left, right = ranges(len(text.ids), text_room), ranges(len(pair.ids), room - text_room)
        count = max(len(left), len(right))
        return [
            self.window([text.cut(*left[i * len(left) // count]), pair.cut(*right[i * len(right) // count])], at_cls)
            for i in range(count)
        ]

    def window(self, sides: list[Choices], read: np.ndarray) -> Window:
        width = sides[0].ids.shape[1]
        cls, sep = (Choices.certain(np.array([token]), width) for token in (self.cls_id, self.sep_id))
        parts = [cls, *(part for side in sides for part in (side, sep))]
        ids, weights = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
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
    """Only Han characters go to the segmenter, which would glue English words together."""
    words: list[tuple[int, str]] = []
    for han, tokens in groupby((tokenizer.vocabulary[index] for index in ids), lambda t: len(t) == 1 and is_han(t)):
        if han:
            words += segment("".join(tokens), language)
            continue
        for token in tokens:
            if token.startswith("##") and words:
                words[-1] = (words[-1][0] + 1, words[-1][1])
            else:
                words.append((1, _part_of_speech(token)))
    rows = [(length, PARTS_OF_SPEECH.index(part)) for length, part in words]
    return Words(*np.array(rows, dtype=np.int64).reshape(-1, 2).T)


def _part_of_speech(token: str) -> str:
    if token.isdigit():
        return "number"
    return "punctuation" if len(token) == 1 and not token.isalnum() else "other"


class Markers:
    def __init__(self, tokenizer: Tokenizer, language: str, kind: str) -> None:
        if missing := [token for token in MARKER_TOKENS[kind] if token not in tokenizer.ids]:
            raise TongyinError(
                f"The vocabulary has no {missing[0]} to mark words with. Pretraining with markbert adds it."
            )
        self._tokenizer, self._language = tokenizer, language
        self._of_part = np.resize([tokenizer.ids[token] for token in MARKER_TOKENS[kind]], len(PARTS_OF_SPEECH))

    @property
    def ids(self) -> list[int]:
        return np.unique(self._of_part).tolist()

    def is_marker(self, ids: np.ndarray) -> np.ndarray:
        return np.isin(ids, self._of_part)

    def insert(self, ids: np.ndarray, words: Words) -> np.ndarray:
        return np.insert(ids, words.lengths.cumsum(), self._of_part[words.parts])

    def insert_choices(self, text: Choices) -> Choices:
        """Words are found in the likeliest spelling, since a wrong character breaks its word apart."""
        likeliest = text.ids[np.arange(len(text.ids)), text.weights.argmax(axis=1)]
        words = split_words(likeliest, self._tokenizer, self._language)
        markers = Choices.certain(self._of_part[words.parts], text.ids.shape[1])
        return Choices(*(np.insert(a, words.lengths.cumsum(), b, axis=0) for a, b in zip(text, markers, strict=True)))


def markers_for(tokenizer: Tokenizer, language: str, kind: str) -> Markers | None:
    return None if kind == "none" else Markers(tokenizer, language, kind)
