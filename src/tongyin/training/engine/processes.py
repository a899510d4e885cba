"""The processes of one run, on one machine or several. Each takes a share of every batch."""

import atexit
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import torch
from torch import distributed, nn

from tongyin.errors import TongyinError
from tongyin.nn.hardware import Hardware
from tongyin.training.engine.launch import process_count

# The first process reads and tokenises the corpus alone. At any other point, a process that is this late has hung.
LONGEST_PREPARATION = timedelta(days=1)
LONGEST_WAIT = timedelta(minutes=10)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    # Plain numbers travel between the hosts. Through the GPUs, they would wait for all the work queued there.
    hosts: "distributed.ProcessGroup | None" = None
    patient_hosts: "distributed.ProcessGroup | None" = None

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def share(self, size: int) -> range:
        """Return the places in a batch that fall to this process."""
        return range(self.rank, size, self.count)

    def wait(self) -> None:
        if self.count > 1:
            with _answered():
                distributed.barrier(self.hosts)

    def wait_for_preparation(self) -> None:
        if self.count > 1:
            with _answered():
                distributed.barrier(self.patient_hosts)

    def from_first(self, value: float) -> float:
        return self.totals([{"value": value * self.is_first}])["value"]

    def totals(self, rows: Iterable[Mapping[str, float | torch.Tensor]]) -> dict[str, float]:
        """Return the sum for each name, over the rows of every process."""
        own = [{name: float(value) for name, value in row.items()} for row in rows]
        everyone = [own] * self.count
        if self.count > 1:
            with _answered():
                distributed.all_gather_object(everyone, own, self.hosts)
        totals: dict[str, float] = defaultdict(float)
        for name, value in (item for each in everyone for row in each for item in row.items()):
            totals[name] += value
        return dict(totals)

    def sum_gradients(self, network: nn.Module) -> None:
        """Sum them once a step. DistributedDataParallel would need every process to run the same number of passes."""
        if self.count == 1:
            return
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        for parameter in trained:
            if parameter.grad is None:  # a batch smaller than the number of processes
                parameter.grad = torch.zeros_like(parameter)
        with _answered():
            for work in [distributed.all_reduce(parameter.grad, async_op=True) for parameter in trained]:
                work.wait()


ALONE = Processes()


@contextmanager
def _answered() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:  # gloo has no narrower class for a timeout
        raise TongyinError(f"Another process has stopped or hung. Go on with --resume. ({error})") from error


@cache
def join_processes() -> Processes:
    if process_count() == 1:
        return ALONE
    from accelerate import PartialState

    state = PartialState(cpu=Hardware.detect().device.type == "cpu", timeout=LONGEST_WAIT)
    atexit.register(state.destroy_process_group)
    groups = (distributed.new_group(backend="gloo", timeout=each) for each in (LONGEST_WAIT, LONGEST_PREPARATION))
    return Processes(state.process_index, state.num_processes, *groups)
