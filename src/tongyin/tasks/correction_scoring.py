"""A corrector's scores, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from tongyin.tasks.edits import differences, kind_of, with_changes
from tongyin.tasks.examples import Example
from tongyin.tasks.scoring import Tally, resampled_totals
from tongyin.text.spans import Span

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
