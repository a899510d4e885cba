"""A table of any format: its header, the role of each column, and its rows."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import check_text

JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *JSON_SUFFIXES)


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    roles: dict[str, str]
    rows: Iterable[Row]  # read from the file on each pass, where its format allows

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.roles:
                raise TongyinError(
                    f"{self.path} has no {role} column; its columns are {', '.join(self.header):.200}. "
                    f"Rename one, or pass --columns {role}=NAME."
                )

    def value(self, row: Row, role: str) -> Any:
        return row.values.get(self.roles[role])

    def text(self, row: Row, role: str) -> str:
        """The cell as a person reading the file sees it."""
        value = self.value(row, role)
        if isinstance(value, list | dict):
            raise error_at(self.path, row.line, f"{self.roles[role]} holds several values, where one is needed.")
        try:
            return check_text(cell_text(value))
        except TongyinError as error:
            raise error_at(self.path, row.line, str(error)) from None


def cell_text(value: Any) -> str:
    if value is None or value != value:  # NaN is how data frames leave a cell empty
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
