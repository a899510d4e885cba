"""The features that only the ranker reads: a candidate's sounds, its rivals, and what its document says of it."""

from collections.abc import Sequence
from functools import cache
from math import log
from typing import NamedTuple

from tongyin.corrector.document import NGRAM_SIZES, Document
from tongyin.corrector.passages import WRONG, Candidate
from tongyin.corrector.scorer import Features
from tongyin.phonetics.languages import get_language, toneless

CONTEXT = 6  # characters on each side that decide how a place is split into words
MOST_CLEANNESS = 1.0  # the cleanest documents that were fitted on have about this much
OUT_OF_PLACE = -9  # the log probability, under the mask, of a character that its context all but rules out
NO_RIVAL = -9.0  # the channel's log odds


class Sound(NamedTuple):
    initial: str
    final: str
    tone: str


class Side(NamedTuple):
    """A candidate's place in its context, as written or as edited."""

    before: str
    middle: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.middle + self.after

    @property
    def span(self) -> slice:
        return slice(len(self.before), len(self.before) + len(self.middle))

    def ngrams(self, size: int) -> list[str]:
        """Return those that hold the middle and, if it is empty, a character on each side of it."""
        least = 0 if self.middle else 1
        room = size - len(self.middle)
        return [
            self.before[len(self.before) - left :] + self.middle + self.after[: room - left]
            for left in range(least, min(room - least, len(self.before)) + 1)
            if room - left <= len(self.after)
        ]


def sides_of(candidate: Candidate) -> tuple[Side, Side]:
    """Return the place as written and as edited, in simplified script."""
    text = candidate.passage.plain
    before = text[max(candidate.start - CONTEXT, 0) : candidate.start]
    after = text[candidate.end : candidate.end + CONTEXT]
    return Side(before, text[candidate.start : candidate.end], after), Side(before, candidate.plain_meant, after)


def add_ranking_features(candidates: Sequence[Candidate], language: str) -> None:
    """Give the ranker's features to the candidates of one passage, which must have been read masked."""
    for candidate in candidates:
        candidate.features |= _against_rivals(candidate, candidates)
        if candidate.kind == WRONG:
            candidate.features |= _shared_sounds(candidate.written, candidate.meant, language)
        if candidate.passage.document:
            candidate.features |= _in_document(candidate.passage.document, *sides_of(candidate))


def add_error_rate_features(candidate: Candidate) -> None:
    """Give a candidate the features of its document's error rate.

    A careful writer's choice among words that fit is likelier to be meant. A plain typo is one in any document.
    """
    document = candidate.passage.document
    if document is None:
        return
    features = candidate.features
    features["error_density"] = document.density
    if candidate.kind == WRONG:
        mends_a_word = features["makes_word"] and not features["breaks_word"]
        is_plain_typo = mends_a_word or features["hidden_written"] < OUT_OF_PLACE
        features["cleanness"] = 0 if is_plain_typo else min(document.cleanness, MOST_CLEANNESS)


def _shared_sounds(written: str, meant: str, language: str) -> Features:
    """Return which parts of the sound an edit keeps.

    A recogniser that mistakes a syllable mostly keeps a part of it.
    """
    ours, theirs = ([_sound_of(character, language) for character in side] for side in (written, meant))
    parts = zip(Sound._fields, zip(*ours, strict=True), zip(*theirs, strict=True), strict=True)
    return {f"keeps_{name}": one == other for name, one, other in parts}


@cache
def _sound_of(character: str, code: str) -> Sound:
    language = get_language(code)
    reading = language.readings(character)[0]
    return Sound(*language.split(toneless(reading)), reading[-1:])


def _against_rivals(candidate: Candidate, others: Sequence[Candidate]) -> Features:
    """Return how a candidate compares with its rivals.

    Another edit at the place, or beside it, may explain the same oddness better.
    """
    rival = beside = near = NO_RIVAL
    rival_is_listed = False
    for other in others:
        odds = other.features["channel_odds"]
        distance = candidate.distance(other)
        if other is candidate or distance > 2:
            continue
        if distance < 0 or other.start == other.end == candidate.start == candidate.end:
            rival = max(rival, odds)
            rival_is_listed |= other.is_listed
        elif distance == 0:
            beside = max(beside, odds)
        else:
            near = max(near, odds)
    own = max(candidate.features["channel_odds"], NO_RIVAL)
    return {
        "over_rival": min(max(own - rival, -6), 6),
        "over_neighbour": min(max(own - beside, -6), 6),
        "rival_odds": rival,
        "rival_is_listed": rival_is_listed and not candidate.is_listed,
        "neighbour_odds": beside,
        "nearby_odds": near,
    }


def _in_document(document: Document, written: Side, meant: Side) -> Features:
    """Return the document's evidence for an edit.

    A spelling that the document uses elsewhere is likelier here too. One use of what was written is this one.
    """
    # The same term recurs in another spelling, and the edit would make a third.
    trigrams = zip(written.ngrams(3), meant.ngrams(3), strict=False)
    features: Features = {
        "written_is_model": any(document.is_model(old) and not document.uses(new) for old, new in trigrams)
    }
    for size in NGRAM_SIZES:
        own = max(written.ngrams(size), key=document.uses, default="")
        features[f"written_uses_{size}"] = log(max(document.uses(own), 1)) if own else 0
        # A spelling that is rarer than the written one may well be the error, so it speaks for nothing.
        preferred = [ngram for ngram in meant.ngrams(size) if not own or document.prefers(ngram, own)]
        features[f"meant_uses_{size}"] = log(1 + max(map(document.uses, preferred), default=0))
    return features
