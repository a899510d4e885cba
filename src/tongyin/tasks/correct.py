"""Spelling correction: edits, results, pairs of a source and a target, and their scores."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at
from tongyin.io.tables.table import Table
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Scores, Tally, Task, resampled_totals
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import Span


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


_COUNTED = (
    "fixed",
    "changed",
    "wrong",
    "right",
    "spoilt",
    "good_edits",
    "edits",
    "errors",
    "errors_left",
    "characters",
)
# Each metric is one sum of counts over another.
_RATIOS = {
    "sentence_f1": (("fixed", "fixed"), ("changed", "wrong")),
    "sentence_precision": (("fixed",), ("changed",)),
    "sentence_recall": (("fixed",), ("wrong",)),
    "character_f1": (("good_edits", "good_edits"), ("edits", "errors")),
    "character_error_rate": (("errors_left",), ("characters",)),
    "character_error_rate_before": (("errors",), ("characters",)),
    "right_sentences_changed": (("spoilt",), ("right",)),
    # SIGHAN's own tool counts a wrong edit against precision only if the sentence was right before.
    "lenient_sentence_f1": (("fixed", "fixed"), ("fixed", "spoilt", "wrong")),
}
METRICS = tuple(_RATIOS)


@dataclass(frozen=True)
class CorrectionTally:
    counts: np.ndarray  # [examples, _COUNTED]
    kinds: Tally

    @classmethod
    def of(cls, pairs: Sequence[Example], answers: Sequence[Sequence[Span]]) -> "CorrectionTally":
        rows, wanted = [], [differences(pair.text, pair.label) for pair in pairs]
        for pair, errors, edits in zip(pairs, wanted, answers, strict=True):
            corrected, good = with_changes(pair.text, edits), len(set(errors) & set(edits))
            sentence = edits and corrected == pair.label, edits, errors, not errors, edits and not errors
            left = Levenshtein.distance(corrected, pair.label)
            rows.append([*map(bool, sentence), good, len(edits), len(errors), left, len(pair.label)])
        return cls(np.array(rows, dtype=np.float32), Tally.of(wanted, answers, kind_of))

    def score(self, metric: str) -> float:
        return float(_metric(metric, self.counts.sum(axis=0, dtype=np.float64)))

    def by_label(self) -> dict[str, float]:
        return self.kinds.by_label()

    def resampled(self, metric: str, seed: int) -> np.ndarray:
        return _metric(metric, resampled_totals(self.counts, seed))


def _metric(name: str, totals: np.ndarray) -> np.ndarray:
    part, whole = (totals[..., list(map(_COUNTED.index, side))].sum(axis=-1) for side in _RATIOS[name])
    return part / np.maximum(whole, 1)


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
