"""From rows of cells to a table: find the header among the first rows, or take it from `--columns`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import Reread
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.table import Row, Table, cell_text

log = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 20

# A row's line, and its cells.
Cells = tuple[int, Sequence[Any]]


class NoHeaderError(TongyinError):
    """The file is text, but no row near its top names its columns."""


def filled(rows: Iterable[Cells]) -> Iterator[Cells]:
    return ((line, cells) for line, cells in rows if any(_names(cells)))


def _names(cells: Sequence[Any]) -> list[str]:
    return [cell_text(cell).strip() for cell in cells]


def find_header(rows: Sequence[Cells], naming: Columns) -> tuple[int, int]:
    """How many roles the likeliest header row names, and its index."""
    best = (0, 0)
    for index, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        roles = len(naming.roles(_names(cells)))
        # One familiar word further down is more likely a value, such as the label "text", than a header.
        is_value = roles == 1 and any(sum(map(bool, _names(above))) > 1 for _, above in rows[:index])
        if roles > best[0] and not is_value:
            best = (roles, index)
    return best


def from_cells(path: Path, rows: Iterable[Cells], naming: Columns) -> Table:
    """`rows` are read more than once."""
    top = list(islice(filled(rows), HEADER_SEARCH_ROWS))
    if not top:
        raise TongyinError(f"{path} is empty.")
    roles, index = find_header(top, naming)
    if naming.in_order:
        header = naming.header()
        above = index + 1 if roles and roles >= len(naming.roles(header)) else 0
    elif roles:
        header, above = _names(top[index][1]), index + 1
        if repeated := naming.repeated(header):
            raise error_at(path, top[index][0], f"two columns are called {repeated}.")
        if index:
            log.warning("%s: the header is on line %d; what is above it was skipped.", path, top[index][0])
    else:
        raise NoHeaderError(
            f"{path}, line {top[0][0]}: no known column names in {' '.join(_names(top[0][1]))[:60]!r}. "
            "If the file has no header, name its columns in order, as in --columns text,label or _,source,target. "
            "If its header has other names, pass --columns text=NAME,label=NAME."
        )
    while not header[-1]:
        header.pop()

    def body() -> Iterator[Row]:
        for line, cells in islice(filled(rows), above, None):
            names = _names(cells)
            if any(names[len(header) :]):
                problem = f"{len(cells)} cells for {len(header)} columns."
                raise error_at(path, line, f"{problem} Put quotes around text that holds the separator.")
            if names != header:  # files joined end to end repeat their header
                yield Row(line, dict(zip(header, cells, strict=False)))

    return Table(path, header, naming.roles(header), Reread(body))
