"""Open a document of any format, from a file or a pipe."""

import codecs
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from tongyin.errors import TongyinError
from tongyin.formats.documents.choosing import check_no_conversion, choose_format, suffix_for
from tongyin.formats.documents.markdown import markdown_prose
from tongyin.formats.documents.parts import Document, Part
from tongyin.formats.documents.prose import Prose, numbered, plain_prose
from tongyin.formats.documents.records import json_prose
from tongyin.formats.documents.separated import separated_prose
from tongyin.formats.documents.subtitles import srt_prose, vtt_prose
from tongyin.formats.documents.workbooks import open_workbook
from tongyin.formats.files import Reread, StrPath, open_bytes, require_file, suffix_of
from tongyin.formats.names import Format, format_of_name
from tongyin.formats.outputs import Output
from tongyin.formats.tables.columns import Columns
from tongyin.formats.text_file import TextFile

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
    return partial(srt_prose if found is Format.SRT else vtt_prose, file.path, lines)
