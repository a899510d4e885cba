"""A model's results."""

from typing import TYPE_CHECKING, Any

from tongyin.tasks.classify import Classification
from tongyin.tasks.correct import Correction
from tongyin.tasks.multilabel import Labelling
from tongyin.tasks.ner import Tagging
from tongyin.tasks.nlu import Interpretation

if TYPE_CHECKING:
    from pandas import DataFrame

Prediction = Classification | Labelling | Tagging | Interpretation | Correction


class Predictions(list[Prediction]):
    """A list with one result for each text."""

    def to_pandas(self) -> "DataFrame":
        """A row for each text, and a column for each field of `to_dict`."""
        return data_frame([result.to_dict() for result in self])


def data_frame(rows: list[dict[str, Any]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows)
