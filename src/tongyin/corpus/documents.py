"""Unlabelled text, streamed as documents from files and folders."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import (
    HALF_A_PAIR,
    PROSE_FORMATS,
    SURROGATE,
    Data,
    Format,
    TextFile,
    files_in,
    is_path,
    paths_among,
    require_file,
)
from tongyin.io.reading import detect_file, read_table, table_of
from tongyin.io.tables.records import is_json_lines
from tongyin.io.tables.table import Columns, Table, cell_text

# A document is a list of lines. Blank lines separate documents only in a file that has some this near its top.
BLANK_LINE_SEARCH = 2000
MOST_LINES_IN_A_DOCUMENT = 1000


def corpus_files(sources: Sequence[Data]) -> list[Path]:
    """Return the files named, and those in the folders named. Data in memory has none."""
    files = []
    for source in paths_among(sources):
        if not source.is_dir():
            files.append(require_file(source))
            continue
        found = files_in(source)
        if not found:
            raise TongyinError(f"{source} holds no text files.")
        files += found
    return files


def read_documents(sources: Sequence[Data], encoding: str = "utf-8") -> Iterator[list[str]]:
    for path in corpus_files(sources):
        yield from _filled(path, _documents(TextFile(path, encoding)))
    for table in (read_table(source) for source in sources if not is_path(source)):
        yield from _filled(table.path, table_documents(table))


def _filled(source: Path | str, documents: Iterator[list[str]]) -> Iterator[list[str]]:
    is_empty = True
    for document in filter(None, ([line for line in lines if line.strip()] for lines in documents)):
        is_empty = False
        yield document
    if is_empty:
        raise TongyinError(f"{source} is empty.")


def _documents(file: TextFile) -> Iterator[list[str]]:
    found = detect_file(file)
    if found is Format.JSON and is_json_lines(file):
        yield from (text.splitlines() for text in _json_texts(file))
    elif found not in PROSE_FORMATS:
        yield from table_documents(table_of(file, Columns()))
    else:
        yield from prose_documents(file)


def prose_documents(file: TextFile) -> Iterator[list[str]]:
    if not _is_parted_by_blank_lines(file):
        yield from ([line] for line in file.last_pass())
    else:
        for _, lines in groupby(file.last_pass(), key=lambda line: not line.strip()):
            while document := list(islice(lines, MOST_LINES_IN_A_DOCUMENT)):
                yield document


def _is_parted_by_blank_lines(file: TextFile) -> bool:
    """Return whether blank lines end a file's documents.

    Blank lines at either end part nothing, and a single one near the top of a long file is a stray.
    """
    top = [bool(line.strip()) for line in islice(file.lines(), BLANK_LINE_SEARCH)]
    blocks = sum(is_text for is_text, _ in groupby(top))
    return blocks > (2 if len(top) == BLANK_LINE_SEARCH else 1)


def table_documents(table: Table) -> Iterator[list[str]]:
    """Yield each row's text as a document. A document may be longer than any one text to predict on."""
    table.require("text")
    for row in table.rows:
        cell = table.value(row, "text")
        text = cell if isinstance(cell, str) else table.text(row, "text")
        if SURROGATE.search(text):
            raise error_at(table.path, row.line, HALF_A_PAIR)
        yield text.splitlines()


def _json_texts(file: TextFile) -> Iterator[str]:
    for number, line in enumerate(file.last_pass(), 1):
        if not line.strip():
            continue
        try:
            yield json_record(line)[1]
        except TongyinError as error:
            raise error_at(file.path, number, str(error)) from None


def json_record(line: str) -> tuple[dict[str, Any], str]:
    """Return the record and its text."""
    try:
        record = json.loads(line)
        text = cell_text(record[Columns().roles(record)["text"]])
        text.encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise TongyinError('expected one line of JSON such as {"text": "..."}.') from None
    return record, text
