"""Classification of a text or of a pair of texts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tongyin.errors import TongyinError, error_at
from tongyin.formats.tables.cells import nested
from tongyin.formats.tables.table import Row, Table
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import is_log, read_heard, without_textless
from tongyin.tasks.scoring import Scores, Tally
from tongyin.tasks.task import IGNORED, Labels, LabelTask, Reading, log_softmax, mean_scores, ranked
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

MOST_UNIQUE_LABELS = 50


@dataclass(frozen=True)
class Classification:
    """`label` is the likeliest label and `score` its probability. `scores` holds every label, likeliest first.

    `in_scope` is how likely the text is to belong to any of the labels. A model of format 1 gives None.
    """

    text: str
    label: str
    score: float
    scores: dict[str, float] = field(repr=False)
    text_pair: str | None = None
    in_scope: float | None = None

    def to_dict(self) -> dict[str, Any]:
        fields = ("text", "text_pair", "label", "score", "scores", "in_scope")
        return {name: value for name in fields if (value := getattr(self, name)) is not None}


class Classify(LabelTask):
    name = "classify"
    noun = "classifier"
    columns = ("text", "label|labels")
    transformers_head = "text-classification"
    per_text = True

    def read(self, table: Table) -> list[Example]:
        table.require("text", label_role(table))
        examples = [replace(read_heard(table, row), label=read_label(table, row)) for row in table.rows]
        examples = without_textless(examples, table)
        unlabelled = [example.line for example in examples if not example.label]
        # An unlabelled row of a log still shows what the recogniser gets wrong.
        if unlabelled and (not is_log(table) or len(unlabelled) == len(examples)):
            raise error_at(table.path, unlabelled[0], "the label is missing.")
        if {example.label for example in examples} == {"entailment", "neutral", "contradiction", "-"}:
            log.warning("%s: rows labelled - were skipped; in inference data that marks no agreed label.", table.path)
            return [example for example in examples if example.label != "-"]
        return examples

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        labels = self.labels_of(examples).names
        if len(labels) < 2:
            raise TongyinError(
                f"{source}, lines {examples[0].line} to {examples[-1].line}: every label is {labels[0]!r}. "
                "A classifier needs two or more."
            )
        if len(labels) > max(0.8 * len(examples), MOST_UNIQUE_LABELS):
            raise TongyinError(
                f"{source}: nearly every row has a label of its own, such as {labels[0][:30]!r}. If the columns are "
                "swapped, or are a corrector's source and target, say so with --columns."
            )

    def gold(self, example: Example) -> list[Span]:
        return [Span(0, 0, example.label)] if example.label else []

    def predicted(self, prediction: Any) -> list[Span]:
        return [Span(0, 0, prediction.label)]

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        given = [self.predicted(p) if example.label else [] for example, p in zip(examples, predictions, strict=True)]
        tally = Tally.of(list(map(self.gold, examples)), given)
        return Scores({name: (tally, name) for name in ("accuracy", "macro_f1")}, tally.by_label(), tally.are_right())

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return np.array(labels.names.index(example.label) if example.label else IGNORED)

    def decode(self, example: Example, reading: Reading, labels: Labels) -> Classification:
        scores = ranked(labels.names, np.exp(log_softmax(reading.text_logits.astype(np.float64))).mean(axis=0))
        label = next(iter(scores))
        return Classification(example.text, label, scores[label], scores, example.pair)

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        first, scores = results[0], mean_scores(results, weights)
        label = next(iter(scores))
        in_scope = None if first.in_scope is None else float(np.dot(weights, [each.in_scope for each in results]))
        return replace(first, label=label, score=scores[label], scores=scores, in_scope=in_scope)


def label_role(table: Table) -> str:
    """transformers calls its column of single labels `labels`."""
    return "labels" if "labels" in table.roles and "label" not in table.roles else "label"


def read_label(table: Table, row: Row) -> str:
    role = label_role(table)
    listed = nested(table.value(row, role))
    if not (isinstance(listed, list) and all(isinstance(label, str) for label in listed)):
        return table.text(row, role).strip()
    if len(listed) > 1:
        raise error_at(table.path, row.line, f"{table.roles[role]} holds several labels, where one is needed.")
    return "".join(listed).strip()
