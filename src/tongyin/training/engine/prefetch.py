"""Batches are prepared ahead of their step in worker processes."""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from tongyin.nn.transfer import mapped

Batch = TypeVar("Batch")

MOST_WORKERS = 16
STEPS_AHEAD_PER_WORKER = 2


def default_workers(device: torch.device) -> int:
    """Return how many workers suit a device.

    A processor gets no workers, since its cores do more good in the network.
    """
    if device.type == "cpu" or sys.platform != "linux":
        return 0
    own_cpus = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(1, min(own_cpus - 1, MOST_WORKERS))


@contextmanager
def prefetched(prepare: Callable[[int], Batch], steps: Iterable[int], workers: int) -> Iterator[Iterator[Batch]]:
    """Give `prepare(step)` for each step in turn. It must depend on the step alone, so that any worker may run it.

    Workers are forked, which spares the caller's script a `__main__` guard, and is safe on Linux only.
    """
    if not workers or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield map(prepare, steps)
        return
    loader = DataLoader(
        _Steps(prepare),
        batch_size=None,
        sampler=steps,
        num_workers=workers,
        prefetch_factor=STEPS_AHEAD_PER_WORKER,
        collate_fn=_as_arrays,
        worker_init_fn=_leave_stopping_to_the_parent,
        multiprocessing_context="fork",
        generator=torch.Generator(),  # or it would draw from the one that dropout uses
    )
    with closing(_batches(loader)) as batches:
        yield batches


def _batches(loader: DataLoader) -> Generator[Any, None, None]:
    """Yield a loader's batches. Its workers stop when its iterator is freed, and only this generator holds that."""
    try:
        for batch in loader:
            yield mapped(batch, np.ndarray, torch.from_numpy)
    except BaseException as error:
        # A traceback would hold it too, and Python would then wait at exit for workers that ignore termination.
        traceback.clear_frames(error.__traceback__)
        raise


class _Steps(Dataset):
    def __init__(self, prepare: Callable[[int], Any]) -> None:
        self._prepare = prepare

    def __getitem__(self, step: int) -> Any:
        return self._prepare(step)


def _as_arrays(batch: Any) -> Any:
    """Turn tensors into arrays for the way back from a worker.

    Each tensor would take a file descriptor and shared memory, of which a container has little.
    """
    return mapped(batch, torch.Tensor, torch.Tensor.numpy)


def _leave_stopping_to_the_parent(_: int) -> None:
    """Make a worker ignore Ctrl-C and termination.

    A terminal or a scheduler signals every process, and the parent needs its batches to reach a checkpoint.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
