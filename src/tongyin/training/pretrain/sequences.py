"""A corpus as sequences of token ids, on disk so that memory stays flat, and the cache that keeps them between runs."""

import heapq
import logging
import multiprocessing
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from hashlib import blake2b
from itertools import chain, islice
from math import ceil
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from filelock import FileLock
from loky import ProcessPoolExecutor, cpu_count
from safetensors.numpy import load_file, save

from tongyin.errors import TongyinError
from tongyin.io.cache import cache_folder
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import ranges
from tongyin.storage.checksums import checksum

log = logging.getLogger(__name__)

# Sequences: 5% of a small corpus up to the least, and then 0.5% up to the most.
HELD_OUT_SHARES = (0.05, 0.005)
LEAST_HELD_OUT = 64
MOST_HELD_OUT = 512
DOCUMENTS_SAMPLED = 512
CHARACTERS_IN_A_PART = 400_000
PARTS_WORTH_WORKERS = 4
SUMMARY = "summary.safetensors"
# Raise it when the same text would be read, tokenised or cut otherwise, so that no cached corpus outlives the change.
VERSION = 1
_worker_tokenizer: Tokenizer


class _Tokenised(NamedTuple):
    """Some documents that follow one another."""

    lines: int
    sequences: list[int]  # of each document
    lengths: np.ndarray  # of each sequence
    ids: np.ndarray


def write_sequences(documents: Iterable[list[str]], tokenizer: Tokenizer, length: int, folder: Path) -> None:
    """Tokenise a corpus into a folder.

    No sequence crosses from one document into another, and no held-out document is trained on.
    """
    folder.mkdir(exist_ok=True)
    # The same documents are held out whatever a run's seed, so that the losses of two runs compare.
    counts = np.zeros(len(tokenizer.vocabulary), dtype=np.int64)
    random = Random(0)
    sample: list[tuple[float, int, int]] = []
    sequences = end = lines = document_count = 0
    with (folder / "tokens").open("wb") as tokens, (folder / "ends").open("wb") as ends:
        ends.write(np.int64(0).tobytes())
        for part in _on_every_core(documents, tokenizer, length):
            tokens.write(part.ids.tobytes())
            ends.write((end + part.lengths.cumsum()).tobytes())
            counts += np.bincount(part.ids, minlength=len(counts))
            end += len(part.ids)
            lines += part.lines
            document_count += len(part.sequences)
            for own in filter(None, part.sequences):
                keep = heapq.heappush if len(sample) < DOCUMENTS_SAMPLED else heapq.heappushpop
                keep(sample, (random.random(), sequences, sequences + own))
                sequences += own
    if not sequences:
        raise TongyinError("The corpus holds no text.")
    held_out = _hold_out([range(start, stop) for _, start, stop in sorted(sample)], sequences)
    summary = {
        "counts": counts,
        "held_out": np.array(held_out, dtype=np.int64),
        "size": np.array([sequences]),
        "lines": np.array([lines]),
        "documents": np.array([document_count]),
    }
    (folder / SUMMARY).write_bytes(save(summary))


def describe_cuts(folder: Path) -> str:
    summary = load_file(folder / SUMMARY)
    lines, documents, sequences = (int(summary[name][0]) for name in ("lines", "documents", "size"))
    return (
        f"The corpus has {lines:,} lines in {documents:,} documents, "
        f"cut into {sequences:,} sequences of {summary['counts'].sum() / sequences:.0f} tokens on average."
    )


def _on_every_core(documents: Iterable[list[str]], tokenizer: Tokenizer, length: int) -> Iterator[_Tokenised]:
    """Yield the parts in order. Only two for each core are read ahead, which keeps memory flat."""
    parts = _parts(documents)
    cores = cpu_count()
    first = list(islice(parts, PARTS_WORTH_WORKERS))
    if len(first) < PARTS_WORTH_WORKERS or cores == 1 or multiprocessing.current_process().daemon:
        yield from (_tokenise(part, tokenizer, length) for part in chain(first, parts))
        return
    # loky's workers do not run the caller's script again, so it needs no `__main__` guard on any system.
    with ProcessPoolExecutor(cores, initializer=_start_worker, initargs=(tokenizer,)) as workers:
        pending: deque[Future[_Tokenised]] = deque()
        for part in chain(first, parts):
            pending.append(workers.submit(_tokenise_in_worker, part, length))
            if len(pending) > 2 * cores:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _start_worker(tokenizer: Tokenizer) -> None:
    """Give a worker its tokenizer once. One that was sent with each part would start each with an empty cache."""
    global _worker_tokenizer
    _worker_tokenizer = tokenizer


