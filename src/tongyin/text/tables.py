"""Tables as people save them: CSV, TSV, JSON Lines, Parquet and xlsx."""

import csv
import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from tongyin.errors import TongyinError, error_at
from tongyin.text.columns import Columns
from tongyin.text.files import StrPath, check_text, read_lines, require_file

log = logging.getLogger(__name__)

JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", *JSON_SUFFIXES)
SEPARATORS = ",\t;|，"
HEADER_SEARCH_ROWS = 20
# Spreadsheets run a cell that starts like this, unless it is a plain number or an apostrophe comes first.
FORMULA = re.compile(r"'*(?:[=@]|[+-](?![\d.]*$))")

Cells = tuple[int, list[Any]]


class NoHeaderError(TongyinError):
    """The file is text, but no row near its top names its columns."""


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    roles: dict[str, str]
    rows: list[Row]

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.roles:
                raise TongyinError(
                    f"{self.path} has no {role} column; its columns are {', '.join(self.header)}. "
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
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def read_table(path: StrPath, encoding: str = "utf-8", columns: str | None = None) -> Table:
    path, naming = require_file(path), Columns.parse(columns)
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise TongyinError(f"{path} is a {suffix} workbook, which is not read. Save it as .xlsx or .csv.")
    if suffix == ".parquet":
        table = _from_records(path, _parquet_rows(path), naming)
    elif suffix == ".xlsx":
        table = _from_cells(path, _sheet_cells(path, naming), naming)
    else:
        lines = list(read_lines(path, encoding))
        if suffix in JSON_SUFFIXES or next(filter(str.strip, lines), "").lstrip().startswith('{"'):
            table = _from_records(path, _json_rows(path, lines), naming)
        elif not naming.renamed and naming.in_order in ((), ("label", "text")) and _is_star_ratings(lines):
            rated = [(number, re.split("\t+", line, maxsplit=1)) for number, line in enumerate(lines, 1)]
            table = _from_cells(path, _filled(rated), Columns(("label", "text")))
        else:
            table = _from_cells(path, _separated_cells(path, lines, naming), naming)
    if not table.rows:
        raise TongyinError(f"{path} has no rows of data.")
    for role, name in naming.renamed.items():
        if role not in table.roles:
            raise TongyinError(f"{path} has no column called {name}; its columns are {', '.join(table.header)}.")
    return table


def _is_star_ratings(lines: list[str]) -> bool:
    """The five-star OpenRice set has no header: each line is a rating, two tabs and a review."""
    top = list(islice(filter(str.strip, lines), HEADER_SEARCH_ROWS))
    return bool(top) and all(re.match(r"[1-5]\t\t[^\t]", line) for line in top)


def _from_records(path: Path, rows: list[Row], naming: Columns) -> Table:
    header = list(dict.fromkeys(name for row in rows for name in row.values))
    filled = [row for row in rows if any(cell_text(value).strip() for value in row.values.values())]
    return Table(path, header, naming.roles(header), filled or rows)


def _json_rows(path: Path, lines: list[str]) -> list[Row]:
    is_array = next(filter(str.strip, lines), "").lstrip().startswith("[")
    rows = []
    for line, source in _array_items(path, "\n".join(lines)) if is_array else enumerate(lines, 1):
        if not source.strip():
            continue
        try:
            record = json.loads(source)
        except (ValueError, RecursionError) as error:
            raise error_at(path, line, f"this is not one line of JSON ({getattr(error, 'msg', error)}).") from None
        if not isinstance(record, dict):
            raise error_at(path, line, 'each record must be an object, such as {"text": ..., "label": ...}.')
        rows.append(Row(line, record))
    return rows


def _array_items(path: Path, source: str) -> Iterator[tuple[int, str]]:
    """Each item of a JSON array with the line it starts on, which `json.loads` does not keep."""
    try:
        items = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise error_at(path, getattr(error, "lineno", 1), f"not valid JSON ({getattr(error, 'msg', error)}).") from None
    gap, decoder = re.compile(r"\s*[\[,]\s*"), json.JSONDecoder()
    end, counted, line = 0, 0, 1
    for _ in items:
        start = next(gap.finditer(source, end)).end()
        line, counted = line + source.count("\n", counted, start), start
        end = decoder.raw_decode(source, start)[1]
        yield line, source[start:end]


def _parquet_rows(path: Path) -> list[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        records = pyarrow.parquet.read_table(path).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise TongyinError(f"{path} is not a readable Parquet file: {error}") from None
    return [Row(number, record) for number, record in enumerate(records, 1)]


def _sheet_cells(path: Path, naming: Columns) -> list[Cells]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise TongyinError(f"{path} is not a readable xlsx workbook: {error}") from None
    sheets = {
        sheet.title: _filled([(number, [_shown(cell) for cell in row]) for number, row in enumerate(sheet.rows, 1)])
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }
    usable = [title for title, rows in sheets.items() if rows and (naming.in_order or _find_header(rows, naming)[0])]
    if len(usable) > 1:
        raise TongyinError(f"{path} has data on several sheets ({', '.join(usable)}). Save one as a file of its own.")
    return sheets[usable[0]] if usable else next(filter(None, sheets.values()), [])


def _shown(cell: Any) -> Any:
    """A format such as 00 is how a sheet shows the label 01."""
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _separated_cells(path: Path, lines: list[str], naming: Columns) -> list[Cells]:
    if lines and re.fullmatch("sep=.", lines[0]):  # Excel's hint, which the header makes needless
        lines = ["", *lines[1:]]
    top = list(islice(filter(str.strip, lines), HEADER_SEARCH_ROWS))

    def fit(separator: str) -> tuple[int, int]:
        rows = [(0, next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))) for line in top]
        if naming.in_order:
            return sum(len(cells) == len(naming.in_order) for _, cells in rows), 0
        roles, index = _find_header(rows, naming)
        return roles, len(rows[index][1]) if roles else 0

    usual = "," if path.suffix.lower() == ".csv" else "\t"
    separator = max(usual + SEPARATORS, key=fit)
    if not naming.in_order and not fit(separator)[0]:
        return _filled([(number, [line]) for number, line in enumerate(lines, 1)])
    try:
        return _filled(_split_quoted(path, lines, separator))
    except TongyinError:
        if separator != "\t":
            raise
        # Programs write TSV with no quoting at all, so a quote there can be part of the text.
        return _filled([(number, line.split("\t")) for number, line in enumerate(lines, 1)])


