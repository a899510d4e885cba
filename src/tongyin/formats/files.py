"""Text files in and out, with errors that name the file."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from tongyin.errors import TongyinError

StrPath = str | os.PathLike[str]
T = TypeVar("T")

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_HELD_BYTES = 200_000_000
_NOTES = ("readme", "license", "licence", "sources")
_NOT_TEXT = (".zip", ".7z", ".rar", ".tar", ".tgz", ".xlsx", ".xls", ".doc", ".docx", ".pdf", ".parquet")
_OPENERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}


def as_paths(sources: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(sources)] if isinstance(sources, str | os.PathLike) else [Path(source) for source in sources]


@cache
def package_folder(package: str) -> Path:
    """Where an installed package keeps its files, found without importing it."""
    return Path(str(distribution(package).locate_file(package)))


def require_file(path: StrPath) -> Path:
    path = Path(path)
    if path.is_dir():
        raise TongyinError(f"{path} is a folder; a file is needed here.")
    if not path.exists():
        raise TongyinError(f"{path} does not exist.")
    return path


def files_in(folder: Path) -> list[Path]:
    """At any depth, less hidden files and notes about the data."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (path.stem.casefold().startswith(_NOTES) or path.suffix.lower() == ".md")
    ]


def require_holdable(path: Path, unpacked: int | None = None) -> None:
    """Refuse a file that would be held in memory whole, and is too large for that."""
    if (size := unpacked or path.stat().st_size) > MAX_HELD_BYTES:
        raise TongyinError(
            f"{path} holds {size / 1e6:,.0f} MB, and the limit for a file that is read whole is "
            f"{MAX_HELD_BYTES / 1e6:,.0f} MB. Split it, or take a sample."
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Decompressed, if the name says that the file is compressed."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise TongyinError(f"{path} is damaged or cut short: {error}") from None


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """Yield the lines without their ends or a byte-order mark."""
    path = require_file(path)
    advice = "Name its encoding with --encoding (such as gbk, big5 or utf-16), or save it as UTF-8."
    if path.suffix.lower() in _NOT_TEXT:
        advice = f"It is a {path.suffix} file: unpack it, or save its content as text."
    try:
        with open_bytes(path) as data, io.TextIOWrapper(data, encoding) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise TongyinError(f"{path} has a line of more than {MAX_LINE_CHARACTERS:,} characters.")
                if "\0" in line:
                    raise TongyinError(f"{path} is not {encoding} text. {advice}")
                yield line.removeprefix("\ufeff").removesuffix("\n")
    except UnicodeError:
        raise TongyinError(f"{path} is not {encoding} text. {advice}") from None
    except LookupError:
        raise TongyinError(f"--encoding {encoding} is not a known encoding.") from None


class Reread(Iterable[T]):
    """What `read` yields, afresh on each pass, so that a file can be gone over several times and never held."""

    def __init__(self, read: Callable[[], Iterator[T]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[T]:
        return self._read()


def rereadable_lines(path: Path, encoding: str) -> Iterable[str]:
    """A pipe can be read only once, so its lines are held."""
    return Reread(lambda: read_lines(path, encoding)) if path.is_file() else list(read_lines(path, encoding))


def first_line(lines: Iterable[str]) -> str:
    return next(filter(str.strip, lines), "").lstrip()


def check_text(text: str) -> str:
    """Return the text, or refuse one that no model should be given."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise TongyinError(f"a text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}. Split it.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise TongyinError("a text holds half of a surrogate pair, so it was cut or decoded wrongly.") from None
    return text


def check_output_file(path: StrPath, *inputs: StrPath | None) -> Path:
    """Refuse, before any work is done, an output that is a folder or would replace an input."""
    path = Path(path)
    if path.is_dir():
        raise TongyinError(f"{path} is a folder; name a file to write.")
    if any(source is not None and path.resolve() == Path(source).resolve() for source in inputs):
        raise TongyinError(f"{path} is also an input. Name another file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is completely written."""
    scratch = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
