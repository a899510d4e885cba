"""The changes that make a text spell a name as it is listed."""

import unicodedata

from tongyin.hotwords.hypotheses import Hypothesis
from tongyin.hotwords.spoken import Spoken, spoken_forms
from tongyin.sound.alignment import MISSING
from tongyin.text.numerals import NUMERALS, numbers_in
from tongyin.text.script import is_traditional, simplified, traditional
from tongyin.text.spans import Span

NEIGHBOURS = 8  # characters on each side that show a text's script
_NUMERALS = frozenset(NUMERALS)


def listed_form(hypothesis: Hypothesis) -> Spoken:
    """Of the name or alias that was said."""
    spellings = (hypothesis.entry.name, *hypothesis.entry.aliases)
    forms = (form for spelling in spellings for form in spoken_forms(spelling, hypothesis.heard.sounds))
    return next(form for form in forms if form.points.tolist() == hypothesis.points.tolist())


def changes_a_number(hypothesis: Hypothesis) -> bool:
    """As 1-2号楼 would for 12号楼. A numeral that was heard as a word, or the reverse, is a mere slip."""
    heard, said = hypothesis.heard, hypothesis.said
    if _NUMERALS.isdisjoint(said + hypothesis.written):
        return False
    if numbers_in(heard.text[slice(*hypothesis.span)]) == numbers_in(listed_form(hypothesis).text):
        return False
    pairs = ((said[own : own + 1], heard.plain[at : at + 1]) for own, at in hypothesis.steps)  # MISSING gives ""
    slips = [pair for pair in pairs if pair[0] != pair[1] and not _NUMERALS.isdisjoint(pair)]
    return not slips or any("" in pair or _NUMERALS.issuperset(pair) for pair in slips)


def changes_of(hypothesis: Hypothesis, form: Spoken) -> list[Span]:
    heard, (done, end) = hypothesis.heard, hypothesis.span
    spelling = _in_script_of(heard.text, max(done - NEIGHBOURS, 0), end + NEIGHBOURS, form.text)
    pieces: list[list[int]] = []  # where each starts and ends in the text, and then in the spelling
    spelt = form.starts[0]
    for own, place in hypothesis.steps:
        start, stop = (done, done) if place == MISSING else (heard.starts[place], heard.ends[place])
        first, last = (spelt, spelt) if own == MISSING else (form.starts[own], form.ends[own])
        if start < done or first < spelt:  # another unit of the same number
            pieces[-1][1], pieces[-1][3] = stop, last
        else:
            pieces.append([start, stop, first, last])
        done, spelt = stop, last
    changes = (Span(start, stop, spelling[first:last]) for start, stop, first, last in pieces)
    return [change for change in changes if _folded(heard.text[change.start : change.end]) != _folded(change.label)]


def _in_script_of(text: str, start: int, end: int, spelling: str) -> str:
    """That of the neighbours, or failing them of the text. The user's own spelling stays if it is in that script."""
    for sample in (text[start:end], text[max(start - 200, 0) : end + 200]):
        if is_traditional(sample):
            return spelling if simplified(spelling) != spelling else traditional(spelling)
        if traditional(sample) != sample:
            return simplified(spelling) if is_traditional(spelling) else spelling
    return spelling


def _folded(text: str) -> str:
    return simplified(unicodedata.normalize("NFKC", text)).lower()
