"""MarkBERT's markers: a token after each word. They are put among token ids, so a user's text never holds one."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices
from tongyin.errors import TongyinError
from tongyin.text.script import is_han
from tongyin.text.segmenters import PARTS_OF_SPEECH, segment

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
