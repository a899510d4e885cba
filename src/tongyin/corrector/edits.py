"""Edits into the caller's text: from candidates, from hot words, and a draft that gathers them."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from tongyin.corrector.passages import WRONG, Candidate
from tongyin.names.entries import UNLESS_NEAR
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Scored, apart
from tongyin.tasks.correct import Correction, Edit, correction_of


def edits_of(candidate: Candidate) -> list[Edit]:
    """Return one edit, unless spaces or right characters lie inside the candidate: they stay where they are."""
    offsets = candidate.passage.offsets[candidate.start : candidate.end].tolist()
    if not offsets:
        at = int(candidate.passage.offsets[candidate.start - 1]) + 1
        return [Edit(at, at, "", candidate.meant, candidate.score, candidate.alternatives)]
    edits: list[Edit] = []
    for at, written, meant in zip(offsets, candidate.written, candidate.meant or [""] * len(offsets), strict=True):
        if written == meant and candidate.kind == WRONG:
            continue
        if edits and edits[-1].end == at:
            last = edits.pop()
            edits.append(
                replace(last, end=last.end + 1, original=last.original + written, replacement=last.replacement + meant)
            )
        else:
            edits.append(Edit(at, at + 1, written, meant, candidate.score))
    if len(edits) == 1:
        return [replace(edits[0], alternatives=candidate.alternatives)]
    return [edit for edit in edits if edit.original != edit.replacement]


class Conversion(Edit):
    """An edit that only changes the script."""


class Draft:
    """A text with some edits made. `protected` marks the characters of `text` that no further edit may touch."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.protected = np.zeros(len(text), dtype=bool)
        self._original = text
        self._edits: list[Edit] = []

    def protect(self, spans: Iterable[tuple[int, int]]) -> None:
        for start, end in spans:
            self.protected[start:end] = True

    def allows(self, edit: Edit) -> bool:
        """Return whether an edit leaves protected terms alone.

        An insertion touches a protected term only from inside it.
        """
        if edit.original:
            return not self.protected[edit.start : edit.end].any()
        return not (0 < edit.start < len(self.text) and self.protected[edit.start - 1 : edit.start + 1].all())

    def apply(self, edits: Iterable[Edit]) -> None:
        """Make edits whose offsets point into `text`, and protect what they write.

        One that meets an earlier edit is dropped.
        """
        made = list(self._with_original_offsets(sorted(edits, key=lambda edit: (edit.start, edit.end))))
        pieces = []
        done = 0
        for edit, _ in made:
            pieces += [self.protected[done : edit.start], np.ones(len(edit.replacement), dtype=bool)]
            done = edit.end
        self.protected = np.concatenate([*pieces, self.protected[done:]])
        correction = correction_of(self._original, [*self._edits, *(moved for _, moved in made)])
        self.text = correction.corrected
        self._edits = correction.edits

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
LEAST_ALTERNATIVE = 0.05
MOST_ALTERNATIVES = 3
NEAR = 20  # characters on each side, for an entry's `unless_near`


def hotword_edits(text: str, hotwords: Hotwords, threshold: float) -> tuple[list[Edit], list[tuple[int, int]]]:
    """Return the edits that spell listed names as listed, and the spans of those names, which nothing else may edit."""
    scored = [each for each in hotwords.matcher().in_text(text) if not _is_ruled_out(text, each)]
    chosen = apart(each for each in scored if each.score >= threshold)
    at_span = defaultdict(list)
    for each in scored:
        if each.score >= LEAST_ALTERNATIVE:
            at_span[each.hypothesis.span].append(each)
    edits = []
    for name in chosen:
        others = (_edits_of(text, other) for other in at_span[name.hypothesis.span])
        rivals = [own[0] for own in others if len(own) == 1]
        edits += [replace(edit, alternatives=_alternatives(edit, rivals)) for edit in _edits_of(text, name)]
    names = [*chosen, *(each for each in scored if each.hypothesis.is_exact)]
    return edits, sorted({each.hypothesis.span for each in names})


def _is_ruled_out(text: str, name: Scored) -> bool:
    """Return whether a word stands nearby beside which the list wants the text left alone."""
    start, end = name.hypothesis.span
    nearby = text[max(start - NEAR, 0) : end + NEAR].casefold()
    words = dict(name.hypothesis.entry.context).get(UNLESS_NEAR, "").casefold().split("|")
    return any(word in nearby for word in map(str.strip, words) if word)


def _edits_of(text: str, name: Scored) -> list[Edit]:
    """Return the edits that spell a name as listed. Changes that touch are one edit."""
    edits: list[Edit] = []
    for start, end, meant in name.mention().changes:
        if edits and edits[-1].end == start:
            start = edits[-1].start
            meant = edits.pop().replacement + meant
        edits.append(Edit(start, end, text[start:end], meant, name.score))
    return [edit for edit in edits if edit.original != edit.replacement]


def _alternatives(edit: Edit, rivals: list[Edit]) -> dict[str, float]:
    others = [e for e in rivals if (e.start, e.end) == (edit.start, edit.end) and e.replacement != edit.replacement]
    return {other.replacement: other.score for other in others[:MOST_ALTERNATIVES]}
