"""Teach a model's lowest layers to do the work of all of them."""

from bisect import bisect
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate
from random import Random

from tongyin.backends.torch_backend import TorchBackend
from tongyin.encoding.examples import Encoded
from tongyin.encoding.windows import Window
from tongyin.errors import TongyinError
from tongyin.inference.labeller import Labeller
from tongyin.model.hardware import Hardware
from tongyin.noising.augmentation import Augmenter
from tongyin.restoration.fitting import RestorerFitter
from tongyin.tasks.examples import Example
from tongyin.training.distill.fewer_neurons import check_neurons, keep_neurons
from tongyin.training.distill.student import Student
from tongyin.training.finetune.held_out import HeldOutEncoder, ngram_counts_of
from tongyin.training.settings import Settings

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
