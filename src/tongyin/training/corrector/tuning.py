"""Fine-tune a language model on pairs, then fit how far each piece of evidence is trusted on pairs it has not seen."""

import logging
from dataclasses import asdict, dataclass, replace
from random import Random

import torch

from tongyin.backends.torch_backend import TorchBackend
from tongyin.correction.config import CorrectorConfig
from tongyin.correction.corrector import Corrector
from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.language_model import LanguageModel, answer_ids
from tongyin.correction.weights import STEPS, Weights
from tongyin.encoding.tokens import Tokenizer
from tongyin.model.growth import grow
from tongyin.model.hardware import Hardware
from tongyin.model.networks import CorrectionNetwork
from tongyin.model.weights import load_base, save_network
from tongyin.noising.confusions import Confusions
from tongyin.noising.mining import count_substitutions
from tongyin.progress import clock
from tongyin.restoration.lexicon import NgramCounts
from tongyin.sound.languages import get_language
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.examples import Example
from tongyin.training.corrector.evidence_fitting import gather, with_step
from tongyin.training.corrector.objective import CorrectionObjective, GeneratedErrors
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

FIRMNESS = 2.0  # of the default weights, against the held-out pairs
FITTED_CHARACTERS = 12_000  # held-out text, filled up to this with copies that have generated errors
MOST_COPIES = 3
COPY_ERROR_RATE = 0.025


@dataclass(frozen=True)
class CorrectionTuning:
    job: TrainingJob

    def run(self, space: Workspace) -> None:
        settings, hardware = self.job.settings, Hardware.detect()
        log.info(
            "Training on %d sentences for %d epochs, on %s.", len(self.job.data.examples), settings.epochs, hardware
        )
        base = load_base(self.job.base, need_token_head=True)
        grow(base, Tokenizer.load(self.job.base), self.job.tokenizer, get_language(self.job.language))
        network = CorrectionNetwork(base, torch.from_numpy(answer_ids(self.job.tokenizer)))
        model = LanguageModel(self.job.tokenizer, TorchBackend(network))
        errors = None if self.job.plain else GeneratedErrors(self.job.language, self.job.confusions or self._mined())
        objective = CorrectionObjective(
            network, hardware, model, self.job.data.examples, errors, settings.batch_size, self.job.seed
        )
        layers = network.bert.config.num_hidden_layers
        loop = Loop(network, lambda name: settings.rate_of(name, layers), hardware, self.job.seed, space.checkpoint)
        for step in loop.run("Training", objective.losses, Schedule(steps=settings.epochs * objective.steps_per_epoch)):
            if step % objective.steps_per_epoch == 0:
                log.info("Epoch %d: loss %.3f", step // objective.steps_per_epoch, loop.state.loss)
        log.info("Training took %s.", clock(loop.state.seconds))
        save_network(network, space.model)
        self.job.tokenizer.save(space.model)
        (self._config(model, errors) if errors else CorrectorConfig(None)).save(space.model)
        record = {
            "examples": len(self.job.data.examples),
            "seed": self.job.seed,
            "source": self.job.source,
            **asdict(settings),
        }
        size = len(self.job.tokenizer.vocabulary)
        Manifest(task="correct", language=self.job.language, vocabulary_size=size, fitted=True, training=record).save(
            space.model
        )

    def _mined(self) -> Confusions | None:
        weights: dict[str, dict[str, float]] = {}
        for (right, wrong), count in count_substitutions(
            (pair.text, pair.label) for pair in self.job.data.examples
        ).items():
            weights.setdefault(right, {})[wrong] = count
        return Confusions(weights) if weights else None

    def _config(self, model: LanguageModel, errors: GeneratedErrors) -> CorrectorConfig:
        own_counts = NgramCounts.count(pair.label for pair in self.job.data.examples)
        if own_counts.characters > 100 * FITTED_CHARACTERS:
            own_counts.forget_rare()
        weights, held_out = Weights.default(self.job.source, self.job.language), self._held_out(errors)
        config = CorrectorConfig(
            weights, set(own_counts.ngrams), self.job.hotwords.names() if self.job.hotwords else []
        )
        corrector = Corrector(CandidateGenerator(model, self.job.language, config.phrases), config)
        log.info("Fitting the scores on %d held-out sentences and copies of them.", len(self.job.dev))
        for step in STEPS:
            weights = with_step(weights, step, [gather(corrector, weights, held_out, step)], FIRMNESS)
        return replace(config, weights=weights)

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
