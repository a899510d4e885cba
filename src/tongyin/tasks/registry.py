"""Every task, by name."""

from tongyin.errors import TongyinError
from tongyin.formats.tables.table import Table
from tongyin.tasks.classify import Classify
from tongyin.tasks.correct import Correct
from tongyin.tasks.multilabel import Multilabel
from tongyin.tasks.ner import Ner
from tongyin.tasks.nlu import Nlu
from tongyin.tasks.task import LabelTask, Task

# A table is for the first of these that fits it.
TASKS: dict[str, Task] = {task.name: task for task in (Nlu(), Ner(), Multilabel(), Classify(), Correct())}
LABEL_TASKS = {name: task for name, task in TASKS.items() if isinstance(task, LabelTask)}


def choose_task(table: Table, asked: str | None = None) -> Task:
    """Whoever asks for a classifier and gives lists of labels gets one with several labels."""
    if asked == Classify.name and TASKS[Multilabel.name].fits(table):
        return TASKS[Multilabel.name]
    return TASKS[asked or infer_task(table)]


def infer_task(table: Table) -> str:
    if name := next((name for name, task in TASKS.items() if task.fits(table)), None):
        return name
    if "text" not in table.roles:
        raise TongyinError(
            f"{table.path} has no text column; its columns are {', '.join(table.header):.200}. "
            "Pass --columns text=NAME, or for a corrector's pairs, --columns source=NAME,target=NAME."
        )
    return Classify.name  # whose reader says which column is missing
