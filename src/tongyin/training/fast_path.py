"""What makes a trained model quick: early exits, and an int8 graph. Each is kept only if the dev data bears it out."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.backends.onnx_backend import OnnxBackend, Stage
from tongyin.backends.onnx_graph import build_graphs, has_graph, write_graphs
from tongyin.inference.exits import Exit, certainty, read_states, save_exits
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_labeller
from tongyin.nn.architectures import ARCHITECTURES, read_config
from tongyin.nn.examples import Encoded
from tongyin.nn.hardware import Hardware
from tongyin.nn.tokens import Tokenizer
from tongyin.phonetics.noise import Noise
from tongyin.storage.manifest import INT8_GRAPH_FILE, Manifest
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.tasks.examples import Example
from tongyin.tasks.task import NetworkOutput, Tally
from tongyin.training.scope_fitting import NOISE_KINDS, balanced_sample, scope_of

log = logging.getLogger(__name__)

DEPTHS = (1 / 6, 1 / 3, 1 / 2, 2 / 3)  # of the network, at which exits are tried
NOISE = 0.2
TRAINING_CHARACTERS, DEV_CHARACTERS = 24_000, 8_000
LEAST_DEV = 100  # texts; fewer could not show a loss of a point
L2_STRENGTH = 1e-3
LOWEST_THRESHOLD = 0.95  # lower ones hold the accuracy too, but let texts out that the whole network would turn away
# Of the dev texts that leave at an exit, the share that may be spoilt, and how much a mended one makes up for.
MOST_SPOILT, MENDED_WORTH = 0.004, 0.5
LEAST_LEAVING = 0.04  # of all dev texts; an exit costs a little time for those that pass it
LEAST_AGREEMENT = 0.98  # of int8's labels and entities with those of torch
AGREEMENT_CHARACTERS = 2_000


@dataclass(frozen=True)
class Reading:
    """Texts that fit one window, and what the network makes of them."""

    examples: list[Example]
    encoded: list[Encoded]
    states: dict[int, list[np.ndarray]]  # by layer, and then by text
    logits: list[np.ndarray]

    @classmethod
    def of(cls, labeller: Labeller, examples: Sequence[Example], layers: Sequence[int]) -> "Reading":
        pairs = zip(examples, labeller.encoder.encode(examples), strict=True)
        short = [(example, item) for example, item in pairs if item.may_leave_early]
        windows, progress = [item.windows[0] for _, item in short], None
        states = dict[int, list[np.ndarray]]()
        for layer in layers if short else ():
            progress = labeller.backend.advance(windows, layer, progress)
            states[layer] = list(map(read_states, windows, progress.hidden))
        ends = np.cumsum([len(window.read) for window in windows])[:-1]
        logits = np.split(labeller.backend.outputs(windows, progress)[0], ends) if short else []
        return cls([example for example, _ in short], [item for _, item in short], states, logits)


def add_exits(folder: Path, examples: Sequence[Example], dev: Sequence[Example]) -> None:
    """The heads learn the network's own answers, and so need no labels. An int8 graph is cut again to fit them."""
    manifest, config, random = Manifest.of(folder), read_config(folder), Random(0)
    kind = ARCHITECTURES.get(config["model_type"])
    if kind is None or kind.parts or len({example.texts for example in dev}) < LEAST_DEV:
        return
    whole, task = config["num_hidden_layers"], LABEL_TASKS[str(manifest.task)]
    layers, noise = sorted({int(whole * depth) for depth in DEPTHS} - {0}), Noise(manifest.language, NOISE_KINDS)
    if task.sigmoid or not layers:
        return
    labeller, tokenizer = load_labeller(folder, manifest, backend=quickest_backend(manifest)), Tokenizer.load(folder)
    if isinstance(labeller.backend, OnnxBackend):  # a graph can stop only where it was cut
        stages = list(map(Stage, build_graphs(folder, tokenizer, int8=True, exits=layers)))
        labeller = replace(labeller, backend=OnnxBackend(stages, layers))

    def noisy(example: Example) -> Example:
        return example.with_noise(noise, NOISE, random)[0]

    log.info("Fitting early exits.")
    sample, unseen = balanced_sample(examples, TRAINING_CHARACTERS, random), _some(dev, DEV_CHARACTERS, random)
    seen = Reading.of(labeller, [*sample[::2], *map(noisy, sample[1::2])], layers)
    held_out = Reading.of(labeller, [*unseen, *map(noisy, unseen)], layers)
    if not seen.examples or len(held_out.examples) < 2 * LEAST_DEV:
        return
    exits, running = [], np.ones(len(held_out.examples), dtype=bool)
    for layer in layers:
        head, leaves = _with_threshold(_head(labeller, seen, held_out, layer), labeller, held_out, running)
        if leaves.mean() >= LEAST_LEAVING:
            log.info("%.0f%% of the dev texts leave after layer %d of %d.", 100 * leaves.mean(), layer, whole)
            exits.append(head)
            running &= ~leaves
    if exits:
        save_exits(exits, folder)
        (manifest := replace(manifest, exits=[each.layer for each in exits])).save(folder)
        if manifest.int8:
            write_graphs(folder, folder / INT8_GRAPH_FILE, tokenizer, int8=True, exits=manifest.exits)


