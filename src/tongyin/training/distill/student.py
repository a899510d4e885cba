"""A smaller copy of a network: the layers and neurons that it keeps, and what it learns from its teacher."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import accumulate
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from tongyin.backends.torch_backend import TorchBackend
from tongyin.errors import TongyinError
from tongyin.inference.labeller import Labeller
from tongyin.nn.encoder import encode, pack, split_evenly
from tongyin.nn.examples import Encoded
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import Network
from tongyin.nn.windows import Window
from tongyin.phonetics.noise import Augmenter
from tongyin.restorer.restorer import RestorerFitter
from tongyin.tasks.examples import Example
from tongyin.tasks.task import LabelTask
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.finetune.objective import HeldOutEncoder, ngram_counts_of
from tongyin.training.job import Settings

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


# As a share of a neuron's mean variance. It keeps the fit sound where there are fewer tokens than neurons.
RIDGE = 0.01


def check_neurons(network: Network, neurons: int) -> None:
    config = network.bert.config
    if network.architecture is None or network.architecture.parts:
        raise TongyinError(f"--neurons needs layers that are built as BERT's, and this model is {config.model_type}.")
    if neurons >= config.intermediate_size:
        raise TongyinError(f"A layer has {config.intermediate_size} neurons, so --neurons must be under that.")


@torch.no_grad()
def keep_neurons(network: Network, neurons: int, sample: Sequence[Window], hardware: Hardware) -> None:
    """Keep the neurons that move a layer's output most on `sample`, and let them stand in for the others."""
    means, covariances = _moments(network.to(hardware.device).eval(), sample, hardware)
    for layer, mean, covariance in zip(network.bert.encoder.layer, means, covariances, strict=True):
        _narrow(layer, neurons, mean, covariance)
    network.bert.config.intermediate_size = neurons


def _moments(network: Network, sample: Sequence[Window], hardware: Hardware) -> tuple[torch.Tensor, torch.Tensor]:
    """The means [layers, neurons] and covariances [layers, neurons, neurons] over all tokens."""
    layers, width = network.bert.config.num_hidden_layers, network.bert.config.intermediate_size
    sums, products = (torch.zeros(layers, *[width] * axes, device=hardware.device) for axes in (1, 2))

    def watch(layer: int, values: torch.Tensor) -> None:
        sums[layer] += values.sum(dim=0)
        products[layer].addmm_(values.T, values)

    lengths = list(map(len, sample))
    for part in split_evenly(lengths, hardware.tokens_per_pass):
        packed = pack(sample[part], hardware.device)
        packed = replace(packed, read=torch.arange(len(packed.ids), device=hardware.device))
        encode(network.bert, network.embed(packed), packed, watch=watch)
    means = sums / sum(lengths)
    return means, products.div_(sum(lengths)).baddbmm_(means[:, :, None], means[:, None], alpha=-1)


def _narrow(layer: Any, neurons: int, mean: torch.Tensor, covariance: torch.Tensor) -> None:
    into, out = layer.intermediate.dense, layer.output.dense
    order = (covariance.diagonal() * out.weight.square().sum(dim=0)).argsort(descending=True, stable=True)
    kept, dropped = order[:neurons], order[neurons:]
    among_kept = covariance[kept][:, kept]
    among_kept.diagonal().add_(RIDGE * among_kept.diagonal().mean() + 1e-8)
    # Each dropped neuron as a least-squares mix of the kept ones.
    mix = torch.linalg.solve(among_kept, covariance[kept][:, dropped]).T
    lost = out.weight[:, dropped]
    _set(into, into.weight[kept], into.bias[kept])
    _set(out, out.weight[:, kept] + lost @ mix, out.bias + lost @ (mean[dropped] - mix @ mean[kept]))


def _set(linear: nn.Linear, weight: torch.Tensor, bias: torch.Tensor) -> None:
    linear.weight, linear.bias = nn.Parameter(weight), nn.Parameter(bias)
    linear.out_features, linear.in_features = weight.shape


NOISY_SHARE = 0.6
TEMPERATURE = 2.0
SAMPLE_CHARACTERS = 10_000  # on which neurons are chosen


def smaller_student(
    teacher: Labeller, layers: int, neurons: int | None, examples: Sequence[Example], settings: Settings, seed: int
) -> Student:
    assert isinstance(teacher.backend, TorchBackend)
    if layers >= (whole := teacher.backend.network.bert.config.num_hidden_layers):
        raise TongyinError(f"The model has {whole} layers, so --layers must be under that.")
    if neurons:
        check_neurons(teacher.backend.network, neurons)
    network, held_out, hardware = deepcopy(teacher.backend.network), _held_out(teacher, examples), Hardware.detect()
    network.keep_layers(layers)
    if neurons:
        keep_neurons(network, neurons, _sample(teacher, examples, seed), hardware)

    def encode(indices: Sequence[int], copies: Sequence[Example]) -> tuple[list[Encoded], list[Encoded]]:
        encoded = held_out.encode(indices, copies)
        return encoded, encoded

    return Student(
        network=network,
        teacher=teacher.backend.network.eval(),
        task=teacher.task,
        encode=encode,
        examples=examples,
        noise=Augmenter(teacher.language),
        noisy_share=NOISY_SHARE,
        temperature=TEMPERATURE,
        matches_every_token=True,
        settings=settings,
        seed=seed,
        hardware=hardware,
    )


def _sample(teacher: Labeller, examples: Sequence[Example], seed: int) -> list[Window]:
    shuffled = Random(seed).sample(examples, len(examples))
    ends = accumulate(sum(map(len, example.texts)) for example in shuffled)
    chosen = shuffled[: 1 + bisect(list(ends), SAMPLE_CHARACTERS)]
    return [window for item in teacher.encoder.encode(chosen) for window in item.windows]


def _held_out(teacher: Labeller, examples: Sequence[Example]) -> HeldOutEncoder:
    """The model's own restorer has seen these texts, and would leave none of the errors that it leaves in new ones."""
    if normaliser := teacher.encoder.normaliser:
        examples = [replace(e, text=normaliser(e.text).text, pair=e.pair and normaliser(e.pair).text) for e in examples]
    fitter = RestorerFitter(teacher.language, ngram_counts_of(examples)) if teacher.encoder.restorer else None
    return HeldOutEncoder(teacher.encoder, examples, fitter)
