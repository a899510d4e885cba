"""Read any source of rows as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.formats.annotations.label_studio import flattened
from tongyin.formats.annotations.rasa import read_rasa
from tongyin.formats.annotations.tokens import with_joined_tokens
from tongyin.formats.conll import conll_table
from tongyin.formats.data import Data, is_path
from tongyin.formats.detection import detect_file
from tongyin.formats.files import Reread, checked_path, require_file
from tongyin.formats.names import PROSE_FORMATS, Format
from tongyin.formats.plain import read_class_folder, read_plain
from tongyin.formats.tables.arrow import read_parquet
from tongyin.formats.tables.columns import KNOWN_NAMES, Columns
from tongyin.formats.tables.headers import from_cells
from tongyin.formats.tables.json_rows import read_json
from tongyin.formats.tables.memory import read_memory
from tongyin.formats.tables.separated import read_separated
from tongyin.formats.tables.sheets import sheet_cells
from tongyin.formats.tables.table import Table
from tongyin.formats.text_file import TextFile


def read_table(
    data: Data, encoding: str = "utf-8", columns: str | None = None, known: Mapping[str, Sequence[str]] = KNOWN_NAMES
) -> Table:
    """Data with named columns. `known` gives each role's usual names. Text with no header raises `NoHeaderError`."""
    naming = Columns.parse(columns, known)
    if not is_path(data):
        return _completed(read_memory(data, naming), naming)
    if checked_path(data).is_dir() and known is KNOWN_NAMES:
        return read_class_folder(Path(data), encoding)
    return table_of(TextFile(require_file(data), encoding), naming)


def read_rows(data: Data, encoding: str = "utf-8", columns: str | None = None) -> Table:
    """As `read_table`, but plain text is a table too, with a row for each line."""
    if not is_path(data) or checked_path(data).is_dir():
        return read_table(data, encoding, columns)
    file, naming = TextFile(require_file(data), encoding), Columns.parse(columns)
    found = detect_file(file, naming)
    return read_plain(file, found) if found in PROSE_FORMATS else table_of(file, naming)


def table_of(file: TextFile, naming: Columns) -> Table:
    return _completed(_read_file(file, naming), naming)


def _read_file(file: TextFile, naming: Columns) -> Table:
    match detect_file(file, naming):
        case Format.PARQUET:
            return read_parquet(file.path, naming)
        case Format.XLSX:
            return from_cells(file.path, sheet_cells(file.path, naming), naming, Format.XLSX)
        case Format.JSON:
            return read_json(file, naming)
        case Format.CONLL if naming.known is KNOWN_NAMES:
            return conll_table(file)
        case Format.RASA if naming.known is KNOWN_NAMES:
            return read_rasa(file)
        case _:
            return read_separated(file.path, Reread(lambda: file.lines(keep_ends=True)), naming)


def _completed(table: Table, naming: Columns) -> Table:
    if not any(table.rows):
        raise TongyinError(f"{table.path} has no rows of data.")
    if naming.known is KNOWN_NAMES:
        table = with_joined_tokens(flattened(table, naming))
    for role, name in naming.renamed.items():
        if role not in table.roles:
            header = ", ".join(table.header)
            raise TongyinError(f"{table.path} has no column called {name}; its columns are {header:.200}.")
    return table
