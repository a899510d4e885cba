"""Read the user's lists of names and terms, from files and from memory."""

import json
import re
from collections.abc import Iterable, Iterator, Sized
from contextlib import suppress
from typing import Any

from tongyin.errors import TongyinError
from tongyin.formats.data import is_column, is_path, is_table_in_memory
from tongyin.formats.files import StrPath, read_lines, require_file, require_holdable
from tongyin.formats.names import Format, format_of_name
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, NoHeaderError
from tongyin.formats.tables.reading import read_table, table_of
from tongyin.formats.tables.table import Origin, Table
from tongyin.formats.text_file import TextFile
from tongyin.hotwords.entries import FIELD_NAMES, Entry, Row, checked_entries, require_within_limit
from tongyin.hotwords.term_lines import bare_term, term_rows

_FIELDS = Columns(known=FIELD_NAMES)


def read_entries(source: Any, encoding: str = "utf-8") -> list[Entry]:
    if is_path(source):
        require_holdable(path := require_file(source))
        if not (entries := checked_entries(path, _file_rows(TextFile(path, encoding)))):
            raise TongyinError(f"{path} lists no names. Write one term a line, or a table with a name column.")
        return entries
    is_table = is_table_in_memory(source) and not isinstance(source, list | tuple)
    if not (is_table or is_column(source)):
        raise TongyinError(f"Hot words are a file, a table, or a list of names or of dicts, not {source!r:.60}.")
    if isinstance(source, Sized):
        require_within_limit(len(source))
        if not len(source):
            return []
    if is_table:
        table = read_table(source, known=FIELD_NAMES)
        return checked_entries(table.path, _table_rows(table))
    items = source.to_pylist() if hasattr(type(source), "to_pylist") else source
    return checked_entries(Origin("the hot words"), enumerate(items))


def read_terms(path: StrPath, encoding: str = "utf-8") -> list[str]:
    entries = checked_entries(path, term_rows(path, enumerate(read_lines(path, encoding), 1)))
    return list(dict.fromkeys(entry.name for entry in entries))


def _file_rows(file: TextFile) -> Iterable[tuple[int, Row]]:
    named = format_of_name(file.path)
    if named in (Format.XLSX, Format.PARQUET):
        with suppress(NoHeaderError):
            return _table_rows(table_of(file, _FIELDS))
        return _table_rows(table_of(file, Columns(in_order=("name",), known=FIELD_NAMES)))
    start = "".join("".join(file.top[:2]).split())
    if re.match(r'\["|\[\]', start):
        with suppress(ValueError, RecursionError):  # the table reader says what is wrong
            return enumerate(json.loads(file.read()), 1)
    if named is Format.JSON or re.match(r'\[?\{"|\["', start) or _has_header(file.top):
        return _table_rows(table_of(file, _FIELDS))
    return term_rows(file.path, enumerate(file.lines(), 1))


def _has_header(top: list[str]) -> bool:
    """Below the first line, a lone word such as 名称 is a term, and so is one with a weight."""
    for at, line in enumerate(list(filter(bare_term, top))[:HEADER_SEARCH_ROWS]):
        cells = [cell for cell in (cell.strip(' "') for cell in re.split("[,\t;|，]", line)) if cell]
        if "name" in _FIELDS.roles(cells) and (at == 0 or len(cells) > 1) and not any(map(str.isdigit, cells)):
            return True
    return False


def _table_rows(table: Table) -> Iterator[tuple[int, Row]]:
    if "name" not in table.roles:
        raise TongyinError(f"{table.path} has no name column; its columns are {', '.join(table.header):.200}.")
    rows = ((row.line, {role: table.value(row, role) for role in table.roles}) for row in table.rows)
    return ((line, fields) for line, fields in rows if any(value not in (None, "") for value in fields.values()))
