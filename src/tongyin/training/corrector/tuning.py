"""Fine-tune a language model on pairs, then fit how far each piece of evidence is trusted on pairs it has not seen."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random

import torch

from tongyin.backends.torch_backend import TorchBackend
from tongyin.correction.config import CorrectorConfig
from tongyin.correction.corrector import Corrector
from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.language_model import LanguageModel, answer_ids
from tongyin.correction.weights import STEPS, Weights
from tongyin.encoding.tokens import Tokenizer
from tongyin.hotwords.index import Hotwords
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
from tongyin.training.settings import Settings

log = logging.getLogger(__name__)

FIRMNESS = 2.0  # of the default weights, against the held-out pairs
FITTED_CHARACTERS = 12_000  # held-out text, filled up to this with copies that have generated errors
MOST_COPIES = 3
COPY_ERROR_RATE = 0.025


@dataclass(frozen=True, kw_only=True)
class CorrectionTuning:
    pairs: Sequence[Example]
    dev: Sequence[Example]
    base: Path
    tokenizer: Tokenizer
    language: str
    source: str
    plain: bool
    settings: Settings
    seed: int
    hotwords: Hotwords | None
    confusions: Confusions | None

    def run(self, space: Workspace) -> None:
        settings, hardware = self.settings, Hardware.detect()
        log.info("Training on %d sentences for %d epochs, on %s.", len(self.pairs), settings.epochs, hardware)
        base = load_base(self.base, need_token_head=True)
        grow(base, Tokenizer.load(self.base), self.tokenizer, get_language(self.language))
        network = CorrectionNetwork(base, torch.from_numpy(answer_ids(self.tokenizer)))
        model = LanguageModel(self.tokenizer, TorchBackend(network))
        errors = None if self.plain else GeneratedErrors(self.language, self.confusions or self._mined())
        objective = CorrectionObjective(network, hardware, model, self.pairs, errors, settings.batch_size, self.seed)
        layers = network.bert.config.num_hidden_layers
        loop = Loop(network, lambda name: settings.rate_of(name, layers), hardware, self.seed, space.checkpoint)
        for step in loop.run("Training", objective.losses, Schedule(steps=settings.epochs * objective.steps_per_epoch)):
            if step % objective.steps_per_epoch == 0:
                log.info("Epoch %d: loss %.3f", step // objective.steps_per_epoch, loop.state.loss)
        log.info("Training took %s.", clock(loop.state.seconds))
        save_network(network, space.model)
        self.tokenizer.save(space.model)
        (self._config(model, errors) if errors else CorrectorConfig(None)).save(space.model)
        record = {"examples": len(self.pairs), "seed": self.seed, "source": self.source, **asdict(settings)}
        size = len(self.tokenizer.vocabulary)
        Manifest(task="correct", language=self.language, vocabulary_size=size, fitted=True, training=record).save(
            space.model
        )

    def _mined(self) -> Confusions | None:
        weights: dict[str, dict[str, float]] = {}
        for (right, wrong), count in count_substitutions((pair.text, pair.label) for pair in self.pairs).items():
            weights.setdefault(right, {})[wrong] = count
        return Confusions(weights) if weights else None

    def _config(self, model: LanguageModel, errors: GeneratedErrors) -> CorrectorConfig:
        own_counts = NgramCounts.count(pair.label for pair in self.pairs)
        if own_counts.characters > 100 * FITTED_CHARACTERS:
            own_counts.forget_rare()
        weights, held_out = Weights.default(self.source, self.language), self._held_out(errors)
        config = CorrectorConfig(weights, set(own_counts.ngrams), self.hotwords.names() if self.hotwords else [])
        corrector = Corrector(CandidateGenerator(model, self.language, config.phrases), config)
        log.info("Fitting the scores on %d held-out sentences and copies of them.", len(self.dev))
        for step in STEPS:
            weights = with_step(weights, step, [gather(corrector, weights, held_out, step)], FIRMNESS)
        return replace(config, weights=weights)

    def _held_out(self, errors: GeneratedErrors) -> list[Example]:
        random = Random(self.seed)
        own = random.sample(list(self.dev), len(self.dev))
        copies = [errors.pair(pair.label, COPY_ERROR_RATE, random) for pair in own * MOST_COPIES]
        has_errors = any(pair.text != pair.label for pair in own)
        pairs, size = [], 0
        for pair in own + copies if has_errors else copies:
            if size < FITTED_CHARACTERS:
                pairs.append(pair)
                size += len(pair.text)
        return pairs
