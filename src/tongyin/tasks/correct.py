"""Define the task of spelling correction: its edits and results, its pairs of a source and a target, and its scores."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at
from tongyin.io.tables.table import Table
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Scores, Tally, Task, resampled_totals
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import Span


def with_changes(text: str, changes: Sequence[Span]) -> str:
    """Return the text with each span replaced by its label. The spans are in order and do not overlap."""
    pieces = []
    done = 0
    for start, end, replacement in changes:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def kind_of(change: Span) -> str:
    """Return whether a change mends an "extra", a "missing" or a "wrong" character."""
    if not change.label:
        return "extra"
    return "missing" if change.start == change.end else "wrong"


def differences(source: str, target: str) -> list[Span]:
    """Return the changes of one character each that turn `source` into `target`. Each label is a replacement."""
    if len(source) == len(target):
        in_place = [Span(at, at + 1, right) for at, right in enumerate(target) if right != source[at]]
        if len(in_place) <= Levenshtein.distance(source, target):
            return in_place
    changes = []
    for edit in Levenshtein.editops(source, target):
        end = edit.src_pos if edit.tag == "insert" else edit.src_pos + 1
        replacement = "" if edit.tag == "delete" else target[edit.dest_pos]
        changes.append(Span(edit.src_pos, end, replacement))
    return changes


class _SentenceCounts(NamedTuple):
    """What one corrected sentence adds to the metrics."""

    fixed: bool  # it was changed into its target
    changed: bool
    wrong: bool  # before it was corrected
    right: bool
    spoilt: bool  # it was right, and was changed
    good_edits: int
    edits: int
    errors: int
    errors_left: int
    characters: int

    @classmethod
    def of(cls, pair: Example, errors: Sequence[Span], edits: Sequence[Span]) -> "_SentenceCounts":
        corrected = with_changes(pair.text, edits)
        return cls(
            fixed=bool(edits) and corrected == pair.label,
            changed=bool(edits),
            wrong=bool(errors),
            right=not errors,
            spoilt=bool(edits) and not errors,
            good_edits=len(set(errors) & set(edits)),
            edits=len(edits),
            errors=len(errors),
            errors_left=Levenshtein.distance(corrected, pair.label),
            characters=len(pair.label),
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
    counts: np.ndarray  # [examples, the fields of _SentenceCounts]
    kinds: Tally

    @classmethod
    def of(cls, pairs: Sequence[Example], answers: Sequence[Sequence[Span]]) -> "CorrectionTally":
        wanted = [differences(pair.text, pair.label) for pair in pairs]
        sentences = zip(pairs, wanted, answers, strict=True)
        rows = [_SentenceCounts.of(pair, errors, edits) for pair, errors, edits in sentences]
        return cls(np.array(rows, dtype=np.float32), Tally.of(wanted, answers, kind_of))

    def score(self, metric: str) -> float:
        return float(_metric(metric, self.counts.sum(axis=0, dtype=np.float64)))

    def by_label(self) -> dict[str, float]:
        return self.kinds.by_label()

    def resampled(self, metric: str, seed: int) -> np.ndarray:
        return _metric(metric, resampled_totals(self.counts, seed))


def _metric(name: str, totals: np.ndarray) -> np.ndarray:
    def total(counted: Sequence[str]) -> np.ndarray:
        columns = list(map(_SentenceCounts._fields.index, counted))
        return totals[..., columns].sum(axis=-1)

    numerator, denominator = _RATIOS[name]
    return total(numerator) / np.maximum(total(denominator), 1)


@dataclass(frozen=True)
class Edit:
    """One change to a text.

    `original` is the caller's own `text[start:end]`, and is empty where a character was missing.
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
    """A corrected text. `corrected` is `text` with the `edits` made. They are in order and do not overlap."""

    text: str
    corrected: str
    edits: list[Edit]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def correction_of(text: str, edits: Sequence[Edit]) -> Correction:
    ordered = sorted(edits, key=lambda edit: (edit.start, edit.end))
    changes = [Span(edit.start, edit.end, edit.replacement) for edit in ordered]
    return Correction(text, with_changes(text, changes), ordered)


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
        """Read each pair as an example whose text is the source and whose label is the target."""
        table.require("source", "target")
        examples = []
        for row in table.rows:
            source = table.text(row, "source")
            target = table.text(row, "target")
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
