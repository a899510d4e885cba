"""The one way to write a file.

An output replaces only a file of its own kind, and only once it is whole, on disk and as private as it should be.
"""

import os
import re
import secrets
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tongyin.errors import TongyinError
from tongyin.io.files import (
    HALF_A_PAIR,
    Format,
    StrPath,
    checked_path,
    files_in,
    format_of_name,
    paths_among,
    through_compression,
)

_GROUP = stat.S_IRWXG
_OTHERS = stat.S_IRWXO
_MODEL_SIGNS = ("tongyin.json", "model.safetensors", "pytorch_model.bin")
_HTML = re.compile(rb"(?i)<(?:!doctype html|html|body|head|p|div|h1)\b")


class FileKind(NamedTuple):
    noun: str
    recognises: Callable[[Path], bool]


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def page_kind(noun: str, title: str) -> FileKind:
    """Return the kind of a page that tongyin wrote. `title` is a pattern for its title."""

    def recognises(path: Path) -> bool:
        start = start_of(path)
        if _HTML.search(start):
            return bool(re.search(f"<title>{title}".encode(), start))
        return path.suffix.lower() == ".html"

    return FileKind(noun, recognises)


def is_users_text(path: Path) -> bool:
    """Return whether a file is what its name says, and neither a page nor a part of a model."""
    in_model = any(path.with_name(name).exists() for name in _MODEL_SIGNS)
    if in_model and (path.suffix == ".json" or path.name in ("vocab.txt", "merges.txt")):
        return False
    is_packed = format_of_name(path) in (Format.XLSX, Format.PARQUET) or path.suffix.lower() in (".gz", ".bz2", ".xz")
    start = start_of(path)
    is_binary = b"\0" in start and format_of_name(path) is None and path.suffix.lower() != ".txt"
    return is_packed or not (is_binary or start.startswith((b"%PDF", b"<!doctype html")))


DATA = FileKind("table or text file", lambda p: is_users_text(p) and format_of_name(p) not in (Format.SRT, Format.VTT))


class Original:
    """An input that is read more than once, and so must stay as it is while an output is made from it."""

    def __init__(self, source: object) -> None:
        self.paths = [path for path in paths_among([source]) if checked_path(path).is_file()]
        self._states = list(map(_state, self.paths))

    def require_unchanged(self) -> None:
        for path, state in zip(self.paths, self._states, strict=True):
            if not path.is_file() or _state(path) != state:
                raise TongyinError(f"{path} was changed while it was being read, so nothing was written. Run again.")


def _state(path: Path) -> int:
    """Return a checksum, since a file's time moves in ticks, and moves too when nothing has changed."""
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 16):
            total = zlib.crc32(block, total)
    return total


