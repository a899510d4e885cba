"""What an evaluation found."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from tongyin.inference.predictor import data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

METRIC_NAMES = {
    "request_accuracy": "Right label and slots",
    "accuracy": "Accuracy",
    "count_accuracy": "Right number of commands",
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
    """A share from 0 to 1, with its 95% interval."""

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
    """A slot's value that was misheard and not won back. `listed` says whether the hot words have it.

    `helps` says that listing it, with these `aliases` if it is listed already, was tried and mends some rows.
    Otherwise `why_no_advice` is a sentence that says why not.
    """

    name: str
    label: str
    count: int
    heard: list[str]
    listed: bool
    helps: bool = False
    aliases: list[str] = field(default_factory=list)
    why_no_advice: str | None = None


@dataclass(frozen=True)
class Change:
    """A row that `model` gets right and the first model wrong, or the reverse. `before` is the first model's answer."""

    model: str
    condition: str
    is_mended: bool
    line: int
    text: str
    wanted: str
    before: str
    after: str


@dataclass(frozen=True)
class CostlyConfusion:
    """A mishearing that costs right answers.

    `count` rows with this mishearing are right as said and wrong as heard. Either side may be empty.
    """

    said: str
    heard: str
    count: int


@dataclass(frozen=True)
class ScopePoint:
    """The effect of one threshold on `in_scope`.

    `passed` is a share of the rows in scope, and `turned_away` of the others, if the data has any.
    """

    threshold: float
    passed: float
    turned_away: float | None


@dataclass(frozen=True)
class ScopeTradeoff:
    """How well each threshold on `in_scope` works.

    `inside` and `outside` count rows. `suggested` passes 95% of those inside, and turns most others away.
    """

    inside: int
    outside: int
    suggested: ScopePoint
    points: list[ScopePoint]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of some models on one set of data.

    `metric` names the headline metric. `labels` counts each label's right answers in the data. `scores` are for each
    row's `text`, and `transcript_scores` for what was said, where the data has transcripts. `missed_names`,
    `confusions` and `scope` have an entry for each model that they apply to. `hotwords` counts the entries of the list
    that each model had. `warnings` say why a comparison may mislead.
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
    changes: list[Change] = field(default_factory=list)
    slot_labels: list[str] = field(default_factory=list)
    hotwords: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def is_worse(self) -> bool:
        """Whether the paired interval shows the last model to be worse than the first, on any spelling of the data."""
        return any(gain < 0 for gain in clear_gains(self).values())

    @property
    def verdict(self) -> str | None:
        """One sentence on where the last model is better or worse than the first, and by how much."""
        if len(self.models) < 2:
            return None
        first, *_, model = self.models
        gains = clear_gains(self)
        if not gains:
            return f"The data cannot tell whether {model} or {first} is better."
        found: dict[str, list[str]] = {"better": [], "worse": []}
        for title, gain in gains.items():
            found["better" if gain > 0 else "worse"].append(f"{title.lower()} (by {100 * abs(gain):.1f} points)")
        claims = [f"{word} than {first} with {', '.join(where)}" for word, where in found.items() if where]
        rest = "; elsewhere the data cannot tell" if len(gains) < len(conditions(self)) else ""
        return f"{model} is {', and '.join(claims)}{rest}."

    def name_of(self, metric: str) -> str:
        return "Right intents" if metric == "accuracy" and self.slot_labels else METRIC_NAMES[metric]

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(score.model for score in self.scores))

    @property
    def rates(self) -> list[float]:
        return sorted({score.noise for score in self.scores})

    def score(self, model: str, noise: float = 0.0) -> Score:
        return {(score.model, score.noise): score for score in self.scores}[model, noise]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"verdict": self.verdict, "is_worse": self.is_worse}

    def to_pandas(self) -> "DataFrame":
        """Return a row for each model and spelling of the data, with a column for each metric."""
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
    """Return each model's score, under a title for each spelling of the data."""
    found = {"Transcripts": evaluation.transcript_scores} if evaluation.transcript_scores else {}
    as_it_is = "Recogniser output" if evaluation.transcript_scores else "No noise"
    for rate in evaluation.rates:
        title = f"{100 * rate:g}% noise" if rate else as_it_is
        found[title] = [score for score in evaluation.scores if score.noise == rate]
    return found


def clear_gains(evaluation: Evaluation) -> dict[str, float]:
    """Return the last model's gain over the first, under each condition where its interval leaves out zero."""
    gains = {title: scores[-1].gain for title, scores in conditions(evaluation).items()}
    return {title: gain.value for title, gain in gains.items() if gain and (gain.low > 0 or gain.high < 0)}


def main_changes(evaluation: Evaluation) -> dict[tuple[str, str], list[Change]]:
    """Return the last model's changes, by its name and the condition, for the conditions that matter most.

    Those are wherever it is worse, where it gains most, and then the data as it is.
    """
    model = evaluation.models[-1]
    gains = clear_gains(evaluation)
    worse = [title for title, gain in gains.items() if gain < 0]
    better = sorted((title for title, gain in gains.items() if gain > 0), key=lambda title: -gains[title])
    as_it_is = next(title for title, scores in conditions(evaluation).items() if scores[0] is evaluation.scores[0])
    found = {}
    for title in [*worse, *better[:1], as_it_is]:
        rows = [each for each in evaluation.changes if each.model == model and each.condition == title]
        if rows:
            found[model, title] = rows
    return found
