"""The one reader of lists that people type: hot words, terms to keep, rules and confusions.

It finds a list's form and its header. What a row means is for each kind of list to say.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.files import Data, Format, TextFile, format_of_name, is_path, require_file, require_holdable
from tongyin.io.reading import is_binary_table, read_table, table_of
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, Cells, filled, stripped_texts, width
from tongyin.io.tables.separated import SEPARATORS, separated_cells
from tongyin.io.tables.sheets import sheet_cells
from tongyin.io.tables.table import Columns, Table, Unreadable

MAX_ENTRIES = 2_000_000
# What may part the cells of a line. The later ones are likelier to be part of a term.
PARTINGS = [
    re.compile(each) for each in ("\t", "(?:(?<![-=])[-=]++>|[→⇒])", ",", ";", r"\|", "=", "，", "[:：](?!/)", r"\s+")
]
_COMMA = re.compile(",")
_IS_TYPED = re.compile(r"(?!sep=.$)[\s,;]*+[^#]")  # as against a comment, an empty row, or Excel's hint
_JSON_START = re.compile(r'\[?\{"|\["|\[\]')


class Form(Enum):
    CELLS = auto()
    LINES = auto()  # text with no header: each row holds its line as typed
    OBJECT = auto()  # one JSON object: each row holds a key and its value
    ARRAY = auto()  # a JSON array that starts with a string: each row holds an item


@dataclass(frozen=True)
class ListKind:
    naming: Columns
    # Whether a first row that names just one column is the header. It may refuse the row as ambiguous.
    is_header: Callable[[Sequence[str]], bool]
    table_comment: str = "#"  # what starts a comment below a header


@dataclass(frozen=True)
class UserList:
    source: Path | str
    form: Form
    rows: Sequence[Cells]
    header: list[str] = field(default_factory=list)
    header_line: int = 0
    columns: dict[str, int] = field(default_factory=dict)  # the place of each role that the header names
    titles: list[Cells] = field(default_factory=list)  # the rows above the header

    def cell(self, row: Cells, role: str) -> Any:
        line, cells = row
        value = cells[self.columns[role]] if self.columns.get(role, len(cells)) < len(cells) else None
        if isinstance(value, Unreadable):
            raise error_at(self.source, line, value.problem)
        return value


def read_list(data: Data, encoding: str, kind: ListKind) -> UserList:
    if not is_path(data):
        return _of_table(read_table(data, encoding, known=kind.naming.known))
    path = require_file(data)
    require_holdable(path)
    file = TextFile(path, encoding)
    named = format_of_name(path)
    if is_binary_table(path):
        if named is Format.XLSX:
            return _of_cells(path, sheet_cells(path, kind.naming), kind)
        return _of_table(table_of(file, kind.naming))
    if named is Format.JSON or _JSON_START.match("".join("".join(file.top[:2]).split())):
        return _of_json(file, kind.naming)
    # Counted before any is held, so that a list past the limit costs no memory.
    _require_few(path, sum(1 for _ in islice(filter(str.strip, file.lines()), MAX_ENTRIES + HEADER_SEARCH_ROWS)) - 1)
    return _of_lines(path, list(file.lines()), kind)


def parted(line: str, parting: re.Pattern[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in parting.split(line.strip(" "))]


def _require_few(path: Path, entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise TongyinError(f"{path} is too long: a list holds at most {MAX_ENTRIES:,} entries.")


def _of_table(table: Table) -> UserList:
    rows = list(filled((row.line, [row.values.get(name) for name in table.header]) for row in table.rows))
    columns = {role: table.header.index(name) for role, name in table.roles.items()}
    return UserList(table.path, Form.CELLS, rows, table.header, rows[0].line if rows else 0, columns)


def _of_json(file: TextFile, naming: Columns) -> UserList:
    text = file.read()
    objects = text.count("{")
    _require_few(file.path, objects if objects > 1 else text.count(","))
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None  # JSON Lines, or a fault that the reader of tables names
    if isinstance(value, list) and all(isinstance(item, str) for item in value[:1]):
        return UserList(file.path, Form.ARRAY, [(at, [item]) for at, item in enumerate(value, 1)])
    if isinstance(value, dict) and not any(isinstance(each, list | dict) for each in value.values()):
        roles = naming.roles(value)
        is_record = len(roles) > 1 or any(key == role and isinstance(value[key], str) for role, key in roles.items())
        if not is_record:
            return UserList(file.path, Form.OBJECT, list(enumerate(value.items(), 1)))
    return _of_table(table_of(file, naming))


def _of_lines(path: Path, lines: list[str], kind: ListKind) -> UserList:
    first = next((at for at, line in enumerate(lines) if line.strip()), None)
    if first is not None:
        uncommented = lines[first].lstrip("# ")
        if len(kind.naming.roles(_guessed_cells(uncommented))) > 1:  # A header may be written as a comment.
            lines[first] = uncommented
    typed = [(number, line) for number, line in enumerate(lines, 1) if _IS_TYPED.match(line)]
    top = [(number, _possible_header(line, kind.naming)) for number, line in typed[:HEADER_SEARCH_ROWS]]
    index = _header_index(path, top, kind)
    if index is None:
        return UserList(path, Form.LINES, [(number, [line]) for number, line in typed])

    header_line, heading = typed[index]
    parting = next((each for each in PARTINGS if each.search(heading.strip(" "))), _COMMA)
    separator = parting.pattern[-1]
    body = ["" if line.lstrip().startswith(kind.table_comment) else line for line in lines[header_line:]]
    rows: Iterable[Cells]
    if separator in SEPARATORS:
        # Empty lines stand for those above the header, so that each row keeps its number.
        table = [f"{line}\n" for line in [*[""] * (header_line - 1), heading, *body]]
        rows = (row for row in separated_cells(path, table, separator) if row.line > header_line)
    else:
        rows = ((number, parted(line, parting)) for number, line in enumerate(body, header_line + 1))
    return _under_header(path, top[: index + 1], rows, kind.naming)


def _possible_header(line: str, naming: Columns) -> list[str]:
    """Return a line's cells. Spaces part them only if that shows the names of two columns."""
    cells = _guessed_cells(line)
    return cells if len(naming.roles(cells)) > 1 else _guessed_cells(line, PARTINGS[:-1])


