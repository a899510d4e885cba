"""Align listed names with a heard text, to find the places where each may have been said."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tongyin.names.entries import Entry
from tongyin.names.retrieval import Query, Segment
from tongyin.names.spoken import Spoken
from tongyin.phonetics.alignment import FORBIDDEN, MISSING, Aligner, Steps
from tongyin.phonetics.characters import DIRECTION, LETTER, NUMERAL
from tongyin.phonetics.confusion_matrix import ConfusionMatrix
from tongyin.phonetics.words import word_counts

# Scores are rough log odds against chance. They choose an alignment and a shortlist, and are not the final word.
SAME_CHARACTER = 6.5
ANY_SYLLABLE = 5.5
SAME_SOUND = 4.0  # the least that a usual reading of the same syllable scores
RARE_READING = -3.0
UNLIKE = -2.5
SKIPPED = -3.0
JOINING_WORDS = "的嘅与或"  # 北京的大学 is a phrase, and no mistake for 北京大学


class NameAligner(Aligner):
    """Aligns spoken forms of names with a heard text, and never trades one numeral, letter or direction for another."""

    def __init__(self, forms: np.ndarray, heard: Spoken, channel: ConfusionMatrix) -> None:
        """`forms` is [forms, width], and holds code points padded with zeros."""
        sounds = channel.sounds
        said, unit_of = np.unique(forms, return_inverse=True)
        self._log_chance = channel.between(said, heard.points, RARE_READING)
        said_kind = sounds.kind[said][:, None]
        heard_kind = sounds.kind[heard.points]
        gain = np.maximum(np.round(4 * (self._log_chance + ANY_SYLLABLE)) / 4, UNLIKE)
        contrasts = (said_kind == heard_kind) & (said_kind >= DIRECTION)
        # These carry meaning, so they come from a like sound or not at all.
        is_meant = (heard_kind >= DIRECTION) | np.array([unit in JOINING_WORDS for unit in heard.plain])
        too_far = (is_meant | (said_kind >= NUMERAL)) & (gain <= 0)
        too_far |= (np.maximum(said_kind, heard_kind) == LETTER) & (gain < SAME_SOUND)
        gain[contrasts | too_far] = FORBIDDEN
        gain[sounds.plain[said][:, None] == sounds.plain[heard.points]] = SAME_CHARACTER
        super().__init__(
            forms=unit_of.reshape(forms.shape),
            lengths=(forms > 0).sum(axis=1),
            gain=gain,
            dropped=np.where(said_kind >= NUMERAL, FORBIDDEN, SKIPPED),
            added=np.append(0, np.where(is_meant, FORBIDDEN, SKIPPED).cumsum()),
            edges=heard.edges,
        )

    def log_chances(self, form: int, steps: Steps) -> list[float]:
        """Return the confusion matrix's log probability for each step, or 0 where a unit was dropped or added."""
        units = self.forms[form]
        return [0.0 if MISSING in (said, heard) else self._log_chance.item(units[said], heard) for said, heard in steps]


# How many forms are aligned, and how many alignments are weighed, for a text and for each of its units.
ALIGNED = 100
ALIGNED_PER_UNIT = 6
WEIGHED = 10
WEIGHED_PER_UNIT = 0.7
# The least score of an alignment for each unit of the form: with the whole text, and with a part of it.
LEAST_WHOLE_SCORE = 1.0
LEAST_PART_SCORE = 2.8


class Extent(NamedTuple):
    """The part `[start:end]` of a text or of its units."""

    start: int
    end: int

    def holds(self, other: "Extent") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The guess that the units of `heard` which the `steps` cover were meant as `entry`, in the form `points`."""

    entry: Entry
    points: np.ndarray
    heard: Spoken
    steps: Steps
    log_chances: list[float]

    @cached_property
    def units(self) -> Extent:
        """Return which of the heard units it covers."""
        places = [heard for _, heard in self.steps if heard != MISSING]
        return Extent(places[0], places[-1] + 1)

    @cached_property
    def span(self) -> Extent:
        """Return which characters of the text it covers."""
        return Extent(self.heard.starts[self.units.start], self.heard.ends[self.units.end - 1])

    @cached_property
    def said(self) -> str:
        return self.heard.sounds.plain[self.points].tobytes().decode("utf-32-le")

    @cached_property
    def written(self) -> str:
        return self.heard.plain[slice(*self.units)]

    @property
    def is_exact(self) -> bool:
        return self.said == self.written

    @property
    def is_whole(self) -> bool:
        return self.units == (0, len(self.heard))

    @property
    def is_clipped(self) -> bool:
        """Return whether the name's first or last unit was not heard."""
        _, first_heard = self.steps[0]
        _, last_heard = self.steps[-1]
        return MISSING in (first_heard, last_heard)

    def overlaps(self, other: "Hypothesis") -> bool:
        return self.span.start < other.span.end and other.span.start < self.span.end


