"""The prose in JSON and JSON Lines."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tongyin.errors import error_at
from tongyin.io.documents.cells import is_aligned, is_timed, no_prose_column, prose_columns, times_of, with_quotes
from tongyin.io.documents.json_strings import JsonString, json_values
from tongyin.io.documents.prose import Line, Prose, unplaced_prose
from tongyin.io.documents.transcripts import as_transcript, is_speech, transcript_prose
from tongyin.io.files import TextFile, read_pieces, require_holdable, suffix_of
from tongyin.io.tables.records import is_json_lines
from tongyin.io.tables.table import Columns, cell_text

_LIKE_A_RECORD = re.compile(r"\s*+\{.*\}\s*")


def json_prose(file: TextFile, codec: str, lines: Iterable[Line], naming: Columns) -> Iterator[Prose]:
    """Yield the text of each record. JSON Lines are read one at a time, and other JSON whole."""
    is_named_lines = suffix_of(file.path) in (".jsonl", ".ndjson")
    starts_with_records = len(file.top) > 1 and all(map(_LIKE_A_RECORD.fullmatch, file.top[:2]))
    if not (is_json_lines(file) and (is_named_lines or starts_with_records)):
        require_holdable(file.path)
        source = "".join(read_pieces(file.path, codec))
        body = source.removeprefix("\ufeff")
        lines = [Line(1, len(source) - len(body), body, "")]
    values = (value for line in lines for value in json_values(file.path, line))
    return _prose(file.path, values, naming)


def _prose(path: Path, values: Iterable[tuple[int, Any]], naming: Columns) -> Iterator[Prose]:
    """Yield the prose of each record. One may lack the text, but not every one."""
    first_keys: list[str] = []
    has_text = False
    for line, value in values:
        is_array_of_records = isinstance(value, list) and not as_transcript(value)
        for record in value if is_array_of_records else [value]:
            transcript = as_transcript(record)
            if transcript and naming.renamed.get("text", "text") == "text":
                has_text = True
                yield from transcript_prose(transcript)
            elif isinstance(record, dict):
                columns = prose_columns(record, naming)
                has_text = has_text or bool(columns)
                first_keys = first_keys or list(record)
                yield from _record_prose(path, line, record, columns)
            elif record is not None:
                advice = 'Save each record as an object, such as {"text": ...}.'
                raise error_at(path, getattr(record, "line", line), f"this record is a bare value or a list. {advice}")
    if first_keys and not has_text:
        raise no_prose_column(path, first_keys)


def _record_prose(path: Path, line: int, record: dict[str, Any], columns: list[str]) -> Iterator[Prose]:
    for name in columns:
        if isinstance(record[name], list | dict):
            raise error_at(path, line, f"{name} holds several values, where one is needed.")
    strings = [record[name] for name in columns if isinstance(record[name], JsonString)]
    if not strings:
        yield unplaced_prose(cell_text(record[columns[0]]) if columns else "", f"line {line}")
    keeps_length = is_aligned(record)
    for string in sorted(strings, key=lambda string: string.start):
        yield Prose(
            with_quotes(string.characters(), record) if keeps_length else string.runs(),
            f"line {string.line}",
            continues=is_timed(record),
            times=times_of(record),
            keeps_length=keeps_length,
            is_speech=is_speech(record),
        )
