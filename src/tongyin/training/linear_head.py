"""The head of a frozen network, and a quick estimate of how well one would do."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tongyin.training.regression import DenseRows, Linear, fit_logistic

# These are for states that are standardised, and then scaled to a length of about one.
RIDGES = 0.4 * 2 ** (np.arange(9) / 2)
# Of one channel of the states. It counts as one more row, so that a few like rows cannot blow a channel up.
USUAL_VARIANCE = 0.25
# About the curvature of the loss in a logit, late in a fit. It sets only how quickly the fit converges.
CURVATURE = 0.01


class RidgeFit(NamedTuple):
    explained: float  # the share of the targets' variance, in rows that were left out
    ridge: float

    @property
    def penalty(self) -> float:
        """Return the penalty that suits a logistic regression on the same rows. The rule was fitted on dev data."""
        return self.ridge**2 / 16


def best_ridge(states: np.ndarray, targets: np.ndarray) -> RidgeFit:
    """Judge ridge regressions by leave-one-out, which one fit gives and which is far steadier than a small dev set."""
    states = states.copy()
    _standardise(states)
    variances, axes = np.linalg.eigh(states.T @ states)
    components = states @ axes
    centred = targets - targets.mean(axis=0)
    covariances = components.T @ centred

    def fit(ridge: float) -> RidgeFit:
        shrunk = components / (variances + ridge)
        leverages = np.einsum("rw,rw->r", shrunk, components) + 1 / len(states)
        residuals = (centred - shrunk @ covariances) / np.maximum(1 - leverages, 1e-6)[:, None]
        return RidgeFit(float(1 - np.square(residuals).sum() / max(np.square(centred).sum(), 1e-6)), ridge)

    return max(map(fit, RIDGES.tolist()), key=attrgetter("explained"))


def fit_head(states: np.ndarray, targets: np.ndarray, counts: np.ndarray, penalty: float, sigmoid: bool) -> Linear:
    """Fit a logistic regression on `states`, which it overwrites. `counts` says how much each row weighs."""
    mean, scale = _standardise(states)
    # Along the principal axes, each scaled by its curvature, the solver needs a fraction of the steps.
    variances, axes = np.linalg.eigh(states.T @ states * np.float32(counts.mean()))
    stretch = (CURVATURE * variances.clip(0) + penalty) ** -0.5
    basis = axes * stretch
    fitted = fit_logistic(DenseRows(states @ basis), targets, penalty * stretch**2, sigmoid, counts)
    weight = basis @ fitted.weight / scale[:, None]
    return Linear(weight, fitted.bias - mean @ weight)


def _standardise(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the scale that were taken out."""
    mean = states.mean(axis=0)
    states -= mean
    variances = (np.einsum("rw,rw->w", states, states) + USUAL_VARIANCE) / (len(states) + 1)
    scale = np.sqrt(variances * states.shape[1])
    states /= scale
    return mean, scale
