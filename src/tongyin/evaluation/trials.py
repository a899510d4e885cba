"""One spelling of the data, and each model's answers to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tongyin.hotwords.index import Hotwords
from tongyin.inference.predictor import Model
from tongyin.noising.generation import Noise
from tongyin.progress import progress
from tongyin.tasks.alignment import as_text
from tongyin.tasks.examples import Example
from tongyin.tasks.scoring import Scores
from tongyin.tasks.task import Task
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
