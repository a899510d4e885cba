"""Text files in and out, with errors that name the file."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, BinaryIO

from tongyin.errors import TongyinError

StrPath = str | os.PathLike[str]

MAX_TEXT_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 10_000_000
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
