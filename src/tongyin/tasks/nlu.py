"""An assistant's request: its intent and its slots, from one pass."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, time, timedelta
from operator import and_
from typing import Any, Literal

import numpy as np

from tongyin.errors import TongyinError
from tongyin.io.tables.table import Table
from tongyin.tasks.classify import Classify, label_role, read_label
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.logs import read_heard, with_entities, with_implied_slots, without_textless
from tongyin.tasks.ner import Entity, Ner, comparable_values
from tongyin.tasks.task import IGNORED, Labels, LabelTask, NetworkOutput, Scores, Tally
from tongyin.text.spans import Span, Tokens

_INTENTS, _SLOTS = Classify(), Ner()

Reason = Literal[
    "out_of_scope",
    "negated",
    "unexplained",
    "unknown_name",
    "ambiguous_name",
    "bad_value",
    "needs_context",
    "too_long",
]


@dataclass(frozen=True)
class Command:
    """One thing to do, which the request asks for at `text[start:end]`.

    `response`, `metadata` and `captures` come from the template, as in hassil. `sentence` is the command in full, with
    repairs and follow-ups applied. A command that no template gave has none of these.
    """

    label: str
    slots: dict[str, Any] = field(hash=False)
    start: int
    end: int
    response: str | None = None
    metadata: dict[str, Any] | None = field(default=None, hash=False)
    captures: dict[str, Any] = field(default_factory=dict, hash=False)
    sentence: str | None = None


@dataclass(frozen=True)
class Unexplained:
    """Words at `text[start:end]` that nothing accounts for."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Interpretation:
    """The fields of a `Classification`, the `entities` of a `Tagging`, and what to do.

    `commands` is safe to carry out as it stands, and `confidence` is the chance that it is wholly right. Where it is
    empty, `reason` says why, and `suggestions` holds what may have been meant, the likeliest first.
    """

    text: str
    label: str
    score: float
    scores: dict[str, float] = field(repr=False)
    entities: list[Entity]
    in_scope: float | None = None
    commands: list[Command] = field(default_factory=list)
    confidence: float = 0.0
    reason: Reason | None = None
    unexplained: list[Unexplained] = field(default_factory=list)
    suggestions: list[Command] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda pairs: {name: _in_json(value) for name, value in pairs})


def _in_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_in_json, value))
    if isinstance(value, timedelta):
        return int(seconds) if (seconds := value.total_seconds()).is_integer() else seconds
    return value.isoformat() if isinstance(value, date | time) else value


def has_values(entities: Sequence[Entity], fixed: Mapping[str, Any], wanted: Sequence[Slot]) -> bool:
    """A row may give a slot as words or as a value, and may leave out a template's fixed slots."""
    return comparable_values(_spelt_as(entities, fixed, wanted)) == comparable_values(wanted)


def _spelt_as(entities: Sequence[Entity], fixed: Mapping[str, Any], wanted: Sequence[Slot]) -> list[Slot]:
    named = comparable_values(wanted)
    values = (Slot(entity.label, str(_in_json(entity.value))) for entity in entities)
    given = [
        v if comparable_values([v]) <= named else Slot(e.label, e.restored)
        for e, v in zip(entities, values, strict=True)
    ]
    return given + [
        Slot(slot, str(value)) for slot, value in fixed.items() if any(each.label == slot for each in wanted)
    ]


def _fixed_slots(prediction: Interpretation) -> dict[str, Any]:
    filled = {entity.label for entity in prediction.entities}
    return {slot: value for each in prediction.commands for slot, value in each.slots.items() if slot not in filled}


def _as_the_row_spells(example: Example, prediction: Interpretation) -> Interpretation:
    slots = _spelt_as(prediction.entities, _fixed_slots(prediction) if not example.has_offsets else {}, example.values)
    entities = [replace(entity, restored=slot.value) for entity, slot in zip(prediction.entities, slots, strict=False)]
    entities += [Entity(0, 0, "", label, 1.0, value) for label, value in slots[len(entities) :]]
    return replace(prediction, entities=entities)


