"""Fine-tune a language model on pairs, then fit how far each feature is trusted on pairs it has not seen."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from random import Random

import torch

from tongyin.backends.torch_backend import TorchBackend
from tongyin.correction.config import CorrectorConfig
from tongyin.correction.corrector import Corrector
from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.language_model import LanguageModel, answer_ids
from tongyin.correction.search import WIDE_SEARCH
from tongyin.correction.weights import STEPS, Weights
from tongyin.encoding.tokens import Tokenizer
from tongyin.hotwords.entries import rows_with_context
from tongyin.model.growth import grow
from tongyin.model.hardware import Hardware
from tongyin.model.networks import CorrectionNetwork
from tongyin.model.weights import load_base, save_network
from tongyin.noising.recogniser import ErrorCounts
from tongyin.progress import clock
from tongyin.restoration.lexicon import NgramCounts
from tongyin.sound.languages import get_language
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.examples import Example
from tongyin.training.corrector.objective import CorrectionObjective, GeneratedErrors
from tongyin.training.corrector.weight_fitting import at_own_rates, gather, with_step
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

FIRMNESS = 2.0  # of the default weights, against the held-out pairs
FITTED_CHARACTERS = 12_000  # held-out text, filled up to this with copies that have generated errors
MOST_COPIES = 3
COPY_ERROR_RATE = 0.025
SLIPS_KEPT = 4  # for each written character or pair of characters, the commonest


@dataclass(frozen=True)
class CorrectionTuning:
    job: TrainingJob

    def run(self, space: Workspace) -> None:
        job, hardware = self.job, Hardware.detect()
        pairs, settings = job.data.examples, job.settings
        log.info("Training on %d sentences for %d epochs, on %s.", len(pairs), settings.epochs, hardware)
        base = load_base(job.base, need_token_head=True)
        grow(base, Tokenizer.load(job.base), job.tokenizer, get_language(job.language))
        network = CorrectionNetwork(base, torch.from_numpy(answer_ids(job.tokenizer)))
        model = LanguageModel(job.tokenizer, TorchBackend(network))
        own_errors = ErrorCounts((pair.text, pair.label) for pair in pairs)
        errors = None if job.plain else GeneratedErrors(job.language, job.confusions or own_errors.confusions())
        objective = CorrectionObjective(network, hardware, model, pairs, errors, settings.batch_size, job.seed)
        layers = network.bert.config.num_hidden_layers
        loop = Loop(network, lambda name: settings.rate_of(name, layers), hardware, job.seed, space.checkpoint)
        for step in loop.run("Training", objective.losses, Schedule(steps=settings.epochs * objective.steps_per_epoch)):
            if step % objective.steps_per_epoch == 0:
                log.info("Epoch %d: loss %.3f", step // objective.steps_per_epoch, loop.state.loss)
        log.info("Training took %s.", clock(loop.state.seconds))
        save_network(network, space.model)
        job.tokenizer.save(space.model)
        config = CorrectorConfig(None, hotwords=rows_with_context(job.hotwords or (), ()))
        if errors:
            config = replace(config, phrases=self._phrases(), slips=_slips(own_errors.substitutions()))
            config = replace(config, weights=self._fitted(model, config, self._held_out(errors)))
        config.save(space.model)
        record = {**job.record(), "source": job.source}
        size = len(job.tokenizer.vocabulary)
        manifest = Manifest(task="correct", language=job.language, vocabulary_size=size, fitted=True, training=record)
        manifest.save(space.model)

    def _phrases(self) -> set[str]:
        counts = NgramCounts.count(pair.label for pair in self.job.data.examples)
        if counts.characters > 100 * FITTED_CHARACTERS:
            counts.forget_rare()
        return set(counts.ngrams)

    def _fitted(self, model: LanguageModel, config: CorrectorConfig, held_out: list[Example]) -> Weights:
        weights = Weights.default(self.job.source, self.job.language, WIDE_SEARCH)
        corrector = Corrector(CandidateGenerator(model, self.job.language, config), config)
        log.info("Fitting the scores on %d held-out sentences and copies of them.", len(self.job.dev))
        for step in STEPS:
            weights = with_step(weights, step, [gather(corrector, weights, held_out, step)], FIRMNESS)
        return at_own_rates(weights, held_out, [*self.job.data.examples, *self.job.dev])

    def _held_out(self, errors: GeneratedErrors) -> list[Example]:
        random = Random(self.job.seed)
        own = random.sample(list(self.job.dev), len(self.job.dev))
        copies = [errors.pair(pair.label, COPY_ERROR_RATE, random) for pair in own * MOST_COPIES]
        has_errors = any(pair.text != pair.label for pair in own)
        pairs, size = [], 0
        for pair in own + copies if has_errors else copies:
            if size < FITTED_CHARACTERS:
                pairs.append(pair)
                size += len(pair.text)
        return pairs


def _slips(substitutions: Counter[tuple[str, str]]) -> dict[str, list[str]]:
    slips: dict[str, list[str]] = {}
    for (right, wrong), _ in substitutions.most_common():
        if len(wrong) <= 2 and not {*right} & {*wrong}:
            slips.setdefault(wrong, []).append(right)
    return {wrong: rights[:SLIPS_KEPT] for wrong, rights in slips.items()}
