"""Fine-tune a base on checked examples, and keep the epoch that does best on dev data."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tongyin.backends.frozen import thawed
from tongyin.backends.torch_backend import TorchBackend
from tongyin.inference.labeller import Labeller
from tongyin.nn.examples import ExampleEncoder
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import TaskNetwork
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.weights import grow, load_base, save_network
from tongyin.nn.windows import markers_for
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.progress import clock
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.alignment import with_placed_slots
from tongyin.tasks.clauses import slot_layers
from tongyin.tasks.command_heads import CommandHeads
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Labels
from tongyin.training.dev_sets import DevSets
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.fast_path import add_int8
from tongyin.training.finetune.command_objective import CommandObjective
from tongyin.training.finetune.objective import TaskObjective
from tongyin.training.finetune.requests import as_users_say, calibrate, schema_of
from tongyin.training.job import ASSISTANT_LAYERS, TrainingJob
from tongyin.training.scope_fitting import add_scope
from tongyin.training.syllable_fitting import USUAL_MIX
from tongyin.training.training_data import HeldOutEncoder, TrainingData

log = logging.getLogger(__name__)

RARE_LOG_ODDS = -5.0
UNSCORED_EPOCHS = 2  # in the first half of a run, whose learning rate is too high for them to be the best


class FineTuning:
    def __init__(self, job: TrainingJob) -> None:
        self.job = job
        self.task = LABEL_TASKS[job.data.task.name]
        self.labels = job.labels or self.task.labels_of(job.data.examples)

    def run(self, space: Workspace) -> None:
        training_data = TrainingData(self.job, self.task)
        dev = [with_placed_slots(example, self.job.language) for example in self.job.dev]
        if self.task.gives_commands and self.job.reads_clauses and not self.job.labels:
            self.labels = _with_clause_heads(self.labels, training_data.examples)
        self.fit(space, training_data, dev)
        job = self.job
        schema = None
        unseen = dev
        if self.task.gives_commands:
            schema = schema_of(job, training_data.spellings())
            unseen = as_users_say(dev, schema.kinds, job.language, job.seed)
        seen = training_data.spellings()
        add_int8(space.model, dev or seen)
        add_scope(space.model, seen, unseen)
        if schema:
            calibrate(space.model, schema, dev, job.seed)

    def fit(self, space: Workspace, training_data: TrainingData, dev: list[Example]) -> None:
        job = self.job
        hardware = Hardware.detect()
        log.info(
            "Training on %d examples for %d epochs, on %s.", len(training_data.examples), job.settings.epochs, hardware
        )
        fitter = training_data.restorer_fitter()
        syllables = training_data.syllables(self.labels)
        network = self.network()
        labeller = self.labeller(network)
        labeller.encoder.restorer = fitter.restorer() if fitter else None
        labeller = replace(labeller, resolver=training_data.resolver())
        held_out = HeldOutEncoder(labeller.encoder, training_data.as_read, fitter)
        del fitter  # its index of every phrase is large
        objective = self.objective_type()(
            network=network,
            hardware=hardware,
            task=self.task,
            labels=self.labels,
            examples=training_data.examples,
            encoder=held_out,
            noisy_copy=None if job.plain else training_data.noisy_copy,
            batch_size=job.settings.batch_size,
            epochs=job.settings.epochs,
            seed=job.seed,
        )
        dev_sets = DevSets(labeller, dev, training_data.augmenter, syllables, job.seed)
        with closing(objective):
            outcome = self._train(objective, dev_sets, syllables, space)
        self._save(labeller, syllables is not None, {**outcome, "unplaced_slots": training_data.unplaced}, space.model)

    def _train(
        self, objective: TaskObjective, dev: DevSets, syllables: SyllableClassifier | None, space: Workspace
    ) -> dict[str, Any]:
        network = objective.network
        settings = self.job.settings
        layers = network.bert.config.num_hidden_layers
        loop = Loop(
            network,
            lambda name: settings.rate_of(name, layers, finds_clauses=bool(self.labels.layers)),
            objective.hardware,
            self.job.seed,
            space.checkpoint,
            memory={"last_losses": objective.last_losses},
        )
        history = loop.state.notes.setdefault("dev", [])
        network.freeze_layers(loop.state.notes.get("frozen layers", 0))
        for step in loop.run("Training", objective.losses, Schedule(steps=settings.epochs * objective.steps_per_epoch)):
            if step % objective.steps_per_epoch == 0:
                is_scored = not objective.is_sparing or len(history) >= min(UNSCORED_EPOCHS, settings.epochs // 2)
                scores, mix = dev.score() if is_scored else ({}, USUAL_MIX)
                history.append(scores)
                loop.state.notes["metric"] = dev.metric
                log.info("Epoch %d: loss %.3f%s", len(history), loop.state.loss, dev.describe(scores))
                if is_scored and _best_epoch(history) == len(history):
                    save_network(network, space.model, halved=True)
                    if syllables:
                        replace(syllables, mix=mix).save(space.model)
                if 2 * len(history) >= settings.epochs > len(history) and objective.has_learnt_most():
                    # Their rates are the lowest, and the backward pass through them is a third of a step.
                    loop.state.notes["frozen layers"] = layers // 2
                    network.freeze_layers(layers // 2)
        log.info("Kept epoch %d. Training took %s.", _best_epoch(history), clock(loop.state.seconds))
        metric = loop.state.notes.get("metric", dev.metric)
        return {"layers": layers, "best_epoch": _best_epoch(history), f"dev_{metric}": history}

    def _save(self, labeller: Labeller, has_syllables: bool, outcome: dict[str, Any], folder: Path) -> None:
        self.job.tokenizer.save(folder)
        if labeller.encoder.restorer:
            labeller.encoder.restorer.save(folder)
        if labeller.resolver:
            labeller.resolver.save(folder, self.job.context_keys)
        has_mishearings = bool(labeller.resolver and labeller.resolver.mishearings)
        replace(self.manifest(outcome), syllables=has_syllables, slot_values=has_mishearings).save(folder)

    def objective_type(self) -> Callable[..., TaskObjective]:
        """This and `network` are what a baseline replaces."""
        return CommandObjective if self.task.gives_commands else TaskObjective

    def network(self) -> TaskNetwork:
        job = self.job
        torch.manual_seed(job.seed)
        with thawed(job.base, with_head=False) as weights:
            base = load_base(weights)
        grow(base, Tokenizer.load(job.base), job.tokenizer, get_language(job.language))
        layers = job.layers or (ASSISTANT_LAYERS if self.labels.layers else None)
        if layers and layers < base.bert.config.num_hidden_layers:
            base.keep_layers(layers)
        markers = markers_for(job.tokenizer, job.language, job.markers)
        if markers and job.shares_positions is not None:
            base.share_positions(markers.ids if job.shares_positions else None)
        network = TaskNetwork(base.bert, base.parallel_sound, len(self.task.outputs(self.labels)), self.task.per_token)
        if self.labels.layers:
            # Any one tag or implied value is rare, and a run is too short to learn that from zero.
            heads = CommandHeads(self.labels)
            bias = network.classifier.bias.data[len(self.labels.names) :]
            bias[heads.implied] = RARE_LOG_ODDS
            for columns in heads.tags:
                bias[columns][1:] = RARE_LOG_ODDS
        return network

    def labeller(self, network: TaskNetwork) -> Labeller:
        job = self.job
        backend = TorchBackend(network)
        markers = markers_for(job.tokenizer, job.language, job.markers)
        encoder = ExampleEncoder(job.tokenizer, backend.positions, self.task, None, markers, job.normaliser)
        return Labeller(self.task, self.labels, job.language, encoder, backend)

    def manifest(self, outcome: dict[str, Any]) -> Manifest:
        job = self.job
        return Manifest(
            task=self.task.name,
            language=job.language,
            vocabulary_size=len(job.tokenizer.vocabulary),
            labels=self.labels.names,
            slot_labels=self.labels.slots,
            slot_layers=self.labels.layers,
            implied_values=self.labels.implied,
            pairs=job.data.has_pairs,
            spell_out=job.tokenizer.spell_out,
            normaliser=job.normaliser,
            markers=job.markers,
            restores=not job.plain,
            training={**job.record(), "confusions": job.confusions and job.confusions.digest(), **outcome},
        )


def _with_clause_heads(labels: Labels, examples: Sequence[Example]) -> Labels:
    clauses = [clause for example in examples for clause in example.clauses or (example,)]
    names = sorted({*labels.names, *(clause.label for clause in clauses if clause.label)})
    implied = sorted({slot for clause in clauses for slot in clause.implied})
    return Labels(names, labels.slots, slot_layers(clauses, labels.slots), list(map(list, implied)))


def _best_epoch(history: list[dict[str, float]]) -> int:
    """Counted from 1. A tie goes to the later epoch, which has settled more."""
    return len(history) - int(np.argmax([sum(scores.values()) for scores in reversed(history)]))
