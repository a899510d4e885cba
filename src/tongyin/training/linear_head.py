"""The head of a frozen network, and a quick estimate of how well one would do."""

import numpy as np

from tongyin.training.regression import DenseRows, Linear, fit_logistic

# Both are for states that are standardised, and then scaled to a length of about one.
PENALTY = 0.03
RIDGE = 0.5
# About the curvature of the loss in a logit, late in a fit. It sets only how quickly the fit converges.
CURVATURE = 0.01


def fit_head(states: np.ndarray, targets: np.ndarray, counts: np.ndarray, sigmoid: bool) -> Linear:
    """Fit a logistic regression on `states`, which it overwrites. `counts` says how much each row weighs."""
    mean, scale = _standardise(states)
    # Along the principal axes, each scaled by its curvature, the solver needs a fraction of the steps.
    variances, axes = np.linalg.eigh(states.T @ states * np.float32(counts.mean()))
    stretch = (CURVATURE * variances.clip(0) + PENALTY) ** -0.5
    basis = axes * stretch
    fitted = fit_logistic(DenseRows(states @ basis), targets, PENALTY * stretch**2, sigmoid, counts)
    weight = basis @ fitted.weight / scale[:, None]
    return Linear(weight, fitted.bias - mean @ weight)


def leave_one_out_score(states: np.ndarray, targets: np.ndarray, sigmoid: bool) -> float:
    """Return the accuracy of ridge regression on rows that it has not seen, or with `sigmoid` its micro-F1.

    One fit gives every row's leave-one-out prediction, which is far steadier than a small dev set. It overwrites
    `states`.
    """
    _standardise(states)
    inverse = np.linalg.inv(states.T @ states + RIDGE * np.eye(states.shape[1], dtype=np.float32))
    solved = states @ inverse
    leverages = (solved * states).sum(axis=1, keepdims=True) + 1 / len(states)
    residuals = targets - targets.mean(axis=0) - solved @ (states.T @ targets)
    predicted = targets - residuals / np.maximum(1 - leverages, 1e-6)
    if not sigmoid:
        return float(targets[np.arange(len(targets)), predicted.argmax(axis=1)].mean())
    # Ridge regression shrinks its outputs, so it gives as many labels as there are, whatever their size.
    likeliest = np.argsort(-predicted, axis=None)[: int(targets.sum())]
    return float(targets.ravel()[likeliest].sum() / max(len(likeliest), 1))


def _standardise(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the scale that were taken out."""
    mean = states.mean(axis=0)
    states -= mean
    spread = np.sqrt(np.einsum("rw,rw->w", states, states) / len(states))
    scale = (spread + 1e-3) * states.shape[1] ** 0.5
    states /= scale
    return mean, scale