def _tokenise_in_worker(documents: list[list[str]], length: int) -> _Tokenised:
    return _tokenise(documents, _worker_tokenizer, length)


def _parts(documents: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    part: list[list[str]] = []
    characters = 0
    for lines in documents:
        part.append(lines)
        characters += sum(map(len, lines))
        if characters >= CHARACTERS_IN_A_PART:
            yield part
            part = []
            characters = 0
    if part:
        yield part


def _tokenise(documents: list[list[str]], tokenizer: Tokenizer, length: int) -> _Tokenised:
    cut = []
    for lines in documents:
        tokenised = (tokenizer.tokenize(line).ids.astype(np.int32) for line in lines)
        cut.append(list(_cut(tokenised, length)))
    sequences = list(chain.from_iterable(cut))
    lengths = np.array(list(map(len, sequences)), np.int64)
    ids = np.concatenate([np.empty(0, np.int32), *sequences])
    return _Tokenised(sum(map(len, documents)), list(map(len, cut)), lengths, ids)


class Sequences:
    def __init__(self, folder: Path, seed: int) -> None:
        summary = load_file(folder / SUMMARY)
        self._folder = folder
        self._seed = seed
        self.counts = summary["counts"]
        self.mean_length = float(self.counts.sum() / summary["size"][0])
        held = summary["held_out"]
        self._size = int(summary["size"][0]) - len(held)
        self._trained_before_held = held - np.arange(len(held))
        self.held_out = [self._ids(index) for index in held[:MOST_HELD_OUT].tolist()]

    def __len__(self) -> int:
        return self._size

    def steps_per_epoch(self, batch_size: int) -> int:
        return ceil(len(self) / batch_size)

    def batch(self, step: int, size: int) -> list[int]:
        """Return the numbers of a step's sequences. Only the seed and the step decide, so a run resumes anywhere."""
        epoch, within = divmod(step, self.steps_per_epoch(size))
        places = range(within * size, min((within + 1) * size, len(self)))
        return [_shuffled(place, len(self), f"{self._seed} {epoch}") for place in places]

    def __getitem__(self, number: int) -> np.ndarray:
        return self._ids(number + int(np.searchsorted(self._trained_before_held, number, side="right")))

    def _ids(self, index: int) -> np.ndarray:
        start, end = np.fromfile(self._folder / "ends", np.int64, 2, offset=8 * index).tolist()
        return np.fromfile(self._folder / "tokens", np.int32, end - start, offset=4 * start).astype(np.int64)


def _cut(lines: Iterable[np.ndarray], length: int) -> Iterator[np.ndarray]:
    """Fill each sequence with whole lines while they fit, and cut a long line into even parts."""
    filling = np.empty(0, np.int32)
    for part in (line[start:end] for line in lines for start, end in ranges(len(line), length)):
        if len(filling) + len(part) > length:
            yield filling
            filling = filling[:0]
        filling = np.concatenate([filling, part])
    if len(filling):
        yield filling


def _hold_out(documents: list[range], sequences: int) -> list[int]:
    """Choose held-out sequences from a random sample of documents. Short ones are preferred, to have several."""
    of_small, of_large = (share * sequences for share in HELD_OUT_SHARES)
    room = int(max(min(of_small, LEAST_HELD_OUT), min(of_large, MOST_HELD_OUT)))
    if len(documents) == 1:
        return list(range(sequences - room, sequences))
    longest = max(room // 4, min(map(len, documents)))
    held: list[int] = []
    for document in documents:
        if len(held) < room and len(document) <= longest and len(held) + len(document) < sequences:
            held += document
    return sorted(held)


def _shuffled(place: int, size: int, key: str) -> int:
    """Return what a shuffle of `range(size)` has at `place`. A Feistel cipher is repeated until it is in range."""
    bits = (size.bit_length() + 1) // 2
    while True:
        left, right = divmod(place, 1 << bits)
        for turn in range(4):
            mixed = int.from_bytes(blake2b(f"{key} {turn} {right}".encode(), digest_size=8).digest())
            left, right = right, left ^ mixed % (1 << bits)
        place = left << bits | right
        if place < size:
            return place


CORPORA_KEPT = 4
CHECKSUMS = "checksums.txt"


def cached_corpus(key: str, write: Callable[[Path], None], folder: Path) -> None:
    """Fill `folder` with what `write` wrote under this `key` before, or else with what it writes now."""
    cache = cache_folder("corpora")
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
    """Copy a tokenised corpus into the cache. A cache that is full does not stop the run."""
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
