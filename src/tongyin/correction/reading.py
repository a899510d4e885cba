"""A passage, with the model's answer at each position when nothing is masked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from tongyin.correction.detector import AFTER_GAP, BEFORE_GAP, suspicion_from
from tongyin.correction.language_model import Answer, LanguageModel
from tongyin.correction.passages import Passage
from tongyin.sound.word_paths import WordList, WordPaths

_QUOTED = re.compile("[“「《][^”」》]{1,10}[”」》]")


@dataclass(frozen=True)
class Reading:
    passage: Passage
    seen: np.ndarray  # log probabilities [positions, columns]
    columns: list[int | None]  # of the written characters
    own: list[float]  # the log probability of the written character
    unease: list[float]  # and that of any other
    suspicion: np.ndarray  # log odds [positions, the detector's signs]
    words: WordList
    _word_lengths: dict[tuple[int, int], int] = field(default_factory=dict)

    @classmethod
    def of(cls, passage: Passage, answer: Answer, model: LanguageModel, words: WordList) -> "Reading":
        columns = [model.column_of_id.get(index) for index in passage.ids.tolist()]
        return cls(passage, answer.log_probabilities, columns, *judged(answer, columns), words)

    @cached_property
    def paths(self) -> WordPaths:
        return WordPaths(self.passage.plain, self.words)

    @cached_property
    def mean_unease(self) -> float:
        return fmean(self.unease)

    @cached_property
    def quoted(self) -> set[int]:
        """Titles and coinages are odd on purpose."""
        return {at for found in _QUOTED.finditer(self.passage.characters) for at in range(*found.span())}

    def suspicion_of_gap(self, at: int) -> float:
        """That a character is missing before this position."""
        return float(self.suspicion[at - 1, BEFORE_GAP] + self.suspicion[at, AFTER_GAP]) / 2

    def word_length(self, start: int, end: int) -> int:
        """Of the likeliest listed word that holds these written characters, or 1."""
        if (start, end) not in self._word_lengths:
            self._word_lengths[start, end] = self.paths.gain(start, end, self.passage.plain[start:end])[1]
        return self._word_lengths[start, end]


def judged(answer: Answer, columns: Sequence[int | None]) -> tuple[list[float], list[float], np.ndarray]:
    """What a `Reading` holds as `own`, `unease` and `suspicion`, for the characters in these columns."""
    seen, detected = answer
    own = [0.0 if column is None else float(seen[at, column]) for at, column in enumerate(columns)]
    unease = np.log(1e-6 - np.expm1(own)).tolist()
    return own, unease, detected if detected.size else suspicion_from(unease)
