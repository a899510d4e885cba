"""A fine-tuned model runs in int8 only if it then answers as it does in full precision."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from tongyin.backends.onnx_graph import has_graph
from tongyin.inference.loading import load_labeller
from tongyin.nn.architectures import read_config
from tongyin.nn.hardware import Hardware
from tongyin.phonetics.noise import Noise
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Tally
from tongyin.text.spans import Span
from tongyin.training.scope_fitting import NOISE_KINDS

log = logging.getLogger(__name__)

NOISE = 0.2
LEAST_AGREEMENT = 0.98  # of int8's labels and entities with those of torch
CHARACTERS_COMPARED = 2_000
LEAST_COMPARED = 100  # texts; fewer could not show a loss of a point


def add_int8(folder: Path, examples: Sequence[Example]) -> None:
    if not has_graph(read_config(folder)):
        return
    manifest = Manifest.of(folder)
    random = Random(0)
    characters = sum(len(text) for example in examples for text in example.texts)
    size = max(CHARACTERS_COMPARED * len(examples) // max(characters, 1), LEAST_COMPARED)
    clean = random.sample(list(examples), min(size, len(examples)))
    noise = Noise(manifest.language, NOISE_KINDS)
    texts = [*clean, *(example.with_noise(noise, NOISE, random)[0] for example in clean)]

    def answers(backend: str) -> list[list[Span]]:
        labeller = load_labeller(folder, manifest, backend=backend)
        return list(map(labeller.task.predicted, labeller.by_network(texts)))

    exact = answers("torch")
    quick = answers("int8")
    if exact == quick or Tally.of(exact, quick).score("f1") >= LEAST_AGREEMENT:
        replace(manifest, int8=True).save(folder)
    else:
        log.info("In int8 the answers would differ, so this model runs in full precision.")


def quickest_backend(manifest: Manifest) -> str:
    return "int8" if manifest.int8 and Hardware.detect().device.type == "cpu" else "torch"
