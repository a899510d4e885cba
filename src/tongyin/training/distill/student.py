"""What a student minimises: its distance from the teacher, in hidden states and in answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.encoding.examples import Encoded
from tongyin.encoding.windows import Window
from tongyin.model.hardware import Hardware
from tongyin.model.networks import Network
from tongyin.model.packing import pack, split_evenly
from tongyin.noising.augmentation import Augmenter
from tongyin.tasks.examples import Example
from tongyin.tasks.task import LabelTask
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.settings import Settings

# From the places of some examples and copies of them, what the teacher reads and what the student reads.
Encode = Callable[[Sequence[int], Sequence[Example]], tuple[list[Encoded], list[Encoded]]]


@dataclass(frozen=True, kw_only=True)
class Student:
    network: Network
    teacher: Network
    task: LabelTask
    encode: Encode
    examples: Sequence[Example]
    noise: Augmenter
    noisy_share: float
    temperature: float
    matches_every_token: bool  # in its hidden states, or else only the tokens that are read
    settings: Settings
    seed: int
    hardware: Hardware

    def learn(self, checkpoint: Path) -> None:
        loop = Loop(self.network, self._rate_of, self.hardware, self.seed, checkpoint)
        for _ in loop.run("Distilling", self._losses, Schedule(steps=self.settings.epochs * self._steps_per_epoch)):
            pass

    @property
    def _steps_per_epoch(self) -> int:
        return ceil(len(self.examples) / self.settings.batch_size)

    def _rate_of(self, name: str) -> float:
        """The embeddings are right already, and most of their rows would never be seen."""
        return 0 if name.startswith(("bert.embeddings", "sound")) else self.settings.learning_rate

    def _losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self._steps_per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.examples))
        indices, random = np.array_split(order, self._steps_per_epoch)[within].tolist(), Random(f"{self.seed} {step}")
        copies = [
            example.augmented(self.noise, random) if random.random() < self.noisy_share else example
            for example in map(self.examples.__getitem__, indices)
        ]
        shown, read = ([window for item in side for window in item.windows] for side in self.encode(indices, copies))
        for part in split_evenly(list(map(len, read)), self.hardware.tokens_per_pass):
            share = len(read[part]) / len(read)
            yield {name: share * loss for name, loss in self._distances(shown[part], read[part]).items()}

    def _distances(self, shown: list[Window], read: list[Window]) -> dict[str, torch.Tensor]:
        with torch.no_grad():
            wanted_states, wanted = self._outputs(self.teacher, shown)
        states, logits = self._outputs(self.network, read)
        if self.task.sigmoid:
            answers = functional.binary_cross_entropy_with_logits(logits, wanted.sigmoid(), reduction="sum")
        else:
            answers = functional.cross_entropy(logits, wanted.softmax(dim=1), reduction="sum")
        return {
            "states": functional.mse_loss(states, wanted_states, reduction="sum") / max(states.numel(), 1),
            "answers": answers / max(len(logits), 1),
        }

    def _outputs(self, network: Network, windows: list[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """The states to match, and the softened logits."""
        packed = pack(windows, self.hardware.device)
        if self.matches_every_token:
            states = network.hidden(replace(packed, read=torch.arange(len(packed.ids), device=packed.read.device)))
            at_read = states[packed.read]
        else:
            states = at_read = network.hidden(packed)
        return states.float(), network.head(at_read).float() / self.temperature
