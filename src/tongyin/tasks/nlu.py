"""An assistant's request: its commands, each with an intent and slots, from one pass."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import date, time, timedelta
from operator import and_
from typing import Any, Literal, NamedTuple

import numpy as np

from tongyin.defaults import is_out_of_scope
from tongyin.errors import TongyinError
from tongyin.io.tables.table import Row, Table
from tongyin.tasks.classify import Classify, label_role, read_label
from tongyin.tasks.clauses import commands_of
from tongyin.tasks.command_heads import CommandHeads
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.logs import (
    read_commands,
    read_heard,
    with_commands,
    with_entities,
    with_implied_slots,
    without_textless,
)
from tongyin.tasks.ner import Entity, Ner, comparable_values
from tongyin.tasks.task import Counts, Labels, LabelTask, NetworkOutput, Scores, Tally, log_softmax
from tongyin.text.spans import Span

_INTENTS = Classify()
_SLOTS = Ner()
_CUT = " ‖ "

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


class LearntCommand(NamedTuple):
    """A clause at `text[start:end]` with its likeliest intent, which may be that it has none."""

    start: int
    end: int
    label: str
    score: float
    implied: tuple[Slot, ...] = ()


@dataclass(frozen=True)
class NetworkReading:
    """What the network made of a request. `label` is its first command's, and `doubt` is as in `Decoded`."""

    text: str
    label: str
    score: float
    scores: dict[str, float]
    entities: list[Entity]
    clauses: list[LearntCommand]
    doubt: float
    in_scope: float | None = None

    def learnt_commands(self) -> list[LearntCommand]:
        """A single clause has the request's own label, which syllables and other hypotheses have a say in."""
        if len(self.clauses) > 1:
            return self.clauses
        implied = self.clauses[0].implied if self.clauses else ()
        return [LearntCommand(0, len(self.text), self.label, self.score, implied)]


def _in_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_in_json, value))
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        return int(seconds) if seconds.is_integer() else seconds
    return value.isoformat() if isinstance(value, date | time) else value


def has_right_commands(example: Example, result: Interpretation) -> bool:
    """A row may give a slot as words or as a value, and may leave out those that a template fixes."""
    wanted = [command for command in commands_of(example) if not is_out_of_scope(command.label)]
    if len(wanted) != len(result.commands):
        return False
    for command, logged in zip(result.commands, wanted, strict=True):
        if logged.label not in ("", command.label):
            return False
        if example.knows_entities and _values_of(command, result, logged.slots) != comparable_values(logged.slots):
            return False
    return True


def _values_of(command: Command, result: Interpretation, wanted: Sequence[Slot]) -> set[Slot]:
    """Return a command's slots, each spelt as the row spells it if either spelling fits."""
    named = comparable_values(wanted)
    given = set()
    for label, values in command.slots.items():
        for value in values if isinstance(values, list) else [values]:
            said = [each.restored for each in result.entities if (each.label, each.value) == (label, value)]
            spellings = comparable_values(Slot(label, each) for each in (str(_in_json(value)), *said))
            is_fixed = command.response is not None and not said
            if not is_fixed or any(slot.label == label for slot in wanted):
                given |= spellings & named or {min(spellings)}
    return given


def as_the_row_spells(example: Example, prediction: Interpretation) -> Interpretation:
    """Return the result with a slot's value in place of its words where the row has that, and with unsaid slots."""
    wanted = comparable_values(example.values)
    entities = []
    for entity in prediction.entities:
        as_value = Slot(entity.label, str(_in_json(entity.value)))
        entities.append(replace(entity, restored=as_value.value) if comparable_values([as_value]) <= wanted else entity)
    unsaid_labels = {slot.label for slot in example.values} - {entity.label for entity in entities}
    given = {label: value for command in prediction.commands for label, value in command.slots.items()}
    for label, value in given.items():
        if label in unsaid_labels and not example.has_offsets:
            entities.append(Entity(0, 0, "", label, 1.0, str(value)))
    return replace(prediction, entities=entities)


def has_right_count(example: Example, result: Interpretation) -> bool:
    return len(result.commands) == sum(not is_out_of_scope(command.label) for command in commands_of(example))


def _describe(text: str | None, label: str, slots: Sequence[Slot]) -> str:
    values = ", ".join(f"{slot.value} {slot.label}" for slot in slots) or "no entities"
    return f"{text} → {label}: {values}" if text else f"{label}: {values}"


