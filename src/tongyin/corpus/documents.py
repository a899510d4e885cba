"""Unlabelled text, streamed as documents from files and folders."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.conll import CONLL_SUFFIXES, read_conll
from tongyin.formats.files import files_in, first_line, read_lines, require_file
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.table import TABLE_SUFFIXES, cell_text

# A document is a list of lines. Blank lines separate documents only in a file that has some this near its top.
BLANK_LINE_SEARCH = 2000
MOST_LINES_IN_A_DOCUMENT = 1000


def corpus_files(sources: Sequence[Path]) -> list[Path]:
    """The files named, and those in the folders named."""
    files = []
    for source in sources:
        if not source.is_dir():
            files.append(require_file(source))
        elif found := files_in(source):
            files += found
        else:
            raise TongyinError(f"{source} holds no text files.")
    return files


def read_documents(sources: Sequence[Path], encoding: str = "utf-8") -> Iterator[list[str]]:
    for path in corpus_files(sources):
        documents = ([line for line in lines if line.strip()] for lines in _documents(path, encoding))
        is_empty = True
        for document in filter(None, documents):
            is_empty = False
            yield document
        if is_empty:
            raise TongyinError(f"{path} is empty.")


def _documents(path: Path, encoding: str) -> Iterator[list[str]]:
    suffix = path.suffix.lower()
    if suffix not in (".xlsx", ".parquet") and first_line(read_lines(path, encoding)).startswith('{"'):
        yield from (text.splitlines() for text in _json_texts(path, encoding))
    elif suffix in TABLE_SUFFIXES:
        table = read_table(path, encoding)
        table.require("text")
        yield from (cell_text(table.value(row, "text")).splitlines() for row in table.rows)
    elif suffix in CONLL_SUFFIXES:
        yield from ([sentence.text] for sentence in read_conll(path, encoding)[0])
    elif all(line.strip() for line in islice(read_lines(path, encoding), BLANK_LINE_SEARCH)):
        yield from ([line] for line in read_lines(path, encoding))
    else:
        for _, lines in groupby(read_lines(path, encoding), key=lambda line: not line.strip()):
            while document := list(islice(lines, MOST_LINES_IN_A_DOCUMENT)):
                yield document


def _json_texts(path: Path, encoding: str) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            yield json_record(line)[1]
        except TongyinError as error:
            raise error_at(path, number, str(error)) from None


def json_record(line: str) -> tuple[dict[str, Any], str]:
    """The record and its text."""
    try:
        record = json.loads(line)
        text = cell_text(record[Columns().roles(record)["text"]])
        text.encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise TongyinError('expected one line of JSON such as {"text": "..."}.') from None
    return record, text
