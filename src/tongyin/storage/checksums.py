"""Record the size and checksum of each saved file, so that a damaged model is refused and never gives answers."""

import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.io.outputs import sync
from tongyin.storage.identity import digest
from tongyin.storage.manifest import CARD_FILE, CURVES, MANIFEST, RUN_FILE, SEALS_FILE, loading_from

CHECKSUMS_FILE = "checksums.json"
# People edit these two. The manifest is checked as it is read, and no answer depends on the card.
EDITABLE = (MANIFEST, CARD_FILE)
BLOCK_BYTES = 1 << 20
# A file's times move in ticks, so a second write within one tick would not show in them.
LONGEST_TICK_SECONDS = 2


def write_checksums(folder: Path) -> None:
    """Write the checksums of the model in `folder`, and those of each model that is kept inside it."""
    for model in {folder} | {path.parent for path in folder.glob(f"*/{MANIFEST}")}:
        listed = {path.relative_to(model).as_posix(): checksum(path) for path in _own_files(model)}
        (model / CHECKSUMS_FILE).write_text(json.dumps(listed, indent=2) + "\n", encoding="utf-8")


def saved_checksums(folder: Path) -> dict[str, str]:
    """Return a model's checksums by file name. A folder that another program or an early version wrote has none."""
    if not ((folder / CHECKSUMS_FILE).exists() and (folder / MANIFEST).exists()):
        return {}
    with loading_from(folder):
        return dict(json.loads((folder / CHECKSUMS_FILE).read_text(encoding="utf-8")))


def is_saved(folder: Path, name: str) -> bool:
    """Return whether a file is part of the model, and not one of the same name that the user put there."""
    listed = saved_checksums(folder)
    return (folder / name).exists() and (not listed or name in listed)


def seal(path: Path, content: Path | None = None) -> None:
    """Note the checksum of a file in a run's working folder, before `content` takes its name.

    Earlier notes stay, so that the file fits one of them wherever the run is killed.
    """
    folder = next((parent for parent in path.parents[:2] if (parent / RUN_FILE).exists()), None)
    if folder:
        with (folder / SEALS_FILE).open("a", encoding="utf-8") as seals:
            seals.write(f"{path.relative_to(folder).as_posix()}\t{checksum(content or path)}\n")
        sync(folder / SEALS_FILE)


def broken_seals(folder: Path) -> list[str]:
    """Return the files of a working folder that are not as the run wrote them."""
    if not (folder / SEALS_FILE).exists():
        return []
    sealed: dict[str, set[str]] = defaultdict(set)
    for line in (folder / SEALS_FILE).read_text("utf-8", "replace").splitlines():
        if "\0" not in line:  # a crash can leave zeros in place of the last line
            name, _, saved = line.partition("\t")
            sealed[name].add(saved)
    return [name for name, own in sealed.items() if (folder / name).is_file() and checksum(folder / name) not in own]


def verify_checksums(folder: Path) -> None:
    """Refuse a model whose files are missing or changed. Files that were added after saving are not looked at."""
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
    """Return a file's size and checksum. It is read once in a process, unless it changes."""
    status = path.stat()
    is_settled = time.time() - status.st_ctime > LONGEST_TICK_SECONDS
    read = _checksum if is_settled else _checksum.__wrapped__
    return read(path, (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _checksum(path: Path, _version: object) -> str:
    # CRC-32 guards against accidents, not forgery, and takes less than half the time of SHA-256.
    total = 0
    size = 0
    for block in _blocks(path):
        total = zlib.crc32(block, total)
        size += len(block)
    return f"{size} bytes, crc32 {total:08x}"


def _blocks(path: Path) -> Iterator[bytes]:
    if path.suffix in (".json", ".txt", ".md"):  # git on Windows changes their line ends, which changes no answer
        yield path.read_bytes().replace(b"\r\n", b"\n")
        return
    with path.open("rb") as file:
        yield from iter(lambda: file.read(BLOCK_BYTES), b"")


def _own_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name in (CHECKSUMS_FILE, CURVES) or path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif not (path / MANIFEST).exists():
            yield from _own_files(path)


def checksum_of_model(folder: Path) -> str:
    """Return one checksum of all that a model's answers depend on, wherever its folder stands."""
    listed = saved_checksums(folder)
    names = {*listed, MANIFEST} if listed else {path.name for path in folder.iterdir()}
    files = (folder / name for name in sorted(names - {CARD_FILE}))
    return digest([path.name, checksum(path)] for path in files if path.is_file())
