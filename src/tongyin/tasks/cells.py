"""Cells that hold a list or an object."""

import ast
import json
import warnings
from collections.abc import Mapping
from typing import Any

from tongyin.formats.tables.table import cell_text


def nested(cell: Any) -> Any:
    """The list or the object in a cell, None if the cell is empty, or else its text.

    In a CSV file it is JSON, or Python's own notation, which is how pandas writes a list.
    """
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, Mapping):
        return cell
    if isinstance(cell, list | tuple):
        return list(cell)
    text = cell_text(cell).strip()
    if text[:1] + text[-1:] in ("[]", "{}"):
        for parse in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return text or None
