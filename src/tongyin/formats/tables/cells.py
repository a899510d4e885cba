"""What a cell holds: text, or a list or an object."""

import ast
import json
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

SPREADSHEET_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
# numpy prints a list with no commas, and Python would join its strings into one.
_NUMPY_LIST = re.compile(r"""\[(['"])[^'"]*\1\s+['"]""")


@dataclass(frozen=True)
class Unreadable:
    """A cell that may be copied, as `shown`, but that no column in use may hold."""

    shown: str
    problem: str

    def __str__(self) -> str:
        return self.shown


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how data frames leave a cell empty
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # what is not UTF-8 is refused where it is used
    return str(value)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return not isinstance(value, list | dict | Unreadable) and not cell_text(value).strip()


def nested(cell: Any) -> Any:
    """The list or the object in a cell, None if the cell is empty, or else its text.

    In a CSV file it is JSON, or Python's own notation, which is how pandas writes a list.
    """
    if isinstance(cell, str) and "[" not in cell and "{" not in cell:
        return cell.strip() or None
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, Mapping):
        return cell
    if isinstance(cell, list | tuple):
        return list(cell)
    text = cell_text(cell).strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return text or None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        source = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", text) if _NUMPY_LIST.match(text) else text
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(source)))  # which makes lists of tuples
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
