"""What fine-tuning minimises: the task's loss on clean and noisy copies, and the distance between the two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.inference.encoding import Encoded
from tongyin.model.hardware import Hardware
from tongyin.model.networks import TaskNetwork
from tongyin.model.packing import pack, split_evenly
from tongyin.tasks.examples import Example, Task
from tongyin.text.windows import Window
from tongyin.training.name_swaps import NameSwapper
from tongyin.training.noisy_copies import HeldOutEncoder, TrainingNoise

STEPS_PREPARED_AT_ONCE = 64


@dataclass(frozen=True)
class Item:
    """A window and, where its noisy copy lines up with it, that copy. Both have the same targets."""

    windows: list[Window]
    targets: np.ndarray
    weight: float  # of each target


@dataclass
class TaskObjective:
    network: TaskNetwork
    hardware: Hardware
    task: Task
    labels: list[str]
    examples: Sequence[Example]
    swapper: NameSwapper
    encoder: HeldOutEncoder
    noise: TrainingNoise | None
    consistency: float
    batch_size: int
    seed: int

    def __post_init__(self) -> None:
        self.steps_per_epoch = ceil(len(self.examples) / self.batch_size)
        self._batches = lru_cache(maxsize=1)(self._prepare)

    def losses(self, step: int) -> Iterator[torch.Tensor]:
        epoch, within = divmod(step, self.steps_per_epoch)
        block, place = divmod(within, STEPS_PREPARED_AT_ONCE)
        items = self._batches(epoch, block)[place]
        total = sum(item.weight * len(item.targets) * len(item.windows) for item in items)
        for part in split_evenly([sum(map(len, item.windows)) for item in items], self.hardware.tokens_per_pass):
            yield self._loss(items[part]) / max(total, 1)

    def _loss(self, items: list[Item]) -> torch.Tensor:
        # Twins first, so that the rows of the originals and of their copies line up at the two ends.
        items = sorted(items, key=lambda item: -len(item.windows))
        twins = [item for item in items if len(item.windows) == 2]
        windows = [item.windows[0] for item in items] + [item.windows[1] for item in twins]
        targets = np.concatenate([item.targets for item in items + twins])
        weights = np.concatenate([np.full(len(item.targets), item.weight, np.float32) for item in items + twins])
        weight_of_row = torch.from_numpy(weights).to(self.hardware.device)
        hidden = self.network.hidden(pack(windows, self.hardware.device))
        wanted = torch.from_numpy(targets).to(self.hardware.device)
        loss = (functional.cross_entropy(self.network.logits(hidden), wanted, reduction="none") * weight_of_row).sum()
        if self.consistency and (rows := sum(len(item.targets) for item in twins)):
            distance = (hidden[-rows:].float() - hidden[:rows].detach().float()).square().mean(dim=1)
            loss = loss + self.consistency * (distance * weight_of_row[:rows]).sum()
        return loss

    def _prepare(self, epoch: int, block: int) -> list[list[Item]]:
        """The batches of some steps. They depend on the seed and their place alone, so a run can resume anywhere."""
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        batches = np.array_split(order, self.steps_per_epoch)[block * STEPS_PREPARED_AT_ONCE :][:STEPS_PREPARED_AT_ONCE]
        indices = np.concatenate(batches).tolist()
        random = Random(f"{self.seed} {epoch} {block}")
        originals = [self.swapper.example(index, random) for index in indices]
        items = list(map(self._items, originals, self.encoder.encode(indices, originals)))
        if self.noise is not None:
            copies = [self.noise.apply(example, random) for example in originals]
            items = list(map(_paired, items, map(self._items, copies, self.encoder.encode(indices, copies))))
        of_example = dict(zip(indices, items, strict=True))
        return [[item for index in batch for item in of_example[index]] for batch in batches]

    def _items(self, example: Example, encoded: Encoded) -> list[Item]:
        targets, windows = self.task.targets(example, encoded.tokens, self.labels), encoded.windows
        if not self.task.per_token:
            return [Item([window], targets, 1 / len(windows)) for window in windows]
        parts = np.split(targets, np.cumsum([len(window.read) for window in windows])[:-1])
        return [Item([window], part, 1.0) for window, part in zip(windows, parts, strict=True)]


def _paired(clean: list[Item], noisy: list[Item]) -> list[Item]:
    if len(clean) != len(noisy):
        return clean + noisy
    items = []
    for one, other in zip(clean, noisy, strict=True):
        lines_up = np.array_equal(one.targets, other.targets)
        items += [Item(one.windows + other.windows, one.targets, one.weight)] if lines_up else [one, other]
    return items
