"""Fine-tune a base on checked examples, and keep the epoch that does best on dev data."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from tongyin.backends.torch_backend import TorchBackend
from tongyin.encoding.examples import ExampleEncoder
from tongyin.encoding.markers import markers_for
from tongyin.encoding.tokens import Tokenizer
from tongyin.hotwords.index import Hotwords
from tongyin.inference.labeller import Labeller
from tongyin.inference.linking import EntityLinker
from tongyin.inference.predictor import Model
from tongyin.model.growth import grow
from tongyin.model.hardware import Hardware
from tongyin.model.networks import TaskNetwork
from tongyin.model.weights import load_base, save_network
from tongyin.noising.augmentation import Augmenter
from tongyin.noising.confusions import Confusions
from tongyin.progress import clock
from tongyin.restoration.fitting import RestorerFitter
from tongyin.restoration.lexicon import NgramCounts
from tongyin.sound.languages import get_language
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example, LabelTask
from tongyin.tasks.registry import LABEL_TASKS
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.finetune.dev_sets import DevSets
from tongyin.training.finetune.held_out import HeldOutEncoder, names_of, ngram_counts_of
from tongyin.training.finetune.objective import TaskObjective
from tongyin.training.finetune.syllable_fitting import fit_syllables
from tongyin.training.settings import Method, Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class FineTuning:
    data: Dataset
    dev: Sequence[Example]
    base: Path
    tokenizer: Tokenizer
    language: str
    method: Method
    settings: Settings
    seed: int
    corpus: NgramCounts = field(default_factory=NgramCounts)
    hotwords: Hotwords | None = None
    confusions: Confusions | None = None
    markers: str = "none"

    def run(self, space: Workspace) -> None:
        task, examples, labels, settings = self.task, self.data.examples, self.data.labels(), self.settings
        hardware = Hardware.detect()
        log.info("Training on %d examples for %d epochs, on %s.", len(examples), settings.epochs, hardware)
        fitter = linker = None
        if self.method.restoration:
            terms = self.hotwords.names() if self.hotwords else []
            fitter = RestorerFitter(self.language, ngram_counts_of(examples), terms, self.confusions, self.corpus)
            linker = EntityLinker.fit(self.language, names_of(examples), self.hotwords) if task.per_token else None
        syllables = fit_syllables(examples, labels, self.language) if self._has_syllables else None
        network, markers = self.network(), markers_for(self.tokenizer, self.language, self.markers)
        backend, restorer = TorchBackend(network), fitter.restorer() if fitter else None
        encoder = ExampleEncoder(self.tokenizer, backend.positions, task.per_token, restorer, markers)
        noise = Augmenter(self.language, self.confusions) if self.method.noisy_copies else None
        held_out = HeldOutEncoder(encoder, examples, fitter)
        del fitter  # its index of every phrase is large
        objective = self.objective_type()(
            network, hardware, task, labels, examples, held_out, noise, settings.batch_size, self.seed
        )
        layers = network.bert.config.num_hidden_layers
        loop = Loop(network, lambda name: settings.rate_of(name, layers), hardware, self.seed, space.checkpoint)

        dev = DevSets(
            Model(self.manifest({}), Labeller(task, labels, encoder, backend)), self.dev, noise, syllables, self.seed
        )
        history, metric = loop.state.notes.setdefault("dev", []), task.metrics[0]
        schedule = Schedule(steps=settings.epochs * objective.steps_per_epoch)
        for step in loop.run("Training", objective.losses, schedule):
            if step % objective.steps_per_epoch == 0:
                scores, mix = dev.score()
                history.append(scores)
                shown = "".join(f", {name} dev {metric} {100 * score:.1f}" for name, score in scores.items())
                log.info("Epoch %d: loss %.3f%s", len(history), loop.state.loss, shown)
                if _best_epoch(history) == len(history):
                    save_network(network, space.model)
                    if syllables:
                        replace(syllables, mix=mix).save(space.model)

        log.info("Kept epoch %d. Training took %s.", _best_epoch(history), clock(loop.state.seconds))
        self.tokenizer.save(space.model)
        for part in (restorer, linker):
            if part:
                part.save(space.model)
        self.manifest({"best_epoch": _best_epoch(history), f"dev_{metric}": history}).save(space.model)

    @property
    def task(self) -> LabelTask:
        return LABEL_TASKS[self.data.task.name]

    @property
    def _has_syllables(self) -> bool:
        """Syllables alone say nothing about where an entity is, or about how two texts relate."""
        return self.method.syllables and not (self.data.task.per_token or self.data.has_pairs)

    def objective_type(self) -> Callable[..., TaskObjective]:
        """This and `network` are what a baseline replaces."""
        return TaskObjective

    def network(self) -> TaskNetwork:
        torch.manual_seed(self.seed)
        base, task = load_base(self.base), self.task
        grow(base, Tokenizer.load(self.base), self.tokenizer, get_language(self.language))
        return TaskNetwork(base.bert, base.parallel_sound, len(task.outputs(self.data.labels())), task.per_token)

    def manifest(self, outcome: dict[str, object]) -> Manifest:
        record = {"examples": len(self.data.examples), "seed": self.seed, **asdict(self.settings)}
        return Manifest(
            task=self.data.task.name,
            language=self.language,
            vocabulary_size=len(self.tokenizer.vocabulary),
            labels=self.data.labels(),
            pairs=self.data.has_pairs,
            spell_out=self.tokenizer.spell_out,
            markers=self.markers,
            syllables=self._has_syllables,
            restores=self.method.restoration,
            training={**record, "confusions": self.confusions and self.confusions.digest(), **outcome},
        )


def _best_epoch(history: list[dict[str, float]]) -> int:
    """Counted from 1. A tie goes to the later epoch, which has settled more."""
    return len(history) - int(np.argmax([sum(scores.values()) for scores in reversed(history)]))
