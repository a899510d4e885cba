"""Named entities: spans to tags for training, and logits to spans for prediction."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any

import numpy as np

from tongyin.errors import error_at
from tongyin.formats.entities import read_spans
from tongyin.formats.tables.table import Table
from tongyin.hotwords.matches import Match
from tongyin.tasks.examples import Example, Spelling, log_softmax
from tongyin.text.spans import OUTSIDE, Span, Tokens, spans_from_tags, tags_from_spans

SCHEME = "BIOES"


@dataclass(frozen=True)
class Entity:
    """`text` is the caller's own `text[start:end]`; `restored` is the spelling that was probably meant.

    `match` is the hot word that it names, if that is sure enough, and `candidates` are the likeliest hot words.
    """

    start: int
    end: int
    text: str
    label: str
    score: float
    restored: str
    match: Match | None = None
    candidates: list[Match] = field(default_factory=list, hash=False)


@dataclass(frozen=True)
class Tagging:
    """A text and its entities, in order."""

    text: str
    entities: list[Entity]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Ner:
    name = "ner"
    noun = "tagger"
    per_token = True
    edits_text = False
    metrics: tuple[str, ...] = ("f1", "precision", "recall")

    def read(self, table: Table) -> list[Example]:
        return read_tagged(table)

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
            examples.append(Example(text, spans=read_spans(table.value(row, "entities"), text), line=row.line))
        except ValueError as error:
            raise error_at(table.path, row.line, str(error)) from None
    return examples
