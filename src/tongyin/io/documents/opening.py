"""Open a document with the reader for its format, and the file that it is written to."""

import codecs
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from tongyin.errors import TongyinError, require_choice
from tongyin.io.documents.cells import separated_prose
from tongyin.io.documents.markdown import markdown_prose
from tongyin.io.documents.prose import Document, Line, Part, Place, Prose, Run, numbered, plain_prose
from tongyin.io.documents.records import json_prose
from tongyin.io.documents.subtitles import ass_prose, lrc_prose, srt_prose, vtt_prose
from tongyin.io.documents.workbooks import open_workbook
from tongyin.io.files import (
    PROSE_FORMATS,
    Format,
    Reread,
    StrPath,
    TextFile,
    checked_path,
    format_of_name,
    open_bytes,
    require_file,
    suffix_of,
)
from tongyin.io.outputs import Output
from tongyin.io.reading import detect_file, read_rows
from tongyin.io.tables.headers import NoHeaderError
from tongyin.io.tables.table import Columns, MissingColumnError

STANDARD_STREAM = "-"
# The values of --format, and the suffix that each stands for.
FORMAT_SUFFIXES = {
    "text": ".txt",
    "markdown": ".md",
    "srt": ".srt",
    "vtt": ".vtt",
    "ass": ".ass",
    "ssa": ".ssa",
    "lrc": ".lrc",
    "json": ".json",
    "jsonl": ".jsonl",
    "csv": ".csv",
    "tsv": ".tsv",
    "xlsx": ".xlsx",
}

_WRITABLE = (*PROSE_FORMATS, Format.JSON, Format.SEPARATED, Format.XLSX)
_PACKED = (".doc", ".docx", ".pptx", ".odt", ".pdf", ".epub", ".zip")
_MARKED_UP = (".ttml", ".smi", ".html", ".htm", ".xml", ".rtf", ".tex", ".rst", ".textgrid", ".cha")
_MARKDOWN_SIGN = re.compile(r"```|~~~|\A(?:---|\+\+\+)$|^#{1,6} |\]\(|\]\[|`[^`\n]+`", re.MULTILINE)
_TABLE_RULE = re.compile(r"^[ :-]*+\|[ :|]*+---[ :|-]*+$", re.MULTILINE)
_ZIP_START = b"PK\x03\x04"
_GZIP_START = b"\x1f\x8b"


class NotWritableError(TongyinError):
    """The file's texts can be read, but it cannot be written back."""


@contextmanager
def open_document(
    source: StrPath, format: str | None, encoding: str, columns: str | None, out: StrPath | None
) -> Iterator[Document]:
    """Open a document that is to be written back, as `out` or from a review page."""
    with _as_file(source, format, out) as path, TemporaryDirectory(prefix="tongyin-") as scratch:
        yield _document(path, format, encoding, columns, out, Path(scratch))


@contextmanager
def open_for_printing(source: StrPath, format: str | None, encoding: str, columns: str | None) -> Iterator[Document]:
    """Open a document as `open_document` does. Data that cannot be written back, such as Parquet, gives its rows."""
    if checked_path(source).is_dir():
        yield _document_of_rows(Path(source), encoding, columns)
        return
    with _as_file(source, format, None) as path, TemporaryDirectory(prefix="tongyin-") as scratch:
        try:
            document = _document(path, format, encoding, columns, None, Path(scratch))
        except (NotWritableError, NoHeaderError, MissingColumnError):
            document = _document_of_rows(path, encoding, columns)
        yield document


@contextmanager
def open_output(out: Output, before_rename: Callable[[], object] = tuple) -> Iterator[BinaryIO]:
    if fspath(out.path) == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        if out.original:
            out.original.require_unchanged()
    else:
        with out.writing(before_rename) as file:
            yield file


@contextmanager
def _as_file(source: StrPath, format: str | None, out: StrPath | None) -> Iterator[Path]:
    """Yield a path that can be read more than once. A pipe is copied to a temporary file for that."""
    path = require_file(source)
    is_standard_input = fspath(source) == STANDARD_STREAM
    if path.is_file() and not is_standard_input:
        yield path
        return
    names = (path, Path(out or STANDARD_STREAM))
    known_suffixes = (suffix_of(name) for name in names if format_of_name(name) or suffix_of(name) == ".txt")
    suffix = _suffix_for(format) if format else next(known_suffixes, "")
    with TemporaryDirectory(prefix="tongyin-") as scratch:
        copy = _spooled(path, Path(scratch), suffix)
        try:
            yield copy
        except TongyinError as error:
            name = "standard input" if is_standard_input else fspath(source)
            raise TongyinError(str(error).replace(fspath(copy), name)) from None


def _spooled(pipe: Path, folder: Path, suffix: str) -> Path:
    with open_bytes(pipe) as data:
        start = data.read(len(_ZIP_START))
        if start == _ZIP_START:
            suffix = ".xlsx"
        elif start.startswith(_GZIP_START):
            suffix += ".gz"
        path = folder / f"input{suffix}"
        with path.open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(data, copy)
    return path


