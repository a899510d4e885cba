"""Spell the user's terms as they are listed. The language model has never met them, so the matcher decides."""

from collections import defaultdict
from dataclasses import replace

from tongyin.hotwords.index import Hotwords
from tongyin.hotwords.matcher import Scored, apart
from tongyin.tasks.correct import Edit

USUAL_THRESHOLD = 0.4  # whoever lists names wants them found, so it is lower than that of other edits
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
