"""The NumPy solvers, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import scale

from tongyin.tasks.examples import Example
from tongyin.training import linear_head, regression
from tongyin.training.regression import DenseRows, SparseRows, cross_entropy, fit_logistic
from tongyin.training.syllable_fitting import even_sample

RANDOM = np.random.default_rng(0)
VALUES = (RANDOM.normal(size=(150, 12)) * (RANDOM.random((150, 12)) < 0.4)).astype(np.float32)
CLASSES = (VALUES[:, :3] + RANDOM.normal(0, 0.5, (150, 3))).argmax(axis=1)
TARGETS = np.eye(3, dtype=np.float32)[CLASSES]
COUNTS = RANDOM.uniform(0.5, 2, 150)


@pytest.mark.parametrize("sigmoid", [False, True])
@pytest.mark.parametrize("sparse", [False, True])
def test_logistic_regression_finds_what_scikit_learn_finds(sparse, sigmoid, monkeypatch):
    monkeypatch.setattr(regression, "LEAST_GAIN", 1e-7)
    columns = list(map(np.flatnonzero, VALUES))
    rows = SparseRows(columns, [row[row != 0] for row in VALUES], 12) if sparse else DenseRows(VALUES)
    fitted = fit_logistic(rows, TARGETS, np.full(12, 0.5), sigmoid, COUNTS)
    chances = cross_entropy(VALUES @ fitted.weight + fitted.bias, TARGETS, sigmoid)[1]
    reference = LogisticRegression(C=2, tol=1e-8).fit(VALUES, CLASSES == 1 if sigmoid else CLASSES, COUNTS)
    assert chances[:, 1] == pytest.approx(reference.predict_proba(VALUES)[:, 1], abs=0.01)


def test_a_head_reads_the_states_as_they_were_before_it_standardised_them():
    states = 5 + VALUES * np.arange(1, 13, dtype=np.float32)
    head = linear_head.fit_head(states.copy(), TARGETS, np.ones(150), 0.05, False)
    standard = scale(states.astype(float)) / 12**0.5
    reference = LogisticRegression(C=20, max_iter=500).fit(standard, CLASSES)
    chances = cross_entropy(states @ head.weight + head.bias, TARGETS, False)[1]
    assert chances == pytest.approx(reference.predict_proba(standard), abs=0.05)


def test_one_fit_scores_as_leaving_out_each_row_does():
    best = linear_head.best_ridge(VALUES[:40], TARGETS[:40])
    standard = scale(VALUES[:40].astype(float)) / 12**0.5
    predicted = cross_val_predict(Ridge(best.ridge), standard, TARGETS[:40], cv=LeaveOneOut())
    assert best.explained == pytest.approx(r2_score(TARGETS[:40], predicted, multioutput="variance_weighted"), abs=5e-3)


def test_a_sample_keeps_the_shares_of_the_labels_and_the_rarest_label():
    examples = [Example(str(at), label="rare" if at == 7 else "ab"[at % 4 == 0]) for at in range(1000)]
    labels = [example.label for example in even_sample(examples, 100)]
    assert [labels.count(label) for label in ("a", "b", "rare")] == pytest.approx([75, 25, 1], abs=1.5)
    assert "rare" in labels
