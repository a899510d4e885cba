"""Classification of a text or of a pair of texts."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tongyin.errors import error_at
from tongyin.formats.tables.table import Row, Table
from tongyin.tasks.examples import Example, Spelling, log_softmax
from tongyin.text.spans import Span, Tokens

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Classification:
    """`label` is the likeliest label and `score` its probability. `scores` holds every label, likeliest first."""

    text: str
    label: str
    score: float
    scores: dict[str, float]
    text_pair: str | None = None

    def to_dict(self) -> dict[str, Any]:
        pair = {} if self.text_pair is None else {"text_pair": self.text_pair}
        return {"text": self.text, **pair, "label": self.label, "score": self.score, "scores": self.scores}


class Classify:
    name = "classify"
    noun = "classifier"
    per_token = False
    edits_text = False
    metrics: tuple[str, ...] = ("accuracy", "macro_f1")

    def read(self, table: Table) -> list[Example]:
        return read_classified(table)

    def gold(self, example: Example) -> list[Span]:
        return [Span(0, 0, example.label)]

    def predicted(self, prediction: Classification) -> list[Span]:
        return [Span(0, 0, prediction.label)]

    def outputs(self, labels: Sequence[str]) -> list[str]:
        return list(labels)

    def targets(self, example: Example, tokens: Tokens, labels: Sequence[str]) -> np.ndarray:
        return np.array([labels.index(example.label)])

    def decode(
        self, example: Example, tokens: Tokens, spelling: Spelling, logits: np.ndarray, labels: Sequence[str]
    ) -> Classification:
        probabilities = np.exp(log_softmax(logits.astype(np.float64))).mean(axis=0)
        scores = {labels[index]: float(probabilities[index]) for index in np.argsort(-probabilities, kind="stable")}
        label = next(iter(scores))
        return Classification(example.text, label, scores[label], scores, example.pair)


def row_texts(table: Table, row: Row) -> tuple[str, str | None]:
    """A row's text and its pair. Two of CLUE's tasks keep part of their input in other fields."""
    text = table.text(row, "text")
    if "text_pair" in table.roles:
        return text, table.text(row, "text_pair")
    keywords, target = row.values.get("keyword"), row.values.get("target")
    if table.roles["text"] == "abst" and isinstance(keywords, list):  # CSL
        return text, "，".join(map(str, keywords))
    if isinstance(target, dict) and "span1_index" in target:  # WSC
        try:
            return text, _mark_mentions(text, target)
        except (KeyError, TypeError):
            raise error_at(table.path, row.line, "target needs the index and text of span1 and span2.") from None
    return text, None


def _mark_mentions(text: str, target: dict[str, Any]) -> str:
    marks = []
    for span, (opening, closing) in {"span1": ("_", "_"), "span2": ("[", "]")}.items():
        start = target[f"{span}_index"]
        marks += [(start, 1, opening), (start + len(target[f"{span}_text"]), 0, closing)]
    for position, _, mark in sorted(marks, reverse=True):
        text = text[:position] + mark + text[position:]
    return text


def read_classified(table: Table) -> list[Example]:
    table.require("text", "label")
    examples, textless = [], []
    for row in table.rows:
        text, pair = row_texts(table, row)
        label = table.text(row, "label").strip()
        if not text.strip():
            textless.append(row.line)
        elif not label:
            raise error_at(table.path, row.line, "the label is missing.")
        else:
            examples.append(Example(text, pair, label, line=row.line))
    if len(textless) >= len(examples):
        raise error_at(table.path, textless[0], "the text is missing, as in half of the rows or more.")
    if textless:
        log.warning(
            "%s, line %d: the text is missing. Such rows were skipped: %d.", table.path, textless[0], len(textless)
        )
    if {example.label for example in examples} == {"entailment", "neutral", "contradiction", "-"}:
        log.warning("%s: rows labelled - were skipped; in inference data that marks no agreed label.", table.path)
        return [example for example in examples if example.label != "-"]
    return examples
