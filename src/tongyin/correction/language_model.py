"""Ask a masked language model what stands at some positions."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.correction.passages import LONGEST_PASSAGE
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Window, Windower
from tongyin.text.script import is_han

# A trained corrector answers with these where a character is extra, and where one is missing before it.
EXTRA, MISSING = -2, -1

# Token ids, and the positions among them to answer for.
Query = tuple[np.ndarray, Sequence[int]]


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
        self.alphabet = "".join(tokenizer.vocabulary[index] for index in ids[:EXTRA])
        self.column = {character: column for column, character in enumerate(self.alphabet)}
        self.column_of_id = dict(zip(ids[:EXTRA].tolist(), range(len(ids)), strict=False))

    def ids(self, characters: str) -> np.ndarray:
        return np.array([self.tokenizer.ids.get(c, self.tokenizer.unknown_id) for c in characters], dtype=np.int64)

    def ask(self, queries: Sequence[Query]) -> list[np.ndarray]:
        """For each query, log probabilities [positions, alphabet + 2]. One that is repeated is run once."""
        keys = [(ids.tobytes(), tuple(read)) for ids, read in queries]
        distinct = {key: query for key, query in zip(keys, queries, strict=True) if len(query[1])}
        rows = np.zeros((0, len(self.alphabet) + 2), dtype=np.float32)
        answers = dict.fromkeys(keys, rows)
        if distinct:
            rows = self.backend.logits([self.framer.window(*query) for query in distinct.values()])
            rows -= rows.max(axis=1, keepdims=True)
            rows -= np.log(np.exp(rows).sum(axis=1, keepdims=True))
            answers.update(zip(distinct, np.split(rows, np.cumsum([len(read) for _, read in distinct])), strict=False))
        return [answers[key] for key in keys]
