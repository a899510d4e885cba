"""What fine-tuning minimises: the task's loss on each example, and on a fresh noisy copy of it.

What the network has learnt is read only now and then. It then counts for more, so the expected gradient stays.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, islice, repeat
from math import ceil
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.nn.encoder import Packed, joined, pack_on_host, split_evenly
from tongyin.nn.examples import Encoded
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import TaskNetwork
from tongyin.nn.transfer import to_device
from tongyin.nn.windows import Window
from tongyin.tasks.examples import Example
from tongyin.tasks.task import IGNORED, Labels, LabelTask
from tongyin.training.engine.prefetch import default_workers, prefetched
from tongyin.training.training_data import HeldOutEncoder

STEPS_PREPARED_AT_ONCE = 64
INTENT_WEIGHT = 4.0  # of a text's label, where it shares the loss with a tag for each token
# An example is read less often as its last loss falls below this, down to the least chance.
LEARNT_LOSS = 0.3
LEAST_CHANCE = 0.1
LEAST_CHANCE_OF_ERRORS = 0.25  # a copy's errors are new each time, so the last loss says less about it
# A run of this many epochs meets each example often enough to read it in only one version at a time.
EPOCHS_TO_SPARE = 3
# With less text than this, a run is short and its batches are too small to thin out.
CHARACTERS_TO_SPARE = 10_000


@dataclass(frozen=True)
class Item:
    """A target and a weight for each position that is read."""

    window: Window
    targets: np.ndarray
    weights: np.ndarray
    example: int  # its index
    stands_for: float = 1.0  # readings, of which the others were left out


@dataclass(frozen=True)
class Pass:
    """Items that the network reads together. The other tensors have a row for each position that is read."""

    packed: Packed
    targets: torch.Tensor
    weights: torch.Tensor
    examples: torch.Tensor
    stands_for: torch.Tensor


@dataclass(frozen=True)
class Step:
    passes: list[Pass]
    weight: float  # of all its examples and copies, read or not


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
    epochs: int
    seed: int

    def __post_init__(self) -> None:
        self.steps_per_epoch = ceil(len(self.examples) / self.batch_size)
        self._characters = sum(len(text) for example in self.examples for text in example.texts)
        is_long = self._characters >= CHARACTERS_TO_SPARE
        # A tagger would lose about a point of F1.
        self.is_sparing = self.noisy_copy is not None and not self.task.per_token and is_long
        self.last_losses = torch.full([len(self.examples)], torch.inf, device=self.hardware.device)
        self._tokens_per_pass = self.hardware.tokens_per_pass_at(self.network.bert.config.hidden_size)
        self._steps: Generator[Step, None, None] | None = None

    def losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        """Yield the loss of each pass of a step. A run may start at any step, and must then take them in turn."""
        if self._steps is None:
            self._steps = self._steps_from(step)
        prepared = to_device(next(self._steps), self.hardware.device)
        for one_pass in prepared.passes:
            self.last_losses.index_fill_(0, one_pass.examples, 0)
        for one_pass in prepared.passes:
            yield {"task": self.loss(one_pass) / max(prepared.weight, 1)}

    def close(self) -> None:
        """Stop the workers that prepare steps."""
        if self._steps is not None:
            self._steps.close()

    def loss(self, one_pass: Pass) -> torch.Tensor:
        logits = self.network(one_pass.packed)
        if self.task.sigmoid:
            losses = functional.binary_cross_entropy_with_logits(logits, one_pass.targets, reduction="none").sum(dim=1)
        else:
            losses = functional.cross_entropy(logits, one_pass.targets, reduction="none", ignore_index=IGNORED)
        losses = losses * one_pass.weights
        self.last_losses.index_add_(0, one_pass.examples, losses.detach())
        return (losses * one_pass.stands_for).sum()

    def has_learnt_most(self) -> bool:
        return self.is_sparing and bool(self.last_losses.median() < LEARNT_LOSS)

    def _steps_from(self, first_step: int) -> Generator[Step, None, None]:
        """Yield each step in turn. With a GPU, worker processes prepare an epoch's blocks of steps ahead of it."""
        first_epoch, taken = divmod(first_step, self.steps_per_epoch)
        for epoch in count(first_epoch):
            # An example's last loss changes only in its own step. So one reading serves the whole epoch, and a run
            # that resumes anywhere reads the same.
            last_losses = self.last_losses.tolist() if epoch else [np.inf] * len(self.examples)
            first_block, skipped = divmod(taken, STEPS_PREPARED_AT_ONCE)
            blocks = range(first_block, ceil(self.steps_per_epoch / STEPS_PREPARED_AT_ONCE))
            workers = min(default_workers(self.hardware.device), len(blocks)) if len(blocks) > 1 else 0
            with prefetched(partial(self._prepare, epoch, last_losses), blocks, workers) as prepared:
                yield from islice(chain.from_iterable(prepared), skipped, None)
            taken = 0

    def _prepare(self, epoch: int, last_losses: list[float], block: int) -> list[Step]:
        """Return a block of steps. This touches neither the network nor a GPU, so a worker can run it."""
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        batches = np.array_split(order, self.steps_per_epoch)[block * STEPS_PREPARED_AT_ONCE :][:STEPS_PREPARED_AT_ONCE]
        indices = np.concatenate(batches).tolist()
        random = Random(f"{self.seed} {epoch} {block}")
        versions = [[self.examples[index] for index in indices]]
        if self.noisy_copy is not None:
            versions.append([self.noisy_copy(index, random) for index in indices])
        encoded = [self.encoder.encode(indices, own) for own in versions]
        whole: dict[int, list[Item]] = {}
        read: dict[int, list[Item]] = {}
        for place, index in enumerate(indices):
            own = [each[place] for each in encoded]
            items = [self._items(index, examples[place], each) for examples, each in zip(versions, own, strict=True)]
            shares = self._readings(own, last_losses[index], epoch, random)
            whole[index] = [item for each in items for item in each]
            pairs = zip(items, shares, strict=True)
            read[index] = [replace(item, stands_for=share) for each, share in pairs if share for item in each]
        steps = []
        for batch in batches:
            chosen = [item for index in batch for item in read[index]] or whole[batch[0]]
            parts = split_evenly([len(item.window) for item in chosen], self._tokens_per_pass)
            weight = sum(float(item.weights.sum()) for index in batch for item in whole[index])
            steps.append(Step([self._pass(chosen[part]) for part in parts], weight))
        return steps

    def _pass(self, items: list[Item]) -> Pass:
        return Pass(
            packed=pack_on_host([item.window for item in items], self.hardware.device),
            targets=joined([item.targets for item in items]),
            weights=joined([item.weights for item in items]),
            examples=joined([np.full(len(item.weights), item.example) for item in items]),
            stands_for=joined([np.full_like(item.weights, item.stands_for) for item in items]),
        )

    def _readings(self, versions: list[Encoded], last_loss: float, epoch: int, random: Random) -> list[float]:
        """Return how many readings the example and its copy each stand for. Zero leaves one out."""
        if not self.is_sparing:
            return [1.0] * len(versions)
        draw = random.random()
        chance = max(min(1.0, last_loss / LEARNT_LOSS), LEAST_CHANCE)
        if epoch == 0 and self.epochs >= EPOCHS_TO_SPARE:
            return [2.0 * (draw < 0.5), 2.0 * (draw >= 0.5)]
        if self.epochs >= EPOCHS_TO_SPARE and _is_mended(*versions):
            return [0.0, 2 / chance * (draw < chance)]
        return [(draw < own) / own for own in (chance, max(chance, LEAST_CHANCE_OF_ERRORS))]

    def _items(self, index: int, example: Example, encoded: Encoded) -> list[Item]:
        task = self.task
        windows = encoded.windows
        at_cls = encoded.is_at_cls
        weights = np.where(at_cls, (INTENT_WEIGHT if task.per_token else 1) / len(windows), 1).astype(np.float32)
        targets = np.stack([task.text_target(example, self.labels)] * len(at_cls)) if task.per_text else at_cls * 0
        if task.per_token:
            targets[~at_cls] = task.token_targets(example, encoded.tokens, self.labels)
        ends = np.cumsum([len(window.read) for window in windows])[:-1]
        return list(map(Item, windows, np.split(targets, ends), np.split(weights, ends), repeat(index)))


def _is_mended(example: Encoded, copy: Encoded) -> bool:
    """Return whether the restorer makes the same of both, so that one of them can stand for the other."""

    def likeliest(encoded: Encoded) -> list[list[int]]:
        choices = (window.choices for window in encoded.windows)
        return [each.ids[np.arange(len(each.ids)), each.weights.argmax(axis=1)].tolist() for each in choices]

    return likeliest(example) == likeliest(copy)
