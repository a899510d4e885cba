"""Every task, by name."""

from tongyin.errors import TongyinError
from tongyin.formats.tables.table import Table
from tongyin.tasks.classify import Classify
from tongyin.tasks.correct import Correct
from tongyin.tasks.examples import LabelTask, Task
from tongyin.tasks.ner import Ner

LABEL_TASKS: dict[str, LabelTask] = {"classify": Classify(), "ner": Ner()}
TASKS: dict[str, Task] = {**LABEL_TASKS, "correct": Correct()}


def infer_task(table: Table) -> str:
    if {"source", "target"} <= table.roles.keys() and "text" not in table.roles:
        return "correct"
    if {"label", "entities"} <= table.roles.keys():
        raise TongyinError(f"{table.path} has both labels and entities. Choose with --task classify or --task ner.")
    if "text" not in table.roles:
        raise TongyinError(
            f"{table.path} has no text column; its columns are {', '.join(table.header):.200}. "
            "Pass --columns text=NAME, or for a corrector's pairs, --columns source=NAME,target=NAME."
        )
    return "ner" if "entities" in table.roles else "classify"
