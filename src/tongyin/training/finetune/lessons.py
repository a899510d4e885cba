"""What a run learns from its rows before the network starts: the recogniser's errors, and the words of the field."""

import logging
from dataclasses import replace
from functools import cached_property
from random import Random

from tongyin.inference.resolver import Resolver
from tongyin.noising.augmentation import Augmenter
from tongyin.noising.recogniser import ErrorCounts
from tongyin.restoration.fitting import RestorerFitter
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Labels, LabelTask
from tongyin.training.finetune.held_out import ngram_counts_of
from tongyin.training.finetune.spellings import Spellings, heard_pairs, heard_values, report_unplaced
from tongyin.training.finetune.syllable_fitting import fit_syllables
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

REAL_SHARE = 0.75  # of the noisy copies of a row that the recogniser misheard


class Lessons:
    """A plain run learns from the text as it was heard, and from nothing else."""

    def __init__(self, job: TrainingJob, task: LabelTask) -> None:
        self._job, self._task = job, task
        self._all = [Spellings.of(example, job.language) for example in job.data.examples]
        self.unplaced = report_unplaced(self._all, job.language, job.data.path) if task.per_token else 0
        self._rows = [row for row in self._all if self._has_answer(row.heard)]
        self.examples = [row.heard if job.plain else row.said for row in self._rows]
        pairs = [] if job.plain else heard_pairs(self._all)
        recogniser = self._errors = ErrorCounts(pairs)
        if recogniser.rate:
            log.info("In %d rows, the recogniser had %s.", len(pairs), recogniser)
        self._confusions = recogniser.confusions(2, job.confusions)
        is_spoken, learnt = bool(job.normaliser and job.normaliser.spoken), recogniser if recogniser.rate else None
        self.augmenter = None if job.plain else Augmenter(job.language, job.confusions, learnt, is_spoken)

    def _has_answer(self, example: Example) -> bool:
        return self._task.sigmoid or bool(example.label) or (self._task.per_token and example.knows_entities)

    def spellings(self) -> list[Example]:
        """Every real text that the network learns from."""
        return self.examples + ([] if self._job.plain else [each for row in self._rows for each in row.misheard])

    def noisy_copy(self, index: int, random: Random) -> Example:
        """A real error where there is one, the recogniser's first choice most often."""
        assert self.augmenter is not None
        if (real := self._rows[index].misheard) and random.random() < REAL_SHARE:
            return random.choices(real, [1 / rank for rank in range(1, len(real) + 1)])[0]
        return self.examples[index].augmented(self.augmenter, random)

    @cached_property
    def as_read(self) -> list[Example]:
        """The examples as the restorer and the syllable classifier meet them."""
        return list(map(self._normalised, self.examples))

    def _normalised(self, example: Example) -> Example:
        if (normaliser := self._job.normaliser) is None:
            return example
        slots = tuple(slot._replace(value=normaliser(slot.value).text) for slot in example.values)
        pair = example.pair and normaliser(example.pair).text
        return replace(example, text=normaliser(example.text).text, pair=pair, spans=(), slots=slots)

    def restorer_fitter(self) -> RestorerFitter | None:
        if (job := self._job).plain:
            return None
        unanswered = [self._normalised(r.said) for r in self._all if r.said.transcript and not self._has_answer(r.said)]
        counts = ngram_counts_of(self.as_read + unanswered)
        return RestorerFitter(job.language, counts, confusions=self._confusions, corpus=job.corpus)

    def resolver(self) -> Resolver | None:
        if (job := self._job).plain or not (self._task.per_token or job.hotwords):
            return None
        seen = (slot.value for example in self.examples for slot in example.values)
        heard = heard_values(self._rows, job.language) if self._task.per_token else ()
        return Resolver.fit(job.language, seen, job.hotwords, self._errors.syllables(job.language), heard)

    def syllables(self, labels: Labels) -> SyllableClassifier | None:
        """Syllables alone say nothing about where an entity is, or about how two texts relate."""
        if self._job.plain or not self._task.chooses_label or self._job.data.has_pairs or len(labels.names) < 2:
            return None
        return fit_syllables([example for example in self.as_read if example.label], labels.names, self._job.language)
