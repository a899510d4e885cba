"""Where data comes from: paths, their formats, and reading their text with errors that name the file."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from enum import StrEnum
from functools import cache, cached_property
from importlib.metadata import distribution
from itertools import tee
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TypeGuard, TypeVar

from tongyin.errors import TongyinError, error_at

StrPath = str | os.PathLike[str]
T = TypeVar("T")

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_HELD_BYTES = 200_000_000
SURROGATE = re.compile("[\ud800-\udfff]")
HALF_A_PAIR = "a text holds half of a surrogate pair, so it was cut or decoded wrongly."
STANDARD_INPUT = Path("-")
_NOTE = re.compile(r"(?i:readme|licen[sc]e|sources)(?:[._-](?i:en|zh|cn|zh[_-]\w+))?|(?:README|LICEN[SC]E|SOURCES).*")
_CHINESE = re.compile("[一-鿿]{2}")
_CUT_CHARACTER = (
    "the text above is UTF-8, but a character here is cut short or in another encoding. whisper.cpp cuts characters "
    "between tokens in its full JSON, so use its --output-json or --output-srt."
)
_NOT_TEXT = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xlsx", ".xls", ".doc", ".docx", ".pdf", ".parquet")
# Each takes an open file and a mode. gzip would record the time and the scratch file's name.
COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".bz2": bz2.open,
    ".gz": lambda file, mode: gzip.GzipFile("", mode, fileobj=file, mtime=0),
    ".xz": lzma.open,
}


def as_paths(sources: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(source) for source in sources]


@cache
def package_folder(package: str) -> Path:
    """Return where an installed package keeps its files, without importing it."""
    return Path(str(distribution(package).locate_file(package)))


def checked_path(name: StrPath) -> Path:
    """Refuse what no file can be called, such as a text that was given in place of a path."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            Path(name).stat()
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise TongyinError(f"{os.fspath(name)!r:.100} cannot be used as a path: {cause}.") from None
    return Path(name)


def require_file(path: StrPath) -> Path:
    path = checked_path(path)
    if path.is_dir():
        raise TongyinError(f"{path} is a folder; a file is needed here.")
    if not path.exists() and path != STANDARD_INPUT:
        raise TongyinError(f"{path} does not exist.")
    return path


