"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import logging
import re
import warnings
import zlib
from bisect import bisect_right
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, BinaryIO
from xml.parsers.expat import ExpatError, ParserCreate
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError, require_extra
from tongyin.io.files import require_holdable
from tongyin.io.tables.headers import Cells, filled, find_header
from tongyin.io.tables.memory import seekable
from tongyin.io.tables.table import Columns, Unreadable, is_blank

log = logging.getLogger(__name__)

MAX_CELLS = 5_000_000
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_RANGE_TOTAL = re.compile(r"=?(SUBTOTAL|SUM|COUNTA?|AVERAGE)\((\d+,)?(\$?([A-Z]+)\$?\d+:\$?\4\$?\d+|\w*\[.*\])\)", re.I)


class TooManyCellsError(Exception):
    pass


@dataclass
class Layout:
    """Rows and columns count from 1."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    merged: list[tuple[int, int, int]] = field(default_factory=list)  # the first column, the first and last row
    formulas: set[tuple[int, int]] = field(default_factory=set)  # the row and column, unless the result is text
    total_rows: set[int] = field(default_factory=set)  # with a formula that sums up a column


def read_layout(source: BinaryIO) -> Layout:
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    layout, parser = Layout(), ParserCreate(namespace_separator=" ")
    row = column = cells = 0
    kind, formula = "", list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, cells, kind
        name, is_hidden = tag.rpartition(" ")[2], attributes.get("hidden") in ("1", "true")
        if name == "c":
            before, kind = column, attributes.get("t", "")
            column = coordinate_to_tuple(attributes["r"])[1] if attributes.get("r") else column + 1
            cells += max(column - before, 1)  # openpyxl fills the gaps
        elif name == "row":
            row, column = int(attributes.get("r", row + 1)), 0
            layout.hidden_rows.update([row] * is_hidden)
        elif name == "f":
            layout.formulas.update([(row, column)] * (kind != "str"))
            parser.CharacterDataHandler, parser.EndElementHandler = formula.append, end_formula
        elif name == "col" and is_hidden:
            first, last = int(attributes["min"]), min(int(attributes["max"]), _LAST_COLUMN)
            layout.hidden_columns.update(range(max(first, 1), last + 1))
        elif name == "mergeCell":
            left, top, _, bottom = range_boundaries(attributes["ref"])
            layout.merged.append((left, top, bottom))
        if cells > MAX_CELLS or row > _LAST_ROW:
            raise TooManyCellsError

    def end_formula(_tag: str) -> None:
        layout.total_rows.update([row] * bool(_RANGE_TOTAL.fullmatch("".join(formula))))
        formula.clear()
        parser.CharacterDataHandler = parser.EndElementHandler = None

    parser.StartElementHandler = start
    parser.ParseFile(source)
    return layout


_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_UNSAFE_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_NUMBER_FORMAT = re.compile(r"(#,##)?(0+)(?:\.(0+))?(%?)(?:_.| )?")
_DATE_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$[^\]]*\]|(y+|m+|d+|h+|s+|[^a-z\[])|(.)', re.IGNORECASE)
# Excel shows these two in the order of its user's country.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}


def escaped(text: str) -> str:
    """XML cannot hold a control character, so a workbook spells it as `_x000D_`."""
    return _UNSAFE_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    halves = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def shown(cell: Any) -> Any:
    value = cell.value
    if value is None:
        return None
    if cell.data_type == "e":
        return Unreadable(str(value), f"cell {cell.coordinate} shows the error {value}. Mend it, or delete its row.")
    if isinstance(value, str):
        return unescaped(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date | time | timedelta):
        problem = f"cell {cell.coordinate} holds a date or a time in a form that is not read. Format it as text."
        return _date(value, cell.number_format) or Unreadable(str(value), problem)
    return _number(value, cell.number_format)


def _number(value: float, number_format: str) -> Any:
    """A format such as 00 is how a sheet shows the label 01."""
    found = _NUMBER_FORMAT.fullmatch(number_format.partition(";")[0])
    if not found:
        return float(f"{value:.15g}") if isinstance(value, float) else value  # Excel keeps 15 digits
    grouped, digits, decimals, percent = found.groups("")
    text = f"{value * (100 if percent else 1):{',' * bool(grouped)}.{len(decimals)}f}"
    return text.zfill(len(digits) + len(decimals) + bool(decimals)) + percent


def _date(value: date | time | timedelta, number_format: str) -> str | None:
    if isinstance(value, timedelta):
        return None
    moment = datetime.combine(date.min, value) if isinstance(value, time) else value
    parts = _DATE_PART.findall(_LOCAL_DATES.get(number_format, number_format).partition(";")[0])
    letters = [code[0].lower() for _, _, code, _ in parts if code.isascii() and code.isalpha()]
    text, at = "", 0
    for quoted, sign, code, unknown in parts:
        if unknown:
            return None
        if not (code.isascii() and code.isalpha()):
            text += quoted + sign + code
            continue
        unit = {"y": "year", "m": "month", "d": "day", "h": "hour", "s": "second"}[letters[at]]
        if unit == "month" and (letters[at - 1 : at] == ["h"] or letters[at + 1 : at + 2] == ["s"]):
            unit = "minute"
        if unit != "year" and len(code) > 2:  # the name of a month or a day, in the user's language
            return None
        number = getattr(moment, unit, 0)
        text += str(number % 100 if unit == "year" and len(code) <= 2 else number).zfill(min(len(code), 2))
        at += 1
    return text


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