def add_int8(folder: Path, examples: Sequence[Example]) -> Manifest:
    manifest, random = Manifest.of(folder), Random(0)
    if not has_graph(read_config(folder)):
        return manifest
    write_graphs(folder, folder / INT8_GRAPH_FILE, Tokenizer.load(folder), int8=True)
    noise, clean = Noise(manifest.language, NOISE_KINDS), _some(examples, AGREEMENT_CHARACTERS, random)
    texts = [*clean, *(example.with_noise(noise, NOISE, random)[0] for example in clean)]
    both = (load_labeller(folder, replace(manifest, int8=True), backend=name) for name in ("torch", "int8"))
    exact, quick = ([each.task.predicted(result) for result in each.by_network(texts)] for each in both)
    if exact == quick or Tally.of(exact, quick).score("f1") >= LEAST_AGREEMENT:
        (manifest := replace(manifest, int8=True)).save(folder)
        return manifest
    log.info("In int8 the answers would differ, so this model runs in full precision.")
    (folder / INT8_GRAPH_FILE).unlink()
    return manifest


def quickest_backend(manifest: Manifest) -> str:
    return "int8" if manifest.int8 and Hardware.detect().device.type == "cpu" else "torch"


def _some(examples: Sequence[Example], characters: int, random: Random) -> list[Example]:
    size = characters * len(examples) // max(sum(len(text) for each in examples for text in each.texts), 1)
    return random.sample(list(examples), min(max(size, LEAST_DEV), len(examples)))


def _head(labeller: Labeller, seen: Reading, held_out: Reading, layer: int) -> Exit:
    states, logits = np.concatenate(seen.states[layer]), np.concatenate(seen.logits)
    at_cls = np.concatenate([item.is_at_cls for item in seen.encoded])
    parts = ((at_cls, slice(labeller.classes)), (~at_cls, slice(labeller.classes, None)))
    table = np.hstack([_imitation(states[rows], logits[rows, own]) for rows, own in parts if logits[:, own].size])
    scope = None
    if labeller.scope:
        own, unseen = (np.stack([rows[0] for rows in each.states[layer]]) for each in (seen, held_out))
        scope = scope_of(own, _labels(labeller, seen), unseen, _labels(labeller, held_out))
    return Exit(layer, table[:-1], table[-1], LOWEST_THRESHOLD, scope)


def _labels(labeller: Labeller, reading: Reading) -> np.ndarray:
    names, pairs = labeller.labels.names, zip(reading.examples, reading.logits, strict=True)
    return np.array([example.label or names[logits[0, : len(names)].argmax()] for example, logits in pairs])


def _imitation(states: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """A softmax regression on the network's probabilities: its weights, and below them its biases."""
    mean, spread = states.mean(axis=0), states.std(axis=0) + 1e-3
    values, wanted = torch.from_numpy((states - mean) / spread), torch.from_numpy(logits).softmax(dim=1)
    weight, bias = (torch.zeros(*shape, logits.shape[1], requires_grad=True) for shape in ([states.shape[1]], []))
    optimiser = torch.optim.LBFGS([weight, bias], max_iter=60, history_size=10, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = functional.cross_entropy(values @ weight + bias, wanted) + L2_STRENGTH * weight.square().sum() / 2
        total.backward()
        return total

    optimiser.step(loss)
    unscaled = weight.detach().numpy() / spread[:, None]
    return np.vstack([unscaled, bias.detach().numpy() - mean @ unscaled])


def _with_threshold(head: Exit, labeller: Labeller, dev: Reading, running: np.ndarray) -> tuple[Exit, np.ndarray]:
    """The lowest at which accuracy holds, and which of the texts that are still `running` then leave."""
    sureness, costs = np.zeros(len(running)), np.zeros(len(running))
    for at in np.flatnonzero(running):
        if early := labeller.at_exit(head, item := dev.encoded[at], dev.states[head.layer][at]):
            sureness[at] = certainty(early.output)
            costs[at] = _cost(labeller, dev.examples[at], early.output, labeller.output(item, dev.logits[at]))
    order = np.argsort(-sureness, kind="stable")
    holds = costs[order].cumsum() <= MOST_SPOILT * np.arange(1, len(order) + 1)
    threshold = min(sureness[order][holds & (sureness[order] > 0)], default=2.0)
    return replace(head, threshold=float(threshold)), sureness >= threshold


def _cost(labeller: Labeller, example: Example, early: NetworkOutput, whole: NetworkOutput) -> float:
    """Any other answer than the whole network's counts as spoilt, unless its label is known to be no worse."""
    if early.token_logits.size and (early.token_logits.argmax(axis=1) != whole.token_logits.argmax(axis=1)).any():
        return 1
    if not early.text_logits.size:
        return 0
    own, usual = (labeller.labels.names[each.text_logits.argmax()] for each in (early, whole))
    if own == usual or not example.label:
        return own != usual
    return -MENDED_WORTH if own == example.label else usual == example.label