class Nlu(LabelTask):
    """The head's outputs are the intents, which are read at [CLS], and then the tags, which are read at each token."""

    name = "nlu"
    noun = "assistant model"
    columns = ("text", "label|labels", "entities|slots")
    transformers_head = None
    needs_every_metric = True
    gives_commands = True
    per_text = True
    per_token = True

    def read(self, table: Table) -> list[Example]:
        table.require("text", label_role(table), "entities" if "entities" in table.roles else "slots")
        if "text_pair" in table.roles:
            raise TongyinError(f"{table.path} has pairs of texts, which only --task classify can read.")
        rows = (replace(with_entities(read_heard(table, r), table, r), label=read_label(table, r)) for r in table.rows)
        return with_implied_slots(without_textless(list(rows), table))

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if not any(example.label for example in examples):
            raise TongyinError(f"{source}: no row has a label. For the slots alone, pass --task ner.")
        if not any(example.values for example in examples):
            raise TongyinError(f"{source}: no row has a slot. For the labels alone, pass --task classify.")
        if len(_INTENTS.labels_of(examples).names) > 1:  # one intent will do, since in_scope can still say no
            _INTENTS.check_learnable(examples, source)

    def labels_of(self, examples: Sequence[Example]) -> Labels:
        return Labels(_INTENTS.labels_of(examples).names, _SLOTS.labels_of(examples).names)

    def gold(self, example: Example) -> list[Span]:
        return _INTENTS.gold(example) + _SLOTS.gold(example)

    def predicted(self, prediction: Interpretation) -> list[Span]:
        return _INTENTS.predicted(prediction) + _SLOTS.predicted(prediction)

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        spelt = list(map(_as_the_row_spells, examples, predictions))
        intents, slots = _INTENTS.score(examples, predictions), _SLOTS.score(examples, spelt)
        are_right = list(map(and_, intents.are_right, slots.are_right))
        asked = [bool(example.label) or example.knows_entities for example in examples]
        whole = Tally.of_verdicts(are_right, asked)
        metrics = {"request_accuracy": (whole, "accuracy"), "accuracy": intents.metrics["accuracy"]}
        if any(prediction.confidence for prediction in predictions):
            acted = [
                is_right and [command.label for command in prediction.commands] == [prediction.label]
                for is_right, prediction in zip(are_right, predictions, strict=True)
            ]
            metrics["command_accuracy"] = (Tally.of_verdicts(acted, asked), "accuracy")
        metrics |= {name: counted for name, counted in slots.metrics.items() if name.endswith("f1")}
        return Scores(metrics, slots.by_label | intents.by_label, are_right)

    def describe_gold(self, example: Example) -> str:
        return f"{example.label or '?'}: {_SLOTS.describe_gold(example)}"

    def describe(self, prediction: Interpretation) -> str:
        return f"{prediction.label}: {_SLOTS.describe(prediction)}"

    def outputs(self, labels: Labels) -> list[str]:
        return labels.names + _SLOTS.outputs(Labels(labels.slots))

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return _INTENTS.text_target(example, labels)

    def token_targets(self, example: Example, tokens: Tokens, labels: Labels) -> np.ndarray:
        tags = _SLOTS.token_targets(example, tokens, Labels(labels.slots))
        return np.where(tags == IGNORED, IGNORED, tags + len(labels.names))

    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> Interpretation:
        intent = _INTENTS.decode(example, output, labels)
        entities = _SLOTS.decode(example, output, Labels(labels.slots)).entities
        return Interpretation(example.text, intent.label, intent.score, intent.scores, entities)

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        entities = _SLOTS.pooled(results, weights, language).entities
        return replace(_INTENTS.pooled(results, weights, language), entities=entities)
