"""Find listed names in a text and score them. Lookups, taggers, correctors and the restorer all use this matcher."""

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
    """Return the spoken form of the name or alias that the hypothesis takes to have been said."""
    sounds = hypothesis.heard.sounds
    forms = (form for spelling in hypothesis.entry.spellings for form in spoken_forms(spelling, sounds))
    return next(form for form in forms if form.points.tolist() == hypothesis.points.tolist())


def changes_a_number(hypothesis: Hypothesis) -> bool:
    """Return whether the hypothesis changes a number, as reading 1-2号楼 as 12号楼 would.

    A numeral that was heard as a word, or the reverse, is a mere slip.
    """
    heard = hypothesis.heard
    if _NUMERALS.isdisjoint(hypothesis.said + hypothesis.written):
        return False
    if numbers_in(heard.text[slice(*hypothesis.span)]) == numbers_in(listed_form(hypothesis).text):
        return False
    slips = []
    for own, place in hypothesis.steps:
        meant = "" if own == MISSING else hypothesis.said[own]
        written = "" if place == MISSING else heard.plain[place]
        if meant != written and (meant in _NUMERALS or written in _NUMERALS):
            slips.append((meant, written))
    return not slips or any("" in pair or _NUMERALS.issuperset(pair) for pair in slips)


@dataclass(slots=True)
class _Piece:
    """A part of the text, and the part of the listed spelling that it is aligned with."""

    start: int
    end: int
    listed_start: int
    listed_end: int


def changes_of(hypothesis: Hypothesis, form: Spoken) -> list[Span]:
    """Return the edits that turn the heard text into the listed form. Each span's label is its replacement."""
    text = hypothesis.heard.text
    span = hypothesis.span
    spelling = _in_script_of(text, max(span.start - NEIGHBOURS, 0), span.end + NEIGHBOURS, form.text)

    def is_latin(piece: _Piece) -> bool:
        return piece.start < piece.end and spelling[piece.listed_start : piece.listed_end].isascii()

    changes = []
    for are_latin, run in groupby(_aligned_pieces(hypothesis, form), is_latin):
        pieces = list(run)
        start = pieces[0].start
        end = pieces[-1].end
        listed = spelling[pieces[0].listed_start : pieces[-1].listed_end]
        if are_latin and _LATIN_WORDS.fullmatch(text, start, end) and may_restyle(text, start, end, listed):
            if text[start:end] != listed:
                changes.append(Span(start, end, listed))
            continue
        for piece in pieces:
            replacement = spelling[piece.listed_start : piece.listed_end]
            if _folded(text[piece.start : piece.end]) != _folded(replacement):
                changes.append(Span(piece.start, piece.end, replacement))
    return changes


def _aligned_pieces(hypothesis: Hypothesis, form: Spoken) -> list[_Piece]:
    """Turn the steps between units into pieces of characters. A dropped or added unit is empty on one side."""
    heard = hypothesis.heard
    pieces: list[_Piece] = []
    done = hypothesis.span.start
    listed_done = form.starts[0]
    for own, place in hypothesis.steps:
        piece = _Piece(done, done, listed_done, listed_done)
        if place != MISSING:
            piece.start = heard.starts[place]
            piece.end = heard.ends[place]
        if own != MISSING:
            piece.listed_start = form.starts[own]
            piece.listed_end = form.ends[own]
        if piece.start < done or piece.listed_start < listed_done:  # another unit of the same number
            pieces[-1].end = piece.end
            pieces[-1].listed_end = piece.listed_end
        else:
            pieces.append(piece)
        done = piece.end
        listed_done = piece.listed_end
    return pieces


def _in_script_of(text: str, start: int, end: int, spelling: str) -> str:
    """Return a spelling in the script of `text[start:end]`, or of the wider text if that part shows none.

    The user's own spelling stays if it is in that script already.
    """
    for sample in (text[start:end], text[max(start - 200, 0) : end + 200]):
        if is_traditional(sample):
            return spelling if simplified(spelling) != spelling else traditional(spelling)
        if traditional(sample) != sample:
            return simplified(spelling) if is_traditional(spelling) else spelling
    return spelling


def _folded(text: str) -> str:
    return simplified(unicodedata.normalize("NFKC", text)).lower()


# A long text is searched in windows of this many units. Where it has no pause to cut at, they overlap.
WINDOW = 72
OVERLAP = 24
LEAST_CANDIDATE_SCORE = 0.001
SHORTENED_ODDS = 0.25  # so that 孙丽 is the entry 孙丽 before it is 孙丽(同事)
PART_OF_OTHER_NAME = 0.4  # the chance that Tom Zhang is the listed Tom
SHORTEST_WITH_COMMA = 4  # units
_LETTER = re.compile("[A-Za-z]")