def _guessed_cells(line: str, partings: Sequence[re.Pattern[str]] = PARTINGS) -> list[str]:
    return parted(line, next((each for each in partings if each.search(line.strip(" "))), PARTINGS[0]))


def _of_cells(path: Path, rows: Sequence[Cells], kind: ListKind) -> UserList:
    top = [(at, stripped_texts(cells)) for at, cells in rows[:HEADER_SEARCH_ROWS]]
    index = _header_index(path, top, kind)
    if index is None:
        return UserList(path, Form.CELLS, rows)
    return _under_header(path, top[: index + 1], rows[index + 1 :], kind.naming)


def _header_index(path: Path, top: Sequence[tuple[int, list[str]]], kind: ListKind) -> int | None:
    """Return the index of the first row that names two columns.

    One name is enough in the first row, or in the first of several cells.
    """
    for index, (_, cells) in enumerate(top):
        if len(kind.naming.roles(cells)) > 1:
            return index
    widest = next((index for index, (_, cells) in enumerate(top) if width(cells) > 1), 0)
    for index in dict.fromkeys((widest, 0) if top else ()):
        line, cells = top[index]
        try:
            if not any(map(str.isdigit, cells)) and kind.is_header(list(filter(None, cells))):
                return index
        except TongyinError as error:
            raise error_at(path, line, str(error)) from None
    return None


def _under_header(path: Path, top: Sequence[tuple[int, list[str]]], rows: Iterable[Cells], naming: Columns) -> UserList:
    *titles, (line, header) = top
    naming.require_distinct(header, place(path, line))
    columns = {role: header.index(name) for role, name in naming.roles(header).items()}
    # Files that were joined end to end repeat their header.
    body = [row for row in filled(rows) if len(header) < 2 or stripped_texts(row.cells) != header]
    return UserList(path, Form.CELLS, body, header, line, columns, list(titles))
