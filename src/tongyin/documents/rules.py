"""The user's forced replacements, made before the corrector reads the text."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, tee

from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.text.terms import GAP, Terms

Corrector = Callable[[Iterable[str]], Iterator[Correction]]


class Forced(Edit):
    """An edit that a rule made."""


class Rules:
    """A longer term wins over a shorter one, so a kept term that holds more than a rule's is an exception to it."""

    def __init__(self, replacements: Mapping[str, str], keep: Iterable[str] = ()) -> None:
        self._replacements = {GAP.sub("", wrong): right for wrong, right in replacements.items()}
        self._wrong, self._kept = Terms(self._replacements), Terms(keep)

    def stream(self, texts: Iterable[str], corrector: Corrector) -> Iterator[Correction]:
        """The corrector reads each text with the rules applied, and may not change what they wrote."""
        ahead, behind = tee(map(self._apply, texts))
        for ruled, found in zip(behind, corrector(ruled.corrected for ruled in ahead), strict=True):
            kept = {at for span in self._kept.find(ruled.text) for at in range(*span)}
            edits = [edit for edit in _moved_back(found.edits, ruled.edits) if not _touches(edit, kept)]
            forced = [edit for edit in ruled.edits if edit.original != edit.replacement]
            yield correction_of(ruled.text, forced + edits)

    def _apply(self, text: str) -> Correction:
        within = bytearray(len(text) + 1)  # whether each offset lies between two characters of a kept term
        for start, end in self._kept.find(text):
            within[start + 1 : end] = b"\1" * (end - start - 1)
        edits: list[Edit] = []
        for start, end in self._wrong.find(text):
            is_exception = within[start] or within[end]
            if not is_exception and not (edits and start < edits[-1].end):
                written = text[start:end]
                right = self._replacements[GAP.sub("", written)]
                edits.append(Forced(start, end, written, _spaced_like(written, right), 1.0))
        return correction_of(text, edits)


def _spaced_like(written: str, right: str) -> str:
    if len(GAP.sub("", written)) != len(right):
        return right
    for gap in GAP.finditer(written):
        right = right[: gap.start()] + gap[0] + right[gap.start() :]
    return right


def _moved_back(edits: Sequence[Edit], forced: Sequence[Edit]) -> Iterator[Edit]:
    """From the text with the `forced` edits made to the text as written, less the edits that meet one of them."""
    shifts = [0, *accumulate(len(edit.replacement) - len(edit.original) for edit in forced)]
    ends = [edit.end + shift for edit, shift in zip(forced, shifts[1:], strict=True)]
    for edit in edits:
        is_insertion = edit.start == edit.end
        passed = bisect_left(ends, edit.start + (not is_insertion))
        moved = replace(edit, start=edit.start - shifts[passed], end=edit.end - shifts[passed])
        if passed == len(forced) or moved.end + is_insertion <= forced[passed].start:
            yield moved


def _touches(edit: Edit, kept: set[int]) -> bool:
    """An insertion touches a kept term only from inside it."""
    if edit.start == edit.end:
        return edit.start - 1 in kept and edit.start in kept
    return not kept.isdisjoint(range(edit.start, edit.end))
