"""Ask a masked language model what stands at some positions."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.correction.passages import LONGEST_PASSAGE, Passage
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Window, Windower
from tongyin.text.script import is_han

# A trained corrector answers with these where a character is extra, and where one is missing before it.
EXTRA_FLAG, MISSING_FLAG = -2, -1

# Token ids, and the positions among them to answer for.
Query = tuple[np.ndarray, Sequence[int]]


class Answer(NamedTuple):
    """Each has a row for each position that was asked for."""

    log_probabilities: np.ndarray  # of the alphabet, and of the two flags
    detected: np.ndarray  # the detector's signs. Without a detector, it has no columns


def answer_ids(tokenizer: Tokenizer) -> np.ndarray:
    """The tokens that a corrector's output has a column for. The other two thirds would only cost time."""
    characters = (token for token in tokenizer.vocabulary if len(token) == 1)
    wanted = [token for token in characters if is_han(token) or unicodedata.category(token).startswith("P")]
    return np.array([*(tokenizer.ids[token] for token in wanted), tokenizer.sep_id, tokenizer.mask_id])


class Framer:
    """Puts a passage in a window, in the same way in training and in use."""

    def __init__(self, tokenizer: Tokenizer, positions: int) -> None:
        self._tokenizer, self._windower = tokenizer, Windower(positions, tokenizer.cls_id, tokenizer.sep_id)
        self.longest = min(LONGEST_PASSAGE, positions - 8)  # leaves room for characters that edits add
        self._positions = positions

    def fits(self, passage: Passage) -> bool:
        """With [CLS], a full stop, [SEP], and masks in two gaps."""
        return len(passage) + 5 <= self._positions

    def window(self, ids: np.ndarray, read: Sequence[int]) -> Window:
        last, stop = self._tokenizer.vocabulary[ids[-1]], self._tokenizer.ids.get("。")
        # Without a full stop, BERT takes the last character for a misspelt one.
        if stop is not None and not (len(last) == 1 and unicodedata.category(last).startswith("P")):
            ids = np.append(ids, stop)
        return self._windower.window([Choices.certain(ids)], np.array(read, dtype=np.int64) + 1)


class LanguageModel:
    def __init__(self, tokenizer: Tokenizer, backend: Backend) -> None:
        self.tokenizer, self.backend, self.framer = tokenizer, backend, Framer(tokenizer, backend.positions)
        ids = answer_ids(tokenizer)
        self.alphabet = "".join(tokenizer.vocabulary[index] for index in ids[:EXTRA_FLAG])
        self.column = {character: column for column, character in enumerate(self.alphabet)}
        self.column_of_id = dict(zip(ids[:EXTRA_FLAG].tolist(), range(len(ids)), strict=False))

    def ids(self, characters: str) -> np.ndarray:
        return np.array([self.tokenizer.ids.get(c, self.tokenizer.unknown_id) for c in characters], dtype=np.int64)

    def ask(self, queries: Sequence[Query]) -> list[Answer]:
        """A query that is repeated is run once."""
        keys = [(ids.tobytes(), tuple(read)) for ids, read in queries]
        distinct = {key: query for key, query in zip(keys, queries, strict=True) if len(query[1])}
        answers = dict.fromkeys(keys, self._answer(np.zeros((0, len(self.alphabet) + 2), dtype=np.float32)))
        if windows := [self.framer.window(*query) for query in distinct.values()]:
            ends = np.cumsum([len(window.read) for window in windows])[:-1]
            answers.update(zip(distinct, map(self._answer, np.split(self.backend.logits(windows), ends)), strict=True))
        return [answers[key] for key in keys]

    def read(self, passages: Sequence[Passage]) -> list[Answer]:
        """At every position of each passage."""
        return self.ask([(passage.ids, range(len(passage))) for passage in passages])

    def has_detector(self) -> bool:
        return bool(self.ask([(np.array([self.tokenizer.mask_id]), [0])])[0].detected.size)

    def _answer(self, rows: np.ndarray) -> Answer:
        """Of one window, which stays in the processor's cache."""
        logits, detected = np.split(rows, [len(self.alphabet) + 2], axis=1)
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return Answer(logits, detected)
