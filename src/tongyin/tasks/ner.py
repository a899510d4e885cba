"""Named entities and slots."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from tongyin.errors import TongyinError
from tongyin.formats.tables.table import Table
from tongyin.hotwords.matches import Match
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.logs import read_heard, with_entities
from tongyin.tasks.scoring import Counts, Scores, Tally
from tongyin.tasks.tags import best_spans, tag_indices, tag_names
from tongyin.tasks.task import IGNORED, Labels, LabelTask, Reading, log_softmax
from tongyin.text.normalising import comparable
from tongyin.text.spans import Span, Tokens


@dataclass(frozen=True)
class Entity:
    """`text` is the caller's own `text[start:end]`; `restored` is the spelling that was probably meant.

    `match` is the hot word that it names, if that is sure enough, and `candidates` are the likeliest hot words.
    `value` is what a program should use: a typed value, a list's `out`, or else `restored`.
    """

    start: int
    end: int
    text: str
    label: str
    score: float
    restored: str
    match: Match | None = None
    candidates: list[Match] = field(default_factory=list, hash=False)
    value: Any = field(default=None, hash=False)


@dataclass(frozen=True)
class Tagging:
    """A text and its entities, in order."""

    text: str
    entities: list[Entity]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Ner(LabelTask):
    name = "ner"
    noun = "tagger"
    columns = ("text", "entities|slots")
    transformers_head = "token-classification"
    per_token = True

    def read(self, table: Table) -> list[Example]:
        table.require("text", "slots" if "slots" in table.roles else "entities")
        return [with_entities(read_heard(table, row), table, row) for row in table.rows]

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if not any(example.values for example in examples):
            raise TongyinError(f"{source} marks no entities, so there is nothing to learn.")

    def gold(self, example: Example) -> list[Span]:
        return list(example.spans) if example.has_offsets else [Span(0, 0, slot.label) for slot in example.values]

    def predicted(self, prediction: Any) -> list[Span]:
        return [Span(entity.start, entity.end, entity.label) for entity in prediction.entities]

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        """By offsets if every row has them, and always by value."""
        by_value = Tally.of(
            [comparable_values(example.values) for example in examples],
            [given_values(p) if e.knows_entities else () for e, p in zip(examples, predictions, strict=True)],
        )
        metrics: dict[str, tuple[Counts, str]] = {"value_f1": (by_value, "f1")}
        tally = by_value
        if all(example.has_offsets for example in examples):
            tally = Tally.of([example.spans for example in examples], list(map(self.predicted, predictions)))
            metrics = {"f1": (tally, "f1")}
        metrics |= {"precision": (tally, "precision"), "recall": (tally, "recall"), "value_f1": (by_value, "f1")}
        return Scores(metrics, tally.by_label(), tally.are_right())

    def describe_gold(self, example: Example) -> str:
        return _describe(example.values)

    def describe(self, prediction: Any) -> str:
        return _describe(Slot(entity.label, entity.restored) for entity in prediction.entities)

    def outputs(self, labels: Labels) -> list[str]:
        return list(tag_names(labels.names))

    def token_targets(self, example: Example, tokens: Tokens, labels: Labels) -> np.ndarray:
        targets = tag_indices(example.spans, tokens, tag_names(labels.names))
        is_open = example.is_partly_tagged or not example.knows_entities
        return np.where(targets == 0, IGNORED, targets) if is_open else targets

    def decode(self, example: Example, reading: Reading, labels: Labels) -> Tagging:
        spans = best_spans(log_softmax(reading.token_logits), reading.tokens, tag_names(labels.names))
        entities = [
            Entity(start, end, example.text[start:end], label, score, example.text[start:end])
            for (start, end, label), score in spans
        ]
        return Tagging(example.text, entities)


def comparable_values(slots: Iterable[Slot]) -> set[Slot]:
    return {Slot(label, comparable(value)) for label, value in slots}


def given_values(prediction: Any) -> set[Slot]:
    return comparable_values(Slot(entity.label, entity.restored) for entity in prediction.entities)


def _describe(slots: Iterable[Slot]) -> str:
    return ", ".join(f"{value} {label}" for label, value in slots) or "no entities"
