"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import logging
import warnings
import zlib
from bisect import bisect_right
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError, require_extra
from tongyin.formats.files import require_holdable
from tongyin.formats.tables.arrow import seekable
from tongyin.formats.tables.cells import Unreadable, is_blank
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import Cells, filled, find_header
from tongyin.formats.tables.sheet_layout import MAX_CELLS, Layout, TooManyCellsError, read_layout
from tongyin.formats.tables.sheet_values import shown

log = logging.getLogger(__name__)

_DAMAGE = (
    BadZipFile, zlib.error, ExpatError, EOFError, OSError, LookupError, ValueError, TypeError, SyntaxError,
    RuntimeError, ArithmeticError, AttributeError,
)  # fmt: skip


@dataclass
class _Sheet:
    title: str
    is_visible: bool
    rows: list[Cells] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def sheet_cells(path: Path, naming: Columns) -> list[Cells]:
    """Of the one visible sheet that holds a table. Whatever else the workbook holds is named in a warning."""
    require_extra("tables", "openpyxl")
    try:
        sheets = [sheet for sheet in _sheets(path) if sheet.rows]
    except TongyinError:
        raise
    except TooManyCellsError:
        raise TongyinError(f"{path} has a sheet of more than {MAX_CELLS:,} cells, the limit. Save it as CSV.") from None
    except _DAMAGE as error:
        raise TongyinError(f"{path} is not a readable xlsx workbook: {error}") from None
    visible = [sheet for sheet in sheets if sheet.is_visible]
    usable = [sheet for sheet in visible if naming.in_order or find_header(sheet.rows, naming)[0]]
    if len(usable) > 1:
        raise TongyinError(
            f"{path} has data on several sheets ({', '.join(sheet.title for sheet in usable)}). "
            "Hide all but one, or save one as a file of its own."
        )
    chosen = next(iter(usable or visible), _Sheet("", is_visible=True))
    others = [
        f"the sheet {sheet.title}, which {'has no known header' if sheet.is_visible else 'is hidden'}"
        for sheet in sheets
        if sheet is not chosen
    ]
    for part in chosen.left_out + others:
        log.warning("%s: left out %s.", path, part)
    return chosen.rows


def _sheets(path: Path) -> list[_Sheet]:
    import openpyxl

    source = seekable(path)
    with ZipFile(source) as archive:
        require_holdable(path, unpacked=sum(part.file_size for part in archive.infolist()))
    # It warns of styles and extensions that it would not write back, and nothing is written here.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(source, read_only=True, data_only=True)) as book,
    ):
        return [_read_sheet(sheet) for sheet in book.worksheets]


def _read_sheet(worksheet: Any) -> _Sheet:
    from openpyxl.utils import get_column_letter

    with worksheet._get_source() as source:
        layout = read_layout(source)
    worksheet.reset_dimensions()  # some programs record a wrong size, which would cut the table
    rows: dict[int, list[Any]] = {}
    for number, written in enumerate(worksheet.rows, 1):
        cells = list(map(shown, written))
        for at in (at for at, cell in enumerate(cells) if cell is None and (number, at + 1) in layout.formulas):
            problem = f"cell {get_column_letter(at + 1)}{number} holds a formula with no stored value."
            cells[at] = Unreadable("", f"{problem} Open the workbook in a spreadsheet and save it.")
        if any(cell is not None for cell in cells):
            rows[number] = cells
    _fill_merged(rows, layout)
    sheet = _Sheet(worksheet.title, worksheet.sheet_state == "visible")
    if (last := max(rows, default=0)) in layout.total_rows:
        del rows[last]
        sheet.left_out.append(f"row {last}, which is a total")
    if hidden := sorted(layout.hidden_rows & rows.keys()):
        sheet.left_out.append(f"{len(hidden)} hidden or filtered rows, from row {hidden[0]} on")
    used = {at for cells in rows.values() for at, cell in enumerate(cells, 1) if not is_blank(cell)}
    for at in sorted(used & layout.hidden_columns):
        name = next(cells[at - 1] for cells in rows.values() if len(cells) >= at and not is_blank(cells[at - 1]))
        sheet.left_out.append(f"the hidden column {get_column_letter(at)} ({name!s:.40})")
    sheet.rows = list(
        filled(
            (number, [cell for at, cell in enumerate(cells, 1) if at not in layout.hidden_columns])
            for number, cells in rows.items()
            if number not in layout.hidden_rows
        )
    )
    return sheet


def _fill_merged(rows: dict[int, list[Any]], layout: Layout) -> None:
    """A label merged over several rows belongs to each of them."""
    numbers = list(rows)
    for column, top, bottom in layout.merged:
        if len(rows.get(top, ())) >= column:
            for number in numbers[bisect_right(numbers, top) : bisect_right(numbers, bottom)]:
                rows[number] += [None] * (column - len(rows[number]))
                rows[number][column - 1] = rows[top][column - 1]