def files_in(folder: Path) -> list[Path]:
    """Return a folder's files at any depth, except hidden ones and notes about the data."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (_NOTE.fullmatch(path.stem) or path.suffix.lower() == ".md")
    ]


def suffix_of(path: Path) -> str:
    """Return the suffix in lower case, past that of a compression: `.csv` for `a.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def require_holdable(path: Path, unpacked: int | None = None) -> None:
    """Refuse a file that would be held in memory whole, and is too large for that."""
    size = unpacked or (path.stat().st_size if path.is_file() else 0)
    about = ""
    if not unpacked and path.is_file() and path.suffix.lower() in COMPRESSIONS:
        with open_bytes(path) as file:
            size = file.seek(MAX_HELD_BYTES + 1)
            about = "over "
    if size > MAX_HELD_BYTES:
        raise TongyinError(
            f"{path} holds {about}{size / 1e6:,.0f} MB, and the limit for a file that is read whole is "
            f"{MAX_HELD_BYTES / 1e6:,.0f} MB. Split it, or take a sample."
        )


@contextmanager
def through_compression(path: Path, file: BinaryIO, mode: str) -> Iterator[BinaryIO]:
    compression = COMPRESSIONS.get(path.suffix.lower())
    with compression(file, mode) if compression else nullcontext(file) as opened:
        yield opened


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file, and decompress it if its name says that it is compressed."""
    with (
        nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stored,
        through_compression(path, stored, "rb") as file,
    ):
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise TongyinError(f"{path} is damaged or cut short: {error}") from None


def seekable(path: Path) -> Path | io.BytesIO:
    """Unpack a compressed file into memory, for a format that is read from its end, as Parquet and xlsx are."""
    if path.suffix.lower() not in COMPRESSIONS:
        return path
    require_holdable(path)
    with open_bytes(path) as file:
        return io.BytesIO(file.read())


def read_pieces(path: Path, encoding: str) -> Iterator[str]:
    """Yield the text exactly as written, a line at a time. A line past the limit comes in several pieces."""
    advice = (
        "Name its encoding with --encoding (such as gb18030, big5hkscs, cp950 or utf-16), or save it as UTF-8."
        if suffix_of(path) not in _NOT_TEXT
        else f"It is a {suffix_of(path)} file: unpack it, or save its content as text."
    )
    number = 1
    has_chinese = False
    try:
        with open_bytes(require_file(path)) as data:
            file = io.TextIOWrapper(data, encoding, newline="")
            try:
                while piece := file.readline(MAX_LINE_CHARACTERS + 1):
                    if "\0" in piece:
                        raise UnicodeError
                    yield piece
                    number = number + 1
                    has_chinese = has_chinese or bool(_CHINESE.search(piece))
            finally:
                file.detach()  # or it would close standard input
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        has_chinese = has_chinese or bool(_CHINESE.search(before.decode(errors="replace")))
        if has_chinese and getattr(error, "encoding", "") == "utf-8":
            raise error_at(path, number + before.count(b"\n"), _CUT_CHARACTER) from None
        raise TongyinError(f"{path} is not {encoding} text. {advice}") from None
    except LookupError:
        raise TongyinError(f"--encoding {encoding} is not a known encoding.") from None


def as_lines(path: Path, pieces: Iterable[str], keep_ends: bool = False) -> Iterator[str]:
    for number, line in enumerate(pieces, 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise error_at(path, number, f"a line has more than {MAX_LINE_CHARACTERS:,} characters, the limit.")
        yield line if keep_ends else bare(line)


def bare(line: str) -> str:
    """Return the line without its end or a byte-order mark."""
    return line.removeprefix("\ufeff").rstrip("\r\n")


def read_lines(path: StrPath, encoding: str = "utf-8", keep_ends: bool = False) -> Iterator[str]:
    """Yield the lines without their ends or a byte-order mark, or else exactly as written."""
    return as_lines(Path(path), read_pieces(Path(path), encoding), keep_ends)


class Reread(Iterable[T]):
    """Yields what `read` does, afresh on each pass, so that a file can be gone over several times and never held."""

    def __init__(self, read: Callable[[], Iterator[T]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[T]:
        return self._read()


def check_text(text: str) -> str:
    """Return the text, or refuse one that no model should be given."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise TongyinError(f"a text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it.")
    if SURROGATE.search(text):
        raise TongyinError(HALF_A_PAIR)
    return text


TOP_LINES = 200
TOP_CHARACTERS = 200_000


class TextFile:
    """A file is read afresh on each pass. A pipe can be read only once, so what was read of it is held."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self._encoding = encoding
        self._pipe = None if path.is_file() else read_pieces(path, encoding)

    def _pieces(self) -> Iterator[str]:
        if self._pipe is None:
            yield from read_pieces(self.path, self._encoding)
            return
        self._pipe, pieces = tee(self._pipe)
        held = 0
        for piece in pieces:
            held += len(piece.encode(errors="replace"))
            require_holdable(self.path, unpacked=held)
            yield piece

    @cached_property
    def top(self) -> list[str]:
        """The first lines that are not blank, which show the format. The last may be cut short."""
        lines = []
        room = TOP_CHARACTERS
        for line in filter(str.strip, map(bare, self._pieces())):
            lines.append(line[:room])
            room -= len(line)
            if len(lines) == TOP_LINES or room <= 0:
                break
        return lines

    def lines(self, keep_ends: bool = False) -> Iterator[str]:
        return as_lines(self.path, self._pieces(), keep_ends)

    def last_pass(self) -> Iterator[str]:
        """Yield the lines for the last time. None of a pipe's is then held, so it may be of any length."""
        pipe = self._pipe
        self._pipe = None
        return self.lines() if pipe is None else as_lines(self.path, pipe)

    def read(self) -> str:
        require_holdable(self.path)
        return "".join(self._pieces()).removeprefix("\ufeff")


class Format(StrEnum):
    TEXT = "plain text"
    MARKDOWN = "Markdown"
    SRT = "SRT"
    VTT = "WebVTT"
    ASS = "ASS or SSA"
    LRC = "LRC"
    SEPARATED = "CSV or TSV"
    JSON = "JSON"
    XLSX = "xlsx"
    PARQUET = "Parquet"
    CONLL = "CoNLL"
    RASA = "Rasa"
    RATED_REVIEWS = "five-star OpenRice"
    CLASS_FOLDER = "a folder of classes"
    MEMORY = "data in memory"


SUFFIXES = {
    Format.MARKDOWN: (".md", ".markdown"),
    Format.SRT: (".srt",),
    Format.VTT: (".vtt",),
    Format.ASS: (".ass", ".ssa"),
    Format.LRC: (".lrc",),
    Format.SEPARATED: (".csv", ".tsv"),
    Format.JSON: (".jsonl", ".json", ".ndjson"),
    Format.XLSX: (".xlsx", ".xlsm"),
    Format.PARQUET: (".parquet",),
    Format.CONLL: (".conll", ".bio", ".bmes", ".bioes", ".iob"),
    Format.RASA: (".yml", ".yaml"),
}
TABLE_FORMATS = (Format.SEPARATED, Format.JSON, Format.XLSX, Format.PARQUET)
PROSE_FORMATS = (Format.TEXT, Format.MARKDOWN, Format.SRT, Format.VTT, Format.ASS, Format.LRC)


def format_of_name(path: Path) -> Format | None:
    suffix = suffix_of(path)
    return next((found for found, suffixes in SUFFIXES.items() if suffix in suffixes), None)


class DataFrame(Protocol):
    """A table of pandas, Arrow, Polars or `datasets`. None of them is imported to recognise it."""

    @property
    def shape(self) -> Any: ...


Data = StrPath | Iterable[Mapping[str, Any]] | Mapping[str, Any] | DataFrame


def is_path(data: object) -> TypeGuard[StrPath]:
    return isinstance(data, str | os.PathLike)


def is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def is_table_in_memory(data: object) -> bool:
    """Return whether the data has rows with named fields: a data frame, a dict of columns, or a list of dicts."""
    if isinstance(data, Mapping):
        return bool(data) and all(map(is_column, data.values()))
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    # Asked of the class, since a pandas Series answers to the labels of its index.
    return any(hasattr(type(data), name) for name in ("columns", "column_names"))


def as_sources(sources: Any) -> list[Data]:
    """Return one source or several as a list. A list of strings names files, while a Series may hold texts."""
    if not is_column(sources) or is_table_in_memory(sources):
        return [sources]
    listed = list(sources)
    if hasattr(sources, "shape") and not all(is_path(item) and os.path.exists(item) for item in listed):  # noqa: PTH110
        return [sources]
    return [listed] if is_table_in_memory(listed) else listed


def paths_among(sources: Iterable[object]) -> list[Path]:
    return [Path(source) for source in sources if is_path(source)]