def _split_quoted(path: Path, lines: list[str], separator: str) -> list[Cells]:
    spaced = not any(separator in line.replace(f"{separator} ", "") for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, strict=True, skipinitialspace=spaced)
    rows: list[Cells] = []
    line = 1
    try:
        for cells in reader:
            if separator == "\t" and any("\n" in cell and "\t" in cell for cell in cells):
                raise csv.Error("a quote runs over several rows")
            rows.append((line, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise error_at(path, line, f"a quote is not closed or not doubled, or a cell is too long ({error}).") from None
    return rows


def _filled(rows: list[Cells]) -> list[Cells]:
    return [(line, cells) for line, cells in rows if any(cell_text(cell).strip() for cell in cells)]


def _find_header(rows: list[Cells], naming: Columns) -> tuple[int, int]:
    """How many roles the likeliest header row names, and its index."""
    best = (0, 0)
    for index, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        names = [cell_text(cell) for cell in cells]
        roles = len(naming.roles(names))
        # One familiar word further down is more likely a value, such as the label "text", than a header.
        is_value = roles == 1 and any(sum(bool(cell_text(cell)) for cell in above) > 1 for _, above in rows[:index])
        if roles > best[0] and not is_value:
            best = (roles, index)
    return best


def _from_cells(path: Path, rows: list[Cells], naming: Columns) -> Table:
    if not rows:
        raise TongyinError(f"{path} is empty.")
    roles, index = _find_header(rows, naming)
    if naming.in_order:
        header = naming.header()
        has_own_header = roles >= len(naming.roles(header))
        body = rows[index + 1 :] if has_own_header else rows
    elif roles:
        header, body = [cell_text(cell).strip() for cell in rows[index][1]], rows[index + 1 :]
        if repeated := naming.repeated(header):
            raise error_at(path, rows[index][0], f"two columns are called {repeated}.")
        if index:
            log.warning("%s: the header is on line %d; what is above it was skipped.", path, rows[index][0])
    else:
        raise NoHeaderError(
            f"{path}, line {rows[0][0]}: no known column names in {' '.join(map(cell_text, rows[0][1]))[:60]!r}. "
            "If the file has no header, name its columns in order, as in --columns text,label. "
            "If its header has other names, pass --columns text=NAME,label=NAME."
        )
    while not header[-1]:
        header.pop()
    # Files joined end to end repeat their header.
    body = [(line, cells) for line, cells in body if [cell_text(cell).strip() for cell in cells] != header]
    return Table(path, header, naming.roles(header), [_row(path, header, *row) for row in body])


def _row(path: Path, header: list[str], line: int, cells: list[Any]) -> Row:
    if any(cell_text(cell).strip() for cell in cells[len(header) :]):
        problem = f"{len(cells)} cells for {len(header)} columns. Put quotes around text that holds the separator."
        raise error_at(path, line, problem)
    return Row(line, dict(zip(header, cells, strict=False)))
