"""The size and checksum of each file that was saved, so that damaged numbers are refused and never give answers."""

import json
import time
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.storage.layout import CARD_FILE, CURVES, MANIFEST
from tongyin.storage.manifest import reading

CHECKSUMS_FILE = "checksums.json"
# People edit these two. The manifest is checked as it is read, and no answer depends on the card.
EDITABLE = (MANIFEST, CARD_FILE)
BLOCK_BYTES = 1 << 20
# A file's times move in ticks, so a second write within one tick would not show in them.
LONGEST_TICK_SECONDS = 2


def write_checksums(folder: Path) -> None:
    """Of the model in `folder`, and of each model that is kept inside it."""
    for model in {folder} | {path.parent for path in folder.glob(f"*/{MANIFEST}")}:
        listed = {path.relative_to(model).as_posix(): checksum(path) for path in _own_files(model)}
        (model / CHECKSUMS_FILE).write_text(json.dumps(listed, indent=2) + "\n", encoding="utf-8")


def saved_checksums(folder: Path) -> dict[str, str]:
    """By file name. Empty for a folder that another program or an early version wrote."""
    if not ((folder / CHECKSUMS_FILE).exists() and (folder / MANIFEST).exists()):
        return {}
    with reading(folder):
        return dict(json.loads((folder / CHECKSUMS_FILE).read_text(encoding="utf-8")))


def verify_checksums(folder: Path) -> None:
    """Files that were added after saving are not looked at."""
    for name, saved in saved_checksums(folder).items():
        if name in EDITABLE:
            continue
        if not (folder / name).is_file():
            raise TongyinError(f"{folder} is damaged or incomplete: it lacks {name}. Copy it again, or train it again.")
        if checksum(folder / name) != saved:
            raise TongyinError(
                f"{folder} is damaged: {name} does not match its checksum. Copy it again, or train it again. "
                f"If you changed the file on purpose, delete {CHECKSUMS_FILE}."
            )


def checksum(path: Path) -> str:
    """A file is read once in a process, unless it changes."""
    status = path.stat()
    is_settled = time.time() - status.st_ctime > LONGEST_TICK_SECONDS
    read = _checksum if is_settled else _checksum.__wrapped__
    return read(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _checksum(path: Path, _version: object) -> str:
    """CRC-32 guards against accidents, not forgery, and takes less than half the time of SHA-256."""
    total = size = 0
    for block in _blocks(path):
        total, size = zlib.crc32(block, total), size + len(block)
    return f"{size} bytes, crc32 {total:08x}"


def _blocks(path: Path) -> Iterator[bytes]:
    if path.suffix in (".json", ".txt", ".md"):  # git on Windows changes their line ends, which changes no answer
        yield path.read_bytes().replace(b"\r\n", b"\n")
        return
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            yield block


def _own_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in (CHECKSUMS_FILE, CURVES) or path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif not (path / MANIFEST).exists():
            yield from _own_files(path)
