"""Write a table in the format that its name asks for."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_extra
from tongyin.io.files import HALF_A_PAIR, SURROGATE, TABLE_FORMATS, Format, format_of_name, suffix_of
from tongyin.io.outputs import Output
from tongyin.io.tables.separated import FORMULA, MAX_CELL_CHARACTERS
from tongyin.io.tables.sheets import escaped
from tongyin.io.tables.table import Unreadable, cell_text

Record = dict[str, Any]

MAX_SHEET_CELL_CHARACTERS = 32_767
MAX_SHEET_ROWS = 1_048_576


def write_table(
    out: Output,
    header: list[str],
    records: Sequence[Record],
    written_names: Mapping[str, str] | None = None,
    default: Format = Format.SEPARATED,
) -> None:
    """Write the records. `written_names` replace those of `header` where a format lets names be empty or alike."""
    path = out.path
    found = format_of_name(path) or default
    names = [(written_names or {}).get(name, name) for name in header]
    if found is Format.JSON:
        lines = [json.dumps(record, ensure_ascii=False, default=cell_text) + "\n" for record in records]
        for row, line in enumerate(lines, 1):
            if SURROGATE.search(line):
                raise TongyinError(f"{path} was not written: in row {row}, {HALF_A_PAIR}")
        out.write_text("".join(lines))
    elif found is Format.PARQUET:
        _write_parquet(out, header, records)
    elif found is Format.XLSX:
        _write_sheet(out, [names, *_cells(path, header, records, MAX_SHEET_CELL_CHARACTERS)])
    else:
        _write_separated(out, [names, *_cells(path, header, records, MAX_CELL_CHARACTERS - 1)])


@contextmanager
def writing_texts(out: Output, parted: bool = False) -> Iterator[Callable[[str], object]]:
    """Yield a function that writes a text as a line, or as a row if the name asks for a table.

    Texts that are `parted` may have several lines, so in plain text a blank line follows each.
    """
    found = format_of_name(out.path)
    if found is Format.JSON or found not in TABLE_FORMATS:
        spelt = (lambda text: json.dumps({"text": text}, ensure_ascii=False)) if found is Format.JSON else str
        end = "\n\n" if parted and found is not Format.JSON else "\n"
        with out.writing() as file:
            yield lambda text: file.write(f"{spelt(text)}{end}".encode())
    else:
        records: list[Record] = []
        yield lambda text: records.append({"text": text})
        write_table(out, ["text"], records)


def _cells(path: Path, header: list[str], records: Sequence[Record], longest: int) -> Iterator[list[str]]:
    for row, record in enumerate(records, 1):
        cells = [cell_text(record.get(name)) for name in header]
        for name, cell in zip(header, cells, strict=True):
            where = f"{path} was not written: in row {row}, {name}"
            if len(cell) > longest:
                raise TongyinError(f"{where} is too long for this format. Write .jsonl instead.")
            if "\0" in cell or SURROGATE.search(cell):
                raise TongyinError(f"{where} holds a null, half of a surrogate pair, or bytes that are not text.")
        yield cells


def _write_separated(out: Output, rows: list[list[str]]) -> None:
    is_csv = suffix_of(out.path) == ".csv"
    separator = "," if is_csv else "\t"
    needs_quotes = re.compile(f'[{separator}"\r\n]|^[ \ufeff]')  # the csv module leaves a lone CR bare
    # Quotes in the header tell a reader that those in a TSV file are not part of its text.
    quotes_all = not is_csv and any("\t" in cell and re.search("[\r\n]", cell) for row in rows for cell in row)

    def written(cell: str) -> str:
        cell = f"'{cell}" if FORMULA.match(cell) else cell
        return '"{}"'.format(cell.replace('"', '""')) if quotes_all or needs_quotes.search(cell) else cell

    # Without a byte-order mark, Excel reads a CSV file in the system's legacy encoding.
    mark = "\ufeff" if is_csv else ""
    out.write_text(mark + "".join(separator.join(map(written, row)) + "\n" for row in rows))


def _write_parquet(out: Output, header: list[str], records: Sequence[Record]) -> None:
    require_extra("tables", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    columns = {}
    content = BytesIO()
    try:
        for name in header:
            cells = (record.get(name) for record in records)
            columns[name] = pyarrow.array([str(cell) if isinstance(cell, Unreadable) else cell for cell in cells])
        name = "a column"
        pyarrow.parquet.write_table(pyarrow.table(columns), content)
    except UnicodeEncodeError:
        raise TongyinError(f"{out} was not written: in {name}, {HALF_A_PAIR}") from None
    except (pyarrow.ArrowException, OverflowError, TypeError) as error:
        raise TongyinError(
            f"Parquet cannot hold {name}: a column has one type, and integers of at most 64 bits ({error}). "
            "Write .jsonl instead."
        ) from None
    with out.writing() as file:
        file.write(content.getbuffer())


def _write_sheet(out: Output, rows: list[list[str]]) -> None:
    require_extra("tables", "openpyxl")
    import openpyxl

    if len(rows) > MAX_SHEET_ROWS:
        raise TongyinError(f"{out} was not written: a sheet holds {MAX_SHEET_ROWS:,} rows. Write .csv instead.")
    book = openpyxl.Workbook()
    content = BytesIO()
    for row, cells in enumerate(rows, 1):
        for column, text in enumerate(map(escaped, cells), 1):
            if len(text) > MAX_SHEET_CELL_CHARACTERS:
                raise TongyinError(f"{out} was not written: row {row - 1} is too long for xlsx. Write .jsonl instead.")
            book.active.cell(row, column, text).data_type = "s"  # never a formula
    book.save(content)
    with out.writing() as file:
        file.write(content.getbuffer())
