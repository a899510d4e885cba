"""A student network, and what it minimises: its distance from the teacher at every token and in every answer."""

import logging
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from math import ceil
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.backends.torch_backend import TorchBackend
from tongyin.encoding.windows import Window
from tongyin.errors import TongyinError
from tongyin.inference.labeller import Labeller
from tongyin.model.hardware import Hardware
from tongyin.model.packing import pack, split_evenly
from tongyin.model.weights import save_network
from tongyin.noising.augmentation import Augmenter
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace, copy_parts
from tongyin.tasks.examples import Example
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.settings import Settings

log = logging.getLogger(__name__)

NOISY_SHARE = 0.6
TEMPERATURE = 2.0


class Student:
    def __init__(
        self,
        manifest: Manifest,
        teacher: Labeller,
        layers: int,
        examples: Sequence[Example],
        settings: Settings,
        seed: int,
    ) -> None:
        self._manifest, self._encoder = manifest, teacher.encoder
        assert isinstance(teacher.backend, TorchBackend)
        self._teacher = teacher.backend.network.eval()
        if layers >= (whole := self._teacher.bert.config.num_hidden_layers):
            raise TongyinError(f"The model has {whole} layers, so --layers must be under that.")
        self._network = deepcopy(self._teacher)
        bert = self._network.bert
        bert.encoder.layer, bert.config.num_hidden_layers = bert.encoder.layer[:layers], layers
        self._examples, self._settings, self._seed = examples, settings, seed
        self._noise, self._hardware = Augmenter(manifest.language), Hardware.detect()
        self._steps_per_epoch = ceil(len(examples) / settings.batch_size)

    def run(self, teacher: Path, space: Workspace) -> None:
        settings, layers = self._settings, self._network.bert.config.num_hidden_layers
        log.info("Distilling on %d texts for %d epochs, on %s.", len(self._examples), settings.epochs, self._hardware)
        loop = Loop(self._network, self._rate_of, self._hardware, self._seed, space.checkpoint)
        for _ in loop.run("Distilling", self._losses, Schedule(steps=settings.epochs * self._steps_per_epoch)):
            pass
        copy_parts(teacher, space.model)
        save_network(self._network, space.model)
        self._encoder.tokenizer.save(space.model)
        replace(self._manifest, training=self._manifest.training | {"distilled_to_layers": layers}).save(space.model)

    def _rate_of(self, name: str) -> float:
        """The embeddings are right already, and most of their rows would never be seen."""
        return 0 if name.startswith(("bert.embeddings", "sound")) else self._settings.learning_rate

    def _losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self._steps_per_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(len(self._examples))
        random = Random(f"{self._seed} {step}")
        batch = [self._examples[index] for index in np.array_split(order, self._steps_per_epoch)[within]]
        batch = [
            example.augmented(self._noise, random) if random.random() < NOISY_SHARE else example for example in batch
        ]
        windows = [window for encoded in self._encoder.encode(batch) for window in encoded.windows]
        for part in split_evenly(list(map(len, windows)), self._hardware.tokens_per_pass):
            share = len(windows[part]) / len(windows)
            yield {name: share * loss for name, loss in self._distances(windows[part]).items()}

    def _distances(self, windows: list[Window]) -> dict[str, torch.Tensor]:
        packed = pack(windows, self._hardware.device)
        everywhere = replace(packed, read=torch.arange(len(packed.ids), device=packed.read.device))
        with torch.no_grad():
            wanted = self._teacher.hidden(everywhere)
            answers = (self._teacher.head(wanted[packed.read]).float() / TEMPERATURE).softmax(dim=1)
        hidden = self._network.hidden(everywhere)
        logits = self._network.head(hidden[packed.read]).float() / TEMPERATURE
        return {
            "states": functional.mse_loss(hidden.float(), wanted.float()),
            "answers": functional.cross_entropy(logits, answers, reduction="sum") / max(len(logits), 1),
        }
