"""What fine-tuning minimises: the task's loss on each example, and on a fresh noisy copy of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from operator import add
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.encoding.examples import Encoded
from tongyin.encoding.windows import Window
from tongyin.model.hardware import Hardware
from tongyin.model.networks import TaskNetwork
from tongyin.model.packing import pack, split_evenly
from tongyin.noising.augmentation import Augmenter
from tongyin.tasks.examples import Example, LabelTask
from tongyin.training.finetune.held_out import HeldOutEncoder

STEPS_PREPARED_AT_ONCE = 64


@dataclass(frozen=True)
class Item:
    window: Window
    targets: np.ndarray
    weight: float  # of each target


@dataclass
class TaskObjective:
    network: TaskNetwork
    hardware: Hardware
    task: LabelTask
    labels: list[str]
    examples: Sequence[Example]
    encoder: HeldOutEncoder
    noise: Augmenter | None
    batch_size: int
    seed: int

    def __post_init__(self) -> None:
        self.steps_per_epoch = ceil(len(self.examples) / self.batch_size)
        self._batches = lru_cache(maxsize=1)(self._prepare)

    def losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self.steps_per_epoch)
        block, place = divmod(within, STEPS_PREPARED_AT_ONCE)
        items = self._batches(epoch, block)[place]
        total = sum(item.weight * len(item.targets) for item in items)
        for part in split_evenly([len(item.window) for item in items], self.hardware.tokens_per_pass):
            yield {"task": self.loss(items[part]) / max(total, 1)}

    def loss(self, items: list[Item]) -> torch.Tensor:
        device = self.hardware.device
        targets = torch.from_numpy(np.concatenate([item.targets for item in items])).to(device)
        weights = torch.tensor([item.weight for item in items for _ in item.targets], device=device)
        logits = self.network(pack([item.window for item in items], device))
        return (functional.cross_entropy(logits, targets, reduction="none") * weights).sum()

    def _prepare(self, epoch: int, block: int) -> list[list[Item]]:
        """The batches of some steps. They depend on the seed and their place alone, so a run can resume anywhere."""
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        batches = np.array_split(order, self.steps_per_epoch)[block * STEPS_PREPARED_AT_ONCE :][:STEPS_PREPARED_AT_ONCE]
        indices = np.concatenate(batches).tolist()
        originals = [self.examples[index] for index in indices]
        items = list(map(self._items, originals, self.encoder.encode(indices, originals)))
        if self.noise is not None:
            random = Random(f"{self.seed} {epoch} {block}")
            copies = [example.augmented(self.noise, random) for example in originals]
            items = list(map(add, items, map(self._items, copies, self.encoder.encode(indices, copies))))
        of_example = dict(zip(indices, items, strict=True))
        return [[item for index in batch for item in of_example[index]] for batch in batches]

    def _items(self, example: Example, encoded: Encoded) -> list[Item]:
        targets, windows = self.task.targets(example, encoded.tokens, self.labels), encoded.windows
        if not self.task.per_token:
            return [Item(window, targets, 1 / len(windows)) for window in windows]
        parts = np.split(targets, np.cumsum([len(window.read) for window in windows])[:-1])
        return [Item(window, part, 1.0) for window, part in zip(windows, parts, strict=True)]
