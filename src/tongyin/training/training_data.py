"""The rows of a run in each spelling, and what is learnt from them before the network starts."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random

from tongyin.assistant.wording import Role, wording_for
from tongyin.defaults import is_out_of_scope
from tongyin.errors import TongyinError, place
from tongyin.inference.resolver import Resolver
from tongyin.io.files import StrPath
from tongyin.nn.examples import Encoded, ExampleEncoder
from tongyin.phonetics.noise import Augmenter
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.restorer.lexicon import NgramCounts
from tongyin.restorer.restorer import RestorerFitter
from tongyin.tasks.alignment import as_text, placed_values, with_placed_slots
from tongyin.tasks.clauses import clauses_of, implied_values, with_opening
from tongyin.tasks.correct import with_changes
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example, Slot, joined
from tongyin.tasks.logs import weighted_texts
from tongyin.tasks.task import Labels, LabelTask
from tongyin.text.normalising import comparable
from tongyin.text.spans import Span
from tongyin.training.job import TrainingJob
from tongyin.training.syllable_fitting import fit_syllables

log = logging.getLogger(__name__)

SHOWN = 5


@dataclass(frozen=True)
class Spellings:
    heard: Example
    said: Example
    others: tuple[Example, ...]  # the hypotheses that are neither

    @classmethod
    def of(cls, example: Example, language: str) -> "Spellings":
        heard = with_placed_slots(example, language)
        said = heard.transcript or _with_values_written_in(heard, language)
        others = (text for text in weighted_texts(heard) if text not in (heard.text, said))
        return cls(
            heard,
            heard if said == heard.text else as_text(heard, said, language),
            tuple(as_text(heard, text, language) for text in others),
        )

    @property
    def misheard(self) -> list[Example]:
        """Silence teaches nothing, so an empty text is left out."""
        return [each for each in (self.heard, *self.others) if each is not self.said and each.text.strip()]


def spellings_of_requests(dataset: Dataset, language: str) -> list[Spellings]:
    """Return each row's spellings, cut into its clauses. A row whose commands cannot be told apart is left out."""
    implied = implied_values(dataset.examples, language)
    rows = []
    uncut = []
    for example in dataset.examples:
        heard = clauses_of(example, example.text, implied, language)
        said = clauses_of(example, example.transcript, implied, language) if example.transcript else heard
        if said is None:
            uncut.append(example)
        elif len(said) == 1:
            rows.append(Spellings.of(said[0], language))
        else:
            whole = joined([Spellings.of(clause, language).said for clause in said])
            misheard = joined([with_placed_slots(clause, language) for clause in heard]) if heard else whole
            misheard = replace(misheard, transcript=example.transcript)
            rows.append(Spellings(misheard, misheard if misheard.text == whole.text else whole, ()))
    if uncut:
        log.warning(
            "%s: its commands cannot be told apart in %.60r. Give each its own text. Such rows were left out: %d.",
            place(dataset.path, uncut[0].line),
            uncut[0].text,
            len(uncut),
        )
    if not rows:
        raise TongyinError(f"{dataset.path} has no row to learn from.")
    return rows


def _with_values_written_in(example: Example, language: str) -> str:
    """With no transcript, the slots still show what was said in their place."""
    if not example.slots:
        return example.text
    places = placed_values(example, language).items()
    misheard = ((slot, s) for slot, s in places if comparable(example.text[s.start : s.end]) != comparable(slot.value))
    return with_changes(example.text, sorted(Span(span.start, span.end, slot.value) for slot, span in misheard))


def heard_values(rows: Sequence[Spellings], language: str) -> list[tuple[str, Slot]]:
    places = ((row.heard.text, placed_values(row.heard, language)) for row in rows if row.heard.slots)
    return [(text[span.start : span.end], slot) for text, spans in places for slot, span in spans.items()]


