"""What a masked language model and its error detector say about each position of a passage."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tongyin.backends.backend import Backend
from tongyin.backends.weight_arrays import WeightArrays
from tongyin.corrector.passages import LONGEST_PASSAGE, Passage
from tongyin.nn.architectures import Probe
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Window, Windower
from tongyin.phonetics.word_paths import WordList, WordPaths
from tongyin.text.script import is_han

# The detector is a linear probe on neurons that fire on an error even where BERT's answer copies it.
# It gives log odds that a character is wrong, is extra, stands before a gap, and stands after one.
DETECTOR_OUTPUTS = ("wrong", "extra", "before_gap", "after_gap")
IS_WRONG, IS_EXTRA, BEFORE_GAP, AFTER_GAP = range(len(DETECTOR_OUTPUTS))
DETECTOR = Path(__file__).with_name("detector.toml")
# Some hours of training move a bias less than this, and leave its neuron doing what it did.
MOST_DRIFT = 0.01
# For a model with no detector, each logit is linear in log(1 - p) of the written character.
# Saved weights rely on these staying the same.
INTERCEPTS = np.array([-1.4, -4.0, -2.9, -2.9])
SLOPES = np.array([0.33, 0.3, 0.25, 0.25])


def detector_for(folder: Path) -> Probe | None:
    """Return the error detector, if it fits the model.

    The neurons are those of bert-base-chinese, so only it and what was briefly trained from it have a detector.
    """
    saved = tomllib.loads(DETECTOR.read_text(encoding="utf-8"))
    weights = WeightArrays(folder)
    for layer, neuron, bias in saved["fingerprint"]:
        biases = weights.get(biases_of(layer), ())
        if neuron >= len(biases) or abs(biases[neuron] - bias) > MOST_DRIFT:
            return None
    return Probe(
        [saved[sign]["bias"] for sign in DETECTOR_OUTPUTS], [saved[sign]["terms"] for sign in DETECTOR_OUTPUTS]
    )


def biases_of(layer: int) -> str:
    return f"bert.encoder.layer.{layer}.intermediate.dense.bias"


def logits_without_detector(log_error: list[float]) -> np.ndarray:
    return INTERCEPTS + SLOPES * np.array(log_error)[:, None]


# A trained corrector answers with these where a character is extra, and where one is missing before it.
EXTRA_FLAG = -2
MISSING_FLAG = -1

# Token ids, and the positions among them to answer for.
Query = tuple[np.ndarray, Sequence[int]]


class Answer(NamedTuple):
    """The network's outputs for one query. Each field has a row for each position that was asked for."""

    log_probabilities: np.ndarray  # of the alphabet, and of the two flags
    detected: np.ndarray  # the detector's logits. Without a detector, it has no columns


def answer_ids(tokenizer: Tokenizer) -> np.ndarray:
    """Return the tokens that a corrector's output has a column for. The other two thirds would only cost time."""
    characters = (token for token in tokenizer.vocabulary if len(token) == 1)
    wanted = [token for token in characters if is_han(token) or unicodedata.category(token).startswith("P")]
    return np.array([*(tokenizer.ids[token] for token in wanted), tokenizer.sep_id, tokenizer.mask_id])


class Framer:
    """Puts a passage in a window, in the same way in training and in use."""

    def __init__(self, tokenizer: Tokenizer, positions: int) -> None:
        self._tokenizer = tokenizer
        self._windower = Windower(positions, tokenizer.cls_id, tokenizer.sep_id)
        self.longest = min(LONGEST_PASSAGE, positions - 8)  # leaves room for characters that edits add
        self._positions = positions

    def fits(self, passage: Passage) -> bool:
        """Return whether a passage fits one window, with [CLS], a full stop, [SEP], and masks in two gaps."""
        return len(passage) + 5 <= self._positions

    def window(self, ids: np.ndarray, read: Sequence[int]) -> Window:
        last = self._tokenizer.vocabulary[ids[-1]]
        stop = self._tokenizer.ids.get("。")
        # Without a full stop, BERT takes the last character for a misspelt one.
        if stop is not None and not (len(last) == 1 and unicodedata.category(last).startswith("P")):
            ids = np.append(ids, stop)
        return self._windower.window([Choices.certain(ids)], np.array(read, dtype=np.int64) + 1)


