"""Tables as lines of text, with whatever separator the header uses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import Format, Reread, bare, suffix_of
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, CellRow, filled, find_header, from_cells, width
from tongyin.io.tables.table import Columns, Table

SEPARATORS = ",\t;|，"
MAX_CELL_CHARACTERS = 131_072  # that of Python's csv module
# Spreadsheets run a cell that starts like this, unless it is a plain number or an apostrophe comes first.
FORMULA = re.compile(r"'*[\t\r\n ]*(?:[=@]|[+-](?![\d.]*$))")
_EXCEL_HINT = re.compile("sep=.")
_TOO_LONG = f"a cell has more than {MAX_CELL_CHARACTERS:,} characters, the limit"


class Dialect(NamedTuple):
    separator: str | None  # None where no separator reveals a header
    quoted: bool = True  # whether quotes around a cell are no part of it
    spaced: bool = False  # whether a space follows each separator


def read_separated(path: Path, written: Iterable[str], naming: Columns) -> Table:
    """Read CSV or TSV. `written` are the lines with their ends, and are read more than once."""
    lines = _without_hint(written)
    dialect = find_dialect(path, written, naming)
    return from_cells(path, Reread(lambda: _split(path, lines, dialect)), naming, Format.SEPARATED)


def separated_cells(path: Path, lines: Sequence[str], separator: str) -> Iterator[CellRow]:
    """Yield the rows of a list whose separator is known. A space after it is no part of a cell."""
    dialect = Dialect(separator, spaced=True)
    is_quoted = separator != "\t" or _quotes_enclose_cells(path, lines, dialect)
    return _split(path, lines, dialect._replace(quoted=is_quoted))


def has_header(path: Path, top: Sequence[str], naming: Columns) -> bool:
    """Return whether a file whose name says only that it is text has a table's header. Refuse one that may have."""
    return any(_has_header_with(separator, path, top[:HEADER_SEARCH_ROWS], naming) for separator in SEPARATORS)


def _has_header_with(separator: str, path: Path, top: Sequence[str], naming: Columns) -> bool:
    rows = _rows_by(separator, top)
    header = find_header(rows, naming)
    if header is None or width(header.cells) < 2:
        return False
    if header.known_columns > 1 and _is_ascii(header.cells):
        return True
    body = rows[header.position + 1 :]
    fitting = [row.cells for row in body if len(row.cells) == len(header.cells)]
    if 2 * len(fitting) <= len(body):
        return False
    if header.known_columns > 1 or separator == "\t":
        return True
    # A sentence too may start with 内容 and a comma. The Chinese comma is that of prose.
    if separator == "，":
        return False
    # Prose has no line of Latin names, and no column of numbers or ids.
    if _is_ascii(header.cells) or any(map(_is_ascii, zip(*fitting, strict=True))):
        return True
    raise TongyinError(
        f"{path} may be a table with the header {separator.join(header.cells)!r:.60}, or lines of text. "
        f"If it is a table, name it .csv. If it is text, write ， in place of {separator} in that line."
    )


def _is_ascii(cells: Sequence[str]) -> bool:
    return all(cell.isascii() for cell in cells)


def find_dialect(path: Path, written: Iterable[str], naming: Columns) -> Dialect:
    lines = _without_hint(written)
    top = _top(lines)
    separator = _separator(top, naming, usual="," if suffix_of(path) == ".csv" else "\t")
    if separator is None:
        return Dialect(None, quoted=False)
    is_always_spaced = not any(separator in line.replace(f"{separator} ", "") for line in lines)
    dialect = Dialect(separator, spaced=is_always_spaced)
    if separator != "\t" or _has_quoted_header(top, naming) or _quotes_enclose_cells(path, lines, dialect):
        return dialect
    return Dialect(separator, quoted=False)


def _without_hint(lines: Iterable[str]) -> Iterable[str]:
    """Return the lines with an empty one in place of Excel's `sep=;`."""

    def read() -> Iterator[str]:
        for at, line in enumerate(lines):
            yield "" if at == 0 and _EXCEL_HINT.fullmatch(bare(line)) else line

    return Reread(read)


def _top(lines: Iterable[str]) -> list[str]:
    """Return the first lines, with the blank ones among them that set a title apart."""
    top: list[str] = []
    for line in map(bare, lines):
        if line.strip():
            top.append(line)
        elif top and top[-1]:
            top.append("")
        if sum(map(bool, top)) == HEADER_SEARCH_ROWS:
            break
    return top


def _rows_by(separator: str, top: Sequence[str]) -> list[CellRow]:
    cells = (next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []) for line in top)
    return list(filled(enumerate(cells)))


def _has_quoted_header(top: Sequence[str], naming: Columns) -> bool:
    return bool(re.fullmatch(r'"[^"]*"(\t"[^"]*")*', top[0]) and find_header(_rows_by("\t", top[:1]), naming))


def _quotes_enclose_cells(path: Path, lines: Iterable[str], dialect: Dialect) -> bool:
    """Return whether quotes are syntax. Programs write TSV with no quoting at all, so there they can be text."""
    try:
        cells = (cell for row in _split_quoted(path, lines, dialect) for cell in row.cells)
        may_swallow_rows = sum("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    except TongyinError:
        return False
    return not may_swallow_rows or len({line.count("\t") for line in lines if "\t" in line}) > 1


def _separator(top: Sequence[str], naming: Columns, usual: str) -> str | None:
    if not top:
        return None
    candidates = {separator: _rows_by(separator, top) for separator in usual + SEPARATORS}
    if naming.in_order:
        if all("\t" in line for line in top if line):  # Commas are also found in text, and tabs are not.
            return "\t"
        columns = len(naming.in_order)
        return max(candidates, key=lambda each: sum(len(row.cells) == columns for row in candidates[each]))
    sizes = {}
    for separator, rows in candidates.items():
        header = find_header(rows, naming)
        if header:
            sizes[separator] = (header.known_columns, len(header.cells))
    return max(sizes, key=sizes.__getitem__, default=None)


def _split(path: Path, lines: Iterable[str], dialect: Dialect) -> Iterator[CellRow]:
    if dialect.separator is None:
        return (CellRow(number, [bare(line)]) for number, line in enumerate(lines, 1))
    return _split_quoted(path, lines, dialect) if dialect.quoted else _split_plainly(path, lines, dialect.separator)


def _split_plainly(path: Path, lines: Iterable[str], separator: str) -> Iterator[CellRow]:
    for number, line in enumerate(lines, 1):
        cells = bare(line).split(separator)
        if len(line) > MAX_CELL_CHARACTERS and max(map(len, cells)) > MAX_CELL_CHARACTERS:
            raise error_at(path, number, f"{_TOO_LONG}.")
        yield CellRow(number, cells)


def _split_quoted(path: Path, lines: Iterable[str], dialect: Dialect) -> Iterator[CellRow]:
    start = 1
    # Files joined end to end have a byte-order mark at the start of a row.
    unmarked = (line.removeprefix("\ufeff") if at == start else line for at, line in enumerate(lines, 1))
    reader = csv.reader(unmarked, delimiter=dialect.separator or ",", strict=True, skipinitialspace=dialect.spaced)
    try:
        for cells in reader:
            yield CellRow(start, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells])
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise error_at(path, start, f"{_TOO_LONG}, or a quote is not closed.") from None
        raise error_at(path, start, f"a quote is not closed or not doubled ({error}).") from None