def report_unplaced(rows: Sequence[Spellings], language: str, source: StrPath) -> int:
    """Warn of the slots that are nowhere in what was heard, and count them."""
    logged = [row.heard for row in rows if row.heard.slots and not row.heard.has_offsets]
    unplaced: list[tuple[Example, Slot]] = []
    for example in logged:
        if len(example.spans) < len(example.values):
            placed = placed_values(example, language)
            unplaced += ((example, slot) for slot in example.values if slot not in placed)
    if unplaced:
        shown = (
            f"\n  {place(source, example.line)}: {slot.value!r:.40} ({slot.label}) in {example.text!r:.60}"
            for example, slot in unplaced[:SHOWN]
        )
        message = (
            "%s: %d of %d slots could not be placed in the text that was heard. The rest of each row is still learnt.%s"
        )
        log.warning(message, source, len(unplaced), sum(len(each.values) for each in logged), "".join(shown))
    return len(unplaced)


FOLDS = 10


def ngram_counts_of(examples: Sequence[Example]) -> NgramCounts:
    names = [slot.value for example in examples for slot in example.values]
    return NgramCounts.count((text for example in examples for text in example.texts), names)


class HeldOutEncoder:
    """Encodes an example, or a copy of it, with a restorer that has not seen it."""

    def __init__(self, encoder: ExampleEncoder, examples: Sequence[Example], fitter: RestorerFitter | None) -> None:
        self._encoder = encoder
        folds = (ngram_counts_of(examples[fold::FOLDS]) for fold in range(FOLDS))
        self._restorers = [fitter.restorer(without=counts) if fitter else None for counts in folds]

    def encode(self, indices: Sequence[int], copies: Sequence[Example]) -> list[Encoded]:
        """`indices` says which example each copy is of."""
        encoded: dict[int, Encoded] = {}
        for fold, restorer in enumerate(self._restorers):
            members = [place for place, index in enumerate(indices) if index % FOLDS == fold]
            encoded.update(zip(members, self._encoder.encode([copies[at] for at in members], restorer), strict=True))
        return [encoded[place] for place in range(len(copies))]


REAL_SHARE = 0.75  # of the noisy copies of a row that the recogniser misheard
JOINED_SHARE = 0.3  # of the noisy copies of an assistant's row
CONNECTED_SHARE = 0.3


def _can_be_joined(example: Example) -> bool:
    return bool(example.label) and not is_out_of_scope(example.label) and example.knows_entities


def _is_bare(clause: Example) -> bool:
    return len(clause.spans) == 1 and clause.spans[0].end - clause.spans[0].start >= len(clause.text) - 1


