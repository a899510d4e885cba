"""Data to learn from or to score on, as a table whose roles say what its answers are."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.annotations.answers import with_answer_roles, with_plain_answers
from tongyin.formats.data import Data, is_path
from tongyin.formats.detection import detect_file
from tongyin.formats.files import require_file, require_holdable
from tongyin.formats.names import PROSE_FORMATS, Format
from tongyin.formats.plain import mostly_hold, read_plain
from tongyin.formats.tables.cells import cell_text, is_blank
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, NoHeaderError
from tongyin.formats.tables.reading import read_table, table_of
from tongyin.formats.tables.table import Table
from tongyin.formats.text_file import TextFile

log = logging.getLogger(__name__)

_NOT_CLEAN_TEXT = {
    r"\S\t+\S": "this looks like a table. Name its columns, as in --columns source,target.",
    r"^\s*</?[A-Za-z][^<>]*>": "this looks like markup. Save it as a table of source and target, or as plain text.",
}


def read_labelled(data: Data, encoding: str, columns: str | None, clean_text: bool = False) -> Table:
    """With `clean_text`, text that has no answers is taken as pairs of a source and a target that are alike."""
    naming = Columns.parse(columns)
    if is_path(data) and not Path(data).is_dir():
        table = _read_labelled_file(TextFile(require_file(data), encoding), naming, clean_text)
    else:
        table = read_table(data, encoding, columns)
    table = held(table.where(lambda row: not all(map(is_blank, row.values.values()))))
    if not table.rows:
        raise TongyinError(f"{table.path} is empty.")
    if clean_text and "text" in table.roles and len(table.header) == 1:
        return _as_pairs(table)
    return with_plain_answers(with_answer_roles(table))


def held(table: Table) -> Table:
    """With its rows in memory. Parquet's are counted as they come, since a small file can repeat a long text."""
    if table.format is not Format.PARQUET:
        return replace(table, rows=list(table.rows))
    rows, size, path = [], 0, Path(table.path)
    for row in table.rows:
        size += sum(len(cell_text(cell).encode(errors="replace")) + 1 for cell in row.values.values())
        require_holdable(path, unpacked=size)
        rows.append(row)
    return replace(table, rows=rows)


def _read_labelled_file(file: TextFile, naming: Columns, clean_text: bool) -> Table:
    require_holdable(file.path)
    found = detect_file(file, naming)
    if found not in PROSE_FORMATS:
        return table_of(file, naming)
    if clean_text:
        return read_plain(file, found)
    try:
        return table_of(file, naming)
    except NoHeaderError:
        if any(mostly_hold(separator, file.top[:HEADER_SEARCH_ROWS]) for separator in "\t,;|"):
            raise
        raise TongyinError(
            f"{file.path} is text with no labels. Give a table of text and label, or of source and target; "
            "a folder with a .txt file for each class; or --task correct, if it is text with no errors."
        ) from None


def _as_pairs(table: Table) -> Table:
    texts = {row.line: table.text(row, "text") for row in table.rows}
    for sign, problem in _NOT_CLEAN_TEXT.items():
        found = [line for line, text in texts.items() if re.search(sign, text)]
        if 2 * len(found) > len(texts):
            raise error_at(table.path, found[0], problem)
    log.info("%s has no source and target, so its text is taken to have no errors.", table.path)
    return replace(table, roles=dict.fromkeys(("source", "target"), table.roles["text"]))
