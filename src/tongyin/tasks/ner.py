"""Named entities: spans to tags for training, and logits to spans for prediction."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from tongyin.errors import error_at
from tongyin.tasks.examples import Example, Spelling, log_softmax
from tongyin.text.spans import OUTSIDE, Span, spans_from_tags, tags_from_spans
from tongyin.text.tables.table import Table, cell_text
from tongyin.text.tokens import Tokens

SCHEME = "BIOES"


@dataclass(frozen=True)
class Entity:
    """`text` is the caller's own `text[start:end]`; `restored` is the spelling that was probably meant."""

    start: int
    end: int
    text: str
    label: str
    score: float
    restored: str


@dataclass(frozen=True)
class Tagging:
    """A text and its entities, in order."""

    text: str
    entities: list[Entity]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Ner:
    name = "ner"
    per_token = True
    metrics: tuple[str, ...] = ("f1", "precision", "recall")

    def gold(self, example: Example) -> list[Span]:
        return list(example.spans)

    def predicted(self, prediction: Tagging) -> list[Span]:
        return [Span(entity.start, entity.end, entity.label) for entity in prediction.entities]

    def outputs(self, labels: Sequence[str]) -> list[str]:
        return [OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BIES")]

    def targets(self, example: Example, tokens: Tokens, labels: Sequence[str]) -> np.ndarray:
        spans, taken = [], 0
        for start, end, label in example.spans:
            first = max(int(np.searchsorted(tokens.ends, start, side="right")), taken)
            last = int(np.searchsorted(tokens.starts, end))
            if first < last:
                spans.append(Span(first, last, label))
                taken = last
        outputs = self.outputs(labels)
        return np.array([outputs.index(tag) for tag in tags_from_spans(spans, len(tokens.ids), SCHEME)], dtype=np.int64)

    def decode(
        self, example: Example, tokens: Tokens, spelling: Spelling, logits: np.ndarray, labels: Sequence[str]
    ) -> Tagging:
        outputs, scores = tuple(self.outputs(labels)), log_softmax(logits)
        path = best_valid_path(scores, outputs)
        entities = []
        for first, last, label in spans_from_tags([outputs[index] for index in path], SCHEME):
            start, end = int(tokens.starts[first]), int(tokens.ends[last - 1])
            score = float(np.exp(scores[np.arange(first, last), path[first:last]]).mean())
            entities.append(Entity(start, end, example.text[start:end], label, score, spelling(start, end)))
        return Tagging(example.text, entities)


@cache
def _transitions(outputs: tuple[str, ...]) -> np.ndarray:
    def allowed(before: str, after: str) -> bool:
        return after[0] in "IE" and after[2:] == before[2:] if before[0] in "BI" else after[0] in "OBS"

    return np.array([[0.0 if allowed(before, after) else -np.inf for after in outputs] for before in outputs])


def best_valid_path(scores: np.ndarray, outputs: tuple[str, ...]) -> list[int]:
    """Viterbi over well-formed tag sequences. Output 0, outside, stands before and after the text."""
    transitions = _transitions(outputs)
    arriving = transitions[0]
    came_from = []
    for row in scores:
        options = (arriving + row)[:, None] + transitions
        came_from.append(options.argmax(axis=0))
        arriving = options.max(axis=0)
    path = [0]
    for step in reversed(came_from):
        path.append(int(step[path[-1]]))
    return path[:0:-1]


def cuts_a_token(span: Span, tokens: Tokens) -> bool:
    return any(((tokens.starts < edge) & (edge < tokens.ends)).any() for edge in (span.start, span.end))


def read_tagged(table: Table) -> list[Example]:
    table.require("text", "entities")
    examples = []
    for row in table.rows:
        text = table.text(row, "text")
        try:
            examples.append(Example(text, spans=_spans(table.value(row, "entities"), text), line=row.line))
        except ValueError as error:
            raise error_at(table.path, row.line, str(error)) from None
    return examples


def _spans(cell: Any, text: str) -> tuple[Span, ...]:
    form = 'entities must be a JSON list such as [{"start": 0, "end": 2, "label": "LOC"}].'
    try:
        entities = cell if isinstance(cell, list) else json.loads(cell_text(cell).strip() or "[]")
    except (ValueError, RecursionError):
        raise ValueError(form) from None
    if not isinstance(entities, list):
        raise ValueError(form)
    spans = set()
    for entity in entities:
        fields = dict(zip(Span._fields, entity, strict=False)) if isinstance(entity, list) else entity
        if not isinstance(fields, dict):
            raise ValueError(form)
        fields = {name.casefold(): value for name, value in fields.items()}
        start, end, label = (cell_text(fields.get(name)).strip() for name in Span._fields)
        if not (start.removeprefix("-").isdecimal() and end.removeprefix("-").isdecimal() and label):
            raise ValueError(form)
        spans.add(_checked(Span(int(start), int(end), label), text, fields.get("text")))
    ordered = sorted(spans)
    for one, other in pairwise(ordered):
        if other.start < one.end:
            raise ValueError(f"the entities at {one.start}-{one.end} and {other.start}-{other.end} overlap.")
    return tuple(ordered)


def _checked(span: Span, text: str, quoted: Any) -> Span:
    start, end, label = span
    counting = "Offsets count characters from 0, and the end is excluded."
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the entity at {start}-{end} does not lie in its text of {len(text)} characters. {counting}")
    covered = text[start:end]
    if quoted is not None and cell_text(quoted) != covered:
        raise ValueError(f"the entity at {start}-{end} covers {covered!r}, not {quoted!r}. {counting}")
    if not covered.strip():
        raise ValueError(f"the entity at {start}-{end} covers only spaces. {counting}")
    return Span(end - len(covered.lstrip()), start + len(covered.rstrip()), label)
