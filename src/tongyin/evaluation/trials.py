"""Each model's answers to each spelling of the data, and what they show: flips, costly mishearings, and scope."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import floor
from random import Random
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from tongyin.evaluation.results import CostlyConfusion, MissedName, ScopePoint, ScopeTradeoff
from tongyin.inference.labeller import is_out_of_scope
from tongyin.inference.predictor import Model
from tongyin.names.index import Hotwords
from tongyin.phonetics.error_counts import mishearings
from tongyin.phonetics.noise import Noise
from tongyin.progress import progress
from tongyin.tasks.alignment import as_text, placed_values
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.ner import given_values
from tongyin.tasks.task import Scores, Task
from tongyin.text.normalising import comparable
from tongyin.text.script import HAN_RUN


@dataclass(frozen=True)
class Condition:
    title: str
    examples: list[Example]
    rate: float = 0.0
    changed: float = 0.0  # the share of Chinese characters that the noise changed


@dataclass(frozen=True)
class Trial:
    condition: Condition
    predictions: dict[str, list[Any]]
    scores: dict[str, Scores]


def with_noise(examples: Sequence[Example], noise: Noise, rate: float, seed: int) -> Condition:
    characters = sum(len(run) for example in examples for text in example.texts for run in HAN_RUN.findall(text))
    random = Random(seed)
    copies = [example.with_noise(noise, rate, random) for example in examples]
    changed = sum(errors for _, errors in copies) / max(characters, 1)
    return Condition(f"{rate:.0%} noise", [copy for copy, _ in copies], rate, changed)


def as_said(examples: Sequence[Example], language: str) -> Condition:
    """A row with no transcript stays as it is, so that both sides are scored on the same rows."""
    said = [as_text(example, example.transcript, language) if example.transcript else example for example in examples]
    return Condition("transcripts", said)


def run_trials(
    models: Mapping[str, Model], task: Task, conditions: Sequence[Condition], hotwords: Hotwords | None
) -> list[Trial]:
    trials, done, total = [], 0, len(models) * sum(len(condition.examples) for condition in conditions)
    with progress("Scoring") as update:
        for condition in conditions:
            predictions: dict[str, list[Any]] = {name: [] for name in models}
            for name, model in models.items():
                for prediction in model.stream(condition.examples, hotwords=hotwords):
                    predictions[name].append(prediction)
                    update((done := done + 1) / total, condition.title)
            scores = {name: task.score(condition.examples, own) for name, own in predictions.items()}
            trials.append(Trial(condition, predictions, scores))
    return trials


SHOWN = 20
TYPICAL_RATE = 0.2


@dataclass(frozen=True)
class Flip:
    line: int
    clean: tuple[str, ...]
    noisy: list[list[tuple[str, bool]]]  # each text in pieces, with whether that piece is an error
    wanted: str
    answers: dict[str, tuple[str, bool]]  # with whether it is right


@dataclass(frozen=True)
class Listing:
    title: str
    description: str
    texts: str  # what each example's two texts are
    counts: dict[str, int]
    shown: list[Flip]


def listings(task: Task, said: Trial | None, trials: list[Trial]) -> list[Listing]:
    clean, *others = trials
    if clean.condition.rate:
        return []
    found = []
    if task.edits_text:
        wrong = {
            name: [at for at, right in enumerate(own.are_right) if not right] for name, own in clean.scores.items()
        }
        rows = _rows(task, clean, wrong, lambda at: Example(clean.condition.examples[at].label))
        found.append(
            Listing("Sentences left wrong", "Not as wanted after correction", "Wanted, then as written", *rows)
        )
    if said:
        titles = "Examples that the recogniser flipped", "Right as said and wrong as heard", "As said, then as heard"
        found.append(Listing(*titles, *_flips(task, said, clean)))
    if others:
        noisy = min(others, key=lambda trial: abs(trial.condition.rate - TYPICAL_RATE))
        description = f"Right as written and wrong at {noisy.condition.title}"
        found.append(
            Listing(
                "Examples that the noise flipped",
                description,
                "As written, then with noise",
                *_flips(task, clean, noisy),
            )
        )
    return found


def flipped(clean: Trial, noisy: Trial, model: str) -> list[int]:
    both = zip(clean.scores[model].are_right, noisy.scores[model].are_right, strict=True)
    return [at for at, (before, after) in enumerate(both) if before and not after]


def _flips(task: Task, clean: Trial, noisy: Trial) -> tuple[dict[str, int], list[Flip]]:
    return _rows(
        task, noisy, {name: flipped(clean, noisy, name) for name in clean.scores}, clean.condition.examples.__getitem__
    )


def _rows(
    task: Task, trial: Trial, places: dict[str, list[int]], clean: Callable[[int], Example]
) -> tuple[dict[str, int], list[Flip]]:
    def describe(at: int) -> Flip:
        before, after = clean(at).texts, trial.condition.examples[at]
        answers = {
            name: (task.describe(own[at]), trial.scores[name].are_right[at]) for name, own in trial.predictions.items()
        }
        return Flip(after.line, before, list(map(_pieces, before, after.texts)), task.describe_gold(after), answers)

    # In turns, so that the stronger model's failures are shown too.
    chosen = dict.fromkeys(at for turn in zip_longest(*places.values()) for at in turn if at is not None)
    return {name: len(found) for name, found in places.items()}, [describe(at) for at in list(chosen)[:SHOWN]]


def _pieces(clean: str, noisy: str) -> list[tuple[str, bool]]:
    return [(noisy[op.dest_start : op.dest_end], op.tag != "equal") for op in Levenshtein.opcodes(clean, noisy)]


def missed_names(heard: Trial, model: str, language: str, hotwords: Hotwords | None) -> list[MissedName]:
    """Only values that were misheard but not dropped, since those are the ones that a list can mend."""
    spellings: dict[Slot, Counter[str]] = defaultdict(Counter)
    for example, prediction in zip(heard.condition.examples, heard.predictions[model], strict=True):
        given = {slot.value for slot in given_values(prediction)} if example.values else set()
        if missed := [slot for slot in example.values if comparable(slot.value) not in given]:
            places = placed_values(example, language)
            for slot in (slot for slot in missed if slot in places):
                written = example.text[places[slot].start : places[slot].end]
                if comparable(written) != comparable(slot.value):
                    spellings[slot][written] += 1
    worst = sorted(spellings.items(), key=lambda item: -item[1].total())[:SHOWN]
    return [
        MissedName(
            value, label, written.total(), [each for each, _ in written.most_common(3)], _is_listed(value, hotwords)
        )
        for (label, value), written in worst
    ]


def _is_listed(name: str, hotwords: Hotwords | None) -> bool:
    return hotwords is not None and any(each.name == name for each in hotwords.lookup(name).candidates)


def costly_confusions(said: Trial, heard: Trial, model: str) -> list[CostlyConfusion]:
    pairs = (
        (said.condition.examples[at].text, heard.condition.examples[at].text) for at in flipped(said, heard, model)
    )
    counts = Counter(found for pair in pairs for found in dict.fromkeys(each[:2] for each in mishearings(*pair)))
    return [CostlyConfusion(right, wrong, count) for (right, wrong), count in counts.most_common(SHOWN)]


THRESHOLDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
PASSED = 0.95


def scope_tradeoff(
    examples: Sequence[Example], predictions: Sequence[Any], labels: Sequence[str]
) -> ScopeTradeoff | None:
    """A row is out of scope if its label says so, or is one that the model was not taught."""
    rows = zip(examples, predictions, strict=True)
    scored = [(e.label, p.in_scope) for e, p in rows if e.label and getattr(p, "in_scope", None) is not None]
    inside = np.array([chance for label, chance in scored if label in labels and not is_out_of_scope(label)])
    outside = np.array([chance for label, chance in scored if label not in labels or is_out_of_scope(label)])
    if not len(inside):
        return None

    def point(threshold: float) -> ScopePoint:
        turned_away = float((outside < threshold).mean()) if len(outside) else None
        return ScopePoint(threshold, float((inside >= threshold).mean()), turned_away)

    suggested = floor(1000 * np.quantile(inside, 1 - PASSED, method="lower")) / 1000
    return ScopeTradeoff(len(inside), len(outside), point(suggested), list(map(point, THRESHOLDS)))
