"""Read a user's data as examples, and infer the task from its columns."""

import logging
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tongyin.errors import TongyinError, error_at, place, require_choice
from tongyin.io.files import Data, Format
from tongyin.io.reading import read_labelled, read_rows
from tongyin.io.tables.table import MissingColumnError, Table
from tongyin.tasks.classify import Classify, Multilabel
from tongyin.tasks.correct import Correct
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import read_input
from tongyin.tasks.ner import Ner
from tongyin.tasks.nlu import Nlu
from tongyin.tasks.task import LabelTask, Task

log = logging.getLogger(__name__)

# A table is for the first of these that fits it.
TASKS: dict[str, Task] = {task.name: task for task in (Nlu(), Ner(), Multilabel(), Classify(), Correct())}
LABEL_TASKS = {name: task for name, task in TASKS.items() if isinstance(task, LabelTask)}


def choose_task(table: Table, asked: str | None = None) -> Task:
    """Return the task that was asked for, or else the one that fits. Lists of labels make a classifier multi-label."""
    if asked == Classify.name and TASKS[Multilabel.name].fits(table):
        return TASKS[Multilabel.name]
    return TASKS[asked or infer_task(table)]


def infer_task(table: Table) -> str:
    for name, task in TASKS.items():
        if task.fits(table):
            return name
    if "text" not in table.roles:
        raise TongyinError(
            f"{table.path} has no text column; its columns are {', '.join(table.header):.200}. "
            "Pass --columns text=NAME, or for a corrector's pairs, --columns source=NAME,target=NAME."
        )
    return Classify.name  # whose reader says which column is missing


# Their columns are not the user's to name.
_FIXED_FORMATS = (Format.CONLL, Format.CLASS_FOLDER, Format.RASA)


@dataclass(frozen=True)
class Dataset:
    path: Path | str
    task: Task
    examples: list[Example]

    @property
    def has_pairs(self) -> bool:
        return self.examples[0].pair is not None

    def labels(self) -> list[str]:
        return sorted({span.label for example in self.examples for span in self.task.gold(example)})

    def compare_labels(self, known: Collection[str], owner: str) -> None:
        """Refuse data that shares no label with a model, and warn of labels that the model can never give."""
        labels = self.labels()
        unknown = [label for label in labels if label not in known]
        if not unknown:
            return
        lines = (example.line for example in self.examples for span in self.task.gold(example) if span.label in unknown)
        line = next(lines)
        problem = f"{owner} has no label {', '.join(map(repr, unknown[:5]))}"
        if unknown == labels:
            raise error_at(self.path, line, f"{problem}; it has {', '.join(map(repr, list(known)[:5]))}.")
        log.warning("%s: %s. Such answers count as missed.", place(self.path, line), problem)


def read_dataset(data: Data, task: str | None = None, encoding: str = "utf-8", columns: str | None = None) -> Dataset:
    if task is not None:
        require_choice("The task", task, TASKS)
    table = read_labelled(data, encoding, columns, clean_text=task is not None and TASKS[task].edits_text)
    chosen = choose_task(table, task)
    try:
        dataset = Dataset(table.path, chosen, chosen.read(table))
    except MissingColumnError:
        if table.format not in _FIXED_FORMATS:
            raise
        problem = f"holds data for the task {infer_task(table)}, but the task is {task}."
        raise TongyinError(f"{table.path} {problem}") from None
    if not dataset.examples:
        raise TongyinError(f"{table.path} is empty.")
    if not chosen.edits_text:
        _warn_of_like_labels(dataset)
    return dataset


def _warn_of_like_labels(dataset: Dataset) -> None:
    """Warn of labels such as `a` and `A`. They may be two classes and so stay apart, but are more often a slip."""
    first_lines: dict[tuple[bool, str], int] = {}
    for example in dataset.examples:
        for start, end, label in dataset.task.gold(example):
            first_lines.setdefault((start == end, label), example.line)  # an intent may share a name with an entity
    spellings: dict[tuple[bool, str], str] = {}
    for (is_class, label), line in first_lines.items():
        other = spellings.setdefault((is_class, _without_form(label)), label)
        if other != label:
            here = place(dataset.path, line)
            there = place(dataset.path, first_lines[is_class, other])
            message = "%s: %r and %r (%s) count as two labels. If they are one, spell them alike."
            log.warning(message, here, label, other, there.removeprefix(f"{dataset.path}, "))


def _without_form(label: str) -> str:
    """Return a label without its letter case, its width, its spaces, its invisible characters and a full stop."""
    letters = unicodedata.normalize("NFKC", label).casefold()
    visible = (letter for letter in letters if not letter.isspace() and unicodedata.category(letter) != "Cf")
    return "".join(visible).rstrip(".。")


def read_inputs(data: Data, encoding: str = "utf-8", columns: str | None = None) -> Iterable[Example]:
    """Read the texts to predict on, as they are used: those of a table or a CoNLL file, or else every line."""
    table = read_rows(data, encoding, columns)
    if "source" in table.roles and "text" not in table.roles:
        return (Example(table.text(row, "source"), line=row.line) for row in table.rows)
    table.require("text")
    return _inputs(table)


def _inputs(table: Table) -> Iterator[Example]:
    for row in table.rows:
        if table.format in (Format.JSON, Format.MEMORY) and table.roles["text"] not in row.values:
            keys = ", ".join(row.values) or "none"
            raise error_at(table.path, row.line, f"this row has no {table.roles['text']}; its keys are {keys:.200}.")
        yield read_input(table, row)
