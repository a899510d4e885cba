import pickle

import numpy as np
import pandas as pd
import pytest
from samples import INTENTS
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tongyin

TEXTS, LABELS = map(list, zip(*INTENTS, strict=True))


@pytest.fixture
def estimator(base):
    return tongyin.Classifier(base=base, epochs=8, learning_rate=5e-3, batch_size=8, plain=True)


def test_a_grid_search_over_a_pipeline(estimator):
    numbers = [{"weather": 10, "music": 2, "alarm": 7}[label] for label in LABELS]
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame[["said"]]), estimator)
    search = GridSearchCV(
        pipeline, {"classifier__learning_rate": [1e-9, 5e-3]}, cv=StratifiedKFold(2, shuffle=True, random_state=0)
    )
    frame = pd.DataFrame({"said": TEXTS, "other": 0})
    search.fit(frame, numbers)
    assert search.best_params_ == {"classifier__learning_rate": 5e-3}
    assert search.score(frame, numbers) > 0.9
    fitted = pickle.loads(pickle.dumps(search.best_estimator_[-1]))
    assert list(fitted.classes_) == [2, 7, 10]
    assert list(fitted.predict_proba(["会下雨吗", "播放音乐"]).argmax(axis=1)) == [2, 0]
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEXTS)


def test_several_labels_as_a_matrix(estimator):
    wanted = np.array([[label == "weather", "明天" in text] for text, label in INTENTS], dtype=int)
    assert (estimator.set_params(epochs=20).fit(TEXTS, wanted).predict(TEXTS) == wanted).mean() > 0.9


@pytest.mark.parametrize(
    ("labels", "message"),
    [(LABELS[1:], "60 texts"), ([None, *LABELS[1:]], "index 0"), (np.linspace(0, 1, 60), "continuous")],
)
def test_bad_labels_are_refused(estimator, labels, message):
    with pytest.raises(tongyin.TongyinError, match=message):
        estimator.fit(TEXTS, labels)


def test_numpys_numbers_and_a_sparse_matrix_of_labels(estimator):
    matrix = csr_matrix([[label == "music", label != "alarm"] for label in LABELS], dtype=int)
    grid = {"epochs": np.arange(1, 2), "learning_rate": np.logspace(-3, -3, 1)}
    search = GridSearchCV(estimator, grid, cv=2, error_score="raise").fit(TEXTS, matrix)
    assert search.predict(TEXTS[:3]).shape == (3, 2)