class Nlu(LabelTask):
    """The head's outputs are the intents, which are read at [CLS], and then those of `CommandHeads`."""

    name = "nlu"
    noun = "assistant model"
    columns = ("text", "label|labels", "entities|slots")
    transformers_head = None
    needs_every_metric = True
    gives_commands = True
    per_text = True
    per_token = True

    def fits(self, table: Table) -> bool:
        return super().fits(table) or table.roles.keys() >= {"text", "commands"}

    def read(self, table: Table) -> list[Example]:
        if "commands" in table.roles:
            table.require("text")
        else:
            table.require("text", label_role(table), "entities" if "entities" in table.roles else "slots")
        if "text_pair" in table.roles:
            raise TongyinError(f"{table.path} has pairs of texts, which only --task classify can read.")
        return with_implied_slots(without_textless([self._example(table, row) for row in table.rows], table))

    def _example(self, table: Table, row: Row) -> Example:
        heard = replace(read_heard(table, row), shares_words=True)
        commands = read_commands(table, row)
        if commands is not None:
            return with_commands(heard, commands)
        return replace(with_entities(heard, table, row), label=read_label(table, row))

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if not any(example.label for example in examples):
            raise TongyinError(f"{source}: no row has a label. For the slots alone, pass --task ner.")
        if not any(example.values or example.commands for example in examples):
            raise TongyinError(f"{source}: no row has a slot. For the labels alone, pass --task classify.")
        if len(_INTENTS.labels_of(examples).names) > 1:  # one intent will do, since in_scope can still say no
            _INTENTS.check_learnable(examples, source)

    def labels_of(self, examples: Sequence[Example]) -> Labels:
        intents = {example.label for example in examples} | {each.label for e in examples for each in e.commands or ()}
        return Labels(sorted(intents - {""}), _SLOTS.labels_of(examples).names)

    def gold(self, example: Example) -> list[Span]:
        further = [Span(0, 0, command.label) for command in (example.commands or ())[1:]]
        return _INTENTS.gold(example) + further + _SLOTS.gold(example)

    def split_key(self, example: Example) -> tuple[Collection[str], tuple[str, ...]]:
        """Rows of several commands are too varied to be held out by every label that they have."""
        return (frozenset([example.label]), example.texts) if example.commands else super().split_key(example)

    def predicted(self, prediction: Interpretation | NetworkReading) -> list[Span]:
        return _INTENTS.predicted(prediction) + _SLOTS.predicted(prediction)

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        spelt = list(map(as_the_row_spells, examples, predictions))
        intents = _INTENTS.score(examples, predictions)
        slots = _SLOTS.score(examples, spelt)
        asked = [bool(example.label) or example.knows_entities for example in examples]
        acted = list(map(has_right_commands, examples, predictions))
        metrics: dict[str, tuple[Counts, str]] = {"command_accuracy": (Tally.of_verdicts(acted, asked), "accuracy")}
        if any(example.commands is not None for example in examples):
            counts = list(map(has_right_count, examples, predictions))
            metrics["count_accuracy"] = (Tally.of_verdicts(counts, asked), "accuracy")
        else:
            labelled = list(map(and_, intents.are_right, slots.are_right))
            metrics["request_accuracy"] = (Tally.of_verdicts(labelled, asked), "accuracy")
        metrics["accuracy"] = intents.metrics["accuracy"]
        metrics |= {name: counted for name, counted in slots.metrics.items() if name.endswith("f1")}
        return Scores(metrics, slots.by_label | intents.by_label, acted)

    def describe_gold(self, example: Example) -> str:
        if example.commands is None:
            return f"{example.label or '?'}: {_SLOTS.describe_gold(example)}"
        return _CUT.join(_describe(each.text, each.label, each.slots) for each in example.commands) or "no command"

    def describe(self, prediction: Interpretation) -> str:
        """Several commands are shown with their words, so that a wrong cut can be seen."""
        if len(prediction.commands) > 1:
            texts = (prediction.text[each.start : each.end] for each in prediction.commands)
            slots = ([Slot(label, str(_in_json(v))) for label, v in each.slots.items()] for each in prediction.commands)
            return _CUT.join(map(_describe, texts, (each.label for each in prediction.commands), slots))
        return f"{prediction.label}: {_SLOTS.describe(prediction)}"

    def outputs(self, labels: Labels) -> list[str]:
        return labels.names + CommandHeads(labels).names()

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return _INTENTS.text_target(example, labels)

    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> NetworkReading:
        decoded = CommandHeads(labels).decode(example.text, output)
        if len(decoded.clauses) == 1:  # both heads speak of the same command
            both = (log_softmax(output.text_logits) + decoded.clauses[0].log_scores) / 2
            output = replace(output, text_logits=both)
        intent = _INTENTS.decode(example, output, labels)
        clauses = []
        for clause in decoded.clauses:
            best = int(clause.log_scores.argmax())
            score = float(np.exp(clause.log_scores[best]))
            clauses.append(LearntCommand(clause.start, clause.end, labels.names[best], score, clause.implied))
        return NetworkReading(
            example.text, intent.label, intent.score, intent.scores, decoded.entities, clauses, decoded.doubt
        )

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        entities = _SLOTS.pooled(results, weights, language).entities
        return replace(_INTENTS.pooled(results, weights, language), entities=entities)
