"""The prose of JSON and JSON Lines: transcripts, and records with a text field."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tongyin.errors import error_at
from tongyin.formats.documents.cells import is_aligned, is_timed, no_prose_column, prose_columns, times_of, with_quotes
from tongyin.formats.documents.json_strings import JsonString, json_values
from tongyin.formats.documents.prose import Line, Prose
from tongyin.formats.documents.transcripts import as_transcript, transcript_prose
from tongyin.formats.files import read_pieces, require_holdable, suffix_of
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.json_rows import is_json_lines
from tongyin.formats.text_file import TextFile

_LIKE_A_RECORD = re.compile(r"\s*+\{.*\}\s*")


def json_prose(file: TextFile, codec: str, lines: Iterable[Line], naming: Columns) -> Iterator[Prose]:
    """JSON Lines are read one at a time, and other JSON whole."""
    is_named = suffix_of(file.path) in (".jsonl", ".ndjson")
    if not (is_json_lines(file) and (is_named or all(map(_LIKE_A_RECORD.fullmatch, [*file.top, ""][:2])))):
        require_holdable(file.path)
        source = "".join(read_pieces(file.path, codec))
        body = source.removeprefix("\ufeff")
        lines = [Line(1, len(source) - len(body), body, "")]
    return _prose(file.path, (value for line in lines for value in json_values(file.path, line)), naming)


def _prose(path: Path, values: Iterable[tuple[int, Any]], naming: Columns) -> Iterator[Prose]:
    """A record may lack the text, but not every record."""
    names: dict[str, None] = {}
    has_text = False
    for line, value in values:
        for record in [value] if as_transcript(value) or not isinstance(value, list) else value:
            if (transcript := as_transcript(record)) and naming.renamed.get("text", "text") == "text":
                has_text = True
                yield from transcript_prose(transcript, is_aligned(transcript), is_timed(transcript))
            elif isinstance(record, dict):
                columns = prose_columns(record, naming)
                has_text = has_text or bool(columns)
                names = names or dict.fromkeys(record)
                yield from _record_prose(path, line, record, columns)
            elif record is not None:
                advice = 'Save each record as an object, such as {"text": ...}.'
                raise error_at(path, getattr(record, "line", line), f"this record is a bare value or a list. {advice}")
    if names and not has_text:
        raise no_prose_column(path, names)


def _record_prose(path: Path, line: int, record: dict[str, Any], columns: list[str]) -> Iterator[Prose]:
    for name in columns:
        if isinstance(record[name], list | dict):
            raise error_at(path, line, f"{name} holds several values, where one is needed.")
    strings = [record[name] for name in columns if isinstance(record[name], JsonString)]
    for string in sorted(strings, key=lambda string: string.start):
        runs = with_quotes(string.characters(), record) if is_aligned(record) else string.runs()
        yield Prose(runs, f"line {string.line}", is_timed(record), times_of(record), keeps_length=is_aligned(record))
