"""The user's forced replacements, made before the corrector reads the text."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, tee

from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.text.script import HAN

Corrector = Callable[[Iterable[str]], Iterator[Correction]]

# Recognisers put spaces between characters or words, and a cue may end within a term.
_GAP = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")


class Forced(Edit):
    """An edit that a rule made."""


class Rules:
    """A longer term wins over a shorter one, so a kept term that holds more than a rule's is an exception to it."""

    def __init__(self, replacements: Mapping[str, str], keep: Iterable[str] = ()) -> None:
        self._replacements = {_GAP.sub("", wrong): right for wrong, right in replacements.items()}
        self._wrong, self._kept = _Terms(self._replacements), _Terms(_GAP.sub("", term) for term in keep)

    def stream(self, texts: Iterable[str], corrector: Corrector) -> Iterator[Correction]:
        """The corrector reads each text with the rules applied, and may not change what they wrote."""
        ahead, behind = tee(map(self._apply, texts))
        for (ruled, kept), found in zip(behind, corrector(ruled.corrected for ruled, _ in ahead), strict=True):
            edits = [edit for edit in _moved_back(found.edits, ruled.edits) if not _touches(edit, kept)]
            forced = [edit for edit in ruled.edits if edit.original != edit.replacement]
            yield correction_of(ruled.text, forced + edits)

    def _apply(self, text: str) -> tuple[Correction, list[tuple[int, int]]]:
        """With the spans of the kept terms."""
        kept = list(self._kept.find(text))
        edits: list[Edit] = []
        for start, end in self._wrong.find(text):
            is_exception = any(low < end and start < high and (low < start or end < high) for low, high in kept)
            if not is_exception and not (edits and start < edits[-1].end):
                written = text[start:end]
                right = self._replacements[_GAP.sub("", written)]
                edits.append(Forced(start, end, written, _spaced_like(written, right), 1.0))
        return correction_of(text, edits), kept


class _Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = set(filter(None, terms))
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[0]].add(len(term))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The longest term that starts at each place. A Latin word or a number matches only as a whole."""
        if not self._terms:
            return
        gaps = {at for gap in _GAP.finditer(text) for at in range(*gap.span())}
        offsets = [at for at in range(len(text)) if at not in gaps]
        solid = _GAP.sub("", text)
        for start, first in enumerate(solid):
            for length in self._lengths.get(first, ()):
                end = start + length
                is_term = end <= len(solid) and solid[start:end] in self._terms
                if is_term and not _within_word(solid, start) and not _within_word(solid, end):
                    yield offsets[start], offsets[end - 1] + 1
                    break


def _within_word(text: str, offset: int) -> bool:
    return offset > 0 and re.fullmatch("[A-Za-z]{2}|[0-9]{2}", text[offset - 1 : offset + 1]) is not None


def _spaced_like(written: str, right: str) -> str:
    if len(_GAP.sub("", written)) != len(right):
        return right
    for gap in _GAP.finditer(written):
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


def _touches(edit: Edit, spans: Sequence[tuple[int, int]]) -> bool:
    return any(start < edit.end and edit.start < end for start, end in spans)