class Scored(NamedTuple):
    """A hypothesis, with the probability that it is right."""

    score: float
    hypothesis: Hypothesis

    def match(self) -> Match:
        return Match(self.hypothesis.entry.name, self.hypothesis.entry.id, self.score)

    def mention(self) -> Mention:
        hypothesis = self.hypothesis
        entry = hypothesis.entry
        start, end = hypothesis.span
        form = listed_form(hypothesis)
        is_alias = form.text in entry.aliases and (
            not form.text.isascii() or may_restyle(hypothesis.heard.text, start, end, "")
        )
        if entry.writes_name and is_alias:
            return Mention(start, end, self.match(), entry.name, entry.label, [Span(start, end, entry.name)])
        return Mention(start, end, self.match(), form.text, entry.label, changes_of(hypothesis, form))


@dataclass(frozen=True)
class Matcher:
    """Matches texts against a list as it was at one moment. Scored hypotheses come best first."""

    segments: Sequence[Segment]
    channel: ConfusionMatrix

    def as_name(self, text: str, label: str | None = None) -> list[Scored]:
        """Score the entries that the whole text may be, as for an entity that a tagger found."""
        return self._scored(self.hypotheses(text, label, whole=True, parts=False), label, expects_name=True)

    def around_name(self, text: str, label: str | None = None) -> list[Scored]:
        """Score the entries that the text may be or may hold, where it is a name or a request about one."""
        return self._scored(self.hypotheses(text, label, whole=True, parts=True), label, expects_name=True)

    def in_text(self, text: str) -> list[Scored]:
        """Score the entries that running text may hold, where most words are no names."""
        return self._scored(self.hypotheses(text, None, whole=False, parts=True), None, expects_name=False)

    def can_fill(self, *slots: str) -> bool:
        """Return whether some entry may fill one of the slots, since it has that label or has none."""
        return any(segment.totals(slot).entries for segment in self.segments for slot in slots)

    def warn_of_labels(self, slots: Sequence[str]) -> None:
        """Warn if no entry may fill any of the slots, since the list would then match nothing in silence."""
        if self.segments and not self.can_fill(*slots):
            labels = {label for segment in self.segments for label in segment.label_names if label}
            _warn_once(", ".join(slots), ", ".join(sorted(labels))[:200])

    def hypotheses(self, text: str, label: str | None, *, whole: bool, parts: bool) -> Iterator[list[Hypothesis]]:
        """Yield the hypotheses of each window of a text, for the `whole` text as a name, for its `parts`, or both."""
        forms = spoken_forms(text, self.channel.sounds)
        if not (self.segments and len(forms[0])):
            return
        windows = list(_windows(forms[0]))
        may_be_name = whole and len(windows) == 1
        if not (may_be_name or parts):
            return
        if _LETTER.search(text):
            near = near_spellings(text, [segment.index.latin for segment in self.segments])
            if near:
                forms += [form.with_respelt(near) for form in forms]
        for start, end in windows:
            readings = [form.between(start, end) for form in forms]
            distinct_readings = {heard.plain: heard for heard in readings}
            found: list[Hypothesis] = []
            for heard in distinct_readings.values():
                shortlist = Shortlist(self.segments, heard, label, self.channel)
                if may_be_name:
                    found += shortlist.of_whole()
                if parts:
                    found += (part for part in shortlist.of_parts() if not _has_pause(part))
                found += (each for each in shortlist.around_particles() if parts or each.is_whole)
            yield _distinct([each for each in found if not changes_a_number(each)])

    def _scored(self, windows: Iterable[list[Hypothesis]], label: str | None, expects_name: bool) -> list[Scored]:
        totals = [segment.totals(label) for segment in self.segments]
        entries = sum(total.entries for total in totals)
        weight = sum(total.weight for total in totals)
        scored: list[Scored] = []
        for window in windows:
            found = uncontested(window, expects_name)
            priors = [prior_of(hypothesis.entry, weight / entries) for hypothesis in found]
            odds = []
            for hypothesis, prior in zip(found, priors, strict=True):
                factor = SHORTENED_ODDS if _is_shortened(hypothesis) else 1
                odds.append(factor * odds_of(hypothesis, expects_name, entries, prior))
            for hypothesis, chance in zip(found, chances(found, odds, priors, expects_name), strict=True):
                scored.append(Scored(chance * _chance_of_latin(hypothesis), hypothesis))
        return sorted(scored, key=lambda each: (-each.score, each.hypothesis.entry.name))