class TrainingData:
    """A plain run learns from the text as it was heard, and from nothing else."""

    def __init__(self, job: TrainingJob, task: LabelTask) -> None:
        self._job = job
        self._task = task
        self._has_clauses = task.gives_commands and job.reads_clauses
        if self._has_clauses:
            self._all = spellings_of_requests(job.data, job.language)
        else:
            self._all = [Spellings.of(replace(each, shares_words=False), job.language) for each in job.data.examples]
        self.unplaced = report_unplaced(self._all, job.language, job.data.path) if task.per_token else 0
        self._rows = [row for row in self._all if self._has_answer(row.heard)]
        self.examples = [row.heard if job.plain else row.said for row in self._rows]
        is_spoken = bool(job.normaliser and job.normaliser.spoken)
        self.augmenter = None if job.plain else Augmenter(job.language, job.confusions, is_spoken)

    def _has_answer(self, example: Example) -> bool:
        return self._task.sigmoid or bool(example.label) or (self._task.per_token and example.knows_entities)

    def spellings(self) -> list[Example]:
        """Every real text that the network learns from."""
        return self.examples + ([] if self._job.plain else [each for row in self._rows for each in row.misheard])

    def noisy_copy(self, index: int, random: Random) -> Example:
        """A real error where there is one, the recogniser's first choice most often."""
        if self._has_clauses and random.random() < JOINED_SHARE and _can_be_joined(self.examples[index]):
            return self._joined_copy(index, random)
        return self._misheard_copy(index, random)

    def _joined_copy(self, index: int, random: Random) -> Example:
        """Logs of single commands teach the network nothing about cuts, so their rows are joined."""
        # The restorer that reads this copy has not seen the rows of its fold.
        by_intent = self._joinable[index % FOLDS]
        # Otherwise nearly every clause would be of the commonest intent.
        intents = random.choices(by_intent, [len(own) ** 0.5 for own in by_intent], k=random.choice((1, 1, 1, 2)))
        chosen = [index, *map(random.choice, intents)]
        random.shuffle(chosen)
        rows = [self._misheard_copy(at, random) if random.random() < 0.5 else self.examples[at] for at in chosen]
        clauses = list(rows[0].clauses or rows[:1])
        for row in rows[1:]:
            first, *rest = row.clauses or (row,)
            # Bare values side by side would look like one request.
            needs_connector = _is_bare(clauses[-1]) or _is_bare(first) or random.random() < CONNECTED_SHARE
            clauses += [with_opening(first, random.choice(self._connectors)) if needs_connector else first, *rest]
        return joined(clauses)

    @cached_property
    def _joinable(self) -> list[list[list[int]]]:
        """For each fold, and there for each intent, the indices of the rows that can be joined."""
        folds: list[dict[str, list[int]]] = [defaultdict(list) for _ in range(FOLDS)]
        for index, example in enumerate(self.examples):
            if _can_be_joined(example):
                folds[index % FOLDS][example.label].append(index)
        return [list(fold.values()) for fold in folds]

    @cached_property
    def _connectors(self) -> list[str]:
        return sorted(wording_for(self._job.language).words(Role.CONNECTORS))

    def _misheard_copy(self, index: int, random: Random) -> Example:
        assert self.augmenter is not None
        real = self._rows[index].misheard
        if real and random.random() < REAL_SHARE:
            return random.choices(real, [1 / rank for rank in range(1, len(real) + 1)])[0]
        return self.examples[index].augmented(self.augmenter, random)

    @cached_property
    def as_read(self) -> list[Example]:
        """The examples as the restorer and the syllable classifier meet them."""
        return list(map(self._normalised, self.examples))

    def _normalised(self, example: Example) -> Example:
        normaliser = self._job.normaliser
        if normaliser is None:
            return example
        slots = tuple(slot._replace(value=normaliser(slot.value).text) for slot in example.values)
        pair = example.pair and normaliser(example.pair).text
        return replace(example, text=normaliser(example.text).text, pair=pair, spans=(), slots=slots)

    def restorer_fitter(self) -> RestorerFitter | None:
        job = self._job
        if job.plain:
            return None
        unanswered = [self._normalised(r.said) for r in self._all if r.said.transcript and not self._has_answer(r.said)]
        counts = ngram_counts_of(self.as_read + unanswered)
        return RestorerFitter(job.language, counts, confusions=job.confusions, corpus=job.corpus)

    def resolver(self) -> Resolver | None:
        job = self._job
        if job.plain or not (self._task.per_token or job.hotwords):
            return None
        slots = [slot for example in self.examples for slot in example.values]
        heard = heard_values(self._rows, job.language) if self._task.per_token else ()
        return Resolver.fit(
            job.language,
            (slot.value for slot in slots),
            job.hotwords,
            heard,
            command_slots=slots if self._task.gives_commands else (),
        )

    def syllables(self, labels: Labels) -> SyllableClassifier | None:
        """Syllables alone say nothing about where an entity is, or about how two texts relate."""
        if self._job.plain or not self._task.per_text or self._job.data.has_pairs or len(labels.names) < 2:
            return None
        sigmoid = self._task.sigmoid
        labelled = [example for example in self.as_read if example.label or sigmoid]
        return fit_syllables(labelled, labels.names, self._job.language, sigmoid)
