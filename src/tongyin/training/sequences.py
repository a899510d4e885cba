"""A corpus as sequences of token ids, kept on disk so that its size does not matter."""

from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from math import ceil
from pathlib import Path
from zlib import crc32

import numpy as np

from tongyin.errors import TongyinError
from tongyin.text.tokens import Tokenizer
from tongyin.text.windows import ranges

HELD_OUT_SHARE = 0.05
MOST_HELD_OUT = 64


class Sequences:
    """No sequence crosses from one document into another, and no held-out document is trained on."""

    def __init__(
        self, documents: Iterable[list[str]], tokenizer: Tokenizer, length: int, path: Path, seed: int
    ) -> None:
        ends, first_of_document, self.checksum = array("q", [0]), array("q"), 0
        with path.open("wb") as file:
            for lines in documents:
                first_of_document.append(len(ends) - 1)
                for ids in _cut((tokenizer.tokenize(line).ids.astype(np.int32) for line in lines), length):
                    file.write(ids)
                    ends.append(ends[-1] + len(ids))
                    self.checksum = crc32(ids, self.checksum)
        if len(ends) == 1:
            raise TongyinError("The corpus holds no text.")
        self._tokens, self._ends, self._seed = np.memmap(path, np.int32, "r"), np.array(ends), seed
        held = _hold_out(np.diff([*first_of_document, len(ends) - 1]), seed)
        self._trained = np.flatnonzero(~held)
        self.held_out = [self._ids(index) for index in np.flatnonzero(held)[:MOST_HELD_OUT]]
        self._order = lru_cache(maxsize=1)(self._shuffled)

    def __len__(self) -> int:
        return len(self._trained)

    def steps_per_epoch(self, batch_size: int) -> int:
        return ceil(len(self) / batch_size)

    def batch(self, step: int, size: int) -> list[np.ndarray]:
        """It depends on the seed and the step alone, so a run can resume anywhere."""
        epoch, within = divmod(step, self.steps_per_epoch(size))
        return [self._ids(index) for index in self._order(epoch)[within * size :][:size]]

    def _shuffled(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self._seed, epoch]).permutation(self._trained)

    def _ids(self, index: int) -> np.ndarray:
        return np.array(self._tokens[self._ends[index] : self._ends[index + 1]], dtype=np.int64)


def _cut(lines: Iterable[np.ndarray], length: int) -> Iterator[np.ndarray]:
    """Whole lines while they fit, and a long line in even parts."""
    filling = np.empty(0, np.int32)
    for part in (line[start:end] for line in lines for start, end in ranges(len(line), length)):
        if len(filling) + len(part) > length:
            yield filling
            filling = filling[:0]
        filling = np.concatenate([filling, part])
    if len(filling):
        yield filling


def _hold_out(sizes: np.ndarray, seed: int) -> np.ndarray:
    """For each sequence, whether it is held out, given the number of sequences in each document."""
    room = int(min(HELD_OUT_SHARE * sizes.sum(), MOST_HELD_OUT))
    if len(sizes) == 1:
        return np.arange(sizes[0]) >= sizes[0] - room
    order = np.random.default_rng(seed).permutation(len(sizes))
    order = order[sizes[order] <= max(room // 4, sizes.min())]
    chosen = order[: min(np.searchsorted(sizes[order].cumsum(), room) + 1, len(sizes) - 1) if room else 0]
    return np.repeat(np.isin(np.arange(len(sizes)), chosen), sizes)
