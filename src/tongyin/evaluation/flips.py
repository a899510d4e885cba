"""Examples worth reading: those that errors flipped, and those that a corrector got wrong."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from rapidfuzz.distance import Levenshtein

from tongyin.evaluation.trials import Trial
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Task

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
