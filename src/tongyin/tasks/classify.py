"""Classify a text or a pair of texts, with one label or with any number of them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import check_text
from tongyin.io.tables.table import Row, Table, cell_text, nested
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import is_log, read_heard, without_textless
from tongyin.tasks.task import (
    IGNORED,
    Labels,
    LabelTask,
    NetworkOutput,
    Scores,
    Tally,
    log_softmax,
    mean_scores,
    ranked,
)
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

MOST_UNIQUE_LABELS = 50


@dataclass(frozen=True)
class Classification:
    """A classifier's answer for one text.

    `label` is the likeliest label and `score` its probability. `scores` holds every label, likeliest first.
    `in_scope` is how likely the text is to belong to any of the labels. A model of format 1 gives None.
    """

    text: str
    label: str
    score: float
    scores: dict[str, float] = field(repr=False)
    text_pair: str | None = None
    in_scope: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return _fields_set(self, ("text", "text_pair", "label", "score", "scores", "in_scope"))


def _fields_set(result: object, names: Sequence[str]) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in names}
    return {name: value for name, value in values.items() if value is not None}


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
        answered = zip(examples, predictions, strict=True)
        given = [self.predicted(prediction) if example.label else [] for example, prediction in answered]
        tally = Tally.of(list(map(self.gold, examples)), given)
        return Scores({name: (tally, name) for name in ("accuracy", "macro_f1")}, tally.by_label(), tally.are_right())

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return np.array(labels.names.index(example.label) if example.label else IGNORED)

    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> Classification:
        by_window = np.exp(log_softmax(output.text_logits.astype(np.float64)))
        scores = ranked(labels.names, by_window.mean(axis=0))
        label = next(iter(scores))
        return Classification(example.text, label, scores[label], scores, example.pair)

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        first = results[0]
        scores = mean_scores(results, weights)
        label = next(iter(scores))
        in_scope = None if first.in_scope is None else float(np.dot(weights, [each.in_scope for each in results]))
        return replace(first, label=label, score=scores[label], scores=scores, in_scope=in_scope)


def label_role(table: Table) -> str:
    """Return the role of the column of single labels, which data for transformers calls `labels`."""
    return "labels" if "labels" in table.roles and "label" not in table.roles else "label"


def read_label(table: Table, row: Row) -> str:
    role = label_role(table)
    listed = nested(table.value(row, role))
    if not (isinstance(listed, list) and all(isinstance(label, str) for label in listed)):
        return table.text(row, role).strip()
    if len(listed) > 1:
        raise error_at(table.path, row.line, f"{table.roles[role]} holds several labels, where one is needed.")
    return "".join(listed).strip()


THRESHOLD = 0.5
_SEPARATOR = re.compile("[|,;，；、]")


@dataclass(frozen=True)
class Labelling:
    """The answer of a classifier that may give a text several labels.

    `labels` are those that are likelier than not. `scores` holds every label's own probability, likeliest first.
    """

    text: str
    labels: list[str]
    scores: dict[str, float] = field(repr=False)
    text_pair: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return _fields_set(self, ("text", "text_pair", "labels", "scores"))


class Multilabel(LabelTask):
    name = "multilabel"
    noun = "classifier"
    columns = ("text", "labels|label")
    transformers_head = "text-classification"
    per_text = True
    sigmoid = True

    def fits(self, table: Table) -> bool:
        """Look at the cells too, since a column `labels` may hold one in every row, and `label` may hold lists."""
        if not super().fits(table):
            return False
        cells = (nested(table.value(row, _role(table))) for row in table.rows)
        if _role(table) == "labels":
            return any(isinstance(cell, list) or _SEPARATOR.search(cell_text(cell)) for cell in cells)
        return any(isinstance(cell, list) and len(cell) > 1 and isinstance(cell[0], str) for cell in cells)

    def read(self, table: Table) -> list[Example]:
        table.require("text", _role(table))
        examples = [replace(read_heard(table, row), labels=_read_labels(table, row)) for row in table.rows]
        return without_textless(examples, table)

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if len({example.labels for example in examples}) < 2:
            raise TongyinError(f"{source}: every row has the same labels, so there is nothing to learn.")

    def gold(self, example: Example) -> list[Span]:
        return [Span(0, 0, label) for label in example.labels]

    def predicted(self, prediction: Labelling) -> list[Span]:
        return [Span(0, 0, label) for label in sorted(prediction.labels)]

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        tally = Tally.of(list(map(self.gold, examples)), list(map(self.predicted, predictions)))
        formulas = {"micro_f1": "f1", "macro_f1": "macro_f1", "precision": "precision", "recall": "recall"}
        metrics = {name: (tally, formula) for name, formula in formulas.items()}
        are_right = tally.are_right()
        exact_match = (Tally.of_verdicts(are_right), "accuracy")
        return Scores({**metrics, "exact_match": exact_match}, tally.by_label(), are_right)

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return np.array([name in example.labels for name in labels.names], dtype=np.float32)

    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> Labelling:
        """Average the windows of a long text, since each was trained to give all of the text's labels."""
        by_window = np.exp(-np.logaddexp(0, -output.text_logits.astype(np.float64)))  # the sigmoid
        scores = ranked(labels.names, by_window.mean(axis=0))
        return Labelling(example.text, likely(scores), scores, example.pair)

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        scores = mean_scores(results, weights)
        return replace(results[0], labels=likely(scores), scores=scores)


def likely(scores: dict[str, float]) -> list[str]:
    return [label for label, score in scores.items() if score >= THRESHOLD]


def _role(table: Table) -> str:
    return "label" if "label" in table.roles and "labels" not in table.roles else "labels"


def _read_labels(table: Table, row: Row) -> tuple[str, ...]:
    cell = nested(table.value(row, _role(table))) or []
    if isinstance(cell, str) and not cell.startswith("["):
        cell = _SEPARATOR.split(cell) if _role(table) == "labels" else [cell]
    if not isinstance(cell, list) or any(isinstance(label, list | tuple | dict) for label in cell):
        raise error_at(table.path, row.line, 'labels must be a list such as ["music", "alarm"], or music|alarm.')
    if len(cell) > 2 and {cell_text(label) for label in cell} <= {"0", "1", "true", "false"}:
        raise error_at(table.path, row.line, "labels holds a 0 or a 1 for each label. List the labels' names instead.")
    try:
        return tuple(sorted({check_text(cell_text(label)).strip() for label in cell} - {""}))
    except TongyinError as error:
        raise error_at(table.path, row.line, str(error)) from None
