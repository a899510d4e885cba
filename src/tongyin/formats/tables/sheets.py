"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import re
import warnings
import zlib
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError
from tongyin.formats.files import require_holdable
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import Cells, filled, find_header

_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, LookupError, ValueError, TypeError, SyntaxError, RuntimeError)


def sheet_cells(path: Path, naming: Columns) -> list[Cells]:
    """Of the one visible sheet that holds a table."""
    try:
        sheets = _visible_sheets(path)
    except TongyinError:
        raise
    except _DAMAGE as error:
        raise TongyinError(f"{path} is not a readable xlsx workbook: {error}") from None
    usable = [title for title, rows in sheets.items() if rows and (naming.in_order or find_header(rows, naming)[0])]
    if len(usable) > 1:
        raise TongyinError(f"{path} has data on several sheets ({', '.join(usable)}). Save one as a file of its own.")
    return sheets[usable[0]] if usable else next(filter(None, sheets.values()), [])


def _visible_sheets(path: Path) -> dict[str, list[Cells]]:
    import openpyxl

    with ZipFile(path) as archive:
        require_holdable(path, unpacked=sum(part.file_size for part in archive.infolist()))
    sheets = {}
    # It warns of styles and extensions that it would not write back, and nothing is written here.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table
            sheets[sheet.title] = list(filled(enumerate((list(map(_shown, row)) for row in sheet.rows), 1)))
    return sheets


def _shown(cell: Any) -> Any:
    """A format such as 00 is how a sheet shows the label 01."""
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
