"""Write a table in the format that its name asks for."""

import csv
import json
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError
from tongyin.formats.files import replacing
from tongyin.formats.tables.separated import FORMULA
from tongyin.formats.tables.table import JSON_SUFFIXES, cell_text

Record = dict[str, Any]


def write_table(path: Path, header: list[str], records: list[Record]) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as scratch:
        if suffix in JSON_SUFFIXES:
            lines = (json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
            scratch.write_text("".join(lines), encoding="utf-8")
        elif suffix == ".parquet":
            _write_parquet(scratch, header, records)
        elif suffix == ".xlsx":
            _write_sheet(scratch, header, records)
        else:
            _write_separated(scratch, header, records, "," if suffix == ".csv" else "\t")


def _cells(header: list[str], records: list[Record]) -> list[list[str]]:
    return [header, *([cell_text(record.get(name)) for name in header] for record in records)]


def _write_separated(path: Path, header: list[str], records: list[Record], separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([f"'{cell}" if FORMULA.match(cell) else cell for cell in row] for row in _cells(header, records))
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)


def _write_parquet(path: Path, header: list[str], records: list[Record]) -> None:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.table({name: [record.get(name) for record in records] for name in header})
    except pyarrow.ArrowException as error:
        raise TongyinError(f"Parquet needs one type in each column ({error}). Write .jsonl instead.") from None
    pyarrow.parquet.write_table(table, path)


def _write_sheet(path: Path, header: list[str], records: list[Record]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    for row, cells in enumerate(_cells(header, records), 1):
        for column, text in enumerate(cells, 1):
            if len(text) > 32_767 or ILLEGAL_CHARACTERS_RE.search(text):
                raise TongyinError(f"Row {row} is too long for xlsx or has control characters. Write .jsonl instead.")
            book.active.cell(row, column, text).data_type = "s"  # never a formula
    book.save(path)
