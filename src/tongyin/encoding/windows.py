"""Windows: how a text of any length fits an encoder of fixed length."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np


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
