"""From a passage's tokens, or from a text that was already edited, back to offsets in the caller's text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from tongyin.correction.candidates import Candidate
from tongyin.tasks.correct import Edit, correction_of


def edits_of(candidate: Candidate) -> list[Edit]:
    """One edit, unless spaces lie inside the candidate: they stay where they are."""
    start, end, offsets = candidate.start, candidate.end, candidate.passage.offsets
    if start == end:
        at = int(offsets[start - 1]) + 1
        return [Edit(at, at, "", candidate.meant, candidate.score, candidate.alternatives)]
    cuts = [0, *(np.flatnonzero(np.diff(offsets[start:end]) > 1) + 1).tolist(), end - start]
    alternatives = candidate.alternatives if len(cuts) == 2 else {}
    parts = [(int(offsets[start + a]), candidate.written[a:b], candidate.meant[a:b]) for a, b in pairwise(cuts)]
    return [Edit(at, at + len(old), old, new, candidate.score, alternatives) for at, old, new in parts if old != new]


class EditedText:
    """A text with some edits made, in which further edits are found."""

    def __init__(self, text: str, edits: Sequence[Edit], kept: np.ndarray) -> None:
        """`kept` marks the characters of `text` that no further edit may touch. The replacements join them."""
        made = correction_of(text, edits)
        self.original, self.text, self.edits = text, made.corrected, made.edits
        self._growth = [0, *accumulate(len(edit.replacement) - len(edit.original) for edit in self.edits)]
        self._ends = [edit.end + growth for edit, growth in zip(self.edits, self._growth[1:], strict=True)]
        pieces, done = [], 0
        for edit in self.edits:
            pieces += [kept[done : edit.start], np.ones(len(edit.replacement), dtype=bool)]
            done = edit.end
        self.kept = np.concatenate([*pieces, kept[done:]])

    def add(self, edits: Iterable[Edit]) -> None:
        """Their offsets point into `text`, and are moved to point into `original`."""
        for edit in edits:
            growth = self._growth[bisect_right(self._ends, edit.start)]
            self.edits.append(replace(edit, start=edit.start - growth, end=edit.end - growth))
