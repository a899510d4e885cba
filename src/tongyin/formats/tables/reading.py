"""Read a table in the format that its name or its first line shows."""

from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath, first_line, require_file, rereadable_lines
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import from_cells
from tongyin.formats.tables.records import read_json, read_parquet
from tongyin.formats.tables.separated import read_separated
from tongyin.formats.tables.sheets import sheet_cells
from tongyin.formats.tables.table import JSON_SUFFIXES, Table

OTHER_WORKBOOKS = (".xls", ".ods", ".numbers")


def read_table(path: StrPath, encoding: str = "utf-8", columns: str | None = None) -> Table:
    naming = Columns.parse(columns)
    table = _read(require_file(path), encoding, naming)
    if not any(table.rows):
        raise TongyinError(f"{path} has no rows of data.")
    for role, name in naming.renamed.items():
        if role not in table.roles:
            raise TongyinError(f"{path} has no column called {name}; its columns are {', '.join(table.header):.200}.")
    return table


def _read(path: Path, encoding: str, naming: Columns) -> Table:
    suffix = path.suffix.lower()
    if suffix in OTHER_WORKBOOKS:
        raise TongyinError(f"{path} is a {suffix} workbook, which is not read. Save it as .xlsx or .csv.")
    if suffix == ".parquet":
        return read_parquet(path, naming)
    if suffix == ".xlsx":
        return from_cells(path, sheet_cells(path, naming), naming)
    lines = rereadable_lines(path, encoding)
    if suffix in JSON_SUFFIXES or first_line(lines).startswith('{"'):
        return read_json(path, lines, naming)
    return read_separated(path, lines, naming)
