"""Edits into the caller's text: from candidates, from hot words, and a draft that gathers them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from tongyin.corrector.passages import (
    Candidate,
)
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Scored, apart
from tongyin.tasks.correct import Correction, Edit, correction_of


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


class Conversion(Edit):
    """An edit that only changes the script."""


class Draft:
    """A text with some edits made. `protected` marks the characters of `text` that no further edit may touch."""

    def __init__(self, text: str) -> None:
        self.text, self.protected = text, np.zeros(len(text), dtype=bool)
        self._original, self._edits = text, list[Edit]()

    def protect(self, spans: Iterable[tuple[int, int]]) -> None:
        for start, end in spans:
            self.protected[start:end] = True

    def allows(self, edit: Edit) -> bool:
        """An insertion touches a protected term only from inside it."""
        if edit.original:
            return not self.protected[edit.start : edit.end].any()
        return not (0 < edit.start < len(self.text) and self.protected[edit.start - 1 : edit.start + 1].all())

    def apply(self, edits: Iterable[Edit]) -> None:
        """Their offsets point into `text`. What they write is protected. One that meets an earlier edit is dropped."""
        made = list(self._with_original_offsets(sorted(edits, key=lambda edit: (edit.start, edit.end))))
        pieces, done = [], 0
        for edit, _ in made:
            pieces += [self.protected[done : edit.start], np.ones(len(edit.replacement), dtype=bool)]
            done = edit.end
        self.protected = np.concatenate([*pieces, self.protected[done:]])
        correction = correction_of(self._original, [*self._edits, *(moved for _, moved in made)])
        self.text, self._edits = correction.corrected, correction.edits

    def correction(self, threshold: float) -> Correction:
        edits = [edit for edit in self._edits if edit.score >= threshold and edit.original != edit.replacement]
        return correction_of(self._original, edits)

    def _with_original_offsets(self, edits: list[Edit]) -> Iterator[tuple[Edit, Edit]]:
        earlier = self._edits
        shifts = [0, *accumulate(len(edit.replacement) - len(edit.original) for edit in earlier)]
        ends = [edit.end + shift for edit, shift in zip(earlier, shifts[1:], strict=True)]
        for edit in edits:
            is_insertion = edit.start == edit.end
            passed = bisect_left(ends, edit.start + (not is_insertion))
            moved = replace(edit, start=edit.start - shifts[passed], end=edit.end - shifts[passed])
            if passed == len(earlier) or moved.end + is_insertion <= earlier[passed].start:
                yield edit, moved


HOTWORD_THRESHOLD = 0.4  # whoever lists names wants them found, so it is lower than that of other edits
LEAST_ALTERNATIVE, MOST_ALTERNATIVES = 0.05, 3


def hotword_edits(text: str, hotwords: Hotwords, threshold: float) -> tuple[list[Edit], list[tuple[int, int]]]:
    """The edits that spell listed names as listed, and where the listed names are, which nothing else may edit."""
    scored = hotwords.matcher().in_text(text)
    chosen = apart(each for each in scored if each.score >= threshold)
    at_span = defaultdict(list)
    for each in scored:
        if each.score >= LEAST_ALTERNATIVE:
            at_span[each.hypothesis.span].append(each)
    edits = []
    for name in chosen:
        rivals = [own[0] for other in at_span[name.hypothesis.span] if len(own := _edits_of(text, other)) == 1]
        edits += [replace(edit, alternatives=_alternatives(edit, rivals)) for edit in _edits_of(text, name)]
    names = [*chosen, *(each for each in scored if each.hypothesis.is_exact)]
    return edits, sorted({each.hypothesis.span for each in names})


def _edits_of(text: str, name: Scored) -> list[Edit]:
    """Changes that touch are one edit."""
    edits: list[Edit] = []
    for start, end, meant in name.mention().changes:
        if edits and edits[-1].end == start:
            start, meant = edits[-1].start, edits.pop().replacement + meant
        edits.append(Edit(start, end, text[start:end], meant, name.score))
    return [edit for edit in edits if edit.original != edit.replacement]


def _alternatives(edit: Edit, rivals: list[Edit]) -> dict[str, float]:
    others = [e for e in rivals if (e.start, e.end) == (edit.start, edit.end) and e.replacement != edit.replacement]
    return {other.replacement: other.score for other in others[:MOST_ALTERNATIVES]}
