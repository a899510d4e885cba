"""Tables as lines of text, with whatever separator the header uses."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import Reread
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, Cells, find_header, from_cells
from tongyin.formats.tables.table import Table

SEPARATORS = ",\t;|，"
# Spreadsheets run a cell that starts like this, unless it is a plain number or an apostrophe comes first.
FORMULA = re.compile(r"'*(?:[=@]|[+-](?![\d.]*$))")
# The five-star OpenRice set has no header: each line is a rating, two tabs and a review.
_STAR_RATING = re.compile(r"[1-5]\t\t[^\t]")
_EXCEL_HINT = re.compile("sep=.")


def read_separated(path: Path, written: Iterable[str], naming: Columns) -> Table:
    lines = Reread(lambda: (line if at or not _EXCEL_HINT.fullmatch(line) else "" for at, line in enumerate(written)))
    top = list(islice(filter(str.strip, lines), HEADER_SEARCH_ROWS))
    if not naming.renamed and naming.in_order in ((), ("label", "text")) and all(map(_STAR_RATING.match, top)):
        return from_cells(path, _split_plainly(lines, "\t+", 1), Columns(("label", "text")))
    separator = _separator(top, naming, usual="," if path.suffix.lower() == ".csv" else "\t")
    if separator is None:
        return from_cells(path, Reread(lambda: enumerate(([line] for line in lines), 1)), naming)
    spaced = not any(separator in line.replace(f"{separator} ", "") for line in lines)
    rows: Iterable[Cells] = Reread(lambda: _split_quoted(path, lines, separator, spaced))
    if separator == "\t":
        try:
            deque(rows, maxlen=0)
        except TongyinError:  # programs write TSV with no quoting at all, so a quote there can be part of the text
            rows = _split_plainly(lines, "\t")
    return from_cells(path, rows, naming)


def _separator(top: list[str], naming: Columns, usual: str) -> str | None:
    """None where no separator reveals a header."""

    def fit(separator: str) -> tuple[int, int]:
        rows = [(0, next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))) for line in top]
        if naming.in_order:
            return sum(len(cells) == len(naming.in_order) for _, cells in rows), 0
        roles, index = find_header(rows, naming)
        return roles, len(rows[index][1]) if roles else 0

    if naming.in_order and all("\t" in line for line in top):  # commas are also found in text, and tabs are not
        return "\t"
    best = max(usual + SEPARATORS, key=fit)
    return best if naming.in_order or fit(best)[0] else None


def _split_plainly(lines: Iterable[str], pattern: str, most: int = 0) -> Iterable[Cells]:
    return Reread(lambda: enumerate((re.split(pattern, line, maxsplit=most) for line in lines), 1))


def _split_quoted(path: Path, lines: Iterable[str], separator: str, spaced: bool) -> Iterator[Cells]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, strict=True, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            if separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
                raise csv.Error("a quote runs over several rows")
            yield line, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise error_at(path, line, f"a quote is not closed or not doubled, or a cell is too long ({error}).") from None
