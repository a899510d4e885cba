"""An assistant's request: its intent and its slots, from one pass."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from operator import and_
from typing import Any

import numpy as np

from tongyin.errors import TongyinError
from tongyin.formats.tables.table import Table
from tongyin.tasks.classify import Classify, label_role, read_label
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import read_heard, with_entities, with_implied_slots, without_textless
from tongyin.tasks.ner import Entity, Ner
from tongyin.tasks.scoring import Scores, Tally
from tongyin.tasks.task import IGNORED, Labels, LabelTask, Reading
from tongyin.text.spans import Span, Tokens

_INTENTS, _SLOTS = Classify(), Ner()


@dataclass(frozen=True)
class Interpretation:
    """The fields of a `Classification`, and the `entities` of a `Tagging`."""

    text: str
    label: str
    score: float
    scores: dict[str, float] = field(repr=False)
    entities: list[Entity]
    in_scope: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Nlu(LabelTask):
    """The head's outputs are the intents, which are read at [CLS], and then the tags, which are read at each token."""

    name = "nlu"
    noun = "assistant model"
    columns = ("text", "label|labels", "entities|slots")
    transformers_head = None
    needs_every_metric = True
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
        intents, slots = _INTENTS.score(examples, predictions), _SLOTS.score(examples, predictions)
        are_right = list(map(and_, intents.are_right, slots.are_right))
        asked = [bool(example.label) or example.knows_entities for example in examples]
        whole = Tally.of_verdicts(are_right, asked)
        metrics = {"request_accuracy": (whole, "accuracy"), "accuracy": intents.metrics["accuracy"]}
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

    def decode(self, example: Example, reading: Reading, labels: Labels) -> Interpretation:
        intent = _INTENTS.decode(example, reading, labels)
        entities = _SLOTS.decode(example, reading, Labels(labels.slots)).entities
        return Interpretation(example.text, intent.label, intent.score, intent.scores, entities)
