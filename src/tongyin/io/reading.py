"""Tell a source's format, and read it as a table."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.annotations import flattened, with_answer_roles, with_joined_tokens, with_plain_answers
from tongyin.io.conll import conll_table, looks_like_conll
from tongyin.io.files import (
    PROSE_FORMATS,
    Data,
    Format,
    Reread,
    TextFile,
    bare,
    checked_path,
    files_in,
    format_of_name,
    is_path,
    read_lines,
    require_file,
    require_holdable,
    suffix_of,
)
from tongyin.io.rasa import read_rasa
from tongyin.io.request_logs import is_request_log, read_request_log
from tongyin.io.tables.headers import NoHeaderError, from_cells
from tongyin.io.tables.memory import read_memory, read_parquet
from tongyin.io.tables.records import read_json
from tongyin.io.tables.separated import has_header, read_separated
from tongyin.io.tables.sheets import sheet_cells
from tongyin.io.tables.table import KNOWN_NAMES, Columns, Origin, Row, Table, cell_text, is_blank

log = logging.getLogger(__name__)

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_LRC_LINE = re.compile(r"\[(?:\d+:\d\d(?:[.:]\d+)?|[^\W\d]+[:：].*)\]")
_RATED_REVIEW = re.compile(r"[1-5]\t\t[^\t]")
_SRT_TIMES = re.compile(r"\s*\d+:\d\d:\d\d[,.]\d+\s*-->")


def is_binary_table(path: Path) -> bool:
    return suffix_of(path) in _OTHER_WORKBOOKS or format_of_name(path) in (Format.XLSX, Format.PARQUET)


def _timed_text(top: Sequence[str]) -> Format | None:
    """Return the format of ASS and LRC files, whose commas and colons would pass for a table's."""
    if top and top[0].strip().casefold() == "[script info]":
        return Format.ASS
    has_time = any(re.search(r"\[\d+:\d\d", line) for line in top)
    return Format.LRC if has_time and all(map(_LRC_LINE.match, top)) else None


def detect_file(file: TextFile, naming: Columns | None = None) -> Format:
    return detect(file.path, [] if is_binary_table(file.path) else file.top, naming)


def detect(path: Path, top_lines: Sequence[str], naming: Columns | None = None) -> Format:
    """Return a file's format. Its name decides, unless that says only that it is text, as `.txt` and `.tsv` do."""
    naming = naming or Columns()
    named = format_of_name(path)
    suffix = suffix_of(path)
    top = list(filter(str.strip, map(bare, top_lines)))
    if suffix in _OTHER_WORKBOOKS:
        raise TongyinError(f"{path} is a {suffix} workbook, which is not read. Save it as .xlsx or .csv.")
    if named is Format.CONLL and naming.in_order:
        return Format.SEPARATED
    if named not in (None, Format.SEPARATED):
        return named
    subtitles = _timed_text(top) if named is None else None
    if subtitles:
        return subtitles
    if _JSON_START.match("".join(top[:3])):
        return Format.JSON
    if top and all(map(_RATED_REVIEW.match, top)) and not naming.renamed and naming.in_order in ((), ("label", "text")):
        return Format.RATED_REVIEWS
    if suffix == ".csv" or naming.is_given:
        return Format.SEPARATED
    if looks_like_conll(top):
        return Format.CONLL
    if named or has_header(path, top, naming):
        return Format.SEPARATED
    if top and re.match(r"WEBVTT\b", top[0]):
        return Format.VTT
    return Format.SRT if any(map(_SRT_TIMES.match, top[:2])) else Format.TEXT


def read_plain(file: TextFile, found: Format = Format.TEXT) -> Table:
    """Read every line as a row, an empty one too. The rows of a pipe can be read only once."""
    rows = Reread(lambda: (Row(number, {"text": line}) for number, line in enumerate(file.last_pass(), 1)))
    return Table(file.path, ["text"], {"text": "text"}, rows, found)


