"""Tokenised corpora, kept between runs in the Hugging Face cache."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from tongyin.storage.checksums import checksum

log = logging.getLogger(__name__)

CORPORA_KEPT = 4
CHECKSUMS = "checksums.txt"


def cached_corpus(key: str, write: Callable[[Path], None], folder: Path) -> None:
    """Fill `folder` with what `write` wrote under this `key` before, or else with what it writes now."""
    cache = Path(constants.HF_ASSETS_CACHE, "tongyin", "corpora")
    entry = cache / key
    try:
        cache.mkdir(0o700, parents=True, exist_ok=True)  # token ids are as private as their text
        # Runs that start together wait for the first, in place of each tokenising the same text.
        lock = FileLock(cache / f".{key}.lock").acquire()
    except OSError as error:
        log.warning("%s cannot be written (%s), so later runs will tokenise the corpus again.", cache, error.strerror)
        write(folder)
        return
    with lock:
        if _is_whole(entry):
            log.info("Using the corpus that an earlier run tokenised, in %s.", entry)
            _link_or_copy(entry, folder)
            os.utime(entry)
        else:
            write(folder)
            _keep(folder, entry)
    _forget_old(cache)


def _checksums(folder: Path) -> str:
    return "".join(f"{path.name} {checksum(path)}\n" for path in sorted(folder.iterdir()) if path.name != CHECKSUMS)


def _is_whole(entry: Path) -> bool:
    with suppress(OSError):
        return (entry / CHECKSUMS).read_bytes() == _checksums(entry).encode()
    return False


def _keep(folder: Path, entry: Path) -> None:
    """A cache that is full must not stop the run."""
    try:
        shutil.rmtree(entry, ignore_errors=True)
        _link_or_copy(folder, entry)
        (entry / CHECKSUMS).write_bytes(_checksums(entry).encode())
    except OSError as error:
        shutil.rmtree(entry, ignore_errors=True)
        log.warning("The tokenised corpus could not be kept in %s (%s).", entry.parent, error.strerror)
    else:
        log.info("The tokenised corpus is kept in %s for later runs.", entry)


def _link_or_copy(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in source.iterdir():
        if path.name != CHECKSUMS:
            try:
                os.link(path, target / path.name)
            except OSError:  # another disk, or one without hard links
                shutil.copyfile(path, target / path.name)


def _forget_old(cache: Path) -> None:
    with suppress(OSError):  # another run is using or removing the same one
        entries = sorted(filter(Path.is_dir, cache.iterdir()), key=lambda entry: -entry.stat().st_mtime_ns)
        for entry in entries[CORPORA_KEPT:]:
            with FileLock(cache / f".{entry.name}.lock", blocking=False):
                shutil.rmtree(entry)
