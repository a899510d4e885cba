"""From a user's file to examples, with the task inferred."""

import logging
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tongyin.errors import TongyinError, error_at, require_choice
from tongyin.tasks.classify import Classify, read_classified, row_texts
from tongyin.tasks.correct import Correct, read_pairs
from tongyin.tasks.examples import Example, LabelTask, Task
from tongyin.tasks.ner import Ner, read_tagged
from tongyin.text.conll import CONLL_SUFFIXES, looks_like_conll, read_conll
from tongyin.text.files import StrPath, check_text, read_lines, require_file
from tongyin.text.tables import TABLE_SUFFIXES, Table, read_table

log = logging.getLogger(__name__)

LABEL_TASKS: dict[str, LabelTask] = {"classify": Classify(), "ner": Ner()}
TASKS: dict[str, Task] = {**LABEL_TASKS, "correct": Correct()}


@dataclass(frozen=True)
class Dataset:
    path: Path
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
        line = next(e.line for e in self.examples if any(span.label in unknown for span in self.task.gold(e)))
        problem = f"{owner} has no label {', '.join(map(repr, unknown[:5]))}"
        if unknown == labels:
            raise error_at(self.path, line, f"{problem}; it has {', '.join(map(repr, list(known)[:5]))}.")
        log.warning("%s, line %d: %s. Such answers count as missed.", self.path, line, problem)


def is_conll(path: Path, encoding: str, columns: str | None) -> bool:
    suffix = path.suffix.lower()
    if columns or (suffix in TABLE_SUFFIXES and suffix != ".tsv") or suffix in (".xls", ".ods", ".numbers"):
        return False
    return suffix in CONLL_SUFFIXES or looks_like_conll(path, encoding)


def is_table(path: Path, columns: str | None) -> bool:
    return bool(columns) or path.suffix.lower() in TABLE_SUFFIXES


def read_dataset(
    path: StrPath, task: str | None = None, encoding: str = "utf-8", columns: str | None = None
) -> Dataset:
    path = require_file(path)
    if task is not None:
        require_choice("The task", task, TASKS)
    if task == "correct" and not is_table(path, columns):
        return _clean_text(path, read_inputs(path, encoding))
    if is_conll(path, encoding, columns):
        if task not in (None, "ner"):
            raise TongyinError(f"{path} holds entity tags, but the task is {task}.")
        dataset = Dataset(path, TASKS["ner"], _conll_examples(path, encoding))
    else:
        table = read_table(path, encoding, columns)
        task = task or _infer_task(table)
        if task == "correct":
            if "text" in table.roles and "target" not in table.roles and len(table.header) == 1:
                return _clean_text(path, _table_inputs(table))
            return Dataset(path, TASKS[task], read_pairs(table))
        dataset = Dataset(path, TASKS[task], read_tagged(table) if task == "ner" else read_classified(table))
    _warn_of_like_labels(dataset)
    return dataset


def _clean_text(path: Path, lines: Iterable[Example]) -> Dataset:
    """Pairs with no error, for a corrector that makes its own."""
    pairs = [replace(line, label=line.text) for line in lines if line.text.strip()]
    if not pairs:
        raise TongyinError(f"{path} is empty.")
    if tabbed := [pair.line for pair in pairs if "\t" in pair.text.strip()][len(pairs) // 2 :]:
        raise error_at(path, tabbed[0], "this looks like a table. Name its columns, as in --columns source,target.")
    return Dataset(path, TASKS["correct"], pairs)


def _warn_of_like_labels(dataset: Dataset) -> None:
    """They are kept apart, since `a` and `A` may be two classes, but they are more often a slip."""
    first_lines: dict[str, int] = {}
    for example in dataset.examples:
        for span in dataset.task.gold(example):
            first_lines.setdefault(span.label, example.line)
    spellings: dict[str, str] = {}
    for label, line in first_lines.items():
        other = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip(".。"), label)
        if other != label:
            message = "%s, line %d: %r and %r (line %d) count as two labels. If they are one, spell them alike."
            log.warning(message, dataset.path, line, label, other, first_lines[other])


def _infer_task(table: Table) -> str:
    if {"source", "target"} <= table.roles.keys() and "text" not in table.roles:
        return "correct"
    if {"label", "entities"} <= table.roles.keys():
        raise TongyinError(f"{table.path} has both labels and entities. Choose with --task classify or --task ner.")
    return "ner" if "entities" in table.roles else "classify"


def _conll_examples(path: Path, encoding: str) -> list[Example]:
    return [Example(text, spans=tuple(spans), line=line) for line, text, spans in read_conll(path, encoding)[0]]


def read_inputs(path: StrPath, encoding: str = "utf-8", columns: str | None = None) -> Iterable[Example]:
    """Texts to predict on: those of a table or a CoNLL file, or else every line. Lines are read as they are used."""
    path = require_file(path)
    if path.is_file() and path.suffix.lower() != ".txt" and is_conll(path, encoding, columns):
        return _conll_examples(path, encoding)
    return _table_inputs(read_table(path, encoding, columns)) if is_table(path, columns) else _lines(path, encoding)


def _table_inputs(table: Table) -> list[Example]:
    if "source" in table.roles and "text" not in table.roles:
        return [Example(table.text(row, "source"), line=row.line) for row in table.rows]
    table.require("text")
    return [Example(*row_texts(table, row), line=row.line) for row in table.rows]


def _lines(path: Path, encoding: str) -> Iterator[Example]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            yield Example(check_text(line), line=number)
        except TongyinError as error:
            raise error_at(path, number, str(error)) from None
