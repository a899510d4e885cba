"""Read the user's lists of names and terms, from files and from memory."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import StrPath, first_line, read_lines, require_file, require_holdable, rereadable_lines
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS
from tongyin.formats.tables.reading import _read
from tongyin.formats.tables.table import Table
from tongyin.hotwords.entries import FIELD_NAMES, LONGEST_NAME, Entry, Row, checked_entries, require_within_limit
from tongyin.hotwords.term_lines import bare_term, term_rows
from tongyin.text.script import HAN_RUN


@dataclass(frozen=True)
class _Fields(Columns):
    def roles(self, header: Iterable[str]) -> dict[str, str]:
        written = {name.strip().casefold(): name for name in header}
        found = {role: next((written[n] for n in names if n in written), None) for role, names in FIELD_NAMES.items()}
        return {role: name for role, name in found.items() if name}


def read_entries(source: StrPath | Iterable[Row], encoding: str = "utf-8") -> list[Entry]:
    if isinstance(source, str | PathLike):
        path = require_file(source)
        require_holdable(path)
        if not (entries := checked_entries(_file_rows(path, encoding), f"{path}, line")):
            raise TongyinError(f"{path} lists no names. Write one term a line, or a table with a name column.")
        return entries
    if hasattr(source, "to_pylist"):
        source = source.to_pylist()
    elif hasattr(source, "columns"):
        source = source.to_dict("records")
    if isinstance(source, bytes | Mapping) or not isinstance(source, Iterable):
        raise TongyinError(f"Hot words are a file, or a list of names or of dicts with a name, not {source!r:.60}.")
    if isinstance(source, Sized):
        require_within_limit(len(source))
    return checked_entries(enumerate(source, 1), "Hot words, row")


def _file_rows(path: Path, encoding: str) -> Iterable[tuple[int, Row]]:
    if path.suffix.lower() in (".xlsx", ".parquet", ".xls", ".ods", ".numbers"):
        return _table_rows(_read(path, encoding, _Fields()))
    lines = rereadable_lines(path, encoding)
    if (
        path.suffix.lower() != ".txt"
        and first_line(lines).startswith("[")
        and (names := _json_names(lines)) is not None
    ):
        return enumerate(names, 1)
    if ".json" in path.name.lower() or first_line(lines).startswith('{"') or _has_header(lines):
        return _table_rows(_read(path, encoding, _Fields()))
    return term_rows(path, enumerate(lines, 1))


def _json_names(lines: Iterable[str]) -> list[Row] | None:
    """A JSON array that is no table, since it is empty or has bare names in it."""
    try:
        rows = json.loads("\n".join(lines))
    except (ValueError, RecursionError):
        return None
    return None if rows and all(isinstance(row, dict) for row in rows) else rows


def _has_header(lines: Iterable[str]) -> bool:
    """Below the first line, a lone word such as 名称 is a term."""
    for at, line in enumerate(islice(filter(bare_term, lines), HEADER_SEARCH_ROWS)):
        cells = [cell for cell in (cell.strip(' "') for cell in re.split("[,\t;|，]", line)) if cell]
        if "name" in _Fields().roles(cells) and (at == 0 or len(cells) > 1) and not any(map(str.isdigit, cells)):
            return True
    return False


def _table_rows(table: Table) -> Iterator[tuple[int, Row]]:
    if "name" not in table.roles:
        raise TongyinError(f"{table.path} has no name column; its columns are {', '.join(table.header):.200}.")
    return ((row.line, {role: table.value(row, role) for role in table.roles}) for row in table.rows)


def read_terms(path: StrPath, encoding: str = "utf-8") -> list[str]:
    terms = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        term = line.strip().strip(",;").strip('"')
        if not term or term.startswith("#"):
            continue
        if re.search(r"[\t,;|，；、]|\s[\d.]+$", term):
            raise error_at(path, number, f"{term[:40]!r} has several fields. The file must hold one term a line.")
        if len(term) > LONGEST_NAME:
            raise error_at(path, number, f"a term has at most {LONGEST_NAME} characters; this has {len(term)}.")
        terms.append(term)
    return list(dict.fromkeys(terms))


def read_hotwords(path: StrPath, encoding: str = "utf-8") -> list[str]:
    # Latin terms may stand in the list, as they do in a list of contacts. They have no sound to match.
    terms = [term for term in read_terms(path, encoding) if HAN_RUN.search(term)]
    if not terms:
        raise TongyinError(f"{path} lists no Chinese terms. A hot-word file holds one term a line.")
    return terms
