"""What each threshold on `in_scope` passes and turns away."""

from collections.abc import Sequence
from math import floor
from typing import Any

import numpy as np

from tongyin.evaluation.results import ScopePoint, ScopeTradeoff
from tongyin.inference.scope import is_out_of_scope
from tongyin.tasks.examples import Example

THRESHOLDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
PASSED = 0.95


def scope_tradeoff(
    examples: Sequence[Example], predictions: Sequence[Any], labels: Sequence[str]
) -> ScopeTradeoff | None:
    """A row is out of scope if its label says so, or is one that the model was not taught."""
    rows = zip(examples, predictions, strict=True)
    scored = [(e.label, p.in_scope) for e, p in rows if e.label and getattr(p, "in_scope", None) is not None]
    inside = np.array([chance for label, chance in scored if label in labels and not is_out_of_scope(label)])
    outside = np.array([chance for label, chance in scored if label not in labels or is_out_of_scope(label)])
    if not len(inside):
        return None

    def point(threshold: float) -> ScopePoint:
        turned_away = float((outside < threshold).mean()) if len(outside) else None
        return ScopePoint(threshold, float((inside >= threshold).mean()), turned_away)

    suggested = floor(1000 * np.quantile(inside, 1 - PASSED, method="lower")) / 1000
    return ScopeTradeoff(len(inside), len(outside), point(suggested), list(map(point, THRESHOLDS)))
