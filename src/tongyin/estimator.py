"""A classifier with scikit-learn's interface."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_extra
from tongyin.inference.predictor import as_examples
from tongyin.io.files import StrPath
from tongyin.names.index import HotwordSource
from tongyin.tasks.examples import Example
from tongyin.training.train import train

require_extra("train", "sklearn")

from scipy.sparse import issparse  # noqa: E402
from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import Tags  # noqa: E402
from sklearn.utils.multiclass import type_of_target  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d  # noqa: E402


class Classifier(ClassifierMixin, BaseEstimator):
    """A classifier whose parameters are those of `tongyin.train`. After `fit`, `model_` is the `tongyin.Model`.

    `X` is anything that `Model.predict` takes, or a table of one column. `y` has a class for each text, or a row of
    zeros and ones for several labels. The model is kept in memory, and in the folder `out` if one is named.
    """

    def __init__(
        self,
        base: StrPath = DEFAULT_BASE,
        *,
        layers: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        language: str | None = None,
        plain: bool = False,
        fine_tune: bool | None = None,
        markers: bool | None = None,
        text: StrPath | Sequence[StrPath] = (),
        hotwords: HotwordSource | None = None,
        confusions: StrPath | None = None,
        seed: int = 0,
        out: StrPath | None = None,
    ) -> None:
        self.base = base
        self.layers = layers
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.language = language
        self.plain = plain
        self.fine_tune = fine_tune
        self.markers = markers
        self.text = text
        self.hotwords = hotwords
        self.confusions = confusions
        self.seed = seed
        self.out = out

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        inputs = _inputs(X)
        answers = self._answers(y.toarray() if issparse(y) else y)
        if len(inputs) != len(answers):
            raise TongyinError(f"X has {len(inputs)} texts, but y has {len(answers)} labels.")
        rows = [_row(example) | answer for example, answer in zip(inputs, answers, strict=True)]
        # A grid from np.arange holds NumPy's numbers.
        parameters = self.get_params(deep=False)
        options = {name: value.item() if isinstance(value, np.generic) else value for name, value in parameters.items()}
        with TemporaryDirectory() as scratch:
            self.model_ = train(rows, options.pop("out") or Path(scratch, "model"), **options)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities with a row for each text, and a column for each of `classes_`."""
        check_is_fitted(self, "model_")
        rows = [[result.scores.get(name, 0.0) for name in self._names] for result in self.model_.stream(_inputs(X))]
        return np.array(rows).reshape(-1, len(self._names))

    def predict(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        return (chances >= 0.5).astype(int) if self._has_several else self.classes_[chances.argmax(axis=1)]

    def _answers(self, y: Any) -> list[dict[str, Any]]:
        """Learn the classes from `y`, and return each row's label or labels as a row of training data."""
        labels = np.asarray(y, dtype=object).ravel()
        missing = [at for at, label in enumerate(labels) if label is None or label != label]  # NaN differs from itself
        if missing:
            raise TongyinError(f"y has no label at index {missing[0]}.")
        kind = type_of_target(y, input_name="y")
        self._has_several = kind == "multilabel-indicator"
        if self._has_several:
            self.classes_ = np.arange(np.shape(y)[1])
            self._names = [f"label {column}" for column in self.classes_]
            return [{"labels": [self._names[at] for at in np.flatnonzero(row)]} for row in np.asarray(y)]
        if kind not in ("binary", "multiclass"):
            raise TongyinError(f"y must hold classes, but it is {kind}.")
        self.classes_, places = np.unique(column_or_1d(y), return_inverse=True)
        self._names = [str(label).strip() for label in self.classes_]
        return [{"label": self._names[place]} for place in places]


def _inputs(X: Any) -> list[Example]:
    if isinstance(X, str):
        raise TongyinError("X must be a list of texts, not one string.")
    is_one_column = len(getattr(X, "shape", ())) == 2 and X.shape[1] == 1 and hasattr(X, "__array__")
    return as_examples(np.asarray(X, dtype=object)[:, 0] if is_one_column else X)


def _row(example: Example) -> dict[str, Any]:
    pair = {} if example.pair is None else {"text_pair": example.pair}
    hypotheses = {"hypotheses": [each._asdict() for each in example.hypotheses]} if example.hypotheses else {}
    return {"text": example.text, **pair, **hypotheses}