def _document(
    path: Path, format: str | None, encoding: str, columns: str | None, out: StrPath | None, scratch: Path
) -> Document:
    naming = Columns.parse(columns)
    codec = _exact_codec(path, encoding)
    file = TextFile(path, codec)
    found = _choose_format(file, format, naming)
    _require_no_conversion(path, found, Path(out or STANDARD_STREAM))
    if found is Format.XLSX:
        return open_workbook(path, naming, scratch).surveyed()
    lines = Reread(lambda: numbered(file.lines(keep_ends=True)))
    part = Part(path.name, path, codec, _reader(file, lines, codec, found, naming))
    is_marked_up = found in PROSE_FORMATS and found is not Format.TEXT
    return Document([part], found, codec, marked_up_lines=lines if is_marked_up else None).surveyed()


def _document_of_rows(path: Path, encoding: str, columns: str | None) -> Document:
    """Return the texts of a table as a document whose places point into no file."""
    table = read_rows(path, encoding, columns)
    role = "source" if "source" in table.roles and "text" not in table.roles else "text"
    table.require(role)

    def prose() -> Iterator[Prose]:
        for row in table.rows:
            yield Prose([Run(table.text(row, role), (Place(0),))], f"line {row.line}")

    return Document([Part(path.name, path, "utf-8", prose)], table.format, "utf-8").surveyed()


def _suffix_for(format: str) -> str:
    """Return the suffix that a value of --format stands for. The value may itself be a suffix, as `md` is."""
    names = {suffix.removeprefix("."): name for name, suffix in FORMAT_SUFFIXES.items()}
    name = names.get(format.lower(), format.lower())
    require_choice("--format", name, FORMAT_SUFFIXES)
    return FORMAT_SUFFIXES[name]


def _choose_format(file: TextFile, named: str | None, naming: Columns) -> Format:
    if named is not None:
        return format_of_name(Path(f"document{_suffix_for(named)}")) or Format.TEXT
    path = file.path
    suffix = suffix_of(path)
    advice = "Add --format text to correct every line as it stands, markup and all."
    if suffix in _PACKED:
        raise TongyinError(f"{path} is a {suffix} file, which cannot be written back. Save its text as .txt or .md.")
    if suffix in _MARKED_UP:
        raise NotWritableError(f"{path} is a {suffix} file, whose markup is not known here. {advice}")
    found = detect_file(file, naming)
    if found is Format.PARQUET:
        advice = "Save it as CSV or JSON Lines."
    if found not in _WRITABLE:
        raise NotWritableError(f"{path} is a {found} file, which cannot be written back. {advice}")
    # Markdown has no signature. A pipe has no name either, and it is safer to leave a link than to edit it.
    sign = {Format.TEXT: _MARKDOWN_SIGN, Format.SEPARATED: _TABLE_RULE}.get(found)
    is_unnamed = suffix != ".txt" and format_of_name(path) is None
    if is_unnamed and sign and sign.search("\n".join(file.top)):
        return Format.MARKDOWN
    return found


def _require_no_conversion(path: Path, found: Format, out: Path) -> None:
    wanted = format_of_name(out) or found
    is_alike = wanted is found or (found is Format.TEXT and wanted is Format.MARKDOWN)
    changes_separator = {suffix_of(path), suffix_of(out)} == {".csv", ".tsv"}
    if suffix_of(out) != suffix_of(path) and (not is_alike or changes_separator):
        raise TongyinError(
            f"{path} is written back as it came, and `correct` does not convert it to {suffix_of(out)}. "
            f"Give {out} the input's suffix."
        )


def _exact_codec(path: Path, encoding: str) -> str:
    """Return the codec that reads a byte-order mark as a character, and writes none of its own."""
    try:
        codec = codecs.lookup(encoding).name.removesuffix("-sig")
        one_character = "中".encode(codec, errors="replace")
        two_characters = "中中".encode(codec, errors="replace")
    except (LookupError, UnicodeError):
        raise TongyinError(f"--encoding {encoding} is not a known encoding.") from None
    if codec in ("utf-16", "utf-32"):
        with open_bytes(path) as file:
            is_big_endian = file.read(4).startswith("\ufeff".encode(f"{codec}-be"))
        return f"{codec}-be" if is_big_endian else f"{codec}-le"
    if len(two_characters) != 2 * len(one_character):
        raise NotWritableError(
            f"{encoding} shifts between states, so it cannot be edited in place. Save the file as UTF-8."
        )
    return codec


def _reader(
    file: TextFile, lines: Iterable[Line], codec: str, found: Format, naming: Columns
) -> Callable[[], Iterable[Prose]]:
    if found is Format.TEXT or not file.top:
        return partial(plain_prose, lines)
    if found is Format.MARKDOWN:
        return partial(markdown_prose, lines)
    if found is Format.JSON:
        return partial(json_prose, file, codec, lines, naming)
    if found is Format.SEPARATED:
        return separated_prose(file, lines, naming)
    if found is Format.LRC:
        return partial(lrc_prose, lines)
    subtitles_reader = {Format.SRT: srt_prose, Format.VTT: vtt_prose, Format.ASS: ass_prose}[found]
    return partial(subtitles_reader, file.path, lines)
