"""The cells of an xlsx workbook, as a spreadsheet shows them."""

import html
import logging
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_extra
from tongyin.io.tables.headers import CellRow, filled, find_header
from tongyin.io.tables.table import Columns, Unreadable, is_blank
from tongyin.io.tables.xlsx import MergedRange, Sheet, SheetCell, Workbook, column_letters, open_xlsx

log = logging.getLogger(__name__)

MAX_CELLS = 5_000_000
_COLUMN_TOTAL = re.compile(
    r"=?(SUBTOTAL|SUM|COUNTA?|AVERAGE)\((\d+,)?(\$?([A-Z]+)\$?\d+:\$?\4\$?\d+|\w*\[.*\])\)", re.IGNORECASE
)


@dataclass
class _ShownSheet:
    title: str
    is_visible: bool
    rows: list[CellRow] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def sheet_cells(path: Path, naming: Columns) -> list[CellRow]:
    """Return the rows of the one visible sheet that holds a table. A warning names whatever else the workbook holds."""
    require_extra("tables", "openpyxl")
    with open_xlsx(path) as workbook:
        shown = [_shown_sheet(workbook, sheet) for sheet in workbook.sheets()]
    sheets = [sheet for sheet in shown if sheet.rows]
    visible = [sheet for sheet in sheets if sheet.is_visible]
    usable = [sheet for sheet in visible if naming.in_order or find_header(sheet.rows, naming)]
    if len(usable) > 1:
        raise TongyinError(
            f"{path} has data on several sheets ({', '.join(sheet.title for sheet in usable)}). "
            "Hide all but one, or save one as a file of its own."
        )
    chosen = next(iter(usable or visible), _ShownSheet("", is_visible=True))
    others = [
        f"the sheet {sheet.title}, which {'has no known header' if sheet.is_visible else 'is hidden'}"
        for sheet in sheets
        if sheet is not chosen
    ]
    for part in chosen.left_out + others:
        log.warning("%s: left out %s.", path, part)
    return chosen.rows


def _shown_sheet(workbook: Workbook, sheet: Sheet) -> _ShownSheet:
    rows: dict[int, list[Any]] = {}
    hidden_rows = set()
    total_rows = set()
    cell_count = 0
    for row in sheet.rows():
        width = max((cell.column for cell in row.cells), default=0)
        cell_count += width
        if cell_count > MAX_CELLS:
            limit = f"more than {MAX_CELLS:,} cells, the limit"
            raise TongyinError(f"{workbook.path} has a sheet of {limit}. Save it as CSV.")
        values: list[Any] = [None] * width
        for cell in row.cells:
            values[cell.column - 1] = _shown_value(workbook, sheet, row.number, cell)
        if any(value is not None for value in values):
            rows[row.number] = values
            if row.is_hidden:
                hidden_rows.add(row.number)
            if any(_COLUMN_TOTAL.fullmatch(cell.formula or "") for cell in row.cells):
                total_rows.add(row.number)
    _fill_merged(rows, sheet.merged_ranges())

    shown = _ShownSheet(sheet.title, sheet.is_visible)
    last_row = max(rows, default=0)
    if last_row in total_rows:
        del rows[last_row]
        hidden_rows.discard(last_row)
        shown.left_out.append(f"row {last_row}, which is a total")
    if hidden_rows:
        shown.left_out.append(f"{len(hidden_rows)} hidden or filtered rows, from row {min(hidden_rows)} on")
    hidden_columns = sheet.hidden_columns()
    first_values: dict[int, Any] = {}
    for number, values in rows.items():
        for column, value in enumerate(values, 1):
            if column in hidden_columns and not is_blank(value):
                first_values.setdefault(column, value)
        if number not in hidden_rows:
            visible = [value for column, value in enumerate(values, 1) if column not in hidden_columns]
            shown.rows.append(CellRow(number, visible))
    for column, name in sorted(first_values.items()):
        shown.left_out.append(f"the hidden column {column_letters(column)} ({name!s:.40})")
    shown.rows = list(filled(shown.rows))
    return shown


def _fill_merged(rows: dict[int, list[Any]], ranges: Iterable[MergedRange]) -> None:
    """Give a label that is merged over several rows to each of them."""
    numbers = list(rows)
    for column, first_row, last_row in ranges:
        if len(rows.get(first_row, ())) >= column:
            for number in numbers[bisect_right(numbers, first_row) : bisect_right(numbers, last_row)]:
                rows[number] += [None] * (column - len(rows[number]))
                rows[number][column - 1] = rows[first_row][column - 1]


