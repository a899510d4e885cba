"""Examples that a model got right as written and wrong with noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from rapidfuzz.distance import Levenshtein

from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span

SHOWN = 20
TYPICAL_RATE = 0.2


@dataclass(frozen=True)
class Trial:
    """The data at one noise rate, and each model's answers to it."""

    rate: float
    changed: float
    examples: list[Example]
    answers: dict[str, list[list[Span]]]


@dataclass(frozen=True)
class Flip:
    line: int
    clean: tuple[str, ...]
    noisy: list[list[tuple[str, bool]]]  # each text in pieces, with whether the noise made that piece
    wanted: str
    answers: dict[str, tuple[str, bool]]  # with whether it is right


@dataclass(frozen=True)
class Flips:
    rate: float
    counts: dict[str, int]
    shown: list[Flip]


def find_flips(dataset: Dataset, trials: Sequence[Trial]) -> Flips | None:
    """At the rate nearest to a typical one. None unless both clean and noisy text were scored."""
    clean, *others = trials
    if clean.rate or not others:
        return None
    models = list(clean.answers)
    noisy = min(others, key=lambda trial: abs(trial.rate - TYPICAL_RATE))

    def is_right(trial: Trial, name: str, at: int) -> bool:
        return set(trial.answers[name][at]) == set(dataset.task.gold(trial.examples[at]))

    def describe(at: int) -> Flip:
        before, after = clean.examples[at], noisy.examples[at]
        answers = {name: (_spell(noisy.answers[name][at], after), is_right(noisy, name, at)) for name in models}
        pieces = list(map(_pieces, before.texts, after.texts))
        return Flip(before.line, before.texts, pieces, _spell(dataset.task.gold(after), after), answers)

    places = range(len(dataset.examples))
    flipped = {
        name: [at for at in places if is_right(clean, name, at) and not is_right(noisy, name, at)] for name in models
    }
    # In turns, so that the stronger model's failures are shown too.
    chosen = dict.fromkeys(at for turn in zip_longest(*flipped.values()) for at in turn if at is not None)
    counts = {name: len(found) for name, found in flipped.items()}
    return Flips(noisy.rate, counts, [describe(at) for at in list(chosen)[:SHOWN]])


def _spell(spans: Sequence[Span], example: Example) -> str:
    return ", ".join(f"{example.text[start:end]} {label}".strip() for start, end, label in spans) or "no entities"


def _pieces(clean: str, noisy: str) -> list[tuple[str, bool]]:
    return [(noisy[op.dest_start : op.dest_end], op.tag != "equal") for op in Levenshtein.opcodes(clean, noisy)]
