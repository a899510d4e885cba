"""Tables as lines of text, with whatever separator the header uses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import Format, Reread, bare, suffix_of
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, Cells, filled, find_header, from_cells, width
from tongyin.io.tables.table import Columns, Table

SEPARATORS = ",\t;|，"
MAX_CELL_CHARACTERS = 131_072  # that of Python's csv module
# Spreadsheets run a cell that starts like this, unless it is a plain number or an apostrophe comes first.
FORMULA = re.compile(r"'*[\t\r\n ]*(?:[=@]|[+-](?![\d.]*$))")
# The five-star OpenRice set has no header: each line is a rating, two tabs and a review.
_STAR_RATING = re.compile(r"[1-5]\t\t[^\t]")
_EXCEL_HINT = re.compile("sep=.")
_TOO_LONG = f"a cell has more than {MAX_CELL_CHARACTERS:,} characters, the limit"


class Dialect(NamedTuple):
    separator: str | None  # None where no separator reveals a header
    quoted: bool = True  # whether quotes around a cell are no part of it
    spaced: bool = False  # whether a space follows each separator


def read_separated(path: Path, written: Iterable[str], naming: Columns) -> Table:
    """`written` are the lines with their ends, and are read more than once."""
    lines = _less_hint(written)
    if not naming.renamed and naming.in_order in ((), ("label", "text")) and is_star_ratings(_top(lines)):
        rows = Reread(lambda: _split_plainly(path, lines, "\t+", 1))
        return from_cells(path, rows, Columns(("label", "text")), Format.SEPARATED)
    dialect = find_dialect(path, written, naming)
    return from_cells(path, Reread(lambda: _split(path, lines, dialect)), naming, Format.SEPARATED)


def separated_cells(path: Path, lines: Sequence[str], separator: str) -> Iterator[Cells]:
    """The rows of a list whose separator is known. A space after it is no part of a cell."""
    dialect = Dialect(separator, spaced=True)
    return _split(
        path, lines, dialect._replace(quoted=separator != "\t" or _quotes_enclose_cells(path, lines, dialect))
    )


def _less_hint(lines: Iterable[str]) -> Iterable[str]:
    return Reread(
        lambda: (line if at or not _EXCEL_HINT.fullmatch(bare(line)) else "" for at, line in enumerate(lines))
    )


def _top(lines: Iterable[str]) -> list[str]:
    """With the blank lines among them, which set a title apart."""
    top: list[str] = []
    for line in map(bare, lines):
        if line.strip() or (top and top[-1]):
            top.append(line if line.strip() else "")
        if sum(map(bool, top)) == HEADER_SEARCH_ROWS:
            break
    return top


def is_star_ratings(top: Sequence[str]) -> bool:
    return any(top) and all(map(_STAR_RATING.match, filter(None, top)))


def _rows_by(separator: str, top: Sequence[str]) -> list[Cells]:
    cells = (next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []) for line in top)
    return list(filled(enumerate(cells)))


def has_header(top: Sequence[str], naming: Columns) -> bool:
    """Whether text that could as well be prose is a table: it names several columns, and the rows below fill them."""
    for separator in SEPARATORS:
        rows = _rows_by(separator, top[:HEADER_SEARCH_ROWS])
        roles, index = find_header(rows, naming)
        if roles and width(header := rows[index][1]) > 1:
            fitting = [len(cells) == len(header) for _, cells in rows[index + 1 :]]
            # A sentence may start with 内容 and a comma, but hardly with `text` and one.
            is_certain = roles > 1 and all(str(name).isascii() for name in header)
            # Lines of prose above such a row are texts, where a table would have a title.
            is_under_prose = index > 0 and roles == 1 and not any(str(cell).isascii() for cell in rows[-1][1])
            may_be_prose = (roles == 1 and separator == "，") or (is_under_prose and separator != "\t")
            if is_certain or (not may_be_prose and 2 * sum(fitting) > len(fitting)):
                return True
    return False


def find_dialect(path: Path, written: Iterable[str], naming: Columns) -> Dialect:
    lines = _less_hint(written)
    top = _top(lines)
    separator = _separator(top, naming, usual="," if suffix_of(path) == ".csv" else "\t")
    if separator is None:
        return Dialect(None, quoted=False)
    dialect = Dialect(separator, spaced=not any(separator in line.replace(f"{separator} ", "") for line in lines))
    if separator != "\t" or _has_quoted_header(top, naming) or _quotes_enclose_cells(path, lines, dialect):
        return dialect
    return Dialect(separator, quoted=False)


def _has_quoted_header(top: Sequence[str], naming: Columns) -> bool:
    return bool(re.fullmatch(r'"[^"]*"(\t"[^"]*")*', top[0]) and find_header(_rows_by("\t", top[:1]), naming)[0])


def _quotes_enclose_cells(path: Path, lines: Iterable[str], dialect: Dialect) -> bool:
    """Programs write TSV with no quoting at all, so a quote there can be part of the text."""
    try:
        cells = (cell for _, row in _split_quoted(path, lines, dialect) for cell in row)
        may_swallow_rows = sum("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    except TongyinError:
        return False
    return not may_swallow_rows or len({line.count("\t") for line in lines if "\t" in line}) > 1


def _separator(top: Sequence[str], naming: Columns, usual: str) -> str | None:
    def fit(separator: str) -> tuple[int, int]:
        rows = _rows_by(separator, top)
        if naming.in_order:
            return sum(len(cells) == len(naming.in_order) for _, cells in rows), 0
        roles, index = find_header(rows, naming)
        return roles, len(rows[index][1]) if roles else 0

    if not top:
        return None
    if naming.in_order and all("\t" in line for line in top if line):  # commas are also found in text, and tabs are not
        return "\t"
    best = max(usual + SEPARATORS, key=fit)
    return best if naming.in_order or fit(best)[0] else None


def _split(path: Path, lines: Iterable[str], dialect: Dialect) -> Iterator[Cells]:
    if dialect.separator is None:
        return enumerate(([bare(line)] for line in lines), 1)
    return _split_quoted(path, lines, dialect) if dialect.quoted else _split_plainly(path, lines, dialect.separator)


def _split_plainly(path: Path, lines: Iterable[str], pattern: str, most: int = 0) -> Iterator[Cells]:
    for number, line in enumerate(lines, 1):
        cells = re.split(pattern, bare(line), maxsplit=most)
        if len(line) > MAX_CELL_CHARACTERS and max(map(len, cells)) > MAX_CELL_CHARACTERS:
            raise error_at(path, number, f"{_TOO_LONG}.")
        yield number, cells


def _split_quoted(path: Path, lines: Iterable[str], dialect: Dialect) -> Iterator[Cells]:
    start = 1
    # Files joined end to end have a byte-order mark at the start of a row.
    unmarked = (line.removeprefix("\ufeff") if at == start else line for at, line in enumerate(lines, 1))
    reader = csv.reader(unmarked, delimiter=dialect.separator or ",", strict=True, skipinitialspace=dialect.spaced)
    try:
        for cells in reader:
            yield start, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise error_at(path, start, f"{_TOO_LONG}, or a quote is not closed.") from None
        raise error_at(path, start, f"a quote is not closed or not doubled ({error}).") from None
