"""Spelling correction: pairs of a source and a target, and the result."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.tables.table import Table
from tongyin.tasks.correction_scoring import METRICS, CorrectionTally
from tongyin.tasks.edits import differences, kind_of, with_changes
from tongyin.tasks.examples import Example
from tongyin.tasks.scoring import Scores
from tongyin.tasks.task import Task
from tongyin.text.script import HAN_RUN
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
        return asdict(self)


def correction_of(text: str, edits: Sequence[Edit]) -> Correction:
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    return Correction(text, with_changes(text, [Span(e.start, e.end, e.replacement) for e in ordered]), ordered)


class Correct(Task):
    name = "correct"
    noun = "corrector"
    columns = ("source", "target")
    transformers_head = "fill-mask"
    edits_text = True
    needs_every_metric = True
    characters_at_once = 4500  # enough for one group to be ranked while the network reads another

    def fits(self, table: Table) -> bool:
        return super().fits(table) and "text" not in table.roles

    def read(self, table: Table) -> list[Example]:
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

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if not any(HAN_RUN.search(pair.label) for pair in examples):
            raise TongyinError(f"{source} has no Chinese text to learn from.")

    def gold(self, example: Example) -> list[Span]:
        return differences(example.text, example.label)

    def predicted(self, prediction: Correction) -> list[Span]:
        return differences(prediction.text, prediction.corrected)

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        tally = CorrectionTally.of(examples, list(map(self.predicted, predictions)))
        are_right = [result.corrected == pair.label for pair, result in zip(examples, predictions, strict=True)]
        return Scores({name: (tally, name) for name in METRICS}, tally.by_label(), are_right)

    def kind_of(self, answer: Span) -> str:
        return kind_of(answer)

    def describe_gold(self, example: Example) -> str:
        return _describe(example.text, self.gold(example))

    def describe(self, prediction: Correction) -> str:
        return _describe(prediction.text, self.predicted(prediction))

    def split_key(self, example: Example) -> tuple[Collection[str], tuple[str, ...]]:
        return (), (example.label,)


def _describe(text: str, changes: Sequence[Span]) -> str:
    return ", ".join(f"{text[start:end] or '∅'} → {meant or '∅'}" for start, end, meant in changes) or "no edits"
