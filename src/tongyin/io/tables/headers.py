"""From rows of cells to a table: find the header among the first rows, or take it from `--columns`."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.files import Format, Reread
from tongyin.io.tables.table import SKIPPED, Columns, Row, Table, cell_text, distinct_names, is_blank

log = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 20
# A title may be as wide as the header, as "Exported, 2024-03-01" is. More such rows than this are data.
MOST_WIDE_ROWS_ABOVE = 5
# As a pair, these name a corrector's columns. Alone, one is a label.
_VERDICTS = ("正确", "正確", "错误", "錯誤")
_TOTAL = re.compile(r"((grand |sub)?totals?|[合总總小][计計]|[汇匯][总總])[:：]?", re.IGNORECASE)
_FIGURE = re.compile(r"[-+\d.,% ]+[条條个個]?|=.*")


# A row's line and its cells, as any reader may give them.
Cells = tuple[int, Sequence[Any]]


class CellRow(NamedTuple):
    """A row whose cells have no names yet."""

    line: int
    cells: Sequence[Any]


class Header(NamedTuple):
    position: int  # among the rows that were searched
    cells: Sequence[Any]
    known_columns: int


class NoHeaderError(TongyinError):
    """The file is text, but no row near its top names its columns."""


def filled(rows: Iterable[Cells]) -> Iterator[CellRow]:
    """Yield the rows that are not empty."""
    return (CellRow(line, cells) for line, cells in rows if not all(map(is_blank, cells)))


def width(cells: Sequence[Any]) -> int:
    """Return the number of cells that are not empty."""
    return len(cells) - sum(map(is_blank, cells))


def stripped_texts(cells: Sequence[Any]) -> list[str]:
    return [cell_text(cell).strip() for cell in cells]


def is_total(cells: Sequence[Any]) -> bool:
    first, *figures = filter(None, stripped_texts(cells))
    return bool(figures and _TOTAL.fullmatch(first)) and all(map(_FIGURE.fullmatch, figures))


def find_header(rows: Sequence[CellRow], naming: Columns) -> Header | None:
    """Return the first of the rows that name the most known columns, if any names one."""
    best = None
    for position, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        roles = naming.roles(stripped_texts(row.cells))
        count = len(set(roles.values()))
        is_verdict = count == 1 and (roles.get("source") or roles.get("target")) in _VERDICTS and not naming.renamed
        is_better = count > (best.known_columns if best else 0)
        if is_better and not is_verdict and _has_only_titles_above(row, rows[:position], naming):
            best = Header(position, row.cells, count)
    return best


def _has_only_titles_above(row: CellRow, above: Sequence[CellRow], naming: Columns) -> bool:
    """Return False for a row of data whose words, such as 内容 or "text", happen to be the names of columns."""
    names = stripped_texts(row.cells)
    roles = naming.roles(names)
    names_one_column = len(set(roles.values())) == 1
    is_one_cell = width(row.cells) == 1
    has_columns_above = any(width(title.cells) > 1 for title in above)
    if has_columns_above and (is_one_cell or (names_one_column and not "".join(names).isascii())):
        return False
    as_wide = [title.cells for title in above if width(title.cells) >= width(row.cells)]
    if not as_wide or (len(above) == 1 and is_one_cell):
        return True
    has_header_above = any("text" in naming.roles(stripped_texts(cells)) for cells in as_wide)
    if (names_one_column and not is_one_cell) or len(as_wide) > MOST_WIDE_ROWS_ABOVE or has_header_above:
        return False
    follows_empty_row = above[-1].line < row.line - 1
    return follows_empty_row or bool(naming.renamed) or all(map(str.isascii, roles.values()))


def _header_among_named(top: Sequence[CellRow], naming: Columns) -> int | None:
    """Return the position of a header that a file has although `--columns text,label` named its columns."""
    has_one_column = len(naming.in_order) == 1
    position = next((at for at, row in enumerate(top) if width(row.cells) > 1 or has_one_column), 0)
    names = stripped_texts(top[position].cells)
    named = [(role, name) for role, name in zip_longest(naming.in_order, names) if role not in (None, SKIPPED)]
    for role, name in named:
        roles = naming.roles([name or ""])
        # A Chinese word such as 正确 is as likely a value as a name, unless it names the very role that was given.
        if not (role in roles or (roles and name.isascii())):
            return None
    return position if named else None


def _header_of(path: Path, top: Sequence[CellRow], naming: Columns) -> tuple[list[str], int]:
    """Return the names of the columns as written, and how many of the first filled rows are not data."""
    if not top:
        raise TongyinError(f"{path} is empty.")
    if naming.in_order:
        names = naming.header()
        position = _header_among_named(top, naming)
        if position is None:
            return names, 0
        # A column keeps its own name, unless that would give it another role.
        for at, (role, name) in enumerate(zip(naming.in_order, stripped_texts(top[position].cells), strict=False)):
            if list(naming.roles([name])) == ([] if role == SKIPPED else [role]):
                names[at] = name
    else:
        header = find_header(top, naming)
        if header is None:
            first_row = " ".join(stripped_texts(top[0].cells))
            raise NoHeaderError(
                f"{place(path, top[0].line)}: no known column names in {first_row[:60]!r}. "
                "If the file has no header, name its columns in order, as in --columns text,label or _,source,target. "
                "If its header has other names, pass --columns text=NAME,label=NAME."
            )
        position = header.position
        names = stripped_texts(header.cells)
        naming.require_distinct(names, place(path, top[position].line))
    if position:
        log.warning("%s: the header is on line %d; what is above it was skipped.", path, top[position].line)
    return names, position + 1


def from_cells(path: Path, rows: Iterable[Cells], naming: Columns, found: Format) -> Table:
    """Return the table under the header. `rows` are read more than once."""
    top = list(islice(filled(rows), HEADER_SEARCH_ROWS))
    names, rows_above = _header_of(path, top, naming)
    written_header = [name.casefold() for name in stripped_texts(top[rows_above - 1].cells)]
    named_columns = _last_filled(names)
    allowed_columns = len(names)
    if found is Format.XLSX and not naming.in_order:  # A sheet's cells cannot have been split by mistake.
        allowed_columns = max(len(cells) for _, cells in rows)
    if allowed_columns > named_columns:
        used = max((_last_filled(row.cells) for row in islice(filled(rows), rows_above, None)), default=0)
        names = (names + [""] * allowed_columns)[: max(named_columns, min(used, allowed_columns))]
    header, written_names = distinct_names(names)

    @cache
    def warn_once(line: int, message: str) -> None:
        log.warning("%s: %s", place(path, line), message)

    def body() -> Iterator[Row]:
        for line, cells in _without_total(islice(filled(rows), rows_above, None), len(header), warn_once):
            if len(cells) > allowed_columns and _last_filled(cells) > named_columns:
                problem = f"{len(cells)} cells for {named_columns} columns."
                raise error_at(path, line, f"{problem} Put quotes around text that holds the separator.")
            if named_columns > 1 and rows_above and _repeats(written_header, cells):
                warn_once(line, "the header is repeated here, as in files joined end to end, and was skipped.")
            else:
                yield Row(line, dict(zip(header, cells, strict=False)))

    return Table(path, header, naming.roles(header), Reread(body), found, written_names)


def _last_filled(cells: Sequence[Any]) -> int:
    return next((at for at in range(len(cells), 0, -1) if not is_blank(cells[at - 1])), 0)


def _repeats(header: Sequence[str], cells: Sequence[Any]) -> bool:
    return all(name == cell_text(cell).strip().casefold() for name, cell in zip_longest(header, cells, fillvalue=""))


def _without_total(rows: Iterable[CellRow], columns: int, warn: Callable[[int, str], None]) -> Iterator[CellRow]:
    """Leave out a last row of totals. But `总计,2` is an example where other rows have the label 2."""
    earlier_numbers: set[tuple[int, str]] = set()
    last = None
    for row in rows:
        if last:
            earlier_numbers |= _small_numbers(last)
            yield last
        last = row
    if last is None:
        return
    numbers = _small_numbers(last)
    if columns > 1 and is_total(last.cells) and not (numbers and numbers <= earlier_numbers):
        warn(last.line, "the last row is a total, and was skipped.")
    else:
        yield last


def _small_numbers(row: CellRow) -> set[tuple[int, str]]:
    """Return each cell that could be a numbered label, with its column."""
    return {(at, cell) for at, cell in enumerate(stripped_texts(row.cells)) if len(cell) < 4 and cell.isdecimal()}
