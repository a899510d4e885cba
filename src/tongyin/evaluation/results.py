"""What an evaluation found."""

from dataclasses import asdict, dataclass
from typing import Any

METRIC_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "f1": "Entity F1",
    "precision": "Precision",
    "recall": "Recall",
    "sentence_f1": "Sentence F1",
    "sentence_precision": "Sentence precision",
    "sentence_recall": "Sentence recall",
    "character_f1": "Character F1",
    "character_error_rate": "Character error rate",
    "character_error_rate_before": "Character error rate before",
    "right_sentences_changed": "Right sentences changed",
    "lenient_sentence_f1": "Lenient sentence F1",
}


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, with its 95% bootstrap interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """One model at one noise rate.

    `changed` is the share of Chinese characters that the noise really changed. `gain` is the headline metric less
    that of the first model, on the same resamples; the first model has None. `by_label` holds each label's F1.
    """

    model: str
    noise: float
    changed: float
    metrics: dict[str, Estimate]
    gain: Estimate | None
    by_label: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """`metric` names the headline metric. `labels` counts each label's right answers in the data."""

    task: str
    data: str
    examples: int
    metric: str
    labels: dict[str, int]
    notes: list[str]
    scores: list[Score]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(score.model for score in self.scores))

    @property
    def rates(self) -> list[float]:
        return sorted({score.noise for score in self.scores})

    def score(self, model: str, noise: float = 0.0) -> Score:
        return {(score.model, score.noise): score for score in self.scores}[model, noise]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
