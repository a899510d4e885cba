"""A table of any format: its header, the role of each column, and its rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import HALF_A_PAIR, Reread, check_text
from tongyin.formats.names import Format
from tongyin.formats.tables.cells import SPREADSHEET_ERRORS, Unreadable, cell_text, nested

__all__ = ["MissingColumnError", "Origin", "Row", "Table", "cell_text"]


class MissingColumnError(TongyinError):
    """No column has a role that is needed."""


class Origin(str):
    """The name of data that has rows and no lines. `index_names` are the rows' own names, if they have any."""

    index_names: Sequence[Any] = ()

    def place(self, row: int) -> str:
        return f"{self}, row {self.index_names[row] if self.index_names else row}"


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path | str  # `errors.place` names a row of it
    header: list[str]  # no two alike
    roles: dict[str, str]
    rows: Iterable[Row]  # read from the file on each pass, where its format allows
    format: Format = Format.MEMORY
    written_names: dict[str, str] = field(default_factory=dict)  # of columns whose own name is empty or taken

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.roles:
                raise MissingColumnError(
                    f"{self.path} has no {role} column; its columns are {', '.join(self.header):.200}. "
                    f"Rename one, or pass --columns {role}=NAME."
                )

    def value(self, row: Row, role: str) -> Any:
        """None where the table or the row lacks the role."""
        name = self.roles.get(role, "")
        value = row.values.get(name) if name else None
        if isinstance(value, Unreadable):
            raise error_at(self.path, row.line, value.problem)
        if isinstance(value, str):
            if role in ("label", "labels") and value.strip() in SPREADSHEET_ERRORS:
                raise error_at(self.path, row.line, f"{name} is {value.strip()}, which is a spreadsheet's error.")
            return value
        try:
            cell_text(value).encode()
        except UnicodeEncodeError:
            problem = f"{name} holds bytes that are not UTF-8 text." if isinstance(value, bytes) else HALF_A_PAIR
            raise error_at(self.path, row.line, problem) from None
        return cell_text(value) if isinstance(value, bytes) else value

    def text(self, row: Row, role: str) -> str:
        """The cell as a person reading the file sees it."""
        value = self.value(row, role)
        if isinstance(value, list | dict):
            raise error_at(self.path, row.line, f"{self.roles[role]} holds several values, where one is needed.")
        try:
            return check_text(cell_text(value))
        except TongyinError as error:
            raise error_at(self.path, row.line, str(error)) from None

    def items(self, row: Row, role: str) -> list[Any] | None:
        """The list in a cell, or None if the cell is empty."""
        found = nested(self.value(row, role))
        if not isinstance(found, list | None):
            raise error_at(self.path, row.line, f"{self.roles[role]} must hold a list, not {cell_text(found)[:40]!r}.")
        return found

    def where(self, is_kept: Callable[[Row], bool]) -> "Table":
        return replace(self, rows=Reread(lambda: filter(is_kept, self.rows)))

    def with_cells(self, cells_of: Callable[[Row], dict[str, Any]]) -> "Table":
        """With some cells of each row replaced or added."""
        return replace(self, rows=Reread(lambda: (Row(row.line, row.values | cells_of(row)) for row in self.rows)))
