"""A workbook's cell as a spreadsheet shows it."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

from tongyin.formats.tables.cells import Unreadable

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
