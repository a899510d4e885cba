"""Lists typed by hand, whose header is optional and whose cells may be parted by almost anything."""

import csv
import re
from pathlib import Path

from tongyin.errors import error_at
from tongyin.formats.data import Data, is_path
from tongyin.formats.detection import detect_file
from tongyin.formats.files import require_file, require_holdable
from tongyin.formats.names import Format
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, Cells, filled, find_header
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.separated import SEPARATORS
from tongyin.formats.tables.sheets import sheet_cells
from tongyin.formats.text_file import TextFile


def words_of(text: str) -> list[str]:
    return re.findall(r'[^\s,;:|"，；：、]+', text)


def read_list(data: Data, encoding: str, naming: Columns) -> tuple[Path | str, list[Cells]]:
    """The source's name, and its rows, the header among them. A line that starts with # is a comment."""
    if is_path(data):
        file = TextFile(require_file(data), encoding)
        require_holdable(file.path)
        found = detect_file(file, naming)
        if found is Format.XLSX:
            return file.path, sheet_cells(file.path, naming)
        if found not in (Format.JSON, Format.PARQUET):
            return file.path, _text_rows(file, naming)
    table = read_table(data, encoding, known=naming.known)
    rows = [(row.line, [row.values.get(name) for name in table.header]) for row in table.rows]
    return table.path, [(rows[0][0], table.header), *filled(rows)]


def _text_rows(file: TextFile, naming: Columns) -> list[Cells]:
    lines: dict[int, str] = {}
    for number, line in enumerate(file.lines(), 1):
        if line.lstrip(' "').startswith("#") and not lines and len(naming.roles(words_of(line.lstrip(" #")))) > 1:
            line = line.lstrip(" #")  # a header, written as a comment
        if words_of(line) and not words_of(line)[0].startswith("#") and not re.fullmatch("sep=.", line):
            lines[number] = line
    rows: list[Cells] = [(number, words_of(line)) for number, line in lines.items()]
    roles, index = find_header(rows[:HEADER_SEARCH_ROWS], naming)
    # Under a header, a cell may be empty or hold several words, so its separator matters.
    separator = next((each for each in SEPARATORS if each in lines[rows[index][0]]), None) if roles else None
    if separator is None:
        return rows
    rows.clear()
    for number, line in lines.items():
        try:
            rows.append((number, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
        except csv.Error as error:
            raise error_at(file.path, number, f"this is no row of a table ({error}).") from None
    return rows
