"""The processes of one run, on one machine or several. Each takes a share of every batch."""

import atexit
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import torch
from torch import distributed, nn

from tongyin.model.hardware import Hardware
from tongyin.training.engine.launch import process_count

# The others wait while the first process tokenises the corpus.
LONGEST_WAIT = timedelta(days=1)


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    # Plain numbers travel between the hosts. Through the GPUs, they would wait for all the work queued there.
    hosts: "distributed.ProcessGroup | None" = None

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def share(self, size: int) -> range:
        """The places in a batch that fall to this process."""
        return range(self.rank, size, self.count)

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier(self.hosts)

    def from_first(self, value: float) -> float:
        return self.totals([{"value": value * self.is_first}])["value"]

    def totals(self, rows: Iterable[Mapping[str, float | torch.Tensor]]) -> dict[str, float]:
        """The sum for each name, over the rows of every process."""
        own = [{name: float(value) for name, value in row.items()} for row in rows]
        everyone = [own] * self.count
        if self.count > 1:
            distributed.all_gather_object(everyone, own, self.hosts)
        totals: dict[str, float] = defaultdict(float)
        for name, value in (item for each in everyone for row in each for item in row.items()):
            totals[name] += value
        return dict(totals)

    def sum_gradients(self, network: nn.Module) -> None:
        """Once for a step. DistributedDataParallel would need every process to run the same number of passes."""
        if self.count == 1:
            return
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        for parameter in trained:
            if parameter.grad is None:  # a batch smaller than the number of processes
                parameter.grad = torch.zeros_like(parameter)
        for work in [distributed.all_reduce(parameter.grad, async_op=True) for parameter in trained]:
            work.wait()


ALONE = Processes()


@cache
def join_processes() -> Processes:
    if process_count() == 1:
        return ALONE
    from accelerate import PartialState

    state = PartialState(cpu=Hardware.detect().device.type == "cpu", timeout=LONGEST_WAIT)
    atexit.register(state.destroy_process_group)
    hosts = distributed.new_group(backend="gloo", timeout=LONGEST_WAIT)
    return Processes(state.process_index, state.num_processes, hosts)
