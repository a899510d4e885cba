"""Spelling correction: pairs, the edits between their two sides, and the result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from rapidfuzz.distance import Levenshtein

from tongyin.errors import error_at
from tongyin.formats.tables.table import Table
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span


@dataclass(frozen=True)
class Edit:
    """`original` is the caller's own `text[start:end]`, and is empty where a character was missing.

    `score` estimates the probability that the edit is right. `alternatives` are other replacements, with theirs.
    """

    start: int
    end: int
    original: str
    replacement: str
    score: float
    alternatives: dict[str, float] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Correction:
    """`corrected` is `text` with the `edits` made. They are in order and do not overlap."""

    text: str
    corrected: str
    edits: list[Edit]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {key: value for key, value in items if key != "alternatives"})


class Correct:
    name = "correct"
    noun = "corrector"
    per_token = True
    edits_text = True

    def read(self, table: Table) -> list[Example]:
        return read_pairs(table)

    def gold(self, example: Example) -> list[Span]:
        return differences(example.text, example.label)

    def predicted(self, prediction: Correction) -> list[Span]:
        return differences(prediction.text, prediction.corrected)


def correction_of(text: str, edits: Sequence[Edit]) -> Correction:
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    return Correction(text, with_changes(text, [Span(e.start, e.end, e.replacement) for e in ordered]), ordered)


def with_changes(text: str, changes: Sequence[Span]) -> str:
    pieces, done = [], 0
    for start, end, replacement in changes:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def kind_of(change: Span) -> str:
    return "extra" if not change.label else "missing" if change.start == change.end else "wrong"


def differences(source: str, target: str) -> list[Span]:
    """What turns `source` into `target`, a character at a time. Each span's label is what should stand there."""
    if len(source) == len(target):
        in_place = [Span(at, at + 1, right) for at, right in enumerate(target) if right != source[at]]
        if len(in_place) <= Levenshtein.distance(source, target):
            return in_place
    return [
        Span(op.src_pos, op.src_pos + (op.tag != "insert"), "" if op.tag == "delete" else target[op.dest_pos])
        for op in Levenshtein.editops(source, target)
    ]


def read_pairs(table: Table) -> list[Example]:
    """An example's label is its target."""
    table.require("source", "target")
    examples = []
    for row in table.rows:
        source, target = table.text(row, "source"), table.text(row, "target")
        if source.strip() and not target.strip():
            raise error_at(table.path, row.line, "the target is missing. For a right sentence, repeat the source.")
        if target.strip():
            examples.append(Example(source, label=target, line=row.line))
    unheard = [example.line for example in examples if not example.text.strip()]
    if 2 * len(unheard) > len(examples):  # a recogniser may give nothing, but not mostly
        raise error_at(table.path, unheard[0], "the source is missing, as in most rows.")
    return examples
