"""Each model's answers to each spelling of the data, and what they show: flips, costly mishearings, and scope."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from random import Random
from typing import Any

from rapidfuzz.distance import Levenshtein

from tongyin.evaluation.answers import described
from tongyin.evaluation.results import Change
from tongyin.inference.predictor import Model
from tongyin.names.index import Hotwords
from tongyin.phonetics.noise import Noise
from tongyin.progress import progress
from tongyin.tasks.alignment import as_text
from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import has_right_count
from tongyin.tasks.task import Scores, Task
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
    """Return the rows as they were said. One with no transcript stays, so that both sides have the same rows."""
    said = [as_text(example, example.transcript, language) if example.transcript else example for example in examples]
    return Condition("transcripts", said)


def run_trials(
    models: Mapping[str, Model], task: Task, conditions: Sequence[Condition], hotwords: Hotwords | None
) -> list[Trial]:
    trials = []
    done = 0
    total = len(models) * sum(len(condition.examples) for condition in conditions)
    with progress("Scoring") as update:
        for condition in conditions:
            predictions: dict[str, list[Any]] = {name: [] for name in models}
            for name, model in models.items():
                for prediction in model.stream(condition.examples, hotwords=hotwords):
                    predictions[name].append(prediction)
                    done += 1
                    update(done / total, condition.title)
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
    total: int  # of the rows that any model got wrong


def listings(task: Task, said: Trial | None, trials: list[Trial]) -> list[Listing]:
    """Return the report's lists of rows that went wrong."""
    clean, *others = trials
    if clean.condition.rate:
        return []
    found = []
    if task.edits_text:
        wrong = {
            name: [at for at, is_right in enumerate(scores.are_right) if not is_right]
            for name, scores in clean.scores.items()
        }
        targets = [Example(example.label) for example in clean.condition.examples]
        rows = _rows(task, clean, wrong, targets)
        found.append(
            Listing("Sentences left wrong", "Not as wanted after correction", "Wanted, then as written", *rows)
        )
    if any(example.commands is not None for example in clean.condition.examples):
        found.append(_wrong_cuts(task, clean))
    if said:
        title = "Examples that the recogniser flipped"
        rows = _flips(task, said, clean)
        found.append(Listing(title, "Right as said and wrong as heard", "As said, then as heard", *rows))
    if others:
        noisy = min(others, key=lambda trial: abs(trial.condition.rate - TYPICAL_RATE))
        description = f"Right as written and wrong at {noisy.condition.title}"
        rows = _flips(task, clean, noisy)
        found.append(Listing("Examples that the noise flipped", description, "As written, then with noise", *rows))
    return found


def _wrong_cuts(task: Task, trial: Trial) -> Listing:
    """List the requests that got some commands, but not as many as they have."""
    examples = trial.condition.examples
    wrong = {
        name: [at for at, result in enumerate(results) if result.commands and not has_right_count(examples[at], result)]
        for name, results in trial.predictions.items()
    }

    def as_logged(example: Example) -> Example:
        clauses = [command.text or "" for command in example.commands or ()]
        return Example(" ".join(clauses) if clauses and all(clauses) else example.text)

    titles = "Requests that were cut wrongly", "Another number of commands than the row has", "As logged, then whole"
    return Listing(*titles, *_rows(task, trial, wrong, list(map(as_logged, examples))))


def changes(task: Task, trial: Trial, title: str) -> Iterator[Change]:
    """Yield the rows that a later model breaks or mends, beside the first."""
    first, *later = trial.scores
    for model in later:
        for at, example in enumerate(trial.condition.examples):
            is_right = trial.scores[model].are_right[at]
            if is_right != trial.scores[first].are_right[at]:
                before, after = (described(task, example, trial.predictions[name][at]) for name in (first, model))
                text = " | ".join(example.texts)
                wanted = task.describe_gold(example)
                yield Change(model, title, bool(is_right), example.line, text, wanted, before, after)


def flipped(clean: Trial, noisy: Trial, model: str) -> list[int]:
    both = zip(clean.scores[model].are_right, noisy.scores[model].are_right, strict=True)
    return [at for at, (before, after) in enumerate(both) if before and not after]


def _flips(task: Task, clean: Trial, noisy: Trial) -> tuple[dict[str, int], list[Flip], int]:
    places = {name: flipped(clean, noisy, name) for name in clean.scores}
    return _rows(task, noisy, places, clean.condition.examples)


def _rows(
    task: Task, trial: Trial, places: dict[str, list[int]], clean: Sequence[Example]
) -> tuple[dict[str, int], list[Flip], int]:
    """Return a listing's counts, the rows that it shows, and how many there are in all."""

    def describe(at: int) -> Flip:
        before = clean[at].texts
        after = trial.condition.examples[at]
        answers = {
            name: (described(task, after, own[at]), trial.scores[name].are_right[at])
            for name, own in trial.predictions.items()
        }
        return Flip(after.line, before, list(map(_pieces, before, after.texts)), task.describe_gold(after), answers)

    # In turns, so that the stronger model's failures are shown too.
    chosen = dict.fromkeys(at for turn in zip_longest(*places.values()) for at in turn if at is not None)
    counts = {name: len(found) for name, found in places.items()}
    return counts, [describe(at) for at in list(chosen)[:SHOWN]], len(chosen)


def _pieces(clean: str, noisy: str) -> list[tuple[str, bool]]:
    return [(noisy[op.dest_start : op.dest_end], op.tag != "equal") for op in Levenshtein.opcodes(clean, noisy)]
