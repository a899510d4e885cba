"""What an evaluation found."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from tongyin.inference.predictor import data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

METRIC_NAMES = {
    "request_accuracy": "Wholly right requests",
    "accuracy": "Accuracy",
    "command_accuracy": "Wholly right commands",
    "micro_f1": "Micro-F1",
    "exact_match": "All labels right",
    "value_f1": "Slot value F1",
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
class MissedName:
    """A slot's value that was misheard and not won back. `listed` says whether the hot words have it."""

    name: str
    label: str
    count: int
    heard: list[str]
    listed: bool


@dataclass(frozen=True)
class CostlyConfusion:
    """`count` rows with this mishearing are right as said and wrong as heard. Either side may be empty."""

    said: str
    heard: str
    count: int


@dataclass(frozen=True)
class ScopePoint:
    """`passed` is a share of the rows in scope, and `turned_away` of the others, if the data has any."""

    threshold: float
    passed: float
    turned_away: float | None


@dataclass(frozen=True)
class ScopeTradeoff:
    """`inside` and `outside` count rows. `suggested` is the highest threshold that passes 95% of those inside."""

    inside: int
    outside: int
    suggested: ScopePoint
    points: list[ScopePoint]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`metric` names the headline metric. `labels` counts each label's right answers in the data.

    `scores` are for each row's `text`, and `transcript_scores` for what was said, where the data has transcripts.
    The last three fields have an entry for each model that they apply to.
    """

    task: str
    data: str
    examples: int
    metric: str
    labels: dict[str, int]
    notes: list[str]
    scores: list[Score]
    transcript_scores: list[Score] = field(default_factory=list)
    missed_names: dict[str, list[MissedName]] = field(default_factory=dict)
    confusions: dict[str, list[CostlyConfusion]] = field(default_factory=dict)
    scope: dict[str, ScopeTradeoff] = field(default_factory=dict)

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

    def to_pandas(self) -> "DataFrame":
        """A row for each model and spelling of the data, and a column for each metric."""
        return data_frame(
            [
                {"text": title, "noise": score.noise, "model": score.model}
                | {name: each.value for name, each in score.metrics.items()}
                for title, scores in conditions(self).items()
                for score in scores
            ]
        )

    def __repr__(self) -> str:
        lines = (
            f"  {title}: "
            + ", ".join(f"{score.model} {100 * score.metrics[self.metric].value:.1f}" for score in scores)
            for title, scores in conditions(self).items()
        )
        return "\n".join([f"{METRIC_NAMES[self.metric]} on {self.examples} examples", *lines])


def conditions(evaluation: Evaluation) -> dict[str, list[Score]]:
    """Each model's score, under a title for each spelling of the data."""
    said = {"Transcripts": evaluation.transcript_scores} if evaluation.transcript_scores else {}
    titles = {
        rate: f"{100 * rate:g}% noise" if rate else "Recogniser output" if said else "No noise"
        for rate in evaluation.rates
    }
    return said | {
        title: [score for score in evaluation.scores if score.noise == rate] for rate, title in titles.items()
    }