def uncontested(found: list[Hypothesis], expects_name: bool) -> list[Hypothesis]:
    """Drop the hypotheses that a name which was heard exactly as listed rules out.

    Such a name is not taken apart, and in running text it is not doubted either.
    """
    if expects_name:
        is_listed = any(each.is_exact and each.is_whole for each in found)
        return [each for each in found if each.is_whole or not is_listed]
    found = [each for each in found if not each.is_clipped]  # people say 朝阳 for 朝阳区
    exact = [each.span for each in found if each.is_exact]
    return [each for each in found if each.is_exact or not any(span.holds(each.span) for span in exact)]


def lookup_of(text: str, scored: Iterable[Scored], top: int, threshold: float) -> Lookup:
    """Make a lookup's result from hypotheses that come best first. A tie for first place gives no match."""
    best: dict[object, Match] = {}
    for each in scored:
        if each.score >= LEAST_CANDIDATE_SCORE:
            best.setdefault(identity(each.hypothesis.entry), each.match())
    ranked = list(best.values())
    is_tie = len(ranked) > 1 and ranked[0].score == ranked[1].score
    is_sure = bool(ranked) and ranked[0].score >= threshold and not is_tie
    return Lookup(text, ranked[0] if is_sure else None, ranked[:top])


def apart(scored: Iterable[Scored]) -> list[Scored]:
    """Return hypotheses that do not overlap, in the order of the text. The longer one wins, as 北京大学 over 北京."""
    taken: set[int] = set()
    chosen = []
    for each in sorted(scored, key=lambda each: (-len(each.hypothesis.written), -each.score)):
        places = range(*each.hypothesis.span)
        if taken.isdisjoint(places):
            taken.update(places)
            chosen.append(each)
    return sorted(chosen, key=lambda each: each.hypothesis.span)


@lru_cache(maxsize=100)
def _warn_once(slots: str, labels: str) -> None:
    log.warning("No hot word can match: none has the label %s. The list's labels are %s.", slots, labels)


def _windows(heard: Spoken) -> Iterator[tuple[int, int]]:
    """Yield the offsets in the text at which each window starts and ends."""
    start = 0
    while start + WINDOW < len(heard):
        pause = next((at for at in range(start + WINDOW, start + OVERLAP, -1) if heard.pauses[at]), None)
        yield heard.starts[start], heard.ends[(pause or start + WINDOW) - 1]
        start = pause or start + WINDOW - OVERLAP
    yield heard.starts[start], heard.ends[-1]


def _has_pause(hypothesis: Hypothesis) -> bool:
    """Return whether a clause ends inside the name.

    One comma in a long name that was heard rightly, as in 主卧，空调, is the recogniser's and does not count.
    """
    start, end = hypothesis.units
    if not any(hypothesis.heard.pauses[start + 1 : end]):
        return False
    written = hypothesis.heard.text[slice(*hypothesis.span)]
    is_long_and_exact = hypothesis.is_exact and end - start >= SHORTEST_WITH_COMMA
    return not (is_long_and_exact and re.fullmatch(r"\w{2,}[，,、] ?\w{2,}", written))


def _is_shortened(hypothesis: Hypothesis) -> bool:
    entry = hypothesis.entry
    return not entry.name.isalnum() and listed_form(hypothesis).text not in (entry.name, *entry.aliases)


def _chance_of_latin(hypothesis: Hypothesis) -> float:
    """Return the chance that the Latin words are the listed ones, which the fitted weights take for granted."""
    heard = hypothesis.heard
    start, end = hypothesis.span
    chance = prod(each.chance for each in heard.respelt if start <= each.start < end)
    return chance * (PART_OF_OTHER_NAME if goes_on_as_name(heard.text, start, end) else 1)


def _distinct(found: list[Hypothesis]) -> list[Hypothesis]:
    """Keep the nearest hypothesis for each entry at each place, since aliases and readings of numbers give several."""

    def distance(hypothesis: Hypothesis) -> tuple[int, float]:
        return Levenshtein.distance(hypothesis.said, hypothesis.written), -sum(hypothesis.log_chances)

    nearest: dict[object, Hypothesis] = {}
    for hypothesis in sorted(found, key=distance):
        nearest.setdefault((identity(hypothesis.entry), hypothesis.span), hypothesis)
    return list(nearest.values())
