"""A model's answer in the form in which it was scored, so that a tick stands beside what earned it."""

from dataclasses import replace
from typing import Any

from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import Interpretation, as_the_row_spells
from tongyin.tasks.task import Task
from tongyin.text.normalising import comparable


def as_scored(example: Example, prediction: Any) -> Any:
    """Return the prediction with a slot's value in place of its words, wherever the row gives that value."""
    return as_the_row_spells(example, prediction) if isinstance(prediction, Interpretation) else prediction


def described(task: Task, example: Example, prediction: Any) -> str:
    """Return an answer in a few words. A wrong slot shows its value too, and a refusal its reason."""
    if not isinstance(prediction, Interpretation):
        return task.describe(prediction)
    refusal = f"no command ({prediction.reason})" if prediction.reason and not prediction.commands else ""
    if refusal and prediction.reason == "out_of_scope" and prediction.label != example.label:
        return refusal
    scored = as_scored(example, prediction)
    wanted = {comparable(slot.value) for slot in example.values}
    entities = []
    for entity, in_json in zip(scored.entities, scored.to_dict()["entities"], strict=True):
        value = in_json["value"]
        adds_to_words = value is not None and str(value) != entity.restored
        is_wrong = comparable(entity.restored) not in wanted
        entities.append(
            replace(entity, restored=f"{value} ({entity.restored})") if is_wrong and adds_to_words else entity
        )
    answer = task.describe(replace(scored, entities=entities))
    return f"{answer}, but {refusal}" if refusal else answer
