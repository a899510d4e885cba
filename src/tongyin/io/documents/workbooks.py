"""The prose in an xlsx workbook, which is edited in its XML because openpyxl would lose its charts."""

import html
import logging
import re
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.io.documents.cells import Cell, prose_columns, table_prose
from tongyin.io.documents.prose import Document, Part, Place, Prose, Run, runs_between
from tongyin.io.files import Format, Reread
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, CellRow, filled, find_header, from_cells
from tongyin.io.tables.table import Columns, Table
from tongyin.io.tables.xlsx import Sheet, SheetCell, Workbook, column_letters, open_xlsx

log = logging.getLogger(__name__)

# Excel writes a control character as _x000D_.
_ESCAPE = re.compile(r"&#?\w{1,8};|_x(?P<code>[0-9A-Fa-f]{4})_|<!\[CDATA\[|\]\]>")
_CALCULATION = re.compile(r"<(?:\w+:)?calcPr\b(?![^>]*fullCalcOnLoad)")


def open_workbook(path: Path, naming: Columns, scratch: Path) -> Document:
    """Return the visible sheets that have a text column as a document. The members are unpacked in `scratch`."""
    with open_xlsx(path) as workbook:
        files = {name: scratch / f"member-{at}" for at, name in enumerate(workbook.archive.namelist())}
        for name, file in files.items():
            with workbook.archive.open(name) as packed, file.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
        tables = _prepared_tables(workbook, files, naming)
    parts = [
        Part(name, file, "utf-8", partial(table_prose, tables[name], naming) if name in tables else tuple)
        for name, file in files.items()
    ]
    return Document(parts, Format.XLSX, "utf-8", zipped=True)


def _prepared_tables(workbook: Workbook, files: dict[str, Path], naming: Columns) -> dict[str, Table]:
    """Return the sheets that have a text column, by their members' names. Their files get their strings inline."""
    path = workbook.path
    tables = {}
    passed_over = []
    has_formulas = False
    for sheet in workbook.sheets():
        has_formulas = has_formulas or sheet.has_formulas()
        rows = Reread(partial(_rows, sheet))
        top = list(islice(filled(rows), HEADER_SEARCH_ROWS))
        if not top:
            continue
        if sheet.is_visible and (naming.in_order or _has_text_column(top, naming)):
            tables[sheet.member] = from_cells(Path(f"{path}, sheet {sheet.title}"), rows, naming, Format.XLSX)
            files[sheet.member].write_bytes(sheet.xml.encode())
        else:
            passed_over.append(sheet.title)
    if passed_over and not tables:
        raise TongyinError(
            f"{path} has no visible sheet with a text column. Call one text, or pass --columns text=NAME. "
            "If there is no header, name the columns in order, as in --columns _,text."
        )
    if passed_over:
        message = "%s: hidden sheets and those with no text column stay as they are: %s."
        log.warning(message, path, ", ".join(passed_over))
    if has_formulas:  # A formula's stored value may quote a cell that is corrected.
        recalculated = _CALCULATION.sub(r'\g<0> fullCalcOnLoad="1"', workbook.xml_of(workbook.member))
        files[workbook.member].write_bytes(recalculated.encode())
    return tables


def _has_text_column(top: list[CellRow], naming: Columns) -> bool:
    header = find_header(top, naming)
    return header is not None and bool(prose_columns(header.cells, naming))


def _rows(sheet: Sheet) -> Iterator[CellRow]:
    for row in sheet.rows():
        cells: list[str] = []
        for cell in row.cells:
            cells += [""] * (cell.column - 1 - len(cells))
            cells.append(_text_of(sheet, row.number, cell))
        yield CellRow(row.number, cells)


def _text_of(sheet: Sheet, row: int, cell: SheetCell) -> str:
    """Return a `Cell` for typed text, which can be edited, and a bare string for a number or a formula's result."""
    if not cell.text_spans or cell.formula is not None:
        return cell.value
    runs = []
    for start, end in cell.text_spans:
        runs += runs_between(_ESCAPE, sheet.xml[start:end], start, _escaped, _read_escape)
    where = f"{sheet.title}!{column_letters(cell.column)}{row}"
    return Cell.of("".join(run.text for run in runs), partial(Prose, runs, where))


def _read_escape(escape: re.Match[str], start: int) -> Run:
    if escape["code"]:
        return Run(chr(int(escape["code"], 16)).encode(errors="replace").decode())
    if not escape[0].startswith("&"):
        return Run("")
    character = html.unescape(escape[0])
    return Run(character, (Place(start, _escaped, len(escape[0])),) if len(character) == 1 else ())


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
