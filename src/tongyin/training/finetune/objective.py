"""What fine-tuning minimises: the task's loss on each example, and on a fresh noisy copy of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from operator import add
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.nn.encoder import pack, split_evenly
from tongyin.nn.examples import Encoded, ExampleEncoder
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import TaskNetwork
from tongyin.nn.windows import Window
from tongyin.restorer.lexicon import NgramCounts
from tongyin.restorer.restorer import RestorerFitter
from tongyin.tasks.examples import Example
from tongyin.tasks.task import IGNORED, Labels, LabelTask

FOLDS = 10


def ngram_counts_of(examples: Sequence[Example]) -> NgramCounts:
    names = [slot.value for example in examples for slot in example.values]
    return NgramCounts.count((text for example in examples for text in example.texts), names)


class HeldOutEncoder:
    """Encodes an example, or a copy of it, with a restorer that has not seen it."""

    def __init__(self, encoder: ExampleEncoder, examples: Sequence[Example], fitter: RestorerFitter | None) -> None:
        self._encoder = encoder
        folds = (ngram_counts_of(examples[fold::FOLDS]) for fold in range(FOLDS))
        self._restorers = [fitter.restorer(without=counts) if fitter else None for counts in folds]

    def encode(self, indices: Sequence[int], copies: Sequence[Example]) -> list[Encoded]:
        """`indices` says which example each copy is of."""
        encoded: dict[int, Encoded] = {}
        for fold, restorer in enumerate(self._restorers):
            members = [place for place, index in enumerate(indices) if index % FOLDS == fold]
            encoded.update(zip(members, self._encoder.encode([copies[at] for at in members], restorer), strict=True))
        return [encoded[place] for place in range(len(copies))]


STEPS_PREPARED_AT_ONCE = 64
INTENT_WEIGHT = 4.0  # of a text's label, where it shares the loss with a tag for each token


@dataclass(frozen=True)
class Item:
    """A target and a weight for each position that is read."""

    window: Window
    targets: np.ndarray
    weights: np.ndarray


@dataclass
class TaskObjective:
    network: TaskNetwork
    hardware: Hardware
    task: LabelTask
    labels: Labels
    examples: Sequence[Example]
    encoder: HeldOutEncoder
    noisy_copy: Callable[[int, Random], Example] | None  # of the example at an index
    batch_size: int
    seed: int

    def __post_init__(self) -> None:
        self.steps_per_epoch = ceil(len(self.examples) / self.batch_size)
        self._batches = lru_cache(maxsize=1)(self._prepare)

    def losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self.steps_per_epoch)
        block, place = divmod(within, STEPS_PREPARED_AT_ONCE)
        items = self._batches(epoch, block)[place]
        total = sum(float(item.weights.sum()) for item in items)
        for part in split_evenly([len(item.window) for item in items], self.hardware.tokens_per_pass):
            yield {"task": self.loss(items[part]) / max(total, 1)}

    def loss(self, items: list[Item]) -> torch.Tensor:
        device = self.hardware.device
        targets = torch.from_numpy(np.concatenate([item.targets for item in items])).to(device)
        weights = torch.from_numpy(np.concatenate([item.weights for item in items])).to(device)
        logits = self.network(pack([item.window for item in items], device))
        if self.task.sigmoid:
            return functional.binary_cross_entropy_with_logits(logits, targets, weights[:, None], reduction="sum")
        return (functional.cross_entropy(logits, targets, reduction="none", ignore_index=IGNORED) * weights).sum()

    def _prepare(self, epoch: int, block: int) -> list[list[Item]]:
        """The batches of some steps. They depend on the seed and their place alone, so a run can resume anywhere."""
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        batches = np.array_split(order, self.steps_per_epoch)[block * STEPS_PREPARED_AT_ONCE :][:STEPS_PREPARED_AT_ONCE]
        indices = np.concatenate(batches).tolist()
        originals = [self.examples[index] for index in indices]
        items = list(map(self._items, originals, self.encoder.encode(indices, originals)))
        if self.noisy_copy is not None:
            random = Random(f"{self.seed} {epoch} {block}")
            copies = [self.noisy_copy(index, random) for index in indices]
            items = list(map(add, items, map(self._items, copies, self.encoder.encode(indices, copies))))
        of_example = dict(zip(indices, items, strict=True))
        return [[item for index in batch for item in of_example[index]] for batch in batches]

    def _items(self, example: Example, encoded: Encoded) -> list[Item]:
        task, windows, at_cls = self.task, encoded.windows, encoded.is_at_cls
        weights = np.where(at_cls, (INTENT_WEIGHT if task.per_token else 1) / len(windows), 1).astype(np.float32)
        targets = np.stack([task.text_target(example, self.labels)] * len(at_cls)) if task.per_text else at_cls * 0
        if task.per_token:
            targets[~at_cls] = task.token_targets(example, encoded.tokens, self.labels)
        ends = np.cumsum([len(window.read) for window in windows])[:-1]
        return list(map(Item, windows, np.split(targets, ends), np.split(weights, ends)))