def read_class_folder(folder: Path, encoding: str) -> Table:
    """Read a folder with a file for each class.

    A file's name is its label, without a prefix that all share, so `train_music.txt` is `music`, as in SMP2017.
    """
    # A class may well be called license or sources, and a note about the data is named in capitals.
    classes = (path for path in folder.glob("*.txt") if path.stem in ("license", "licence", "sources"))
    files = sorted({*files_in(folder), *classes})
    if len(files) < 2 or any(path.parent != folder or suffix_of(path) != ".txt" for path in files):
        raise TongyinError(
            f"{folder} is a folder. Name a file, or a folder that holds only a .txt file for each class."
        )
    stems = [path.name[: path.name.lower().rindex(".txt")] for path in files]
    if {"train", "dev", "test"} & set(map(str.casefold, stems)):
        raise TongyinError(f"{folder} holds the parts of a data set, not its classes. Name one of its files.")
    require_holdable(folder, unpacked=sum(path.stat().st_size for path in files))
    prefixes = set(map(_prefix_of, stems))
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    rows: list[Row] = []
    places = []
    for path, stem in zip(files, stems, strict=True):
        require_holdable(path)
        lines = {number: line for number, line in enumerate(read_lines(path, encoding), 1) if line.strip()}
        if 2 * sum("\t" in line.strip() for line in lines.values()) > len(lines):
            raise TongyinError(
                f"{path} looks like a table, not the texts of one class. Name it in place of its folder."
            )
        for number, line in lines.items():
            rows.append(Row(len(rows) + 1, {"text": line, "label": stem.removeprefix(prefix)}))
            places.append((path, number))
    origin = _Folder(folder)
    origin.places = places
    return Table(origin, ["text", "label"], {"text": "text", "label": "label"}, rows, Format.CLASS_FOLDER)


def _prefix_of(stem: str) -> str:
    separator = re.search("[_-](?=.)", stem)
    return stem[: separator.end()] if separator else ""


class _Folder(Origin):
    """Rows are counted through all of its files."""

    places: list[tuple[Path, int]]

    def place(self, row: int) -> str:
        return place(*self.places[row - 1])


def read_table(
    data: Data, encoding: str = "utf-8", columns: str | None = None, known: Mapping[str, Sequence[str]] = KNOWN_NAMES
) -> Table:
    """Read data with named columns.

    `known` gives each role's usual names, and text with no header raises `NoHeaderError`.
    """
    naming = Columns.parse(columns, known)
    if not is_path(data):
        return _completed(read_memory(data, naming), naming)
    if checked_path(data).is_dir() and known is KNOWN_NAMES:
        return read_class_folder(Path(data), encoding)
    return table_of(TextFile(require_file(data), encoding), naming)


def read_rows(data: Data, encoding: str = "utf-8", columns: str | None = None) -> Table:
    """Read data as `read_table` does, or plain text as a table with a row for each line."""
    if not is_path(data) or checked_path(data).is_dir():
        return read_table(data, encoding, columns)
    file = TextFile(require_file(data), encoding)
    naming = Columns.parse(columns)
    if is_request_log(file.path):
        return _completed(read_request_log(file.path, naming), naming)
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
        case Format.RATED_REVIEWS:
            return _read_rated_reviews(file)
        case Format.CONLL if naming.known is KNOWN_NAMES:
            return conll_table(file)
        case Format.RASA if naming.known is KNOWN_NAMES:
            return read_rasa(file)
        case _:
            return read_separated(file.path, Reread(lambda: file.lines(keep_ends=True)), naming)


def _read_rated_reviews(file: TextFile) -> Table:
    """Read OpenRice's five-star format, in which each line is a rating, two tabs and a review."""
    rows = Reread(lambda: enumerate((re.split("\t+", line, maxsplit=1) for line in file.lines()), 1))
    return from_cells(file.path, rows, Columns(("label", "text")), Format.SEPARATED)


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


_NOT_CLEAN_TEXT = {
    r"\S\t+\S": "this looks like a table. Name its columns, as in --columns source,target.",
    r"^\s*</?[A-Za-z][^<>]*>": "this looks like markup. Save it as a table of source and target, or as plain text.",
}


def read_labelled(data: Data, encoding: str, columns: str | None, clean_text: bool = False) -> Table:
    """Read data with answers.

    With `clean_text`, text that has none is taken as pairs of a source and a target that are alike.
    """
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
    """Return the table with its rows in memory.

    Parquet's are counted as they come, since a small file can repeat a long text.
    """
    if table.format is not Format.PARQUET:
        return replace(table, rows=list(table.rows))
    rows = []
    size = 0
    path = Path(table.path)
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
    except NoHeaderError as error:
        raise NoHeaderError(
            f"{error} If it is text with no labels, give a folder with a .txt file for each class, "
            "or --task correct for text with no errors."
        ) from None


def _as_pairs(table: Table) -> Table:
    texts = {row.line: table.text(row, "text") for row in table.rows}
    for sign, problem in _NOT_CLEAN_TEXT.items():
        found = [line for line, text in texts.items() if re.search(sign, text)]
        if 2 * len(found) > len(texts):
            raise error_at(table.path, found[0], problem)
    log.info("%s has no source and target, so its text is taken to have no errors.", table.path)
    return replace(table, roles=dict.fromkeys(("source", "target"), table.roles["text"]))
