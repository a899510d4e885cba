"""The chance that an analysis is wholly right, and the chance that there is nothing to do: two logistic models."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

FITTED = Path(__file__).with_name("confidence.toml")
NEWTON_STEPS = 30

Weights = dict[str, float]


@cache
def default_weights() -> dict[str, Weights]:
    """By what read the request, and for `templates_none` and `network_none`, by what gave no command."""
    return tomllib.loads(FITTED.read_text(encoding="utf-8"))


def chance(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    log_odds = weights["base"] + sum(weights.get(name, 0) * value for name, value in features.items())
    return float(np.exp(-np.logaddexp(0, -log_odds)))


def fit(prior: Weights, rows: Sequence[Mapping[str, float]], are_right: Sequence[bool], l2: float) -> Weights:
    """Logistic regression that is drawn towards `prior`, and keeps its signs: few rows cannot make a doubt a merit."""
    names, start = list(prior), np.array(list(prior.values()), float)
    inputs = np.array([[row.get(name, name == "base") for name in names] for row in rows], float).reshape(
        -1, len(names)
    )
    weights, is_free = start.copy(), np.ones(len(names), bool)
    for _ in range(NEWTON_STEPS):
        chances = np.exp(-np.logaddexp(0, -inputs @ weights))
        slope = inputs.T @ (chances - np.array(are_right, float)) + l2 * (weights - start)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + l2 * np.eye(len(names))
        step = np.linalg.solve(curvature[is_free][:, is_free], slope[is_free])
        weights[is_free] -= step / max(np.abs(step).max(), 1)
        has_turned = (weights * start < 0) & (np.array(names) != "base")
        weights[has_turned], is_free = 0, is_free & ~has_turned
    return dict(zip(names, weights.round(3).tolist(), strict=True))
