"""From a user's file to examples, with the task inferred."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tongyin.errors import TongyinError, error_at, require_choice
from tongyin.formats.conll import CONLL_SUFFIXES, looks_like_conll, read_conll
from tongyin.formats.files import StrPath, read_lines, require_file, require_holdable
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, NoHeaderError
from tongyin.formats.tables.reading import OTHER_WORKBOOKS, read_table
from tongyin.formats.tables.table import TABLE_SUFFIXES, Table
from tongyin.tasks.examples import Example
from tongyin.tasks.inputs import read_input
from tongyin.tasks.registry import TASKS, choose_task
from tongyin.tasks.task import Task
from tongyin.tasks.text_files import read_class_files, text_lines

log = logging.getLogger(__name__)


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
    if columns or (suffix in TABLE_SUFFIXES and suffix != ".tsv") or suffix in OTHER_WORKBOOKS:
        return False
    return suffix in CONLL_SUFFIXES or (path.is_file() and looks_like_conll(path, encoding))


def is_table(path: Path, columns: str | None) -> bool:
    return bool(columns) or path.suffix.lower() in TABLE_SUFFIXES


def read_dataset(
    path: StrPath, task: str | None = None, encoding: str = "utf-8", columns: str | None = None
) -> Dataset:
    if task is not None:
        require_choice("The task", task, TASKS)
    path = Path(path)
    name, examples = _read(path, task, encoding, columns)
    if task not in (None, name):
        raise TongyinError(f"{path} holds data for the task {name}, but the task is {task}.")
    if not examples:
        raise TongyinError(f"{path} is empty.")
    dataset = Dataset(path, TASKS[name], examples)
    if name != "correct":
        _warn_of_like_labels(dataset)
    return dataset


def _read(path: Path, task: str | None, encoding: str, columns: str | None) -> tuple[str, list[Example]]:
    if path.is_dir():
        return "classify", read_class_files(path, encoding)
    require_holdable(require_file(path))
    if is_conll(path, encoding, columns):
        return "ner", _conll_examples(path, encoding)
    if task == "correct" and not is_table(path, columns) and not _names_pairs(path, encoding):
        return task, _clean_text(path, text_lines(path, encoding))
    try:
        table = read_table(path, encoding, columns)
    except NoHeaderError:
        if is_table(path, columns) or _has_columns(path, encoding):
            raise
        raise TongyinError(
            f"{path} is text with no labels. Give a table of text and label, or of source and target; "
            "a folder with a .txt file for each class; or --task correct, if it is text with no errors."
        ) from None
    task = choose_task(table, task).name
    if task == "correct" and "text" in table.roles and len(table.header) == 1:
        return task, _clean_text(path, _table_inputs(table))
    return task, TASKS[task].read(table)


def _top(path: Path, encoding: str) -> list[str]:
    """Nothing of a pipe, which can be read only once."""
    return list(islice(filter(str.strip, read_lines(path, encoding)), HEADER_SEARCH_ROWS)) if path.is_file() else []


def _names_pairs(path: Path, encoding: str) -> bool:
    return any(
        {"source", "target"} <= Columns().roles(re.findall(r"\w+", line)).keys() for line in _top(path, encoding)
    )


def _has_columns(path: Path, encoding: str) -> bool:
    top = _top(path, encoding)
    return any(sum(separator in line.strip() for line in top) >= 0.8 * len(top) for separator in "\t,;|")


def _clean_text(path: Path, lines: Iterable[Example]) -> list[Example]:
    """Pairs with no error, for a corrector that makes its own."""
    pairs = [replace(line, label=line.text) for line in lines if line.text.strip()]
    for sign, problem in {
        r"\S\t+\S": "this looks like a table. Name its columns, as in --columns source,target.",
        r"^\s*</?[A-Za-z][^<>]*>": "this looks like markup. Save it as a table of source and target, or as plain text.",
    }.items():
        found = [pair.line for pair in pairs if re.search(sign, pair.text)]
        if 2 * len(found) > len(pairs):
            raise error_at(path, found[0], problem)
    log.info("%s has no source and target, so its text is taken to have no errors.", path)
    return pairs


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


def _conll_examples(path: Path, encoding: str) -> list[Example]:
    return [Example(text, spans=tuple(spans), line=line) for line, text, spans in read_conll(path, encoding)[0]]


def read_inputs(path: StrPath, encoding: str = "utf-8", columns: str | None = None) -> Iterable[Example]:
    """Texts to predict on: those of a table or a CoNLL file, or else every line. They are read as they are used."""
    path = require_file(path)
    if path.suffix.lower() != ".txt" and is_conll(path, encoding, columns):
        return _conll_examples(path, encoding)
    return _table_inputs(read_table(path, encoding, columns)) if is_table(path, columns) else text_lines(path, encoding)


def _table_inputs(table: Table) -> Iterator[Example]:
    if "source" in table.roles and "text" not in table.roles:
        return (Example(table.text(row, "source"), line=row.line) for row in table.rows)
    table.require("text")
    return (read_input(table, row) for row in table.rows)