@dataclass(frozen=True)
class Output:
    """A file to write.

    `sources` are the files that its content comes from. `Output.checked` makes one for a name that a user gave.
    """

    path: Path
    kind: FileKind | None = None
    sources: tuple[Path, ...] = ()
    original: Original | None = None

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def checked(cls, name: StrPath, kind: FileKind, *inputs: object, original: Original | None = None) -> "Output":
        """Refuse before any work is done. The output may replace the `original`, unless that is among the `inputs`."""
        path = checked_path(name)
        sources = [checked_path(source) for source in paths_among(inputs)]
        if path.is_dir():
            raise TongyinError(f"{path} is a folder; name a file to write.")
        for file in (file for source in sources for file in (files_in(source) if source.is_dir() else [source])):
            if path.is_file() and file.exists() and path.samefile(file):
                raise TongyinError(f"{path} is also an input. Name another file to write.")
        output = cls(path, kind, (*sources, *(original.paths if original else ())), original)
        output._require_replaceable()
        path.parent.mkdir(parents=True, exist_ok=True)
        return output

    @property
    def is_in_place(self) -> bool:
        return bool(self.original and self.path.is_file() and any(map(self.path.samefile, self.original.paths)))

    @property
    def _is_stream(self) -> bool:
        return str(self.path).startswith(("/dev/std", "/dev/fd/")) or (self.path.exists() and not self.path.is_file())

    def _require_replaceable(self) -> None:
        if self._is_stream or not self.path.exists():
            return
        if not os.access(self.path, os.W_OK):
            raise TongyinError(f"{self} is write-protected. Name another file to write.")
        if self.kind and self.path.stat().st_size and not self.is_in_place and not self.kind.recognises(self.path):
            raise TongyinError(f"{self} exists and is no {self.kind.noun}. Name another file, or delete that one.")

    @contextmanager
    def replacing(self, before_rename: Callable[[], object] = tuple) -> Iterator[Path]:
        """Yield an empty scratch file, which takes the output's place once the body is done. A link is followed."""
        target = self.path.resolve()
        scratch = target.with_name(f".{secrets.token_hex(4)}-{target.name[-60:]}")
        try:
            scratch.touch(0o600 if target.exists() else 0o666 & ~denied_by(self.sources), exist_ok=False)
            mode = stat.S_IMODE(scratch.stat().st_mode)
            yield scratch
            sync(scratch)
            if self.original:
                self.original.require_unchanged()
            self._require_replaceable()
            before_rename()
            if target.exists():
                copy_access(target, scratch, denied_by(self.sources) if target.suffix.lower() == ".html" else 0)
            else:
                with suppress(OSError):  # safetensors makes its file anew, for its owner alone
                    scratch.chmod(mode)
            scratch.replace(target)
            sync(target.parent)
        except OSError as error:
            if error.filename in (None, str(scratch)) and error.errno:
                error.filename = str(self.path)
            raise
        finally:
            with suppress(OSError):
                scratch.unlink()

    @contextmanager
    def writing(self, before_rename: Callable[[], object] = tuple) -> Iterator[BinaryIO]:
        """Open the output, compressed if its name says so. A device or a pipe is written to as it is."""
        with (
            nullcontext(self.path) if self._is_stream else self.replacing(before_rename) as target,
            target.open("ab") as stored,
            through_compression(self.path, stored, "wb") as file,
        ):
            try:
                yield file
            except UnicodeEncodeError:
                raise TongyinError(f"{self} was not written: {HALF_A_PAIR}") from None

    def write_text(self, text: str) -> None:
        with self.writing() as file:
            file.write(text.encode())


def denied_by(sources: Iterable[Path]) -> int:
    """Return the permission bits of those who may not read one of the sources."""
    denied = 0  # and so it stays on Windows, which reports every file as readable by all
    for status in (source.stat() for source in sources if source.is_file() or source.is_dir()):
        if not status.st_mode & stat.S_IROTH:
            is_our_group = status.st_mode & stat.S_IRGRP and status.st_gid == os.getegid()
            denied |= _OTHERS if is_our_group else _OTHERS | _GROUP
    return denied


def copy_access(old: Path, new: Path, denied: int = 0) -> None:
    """Copy the owner, the group and the permissions, as far as this user and this disk allow."""
    status = old.stat()
    for owner in (status.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(OSError):
        if new.stat().st_gid != status.st_gid:
            denied |= _GROUP
        new.chmod(stat.S_IMODE(status.st_mode) & ~denied)


def sync(path: Path) -> None:
    """Put a file or a folder on disk, so that no power cut can leave the new name on a file with no content."""
    is_folder = path.is_dir()
    with suppress(OSError) if is_folder else nullcontext():  # Windows cannot open a folder
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def old_name(path: Path, *folders: Path) -> Path:
    """Return a name such as `README.old.md` that is free beside `path` and in the other folders."""
    names = (f"{path.stem}.old{number or ''}{path.suffix}" for number in count())
    free = (name for name in names if not any((folder / name).exists() for folder in (path.parent, *folders)))
    return path.with_name(next(free))
