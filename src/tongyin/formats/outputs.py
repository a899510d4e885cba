"""Writing a file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from tongyin.errors import TongyinError
from tongyin.formats.files import HALF_A_PAIR, StrPath, files_in, through_compression


def check_output_file(path: StrPath, *inputs: object) -> Path:
    """Refuse, before any work is done, an output that is a folder or would replace an input."""
    path = Path(path)
    if path.is_dir():
        raise TongyinError(f"{path} is a folder; name a file to write.")
    for source in (Path(source) for source in inputs if isinstance(source, str | os.PathLike)):
        held = files_in(source) if source.is_dir() else [source]
        if path.is_file() and any(file.exists() and path.samefile(file) for file in held):
            raise TongyinError(f"{path} is also an input. Name another file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is completely written."""
    scratch = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield scratch
        with suppress(OSError):  # there may be no old file, or no modes on this disk
            shutil.copymode(path, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Compressed if its name says so. A file is replaced only once it is complete; a device or a pipe is written to."""
    is_stream = str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())
    with (
        nullcontext(path) if is_stream else replacing(path.resolve()) as target,
        target.open("ab") as stored,
        through_compression(path, stored, "wb") as file,
    ):
        try:
            yield file
        except UnicodeEncodeError:
            raise TongyinError(f"{path} was not written: {HALF_A_PAIR}") from None


def write_text(path: Path, text: str) -> None:
    with writing(path) as file:
        file.write(text.encode())
