"""The one matcher behind lookups, taggers, correctors and the restorer."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from math import prod
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from tongyin.names.entries import Lookup, Match, Mention
from tongyin.names.hypotheses import Hypothesis, Shortlist
from tongyin.names.latin import goes_on_as_name, may_restyle, near_spellings
from tongyin.names.retrieval import Segment
from tongyin.names.scoring import chances, identity, odds_of, prior_of
from tongyin.names.spoken import Spoken, spoken_forms
from tongyin.phonetics.alignment import MISSING
from tongyin.phonetics.confusion_matrix import ConfusionMatrix
from tongyin.text.normalising import NUMERALS, numbers_in
from tongyin.text.script import is_traditional, simplified, traditional
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

NEIGHBOURS = 8  # characters on each side that show a text's script
_LATIN_WORDS = re.compile(r"(?=.*[A-Za-z])[A-Za-z\d .'’+#&-]+")
_NUMERALS = frozenset(NUMERALS)


def listed_form(hypothesis: Hypothesis) -> Spoken:
    """Of the name or alias that was said."""
    forms = (
        form for spelling in hypothesis.entry.spellings for form in spoken_forms(spelling, hypothesis.heard.sounds)
    )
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
    changes = []
    for is_latin, run in groupby(pieces, lambda piece: piece[0] < piece[1] and spelling[piece[2] : piece[3]].isascii()):
        joined = list(run)
        start, stop, listed = joined[0][0], joined[-1][1], spelling[joined[0][2] : joined[-1][3]]
        if (
            is_latin
            and _LATIN_WORDS.fullmatch(heard.text, start, stop)
            and may_restyle(heard.text, start, stop, listed)
        ):
            changes += [Span(start, stop, listed)] * (heard.text[start:stop] != listed)
        else:
            each = (Span(start, stop, spelling[first:last]) for start, stop, first, last in joined)
            changes += [span for span in each if _folded(heard.text[span.start : span.end]) != _folded(span.label)]
    return changes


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


# A long text is searched in windows of this many units. Where it has no pause to cut at, they overlap.
WINDOW, OVERLAP = 72, 24
LEAST_CANDIDATE_SCORE = 0.001
SHORTENED_ODDS = 0.25  # so that 孙丽 is the entry 孙丽 before it is 孙丽(同事)
PART_OF_OTHER_NAME = 0.4  # the chance that Tom Zhang is the listed Tom
SHORTEST_WITH_COMMA = 4  # units
_LETTER = re.compile("[A-Za-z]")


class Scored(NamedTuple):
    score: float
    hypothesis: Hypothesis

    def match(self) -> Match:
        return Match(self.hypothesis.entry.name, self.hypothesis.entry.id, self.score)

    def mention(self) -> Mention:
        hypothesis, form = self.hypothesis, listed_form(self.hypothesis)
        entry, text = hypothesis.entry, hypothesis.heard.text
        is_alias = form.text in entry.aliases and (not form.text.isascii() or may_restyle(text, *hypothesis.span, ""))
        if entry.writes_name and is_alias:
            return Mention(
                *hypothesis.span, self.match(), entry.name, entry.label, [Span(*hypothesis.span, entry.name)]
            )
        return Mention(*hypothesis.span, self.match(), form.text, entry.label, changes_of(hypothesis, form))


@dataclass(frozen=True)
class Matcher:
    """A list as it was at one moment."""

    segments: Sequence[Segment]
    channel: ConfusionMatrix

    def as_name(self, text: str, label: str | None = None) -> list[Scored]:
        """What the text may be as a whole, as an entity is."""
        return self._scored(self.hypotheses(text, label, whole=True, parts=False), label, expects_name=True)

    def around_name(self, text: str, label: str | None = None) -> list[Scored]:
        """What the text may be or hold, where it is a name or a request about one."""
        return self._scored(self.hypotheses(text, label, whole=True, parts=True), label, expects_name=True)

    def in_text(self, text: str) -> list[Scored]:
        """What running text may hold, where most words are no names."""
        return self._scored(self.hypotheses(text, None, whole=False, parts=True), None, expects_name=False)

    def warn_of_labels(self, slots: Sequence[str]) -> None:
        """A list whose labels are spelt otherwise than the slots would match nothing, in silence."""
        if self.segments and not any(segment.totals(slot)[0] for segment in self.segments for slot in slots):
            labels = {label for segment in self.segments for label in segment.label_names if label}
            _warn_once(", ".join(slots), ", ".join(sorted(labels))[:200])

    def hypotheses(self, text: str, label: str | None, *, whole: bool, parts: bool) -> Iterator[list[Hypothesis]]:
        """Those of each window."""
        forms = spoken_forms(text, self.channel.sounds)
        if self.segments and len(forms[0]):
            windows = list(_windows(forms[0]))
            if _LETTER.search(text) and (near := near_spellings(text, [each.index.latin for each in self.segments])):
                forms += [form.with_respelt(near) for form in forms]
            for start, end in windows if parts or len(windows) == 1 else ():
                found: list[Hypothesis] = []
                for heard in {part.plain: part for part in (form.between(start, end) for form in forms)}.values():
                    shortlist = Shortlist(self.segments, heard, label, self.channel)
                    if whole and len(windows) == 1:
                        found += shortlist.of_whole()
                    if parts:
                        found += (part for part in shortlist.of_parts() if not _has_pause(part))
                    found += (each for each in shortlist.around_particles() if parts or each.is_whole)
                yield _distinct([each for each in found if not changes_a_number(each)])

    def _scored(self, windows: Iterable[list[Hypothesis]], label: str | None, expects_name: bool) -> list[Scored]:
        entries, weight = (sum(segment.totals(label)[at] for segment in self.segments) for at in (0, 1))
        scored: list[Scored] = []
        for found in windows:
            found = uncontested(found, expects_name)
            priors = [prior_of(hypothesis.entry, weight / entries) for hypothesis in found]
            odds = [odds_of(each, expects_name, entries, prior) for each, prior in zip(found, priors, strict=True)]
            odds = [own * (SHORTENED_ODDS if _is_shortened(each) else 1) for own, each in zip(odds, found, strict=True)]
            shares = zip(chances(found, odds, priors, expects_name), found, strict=True)
            scored += (Scored(chance * _chance_of_latin(each), each) for chance, each in shares)
        return sorted(scored, key=lambda each: (-each.score, each.hypothesis.entry.name))


def uncontested(found: list[Hypothesis], expects_name: bool) -> list[Hypothesis]:
    """A name that was heard as listed is not taken apart, and in running text it is not doubted either."""
    if expects_name:
        is_listed = any(each.is_exact and each.is_whole for each in found)
        return [each for each in found if each.is_whole or not is_listed]
    found = [each for each in found if not each.is_clipped]  # people say 朝阳 for 朝阳区
    exact = [each.span for each in found if each.is_exact]
    return [h for h in found if h.is_exact or not any(start <= h.span[0] and h.span[1] <= end for start, end in exact)]


def lookup_of(text: str, scored: Iterable[Scored], top: int, threshold: float) -> Lookup:
    """`scored` come best first."""
    best: dict[object, Match] = {}
    for each in scored:
        if each.score >= LEAST_CANDIDATE_SCORE:
            best.setdefault(identity(each.hypothesis.entry), each.match())
    ranked = list(best.values())
    is_tie = len(ranked) > 1 and ranked[0].score == ranked[1].score
    return Lookup(text, ranked[0] if ranked and ranked[0].score >= threshold and not is_tie else None, ranked[:top])


def apart(scored: Iterable[Scored]) -> list[Scored]:
    """In the order of the text. Of two that overlap, the longer stays, as 北京大学 does beside 北京."""
    taken: set[int] = set()
    chosen = []
    for each in sorted(scored, key=lambda each: (-len(each.hypothesis.written), -each.score)):
        if taken.isdisjoint(places := range(*each.hypothesis.span)):
            taken.update(places)
            chosen.append(each)
    return sorted(chosen, key=lambda each: each.hypothesis.span)


@lru_cache(maxsize=100)
def _warn_once(slots: str, labels: str) -> None:
    log.warning("No hot word can match: none has the label %s. The list's labels are %s.", slots, labels)


def _windows(heard: Spoken) -> Iterator[tuple[int, int]]:
    """Where each starts and ends in the text."""
    start = 0
    while start + WINDOW < len(heard):
        pause = next((at for at in range(start + WINDOW, start + OVERLAP, -1) if heard.pauses[at]), None)
        yield heard.starts[start], heard.ends[(pause or start + WINDOW) - 1]
        start = pause or start + WINDOW - OVERLAP
    yield heard.starts[start], heard.ends[-1]


def _has_pause(hypothesis: Hypothesis) -> bool:
    """A recogniser may put a comma into a long name that it heard rightly, as in 主卧，空调."""
    (start, end), written = hypothesis.units, hypothesis.heard.text[slice(*hypothesis.span)]
    has_comma = (
        hypothesis.is_exact
        and end - start >= SHORTEST_WITH_COMMA
        and bool(re.fullmatch(r"\w{2,}[，,、] ?\w{2,}", written))
    )
    return any(hypothesis.heard.pauses[start + 1 : end]) and not has_comma


def _is_shortened(hypothesis: Hypothesis) -> bool:
    entry = hypothesis.entry
    return not entry.name.isalnum() and listed_form(hypothesis).text not in (entry.name, *entry.aliases)


def _chance_of_latin(hypothesis: Hypothesis) -> float:
    """That its Latin words are the listed ones, which the fitted weights take for granted."""
    heard, (start, end) = hypothesis.heard, hypothesis.span
    chance = prod(each.chance for each in heard.respelt if start <= each.start < end)
    return chance * (PART_OF_OTHER_NAME if goes_on_as_name(heard.text, start, end) else 1)


def _distinct(found: list[Hypothesis]) -> list[Hypothesis]:
    """An entry's aliases, and the readings of a number, lead to the same place. The nearest counts."""
    nearest: dict[object, Hypothesis] = {}
    for each in sorted(found, key=lambda each: (Levenshtein.distance(each.said, each.written), -sum(each.log_chances))):
        nearest.setdefault((identity(each.entry), each.span), each)
    return list(nearest.values())