class Shortlist:
    """The listed forms that are worth aligning with one text."""

    def __init__(self, segments: Sequence[Segment], heard: Spoken, label: str | None, channel: ConfusionMatrix) -> None:
        self._heard = heard
        self._rows: list[tuple[Segment, int]] = []  # where each form's entry is
        query = Query.of(heard.points, heard.sounds)
        found = []
        for segment in segments:
            forms = _best_forms(segment, query, label, heard)
            if len(forms):
                found.append((segment, forms))
                self._rows += [(segment, row) for row in segment.entry_of_form[forms].tolist()]
        if found:
            self._lengths = np.concatenate([segment.index.lengths[forms] for segment, forms in found])
            self._forms = np.vstack([segment.index.padded(forms, self._lengths.max()) for segment, forms in found])
            self._aligner = NameAligner(self._forms, heard, channel)

    def of_whole(self) -> Iterator[Hypothesis]:
        """Yield the best hypotheses that the whole text is a name."""
        if not self._rows:
            return
        table = self._aligner.table(whole=True)
        scores = self._aligner.scores(table)[:, -1]
        for form in np.argsort(-scores, kind="stable")[:WEIGHED].tolist():
            if scores[form] >= LEAST_WHOLE_SCORE * self._lengths[form]:
                yield self._hypothesis(form, self._aligner.steps(table, form, len(self._heard), whole=True))

    def of_parts(self) -> Iterator[Hypothesis]:
        """Yield the best hypotheses that some part of the text is a name."""
        if not self._rows:
            return
        table = self._aligner.table(whole=False)
        scores = self._aligner.scores(table)
        is_peak = (scores >= LEAST_PART_SCORE * self._lengths[:, None]) & (self._lengths[:, None] > 1)
        is_peak[:, 1:] &= scores[:, 1:] > scores[:, :-1]
        is_peak[:, :-1] &= scores[:, :-1] >= scores[:, 1:]
        forms, ends = np.nonzero(is_peak)
        best = np.argsort(LEAST_PART_SCORE * self._lengths[forms] - scores[forms, ends], kind="stable")
        best = best[: WEIGHED + int(WEIGHED_PER_UNIT * len(self._heard))]
        for form, end in zip(forms[best].tolist(), ends[best].tolist(), strict=True):
            yield self._hypothesis(form, self._aligner.steps(table, form, end, whole=False))

    def around_particles(self) -> Iterator[Hypothesis]:
        """Yield the names that were heard as listed but for a 的 inside, as 客厅灯 is in 客厅的灯.

        A name that is a dictionary word takes no particle.
        """
        heard = self._heard
        particles = [at for at, unit in enumerate(heard.plain[:-1]) if at > 1 and unit in "的嘅"]
        if not (self._rows and particles):
            return
        names = heard.sounds.plain[self._forms].tobytes().decode("utf-32-le")  # end to end, each padded to the width
        width = self._forms.shape[1]
        for at in particles:
            joined = heard.without(at)
            neighbours = joined.plain[at - 1 : at + 1]
            for offset in _occurrences(neighbours, names):
                form = offset // width
                name = names[form * width :][: self._lengths[form]]
                start = joined.plain.find(name, max(at + 1 - len(name), 0), at - 1 + len(name))
                if 0 <= start < at - 1 and name not in word_counts(heard.sounds.language.code):
                    segment, row = self._rows[form]
                    steps = [(unit, start + unit) for unit in range(len(name))]
                    points = self._forms[form, : len(name)]
                    yield Hypothesis(segment.entry(row), points, joined, steps, [0.0] * len(name))

    def _hypothesis(self, form: int, steps: Steps) -> Hypothesis:
        segment, row = self._rows[form]
        points = self._forms[form, : self._lengths[form]]
        return Hypothesis(segment.entry(row), points, self._heard, steps, self._aligner.log_chances(form, steps))


def _occurrences(part: str, text: str) -> Iterator[int]:
    return (found.start() for found in re.finditer(re.escape(part), text))


def _best_forms(segment: Segment, query: Query, label: str | None, heard: Spoken) -> np.ndarray:
    """Return the forms of a segment that fit the text best, among those whose entries may fill the slot."""
    forms, fit = segment.index.search(query)
    rows = segment.entry_of_form[forms]
    allowed = segment.listed[rows] & segment.may_fill(label)[segment.labels[rows]]
    order = np.lexsort((-segment.weights[rows[allowed]], -fit[allowed]))
    return forms[allowed][order[: ALIGNED + ALIGNED_PER_UNIT * len(heard)]]
