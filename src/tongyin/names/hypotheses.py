"""The ways in which listed names may lie in a heard text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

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
    def __init__(self, forms: np.ndarray, heard: Spoken, channel: ConfusionMatrix) -> None:
        """`forms` is [forms, width]: code points, and then zeros."""
        sounds, (said, unit_of) = channel.sounds, np.unique(forms, return_inverse=True)
        self._log_chance = channel.between(said, heard.points, RARE_READING)
        said_kind, heard_kind = sounds.kind[said][:, None], sounds.kind[heard.points]
        gain = np.maximum(np.round(4 * (self._log_chance + ANY_SYLLABLE)) / 4, UNLIKE)
        contrasts = (said_kind == heard_kind) & (said_kind >= DIRECTION)
        # These carry meaning, so they come from a like sound or not at all.
        is_meant = (heard_kind >= DIRECTION) | np.array([unit in JOINING_WORDS for unit in heard.plain])
        too_far = (is_meant | (said_kind >= NUMERAL)) & (gain <= 0)
        too_far |= (np.maximum(said_kind, heard_kind) == LETTER) & (gain < SAME_SOUND)
        gain[contrasts | too_far] = FORBIDDEN
        gain[sounds.plain[said][:, None] == sounds.plain[heard.points]] = SAME_CHARACTER
        dropped = np.where(said_kind >= NUMERAL, FORBIDDEN, SKIPPED)
        added = np.append(0, np.where(is_meant, FORBIDDEN, SKIPPED).cumsum())
        super().__init__(unit_of.reshape(forms.shape), (forms > 0).sum(axis=1), gain, dropped, added, heard.edges)

    def log_chances(self, form: int, steps: Steps) -> list[float]:
        """Of the syllable heard at each step, given the one that was said and a wrong character."""
        return [0.0 if MISSING in step else self._log_chance.item(self.forms[form, step[0]], step[1]) for step in steps]


# How many forms are aligned, and how many alignments are weighed, for a text and for each of its units.
ALIGNED, ALIGNED_PER_UNIT = 100, 6
WEIGHED, WEIGHED_PER_UNIT = 10, 0.7
# The least score of an alignment for each unit of the form: with the whole text, and with a part of it.
LEAST_WHOLE_SCORE, LEAST_PART_SCORE = 1.0, 2.8


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That the units of `heard` which the `steps` cover were meant as `entry`, said as `points`."""

    entry: Entry
    points: np.ndarray
    heard: Spoken
    steps: Steps
    log_chances: list[float]

    @cached_property
    def units(self) -> tuple[int, int]:
        places = [heard for _, heard in self.steps if heard != MISSING]
        return places[0], places[-1] + 1

    @cached_property
    def span(self) -> tuple[int, int]:
        """In the text."""
        return self.heard.starts[self.units[0]], self.heard.ends[self.units[1] - 1]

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
        """Whether the name's first or last unit was not heard."""
        return MISSING in (self.steps[0][1], self.steps[-1][1])

    def overlaps(self, other: "Hypothesis") -> bool:
        return self.span[0] < other.span[1] and other.span[0] < self.span[1]


class Shortlist:
    """The listed forms that are worth aligning with one text."""

    def __init__(self, segments: Sequence[Segment], heard: Spoken, label: str | None, channel: ConfusionMatrix) -> None:
        query, self._heard = Query.of(heard.points, heard.sounds), heard
        found = [(segment, forms) for segment in segments if len(forms := _best_forms(segment, query, label, heard))]
        self._rows = [(segment, row) for segment, forms in found for row in segment.entry_of_form[forms].tolist()]
        if found:
            self._lengths = np.concatenate([segment.index.lengths[forms] for segment, forms in found])
            self._forms = np.vstack([segment.index.padded(forms, self._lengths.max()) for segment, forms in found])
            self._aligner = NameAligner(self._forms, heard, channel)

    def of_whole(self) -> Iterator[Hypothesis]:
        if not self._rows:
            return
        table = self._aligner.table(whole=True)
        scores = self._aligner.scores(table)[:, -1]
        for form in np.argsort(-scores, kind="stable")[:WEIGHED].tolist():
            if scores[form] >= LEAST_WHOLE_SCORE * self._lengths[form]:
                yield self._hypothesis(form, self._aligner.steps(table, form, len(self._heard), whole=True))

    def of_parts(self) -> Iterator[Hypothesis]:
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
        """Names that were heard as listed, but for a 的 inside, as 客厅的灯. A dictionary word takes none."""
        heard, language = self._heard, self._heard.sounds.language.code
        particles = [at for at, unit in enumerate(heard.plain[:-1]) if at > 1 and unit in "的嘅"]
        if not (self._rows and particles):
            return
        names = heard.sounds.plain[self._forms].tobytes().decode("utf-32-le")
        width = self._forms.shape[1]
        for at in particles:
            joined = heard.without(at)
            for form in (each // width for each in _occurrences(joined.plain[at - 1 : at + 1], names)):
                name = names[form * width :][: self._lengths[form]]
                start = joined.plain.find(name, max(at + 1 - len(name), 0), at - 1 + len(name))
                if 0 <= start < at - 1 and name not in word_counts(language):
                    (segment, row), steps = self._rows[form], [(own, start + own) for own in range(len(name))]
                    yield Hypothesis(
                        segment.entry(row), self._forms[form, : len(name)], joined, steps, [0.0] * len(name)
                    )

    def _hypothesis(self, form: int, steps: Steps) -> Hypothesis:
        (segment, row), points = self._rows[form], self._forms[form, : self._lengths[form]]
        return Hypothesis(segment.entry(row), points, self._heard, steps, self._aligner.log_chances(form, steps))


def _occurrences(part: str, text: str) -> Iterator[int]:
    return (found.start() for found in re.finditer(re.escape(part), text))


def _best_forms(segment: Segment, query: Query, label: str | None, heard: Spoken) -> np.ndarray:
    forms, fit = segment.index.search(query)
    rows = segment.entry_of_form[forms]
    allowed = segment.listed[rows] & segment.may_fill(label)[segment.labels[rows]]
    order = np.lexsort((-segment.weights[rows[allowed]], -fit[allowed]))
    return forms[allowed][order[: ALIGNED + ALIGNED_PER_UNIT * len(heard)]]
