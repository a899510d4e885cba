"""Fit a classifier on a base's untouched lowest layers. Nothing here needs torch."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

from tongyin.backends.frozen import FrozenLayers
from tongyin.backends.onnx_backend import HIDDEN_AFTER
from tongyin.inference.loading import load_labeller
from tongyin.nn.architectures import SHARING_POSITIONS, read_config
from tongyin.nn.examples import ExampleEncoder
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Window, markers_for
from tongyin.progress import progress
from tongyin.storage.manifest import Manifest, loading_from
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.tasks.examples import Example
from tongyin.training.dev_sets import DevSets
from tongyin.training.job import TrainingJob
from tongyin.training.linear_head import best_ridge, fit_head
from tongyin.training.scope_fitting import add_scope
from tongyin.training.syllable_fitting import even_sample, label_matrix
from tongyin.training.training_data import HeldOutEncoder, TrainingData

log = logging.getLogger(__name__)

# A linear head gains next to nothing from more, and these bound the time and the memory of a run.
MOST_ROWS = 50_000
MOST_CHARACTERS = 1_000_000
CHARACTERS_AT_ONCE = 4_000
# Rows get a noisy copy each, up to this many characters in all. More copies gain nothing.
NOISY_CHARACTERS = 30_000
# With no dev data there are few rows, and the syllable classifier is then the weaker of the two.
MIX_FOR_FEW_ROWS = np.array([0.9, 0.3])

LEAST_DEPTH = 4
DEPTH_STEP = 2
LEAST_GAIN = 0.005  # in the share of variance explained, for which more layers are worth their time
# The depth is chosen on a sample, whose hidden states are all in memory.
SEARCH_ROWS = 2_500
SEARCH_TOKENS = 64_000
SEARCH_LENGTH = 64  # in characters, to which a text is cut


class FrozenFitting:
    def __init__(self, job: TrainingJob) -> None:
        self._task = LABEL_TASKS[job.data.task.name]
        self._labels = job.labels or self._task.labels_of(job.data.examples)
        self._job = replace(job, data=replace(job.data, examples=_bounded(job.data.examples)))
        self._data = TrainingData(self._job, self._task)
        with loading_from(job.base):
            # Rows that were added for new characters would never be trained.
            tokenizer = Tokenizer.load(job.base)
            markers = markers_for(tokenizer, job.language, job.markers)
            config = read_config(job.base)
            if markers and job.shares_positions is not None:
                config[SHARING_POSITIONS] = markers.ids if job.shares_positions else None
            self._layers = FrozenLayers(job.base, config, tokenizer)
        self._encoder = ExampleEncoder(tokenizer, self._layers.positions, self._task, None, markers, job.normaliser)

    def run(self, folder: Path) -> None:
        """Write a whole model, less its card."""
        log.info("Fitting a classifier on %d examples, with the base's layers frozen.", len(self._data.examples))
        depth = self._best_depth()
        self._fit_network(depth, folder)
        del self._layers  # the saved network is opened next
        self._encoder.tokenizer.save(folder)
        resolver = self._data.resolver()
        if resolver:
            resolver.save(folder, self._job.context_keys)
        manifest = self._manifest(depth)
        manifest.save(folder)
        self._add_syllables_and_scores(manifest, folder)
        add_scope(folder, self._data.spellings(), self._job.dev)

    def _best_depth(self) -> int:
        """Go deeper for as long as that gains, judging each sampled row by a head that is fitted on the others."""
        most = min(self._job.layers or self._layers.whole, self._layers.whole)
        examples = [replace(each, text=each.text[:SEARCH_LENGTH]) for each in self._data.examples]
        examples = list({each.text: each for each in examples}.values())  # a repeat would give its twin away
        tokens = sum(len(each.text) + 2 for each in examples)
        examples = even_sample(examples, min(SEARCH_ROWS, SEARCH_TOKENS * len(examples) // tokens))
        windows = [item.windows[0] for item in self._encoder.encode(examples)]
        targets = label_matrix(examples, self._labels.names)
        hidden: list[np.ndarray] = []
        best_depth = 0
        best_score = -np.inf
        for depth in [*range(LEAST_DEPTH, most, DEPTH_STEP), most]:
            with loading_from(self._job.base):
                stage = self._layers.stage(range(best_depth, depth))
            hidden, states = stage.run(windows, [HIDDEN_AFTER, "states"], hidden)
            score = best_ridge(np.concatenate(states), targets).explained
            log.info("With %d layers, a linear head explains %.1f%% of the labels' variance.", depth, 100 * score)
            if score < best_score + LEAST_GAIN:
                break
            best_depth = depth
            best_score = score
        return best_depth

    def _fit_network(self, depth: int, folder: Path) -> None:
        """Save the restorer, and the layers with their head."""
        fitter = self._data.restorer_fitter()
        assert fitter is not None
        fitter.restorer().save(folder)
        held_out = HeldOutEncoder(self._encoder, self._data.as_read, fitter)
        del fitter  # its index of every phrase is large
        versions = self._versions()
        stage = self._layers.stage(range(depth))
        parts = []
        rows: list[int] = []  # the example that each window is of
        counts: list[float] = []
        with progress("Reading") as update:
            for part in _parts([example for _, example in versions]):
                indices, examples = zip(*versions[part], strict=True)
                windows: list[Window] = []
                for index, item in zip(indices, held_out.encode(indices, examples), strict=True):
                    windows += item.windows
                    rows += [index] * len(item.windows)
                    counts += [1 / len(item.windows)] * len(item.windows)
                (read,) = stage.run(windows, ["states"])
                parts.append(np.concatenate(read))
                update(part.stop / len(versions), f"{depth} layers")
        del held_out, stage
        # An example weighs the same however many copies it has.
        shares = np.array(counts) / np.bincount(rows, counts)[rows]
        targets = label_matrix(self._data.examples, self._labels.names)[rows]
        states = np.concatenate(parts)
        del parts
        # A second window or a copy of a row would give it away.
        firsts = np.unique(rows, return_index=True)[1][:: 1 + len(self._data.examples) // SEARCH_ROWS]
        penalty = best_ridge(states[firsts], targets[firsts]).penalty
        head = fit_head(states, targets, shares, penalty, self._task.sigmoid)
        self._layers.save(folder, depth, head.weight, head.bias)

    def _versions(self) -> list[tuple[int, Example]]:
        """Return each example and the noisy copies, with the example's index."""
        examples = self._data.examples
        random = Random(self._job.seed)
        characters = sum(len(example.text) for example in examples)
        copies = min(NOISY_CHARACTERS * len(examples) // max(characters, 1), len(examples))
        copied = random.sample(range(len(examples)), copies)
        return [*enumerate(examples), *((index, self._data.noisy_copy(index, random)) for index in copied)]

    def _add_syllables_and_scores(self, manifest: Manifest, folder: Path) -> None:
        syllables = self._data.syllables(self._labels)
        labeller = load_labeller(folder, manifest, backend="int8")
        dev = DevSets(labeller, self._job.dev, self._data.augmenter, syllables, self._job.seed)
        scores, mix = dev.score()
        log.info("Frozen layers: %d%s", manifest.training["layers"], dev.describe(scores))
        if syllables:
            replace(syllables, mix=mix if scores else MIX_FOR_FEW_ROWS).save(folder)
        record = manifest.training | {f"dev_{dev.metric}": [scores], "best_epoch": 1}
        replace(manifest, syllables=syllables is not None, training=record).save(folder)

    def _manifest(self, depth: int) -> Manifest:
        job = self._job
        record: dict[str, Any] = {"base": job.base_name} if job.base_name else {}
        record |= {"layers": depth, "examples": len(job.data.examples), "seed": job.seed}
        return Manifest(
            task=self._task.name,
            language=job.language,
            vocabulary_size=len(self._encoder.tokenizer.vocabulary),
            labels=self._labels.names,
            normaliser=job.normaliser,
            markers=job.markers,
            restores=True,
            frozen=True,
            training=record | {"confusions": job.confusions and job.confusions.digest()},
        )


def _bounded(examples: list[Example]) -> list[Example]:
    characters = sum(len(example.text) for example in examples)
    size = min(MOST_ROWS, MOST_CHARACTERS * len(examples) // max(characters, 1))
    if size < len(examples):
        log.info("A frozen model learns from about %d of the %d examples, drawn evenly.", size, len(examples))
    return even_sample(examples, size)


def _parts(examples: Sequence[Example]) -> Iterator[slice]:
    start = 0
    characters = 0
    for end, example in enumerate(examples, 1):
        characters += len(example.text) + 2
        if characters >= CHARACTERS_AT_ONCE or end == len(examples):
            yield slice(start, end)
            start = end
            characters = 0
