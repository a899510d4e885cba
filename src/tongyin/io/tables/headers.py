"""From rows of cells to a table: find the header among the first rows, or take it from `--columns`."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.files import Format, Reread
from tongyin.io.tables.table import SKIPPED, Columns, Row, Table, cell_text, distinct_names, is_blank

log = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 20
# Such as "Exported, 2024-03-01". More rows than this that are as wide as the header are data.
MOST_WIDE_ROWS_ABOVE = 5
# As a pair, these name a corrector's columns. Alone, one is a label.
_VERDICTS = ("正确", "正確", "错误", "錯誤")
_TOTAL = re.compile(r"((grand |sub)?totals?|[合总總小][计計]|[汇匯][总總])[:：]?", re.IGNORECASE)
_FIGURE = re.compile(r"[-+\d.,% ]+[条條个個]?|=.*")

# A row's line, and its cells.
Cells = tuple[int, Sequence[Any]]


class NoHeaderError(TongyinError):
    """The file is text, but no row near its top names its columns."""


def filled(rows: Iterable[Cells]) -> Iterator[Cells]:
    return ((line, cells) for line, cells in rows if not all(map(is_blank, cells)))


def _names(cells: Sequence[Any]) -> list[str]:
    return [cell_text(cell).strip() for cell in cells]


def width(cells: Sequence[Any]) -> int:
    return len(cells) - sum(map(is_blank, cells))


def find_header(rows: Sequence[Cells], naming: Columns) -> tuple[int, int]:
    """How many roles the likeliest header row names, and its index."""
    best = (0, 0)
    for index, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        roles = naming.roles(_names(cells))
        count = len(set(roles.values()))
        is_verdict = count == 1 and (roles.get("source") or roles.get("target")) in _VERDICTS and not naming.renamed
        if count > best[0] and not is_verdict and _has_only_titles_above(rows, index, naming):
            best = (count, index)
    return best


def _has_only_titles_above(rows: Sequence[Cells], index: int, naming: Columns) -> bool:
    """Otherwise the row is data whose words, such as 内容 or "text", happen to be names of columns."""
    line, cells = rows[index]
    roles, above = naming.roles(_names(cells)), [cells for _, cells in rows[:index]]
    names_one = len(set(roles.values())) == 1
    if names_one and any(width(title) > 1 for title in above) and not "".join(_names(cells)).isascii():
        return False
    as_wide = [title for title in above if width(title) >= width(cells)]
    if width(cells) == 1 and any(width(title) > 1 for title in above):
        return False
    if not as_wide or (index == 1 and width(cells) == 1):
        return True
    if (
        (names_one and width(cells) > 1)
        or len(as_wide) > MOST_WIDE_ROWS_ABOVE
        or any("text" in naming.roles(_names(title)) for title in as_wide)
    ):
        return False
    return rows[index - 1][0] < line - 1 or bool(naming.renamed) or all(map(str.isascii, roles.values()))


def _header_among_named(top: Sequence[Cells], naming: Columns) -> int | None:
    """With `--columns text,label` a file may still have a header, which only titles can precede."""
    wanted = {at: role for at, role in enumerate(naming.in_order) if role != SKIPPED}
    index = next((at for at, (_, cells) in enumerate(top) if width(cells) > 1 or len(naming.in_order) == 1), 0)
    names = dict(enumerate(_names(top[index][1])))
    found = [(role, names.get(at, ""), naming.roles([names.get(at, "")])) for at, role in wanted.items()]
    # A Chinese word such as 正确 is as likely a value as a name, unless it names the very role that was given.
    is_header = all(role in roles or (roles and name.isascii()) for role, name, roles in found)
    return index if found and is_header else None


def header_of(path: Path, top: Sequence[Cells], naming: Columns) -> tuple[list[str], int]:
    """The names of the columns as written, and how many of the first filled rows are not data."""
    if not top:
        raise TongyinError(f"{path} is empty.")
    if naming.in_order:
        header, index = naming.header(), _header_among_named(top, naming)
        if index is None:
            return header, 0
        # A column keeps its own name, unless that would give it another role.
        for at, name in enumerate(_names(top[index][1])[: len(header)]):
            if list(naming.roles([name])) == [naming.in_order[at]] * (naming.in_order[at] != SKIPPED):
                header[at] = name
    else:
        roles, index = find_header(top, naming)
        if not roles:
            raise NoHeaderError(
                f"{place(path, top[0][0])}: no known column names in {' '.join(_names(top[0][1]))[:60]!r}. "
                "If the file has no header, name its columns in order, as in --columns text,label or _,source,target. "
                "If its header has other names, pass --columns text=NAME,label=NAME."
            )
        header = _names(top[index][1])
        if repeated := naming.repeated(header):
            raise error_at(path, top[index][0], f"two columns are called {repeated}.")
    if index:
        log.warning("%s: the header is on line %d; what is above it was skipped.", path, top[index][0])
    return header, index + 1


def from_cells(path: Path, rows: Iterable[Cells], naming: Columns, found: Format) -> Table:
    """`rows` are read more than once."""
    top = list(islice(filled(rows), HEADER_SEARCH_ROWS))
    names, above = header_of(path, top, naming)
    written_header, stated = [name.casefold() for name in _names(top[above - 1][1])], len(names)
    named = max((at for at, name in enumerate(names, 1) if name), default=0)
    if found is Format.XLSX and not naming.in_order:  # a sheet's cells cannot have been split by mistake
        stated = max(len(cells) for _, cells in rows)
    if stated > named:
        used = max((_last_filled(cells) for _, cells in islice(filled(rows), above, None)), default=0)
        names = (names + [""] * stated)[: max(named, min(used, stated))]
    header, written_names = distinct_names(names)
    warn_once = cache(lambda line, message: log.warning("%s: %s", place(path, line), message))

    def body() -> Iterator[Row]:
        for line, cells in _less_total(islice(filled(rows), above, None), len(header), warn_once):
            if len(cells) > stated and _last_filled(cells) > named:
                problem = f"{len(cells)} cells for {named} columns."
                raise error_at(path, line, f"{problem} Put quotes around text that holds the separator.")
            if named > 1 and above and _repeats(written_header, cells):
                warn_once(line, "the header is repeated here, as in files joined end to end, and was skipped.")
            else:
                yield Row(line, dict(zip(header, cells, strict=False)))

    return Table(path, header, naming.roles(header), Reread(body), found, written_names)


def _last_filled(cells: Sequence[Any]) -> int:
    return next((at for at in range(len(cells), 0, -1) if not is_blank(cells[at - 1])), 0)


def _repeats(header: Sequence[str], cells: Sequence[Any]) -> bool:
    return all(name == cell_text(cell).strip().casefold() for name, cell in zip_longest(header, cells, fillvalue=""))


def _less_total(rows: Iterable[Cells], columns: int, warn: Callable[[int, str], None]) -> Iterator[Cells]:
    """`总计,2` is an example in a table whose labels are numbers, unless no other row has that label."""
    figures: set[tuple[int, str]] = set()
    for row, following in pairwise(chain(rows, [None])):
        line, cells = row or (0, [])
        own = {(at, cell) for at, cell in enumerate(_names(cells)) if len(cell) < 4 and cell.isdecimal()}
        if following is None and columns > 1 and is_total(cells) and not (own and own <= figures):
            warn(line, "the last row is a total, and was skipped.")
        else:
            figures |= own
            yield line, cells


def is_total(cells: Sequence[Any]) -> bool:
    first, *figures = filter(None, _names(cells))
    return bool(figures and _TOTAL.fullmatch(first)) and all(map(_FIGURE.fullmatch, figures))