class LanguageModel:
    def __init__(self, tokenizer: Tokenizer, backend: Backend) -> None:
        self.tokenizer = tokenizer
        self.backend = backend
        self.framer = Framer(tokenizer, backend.positions)
        ids = answer_ids(tokenizer)
        self.alphabet = "".join(tokenizer.vocabulary[index] for index in ids[:EXTRA_FLAG])
        self.column = {character: column for column, character in enumerate(self.alphabet)}
        self.column_of_id = dict(zip(ids[:EXTRA_FLAG].tolist(), range(len(ids)), strict=False))

    def ids(self, characters: str) -> np.ndarray:
        return np.array([self.tokenizer.ids.get(c, self.tokenizer.unknown_id) for c in characters], dtype=np.int64)

    def ask(self, queries: Sequence[Query]) -> list[Answer]:
        """Return the network's answer to each query. A query that is repeated is run once."""
        keys = [(ids.tobytes(), tuple(read)) for ids, read in queries]
        distinct = {key: (ids, read) for key, (ids, read) in zip(keys, queries, strict=True) if len(read)}
        answers = dict.fromkeys(keys, self._answer(np.zeros((0, len(self.alphabet) + 2), dtype=np.float32)))
        windows = [self.framer.window(*query) for query in distinct.values()]
        if windows:
            ends = np.cumsum([len(window.read) for window in windows])[:-1]
            answers.update(zip(distinct, map(self._answer, np.split(self.backend.logits(windows), ends)), strict=True))
        return [answers[key] for key in keys]

    def read(self, passages: Sequence[Passage]) -> list[Answer]:
        """Return the network's answer at every position of each passage."""
        return self.ask([(passage.ids, range(len(passage))) for passage in passages])

    def has_detector(self) -> bool:
        return bool(self.ask([(np.array([self.tokenizer.mask_id]), [0])])[0].detected.size)

    def _answer(self, rows: np.ndarray) -> Answer:
        """Turn one window's logits into log probabilities. So few rows stay in the processor's cache."""
        logits, detected = np.split(rows, [len(self.alphabet) + 2], axis=1)
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return Answer(logits, detected)


_QUOTED = re.compile("[“「《][^”」》]{1,10}[”」》]")


@dataclass(frozen=True)
class ScoredPassage:
    passage: Passage
    seen: np.ndarray  # log probabilities [positions, columns]
    columns: list[int | None]  # of the written characters
    own: list[float]  # the log probability of the written character
    log_error: list[float]  # log(1 - p) of the written character
    suspicion: np.ndarray  # the detector's logits, [positions, DETECTOR_OUTPUTS]
    words: WordList
    places: dict[tuple[int, int], dict[str, float]] = field(default_factory=dict)  # features, by start and end
    _word_lengths: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def of(cls, passage: Passage, answer: Answer, model: LanguageModel, words: WordList) -> "ScoredPassage":
        columns = [model.column_of_id.get(index) for index in passage.ids.tolist()]
        return cls(passage, answer.log_probabilities, columns, *error_scores(answer, columns), words)

    @cached_property
    def paths(self) -> WordPaths:
        return WordPaths(self.passage.plain, self.words)

    @cached_property
    def mean_log_error(self) -> float:
        return fmean(self.log_error)

    @cached_property
    def quoted(self) -> set[int]:
        """Titles and coinages are odd on purpose."""
        return {at for found in _QUOTED.finditer(self.passage.characters) for at in range(*found.span())}

    def suspicion_of_gap(self, at: int) -> float:
        """Return the detector's log odds that a character is missing before this position."""
        return float(self.suspicion[at - 1, BEFORE_GAP] + self.suspicion[at, AFTER_GAP]) / 2

    def word_length(self, start: int, end: int) -> int:
        """Return the length of the likeliest listed word that holds these written characters, or 1."""
        if (start, end) not in self._word_lengths:
            self._word_lengths[start, end] = self.paths.gain(start, end, self.passage.plain[start:end])[1]
        return self._word_lengths[start, end]


def error_scores(answer: Answer, columns: Sequence[int | None]) -> tuple[list[float], list[float], np.ndarray]:
    """Return a `ScoredPassage`'s `own`, `log_error` and `suspicion`, for the characters in these columns."""
    seen, detected = answer
    own = [0.0 if column is None else float(seen[at, column]) for at, column in enumerate(columns)]
    log_error = np.log(1e-6 - np.expm1(own)).tolist()
    return own, log_error, detected if detected.size else logits_without_detector(log_error)
