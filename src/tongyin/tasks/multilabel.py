"""Any number of labels for one text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import check_text
from tongyin.formats.tables.cells import nested
from tongyin.formats.tables.table import Row, Table, cell_text
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import read_heard, without_textless
from tongyin.tasks.scoring import Scores, Tally
from tongyin.tasks.task import Labels, LabelTask, Reading, mean_scores, ranked
from tongyin.text.spans import Span

THRESHOLD = 0.5
_SEPARATOR = re.compile("[|,;，；、]")


@dataclass(frozen=True)
class Labelling:
    """`labels` are those that are likelier than not. `scores` holds every label's own probability, likeliest first."""

    text: str
    labels: list[str]
    scores: dict[str, float] = field(repr=False)
    text_pair: str | None = None

    def to_dict(self) -> dict[str, Any]:
        fields = ("text", "text_pair", "labels", "scores")
        return {name: value for name in fields if (value := getattr(self, name)) is not None}


class Multilabel(LabelTask):
    name = "multilabel"
    noun = "classifier"
    columns = ("text", "labels|label")
    transformers_head = "text-classification"
    per_text = True
    sigmoid = True

    def fits(self, table: Table) -> bool:
        """The column's name is not enough: `labels` may hold one in every row, and `label` may hold lists."""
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
        return Scores(
            {**metrics, "exact_match": (Tally.of_verdicts(tally.are_right()), "accuracy")},
            tally.by_label(),
            tally.are_right(),
        )

    def text_target(self, example: Example, labels: Labels) -> np.ndarray:
        return np.array([name in example.labels for name in labels.names], dtype=np.float32)

    def decode(self, example: Example, reading: Reading, labels: Labels) -> Labelling:
        """Each window of a long text was trained to give all of the text's labels, so they are averaged."""
        scores = ranked(labels.names, np.exp(-np.logaddexp(0, -reading.text_logits.astype(np.float64))).mean(axis=0))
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
