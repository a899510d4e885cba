"""Rows that name their own fields, as in JSON or a list of dicts, as one table."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tongyin.errors import error_at, place
from tongyin.io.files import Format, Reread, TextFile
from tongyin.io.tables.table import Columns, Origin, Row, Table

# More fields than this are not columns, but data used as keys.
MAX_COLUMNS = 16_384


def from_records(path: Path | str, rows: Iterable[Row], naming: Columns, found: Format) -> Table:
    """Return a table whose columns are the keys of the rows, which are read more than once."""
    header: dict[str, None] = {}
    shapes: dict[frozenset[str], None] = {}
    for row in rows:
        header |= dict.fromkeys(row.values)
        if len(header) > MAX_COLUMNS:
            raise error_at(path, row.line, f"the rows have more than {MAX_COLUMNS:,} different keys, the limit.")
        shape = frozenset(row.values)
        if len(shapes) < MAX_COLUMNS and shape not in shapes:
            shapes[shape] = None
            naming.require_distinct(list(row.values), place(path, row.line), "keys")
    roles = naming.roles(header)
    merged = _other_names(shapes, roles, naming)

    def renamed() -> Iterator[Row]:
        for row in rows:
            yield Row(row.line, {merged.get(key, key): value for key, value in row.values.items()})

    return Table(
        path, [name for name in header if name not in merged], roles, Reread(renamed) if merged else rows, found
    )


def _other_names(shapes: Iterable[frozenset[str]], roles: dict[str, str], naming: Columns) -> dict[str, str]:
    """Map other names of a column to its own, as where some rows say `text`, others `Text`, and none both."""
    others: dict[str, set[str]] = defaultdict(set)
    for shape in shapes:
        for role, name in naming.roles(sorted(shape)).items():
            if name not in roles.values() and role in roles:
                others[roles[role]].add(name)
    return {
        other: name
        for name, found in others.items()
        for other in found
        if all(len(shape & {name, *found}) < 2 for shape in shapes if other in shape)
    }


_SPACE = re.compile(r"\s*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        ((repeated, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {repeated!r:.60} stands twice")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def is_json_lines(file: TextFile) -> bool:
    start = "".join(file.top[:1]).strip()
    return not (start.startswith("[") or start == "{")


def read_json(file: TextFile, naming: Columns) -> Table:
    if is_json_lines(file):
        return from_records(file.path, Reread(lambda: _rows(file.path, _lines(file))), naming, Format.JSON)
    source = file.read()
    # Where a whole array stands on one line, the line would name no row.
    is_one_line = source.find("\n", 0, -1) < 0
    origin = Origin(file.path) if is_one_line else file.path
    rows = Reread(lambda: _rows(origin, _items(file.path, source, count_rows=is_one_line)))
    return from_records(origin, rows, naming, Format.JSON)


def _cause(error: Exception) -> str:
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(getattr(error, "msg", error))[:100]


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                raise error_at(file.path, number, f"this is not one line of JSON ({_cause(error)}).") from None


def _items(path: Path, source: str, count_rows: bool) -> Iterator[tuple[int, Any]]:
    """Yield the items of an array, or objects that follow one another, each with its line or its row."""

    def after_spaces(at: int) -> int:
        return next(_SPACE.finditer(source, at)).end()

    at = after_spaces(0)
    is_array = source.startswith("[", at)
    if is_array:
        at = after_spaces(at + 1)
    counted = 0
    line = 1
    row = 0
    try:
        while not source.startswith("]", at) if is_array else at < len(source):
            line += source.count("\n", counted, at)
            counted = at
            row += 1
            item, end = _DECODER.raw_decode(source, at)
            yield row if count_rows else line, item
            at = after_spaces(end)
            if is_array and not source.startswith((",", "]"), at):
                raise json.JSONDecodeError("Expecting ',' or ']'", source, at)
            if is_array and source[at] == ",":
                at = after_spaces(at + 1)
        if is_array and after_spaces(at + 1) < len(source):
            raise json.JSONDecodeError("Extra data after the array", source, at + 1)
    except (ValueError, RecursionError) as error:
        problem = f"not valid JSON near row {row} ({_cause(error)})."
        raise error_at(path, getattr(error, "lineno", line), problem) from None


def _rows(path: Path | str, records: Iterator[tuple[int, Any]]) -> Iterator[Row]:
    for line, record in records:
        if not isinstance(record, dict):
            kind = "a list" if isinstance(record, list) else "a bare value"
            advice = 'Save each record as an object on its own line, such as {"text": ..., "label": ...}.'
            raise error_at(path, line, f"this record is {kind}. {advice}")
        if any(value is not None for value in record.values()):
            yield Row(line, record)
