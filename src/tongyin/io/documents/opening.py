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
from tongyin.io.documents.prose import Document, Part, Prose, numbered, plain_prose
from tongyin.io.documents.records import json_prose
from tongyin.io.documents.subtitles import ass_prose, lrc_prose, srt_prose, vtt_prose
from tongyin.io.documents.workbooks import open_workbook
from tongyin.io.files import (
    PROSE_FORMATS,
    Format,
    Reread,
    StrPath,
    TextFile,
    format_of_name,
    open_bytes,
    require_file,
    suffix_of,
)
from tongyin.io.outputs import Output
from tongyin.io.reading import detect_file
from tongyin.io.tables.table import Columns

# The values of --format, and the suffix that each stands for.
FORMAT_SUFFIXES = {"text": ".txt", "markdown": ".md", "srt": ".srt", "vtt": ".vtt", "ass": ".ass", "ssa": ".ssa",
                   "lrc": ".lrc", "json": ".json", "jsonl": ".jsonl", "csv": ".csv",
                   "tsv": ".tsv", "xlsx": ".xlsx"}  # fmt: skip

_WRITABLE = (*PROSE_FORMATS, Format.JSON, Format.SEPARATED, Format.XLSX)
_PACKED = (".doc", ".docx", ".pptx", ".odt", ".pdf", ".epub", ".zip")
_MARKED_UP = (".ttml", ".smi", ".html", ".htm", ".xml", ".rtf", ".tex", ".rst", ".textgrid", ".cha")
_MARKDOWN_SIGN = re.compile(r"```|~~~|\A(?:---|\+\+\+)$|^#{1,6} |\]\(|\]\[|`[^`\n]+`", re.MULTILINE)
_TABLE_RULE = re.compile(r"^[ :-]*+\|[ :|]*+---[ :|-]*+$", re.MULTILINE)


def suffix_for(format: str) -> str:
    """A format may also be named by its suffix, as in `md`."""
    name = next((name for name, suffix in FORMAT_SUFFIXES.items() if suffix[1:] == format.lower()), format.lower())
    require_choice("--format", name, FORMAT_SUFFIXES)
    return FORMAT_SUFFIXES[name]


def choose_format(file: TextFile, named: str | None, naming: Columns) -> Format:
    if named is not None:
        return format_of_name(Path(f"document{suffix_for(named)}")) or Format.TEXT
    suffix, advice = suffix_of(file.path), "Add --format text to correct every line as it stands, markup and all."
    if suffix in _PACKED:
        raise TongyinError(
            f"{file.path} is a {suffix} file, which cannot be written back. Save its text as .txt or .md."
        )
    if suffix in _MARKED_UP:
        raise TongyinError(f"{file.path} is a {suffix} file, whose markup is not known here. {advice}")
    found = detect_file(file, naming)
    if found not in _WRITABLE:
        advice = "Save it as CSV or JSON Lines." if found is Format.PARQUET else advice
        raise TongyinError(f"{file.path} is a {found} file, which cannot be written back. {advice}")
    # Markdown has no signature. A pipe has no name either, and it is safer to leave a link than to edit it.
    sign = {Format.TEXT: _MARKDOWN_SIGN, Format.SEPARATED: _TABLE_RULE}.get(found)
    is_unnamed = suffix != ".txt" and format_of_name(file.path) is None
    return Format.MARKDOWN if is_unnamed and sign and sign.search("\n".join(file.top)) else found


def check_no_conversion(path: Path, found: Format, out: Path) -> None:
    wanted = format_of_name(out) or found
    is_alike = wanted is found or (found, wanted) == (Format.TEXT, Format.MARKDOWN)
    if suffix_of(out) != suffix_of(path) and (not is_alike or {suffix_of(path), suffix_of(out)} == {".csv", ".tsv"}):
        raise TongyinError(
            f"{path} is written back as it came, and `correct` does not convert it to {suffix_of(out)}. "
            f"Give {out} the input's suffix."
        )


STANDARD_STREAM = "-"


@contextmanager
def open_document(
    source: StrPath, format: str | None, encoding: str, columns: str | None, out: StrPath | None
) -> Iterator[Document]:
    """A document is read more than once, so a pipe is first copied to a temporary file."""
    path, naming, written = require_file(source), Columns.parse(columns), Path(out or STANDARD_STREAM)
    with TemporaryDirectory(prefix="tongyin-") as scratch:
        try:
            if fspath(source) == STANDARD_STREAM or not path.is_file():
                known = (
                    suffix_of(name) for name in (path, written) if format_of_name(name) or suffix_of(name) == ".txt"
                )
                path = _spooled(path, Path(scratch), suffix_for(format) if format else next(known, ""))
            file = TextFile(path, codec := _exact_codec(path, encoding))
            found = choose_format(file, format, naming)
            check_no_conversion(path, found, written)
            if found is Format.XLSX:
                yield open_workbook(path, naming, Path(scratch))
            else:
                yield Document([Part(path.name, path, codec, _reader(file, codec, found, naming))], found, codec)
        except TongyinError as error:
            if path.parent != Path(scratch):
                raise
            name = "standard input" if fspath(source) == STANDARD_STREAM else fspath(source)
            raise TongyinError(str(error).replace(fspath(path), name)) from None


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


def _spooled(pipe: Path, folder: Path, suffix: str) -> Path:
    with open_bytes(pipe) as data:
        start = data.read(4)
        suffix = ".xlsx" if start == b"PK\x03\x04" else suffix + ".gz" * start.startswith(b"\x1f\x8b")
        with (path := folder / f"input{suffix}").open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(data, copy)
    return path


def _exact_codec(path: Path, encoding: str) -> str:
    """The codec that reads a byte-order mark as a character, and writes none of its own."""
    try:
        codec = codecs.lookup(encoding).name.removesuffix("-sig")
        one, two = (len(text.encode(codec, errors="replace")) for text in ("中", "中中"))
    except (LookupError, UnicodeError):
        raise TongyinError(f"--encoding {encoding} is not a known encoding.") from None
    if codec in ("utf-16", "utf-32"):
        with open_bytes(path) as file:
            return f"{codec}-be" if file.read(4).startswith("\ufeff".encode(f"{codec}-be")) else f"{codec}-le"
    if two != 2 * one:
        raise TongyinError(
            f"{encoding} shifts between states, so it cannot be edited in place. Save the file as UTF-8."
        )
    return codec


def _reader(file: TextFile, codec: str, found: Format, naming: Columns) -> Callable[[], Iterable[Prose]]:
    lines = Reread(lambda: numbered(file.lines(keep_ends=True)))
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
    return partial({Format.SRT: srt_prose, Format.VTT: vtt_prose, Format.ASS: ass_prose}[found], file.path, lines)