def _shown_value(workbook: Workbook, sheet: Sheet, row: int, cell: SheetCell) -> Any:
    def unreadable(problem: str) -> Unreadable:
        return Unreadable(cell.value, f"cell {column_letters(cell.column)}{row} {problem}")

    if cell.kind in ("inlineStr", "str"):
        return _unescaped("".join(sheet.xml[start:end] for start, end in cell.text_spans)) or None
    if not cell.value and cell.formula is not None:
        return unreadable("holds a formula with no stored value. Open the workbook in a spreadsheet and save it.")
    if not cell.value:
        return None
    if cell.kind == "e":
        return unreadable(f"shows the error {cell.value}. Mend it, or delete its row.")
    if cell.kind == "b":
        return "TRUE" if cell.value in ("1", "true") else "FALSE"

    number_format = _number_format(workbook, cell)
    if cell.kind != "d" and not _is_date_format(number_format):
        return _number(cell.value, number_format)
    moment = _moment(workbook, cell, number_format)
    problem = unreadable("holds a date or a time in a form that is not read. Format it as text.")
    if moment is None:
        return problem
    return _date(moment, number_format) or Unreadable(str(moment), problem.problem)


_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_UNSAFE_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_XML_SYNTAX = re.compile(r"<!\[CDATA\[(?P<literal>.*?)\]\]>|&#?\w{1,8};", re.DOTALL)


def escaped(text: str) -> str:
    """Spell each control character as in `_x000D_`, since XML cannot hold one."""
    return _UNSAFE_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _unescaped(xml: str) -> str:
    def read(syntax: re.Match[str]) -> str:
        return html.unescape(syntax[0]) if syntax["literal"] is None else syntax["literal"]

    text = _XML_SYNTAX.sub(read, re.sub("\r\n?", "\n", xml))
    if "_x" not in text:
        return text
    halves = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


_NUMBER_FORMAT = re.compile(r"(#,##)?(0+)(?:\.(0+))?(%?)(?:_.| )?")
# Excel shows its built-in formats 14 and 22 in the order of its user's country.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
# These are dates and times that differ between China, Japan and Korea, and so are treated like a month's name.
_EAST_ASIAN_DATES = (*range(27, 37), *range(50, 59))
_DATE_PART = re.compile(r'"([^"]*)"|\\(.)|\[\$[^\]]*\]|(y+|m+|d+|h+|s+|[^a-z\[])|(.)', re.IGNORECASE)
_DATE_UNITS = {"y": "year", "m": "month", "d": "day", "h": "hour", "s": "second"}


def _number_format(workbook: Workbook, cell: SheetCell) -> str:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    found = workbook.number_formats.get(cell.style, 0)
    if isinstance(found, str):
        return found
    return "mmmm" if found in _EAST_ASIAN_DATES else BUILTIN_FORMATS.get(found, "General")


@lru_cache(maxsize=256)
def _is_date_format(number_format: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return is_date_format(number_format)


def _number(stored: str, number_format: str) -> Any:
    """Return a number as its format shows it. A format such as 00 is how a sheet shows the label 01."""
    value = int(stored) if stored.removeprefix("-").isdecimal() else float(stored)
    found = _NUMBER_FORMAT.fullmatch(number_format.partition(";")[0])
    if not found:
        return float(f"{value:.15g}") if isinstance(value, float) else value  # Excel keeps 15 digits.
    grouped, digits, decimals, percent = found.groups("")
    separator = "," if grouped else ""
    text = f"{100 * value if percent else value:{separator}.{len(decimals)}f}"
    return text.zfill(len(digits) + len(decimals) + bool(decimals)) + percent


def _moment(workbook: Workbook, cell: SheetCell, number_format: str) -> date | time | timedelta | None:
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

    if cell.kind == "d":
        return from_ISO8601(cell.value)
    epoch = MAC_EPOCH if workbook.counts_from_1904 else WINDOWS_EPOCH
    try:
        return from_excel(float(cell.value), epoch, timedelta=is_timedelta_format(number_format))
    except (OverflowError, ValueError):
        return None


def _date(value: date | time | timedelta, number_format: str) -> str | None:
    """Return a date as its format shows it, or None if that depends on the user's language."""
    if isinstance(value, timedelta):
        return None
    moment = datetime.combine(date.min, value) if isinstance(value, time) else value
    parts = _DATE_PART.findall(_LOCAL_DATES.get(number_format, number_format).partition(";")[0])
    letters = [code[0].lower() for _, _, code, _ in parts if code.isascii() and code.isalpha()]
    text = ""
    at = 0
    for quoted, sign, code, unknown in parts:
        if unknown:
            return None
        if not (code.isascii() and code.isalpha()):
            text += quoted + sign + code
            continue
        unit = _DATE_UNITS[letters[at]]
        if unit == "month" and (letters[at - 1 : at] == ["h"] or letters[at + 1 : at + 2] == ["s"]):
            unit = "minute"
        if unit != "year" and len(code) > 2:  # This is the name of a month or of a day.
            return None
        number = getattr(moment, unit, 0)
        if unit == "year" and len(code) <= 2:
            number %= 100
        text += str(number).zfill(min(len(code), 2))
        at += 1
    return text
