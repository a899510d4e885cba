"""What a worksheet hides, merges and computes, which openpyxl does not tell when it streams the cells."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO
from xml.parsers.expat import ParserCreate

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
