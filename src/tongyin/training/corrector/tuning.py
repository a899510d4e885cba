"""Train a corrector. If it is asked for, fine-tune BERT, and fit its scores again on pairs that it has not seen."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from math import ceil
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.backends.torch_backend import TorchBackend
from tongyin.corrector.corrector import Corrector
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, MISSING_FLAG, LanguageModel, answer_ids
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import passages_of
from tongyin.corrector.scorer import BIAS
from tongyin.corrector.weights import STEPS, CorrectorConfig, Weights
from tongyin.names.entries import rows_with_context
from tongyin.nn.encoder import pack, split_evenly
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import CorrectionNetwork
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.weights import grow, load_base, save_network
from tongyin.nn.windows import Window
from tongyin.phonetics.confusions import Confusions
from tongyin.phonetics.error_counts import ErrorCounts
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.noise import ERROR_SHARES, Noise
from tongyin.progress import clock
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.correct import differences, kind_of
from tongyin.tasks.examples import Example
from tongyin.training.corrector.adapting import (
    OWN_FEATURES,
    adapted_weights,
    each_alone,
    right_texts,
    up_to,
    with_what_is_learnt,
)
from tongyin.training.corrector.weight_fitting import (
    HIGHEST_THRESHOLD,
    changing_at_most,
    gather,
    refitted,
    with_least_threshold,
)
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

# Without masks, a model learns which characters were wrong in its data, and not what fits a context.
MASKED_SHARE = 0.15
OWN_ERRORS_SHARE = 0.4  # of the times that a pair with errors is drawn; the other times its errors are generated
ERROR_RATES = (0.0, 0.1)


class GeneratedErrors:
    def __init__(self, language: str, confusions: Confusions | None) -> None:
        self._sources = [Noise(language, list(ERROR_SHARES), sharpness=sharpness) for sharpness in (0.6, 1.0)]
        if confusions:
            self._sources.append(Noise(language, confusions=confusions))

    def pair(self, target: str, rate: float, random: Random) -> Example:
        return Example(random.choice(self._sources).apply(target, rate, random).text, label=target)


@dataclass
class CorrectionObjective:
    network: CorrectionNetwork
    hardware: Hardware
    model: LanguageModel
    pairs: Sequence[Example]
    errors: GeneratedErrors | None  # None for ordinary fine-tuning, which has no masks either
    batch_size: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return ceil(len(self.pairs) / self.batch_size)

    def losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.pairs))
        random = Random(f"{self.seed} {step}")
        device = self.hardware.device
        batch = (self.pairs[index] for index in np.array_split(order, self.steps_per_epoch)[within])
        items = [item for pair in batch for item in self._items(self._drawn(pair, random), random)]
        total = sum(len(targets) for _, targets in items)
        if not items:  # no Chinese in the whole batch
            yield {"task": 0 * self.network.cls["predictions"].get_parameter("bias").sum()}
        for part in split_evenly([len(window) for window, _ in items], self.hardware.tokens_per_pass):
            windows, targets = zip(*items[part], strict=True)
            logits = self.network(pack(windows, device))
            wanted = torch.from_numpy(np.concatenate(targets)).to(device)
            yield {"task": functional.cross_entropy(logits, wanted % logits.shape[1], reduction="sum") / total}

    def _drawn(self, pair: Example, random: Random) -> Example:
        if self.errors is None or (pair.text != pair.label and random.random() < OWN_ERRORS_SHARE):
            return pair
        return self.errors.pair(pair.label, random.uniform(*ERROR_RATES), random)

    def _items(self, pair: Example, random: Random) -> Iterator[tuple[Window, np.ndarray]]:
        """Yield each passage's window, and the column that is wanted at each position that is read."""
        model = self.model
        wrong = {}
        for change in differences(pair.text, pair.label):
            flags = {"extra": EXTRA_FLAG, "missing": MISSING_FLAG, "wrong": model.column.get(change.label)}
            wrong[change.start] = flags[kind_of(change)]
        nothing_kept = np.zeros(len(pair.text), dtype=bool)
        for passage in passages_of(pair.text, model.tokenizer, model.framer.longest, nothing_kept):
            ids = passage.ids.copy()
            wanted = {}
            for at, offset in enumerate(passage.offsets.tolist()):
                column = wrong.get(offset, model.column_of_id[ids[at]]) if passage.editable[at] else None
                if column is not None:
                    wanted[at] = column
                    if self.errors and offset not in wrong and random.random() < MASKED_SHARE:
                        ids[at] = model.tokenizer.mask_id
            if wanted:
                yield model.framer.window(ids, list(wanted)), np.array(list(wanted.values()))


# Fine-tuning changes how far BERT's answers can be trusted. A few held-out rows can tell that, and little more.
OF_BERT = ("seen_written", "seen_meant", "hidden_written", "hidden_meant", "flagged", "word_gain", "other_sound")
PULL = 0.02
FITTED_CHARACTERS = 16_000  # of held-out text. Copies with generated errors fill it up for a fine-tuned BERT
# Fine-tuning makes BERT distrust rare terms. With fewer held-out sentences than this, that harm would go unseen.
LEAST_RIGHT_SENTENCES = 200
MOST_COPIES = 3
COPY_ERROR_RATE = 0.025


@dataclass(frozen=True)
class CorrectionTuning:
    job: TrainingJob

    def run(self, space: Workspace) -> None:
        job = self.job
        own_errors = ErrorCounts((pair.text, pair.label) for pair in self.job.data.examples)
        errors = None if job.plain else GeneratedErrors(job.language, job.confusions or own_errors.confusions())
        config = CorrectorConfig(None, hotwords=rows_with_context(job.hotwords or (), ()))
        record = {**job.record(), "source": job.source}
        if errors and not job.fine_tunes:
            config = self._adapted(config, errors)
            tokenizer = Tokenizer.load(job.base)
            save_network(load_base(job.base, need_token_head=True), space.model)
            record = {name: value for name, value in record.items() if name not in asdict(job.settings)}
        else:
            model = self._fine_tuned(errors, space)
            tokenizer = job.tokenizer
            if errors:
                config = with_what_is_learnt(config, job.data.examples)
                config = replace(config, weights=self._fitted(model, config, self._held_out(job.dev, errors)))
        tokenizer.save(space.model)
        config.save(space.model)
        Manifest(
            task="correct",
            language=job.language,
            vocabulary_size=len(tokenizer.vocabulary),
            fitted=True,
            detector=not job.fine_tunes,
            training=record,
        ).save(space.model)

    def _untrained(self) -> Corrector:
        _, corrector = corrector_parts(self.job.base, language=self.job.language, source=self.job.source)
        return corrector

    def _adapted(self, config: CorrectorConfig, errors: GeneratedErrors) -> CorrectorConfig:
        pairs = self.job.data.examples
        log.info("Learning the phrases and slips of %d sentences.", len(pairs))
        drawn = up_to(FITTED_CHARACTERS, Random(self.job.seed).sample(self.job.dev, len(self.job.dev)))
        if all(pair.text == pair.label for pair in drawn):
            drawn = self._held_out(drawn, errors)
        return replace(with_what_is_learnt(config, pairs), weights=adapted_weights(self._untrained(), pairs, drawn))

    def _fine_tuned(self, errors: GeneratedErrors | None, space: Workspace) -> LanguageModel:
        job = self.job
        hardware = Hardware.detect()
        pairs = job.data.examples
        settings = job.settings
        log.info("Training on %d sentences for %d epochs, on %s.", len(pairs), settings.epochs, hardware)
        base = load_base(job.base, need_token_head=True)
        grow(base, Tokenizer.load(job.base), job.tokenizer, get_language(job.language))
        network = CorrectionNetwork(base, torch.from_numpy(answer_ids(job.tokenizer)))
        model = LanguageModel(job.tokenizer, TorchBackend(network))
        objective = CorrectionObjective(network, hardware, model, pairs, errors, settings.batch_size, job.seed)
        layers = network.bert.config.num_hidden_layers
        loop = Loop(network, lambda name: settings.rate_of(name, layers), hardware, job.seed, space.checkpoint)
        for step in loop.run("Training", objective.losses, Schedule(steps=settings.epochs * objective.steps_per_epoch)):
            if step % objective.steps_per_epoch == 0:
                log.info("Epoch %d: loss %.3f", step // objective.steps_per_epoch, loop.state.loss)
        log.info("Training took %s.", clock(loop.state.seconds))
        save_network(network, space.model)
        return model

    def _fitted(self, model: LanguageModel, config: CorrectorConfig, held_out: list[Example]) -> Weights:
        weights = Weights.default(self.job.source, self.job.language, has_detector=False)
        corrector = Corrector(CandidateGenerator(model, self.job.language, config), config)
        log.info("Fitting the scores on %d held-out sentences and copies of them.", len(self.job.dev))
        for step in STEPS:
            cases = list(gather(corrector, weights, each_alone(held_out), step))
            weights = refitted(weights, step, cases, PULL, only=[*OWN_FEATURES, *OF_BERT])
        own = up_to(FITTED_CHARACTERS, self.job.dev)
        if any(pair.text != pair.label for pair in own):
            # The noisy copies have more errors than the user's rows, and of other kinds, so those alone set the bias.
            cases = list(gather(corrector, weights, each_alone(own), "ranker"))
            weights = refitted(weights, "ranker", cases, pull=1, only=[BIAS])
        right = right_texts(own)
        if len(right) < LEAST_RIGHT_SENTENCES:
            return with_least_threshold(weights, HIGHEST_THRESHOLD)
        changed = sum(bool(each.edits) for each in self._untrained().predict(right))
        results = replace(corrector, config=replace(config, weights=weights)).predict(right)
        return changing_at_most(changed, weights, results)

    def _held_out(self, pairs: Sequence[Example], errors: GeneratedErrors) -> list[Example]:
        random = Random(self.job.seed)
        own = random.sample(list(pairs), len(pairs))
        copies = [errors.pair(pair.label, COPY_ERROR_RATE, random) for pair in own * MOST_COPIES]
        has_errors = any(pair.text != pair.label for pair in own)
        return up_to(FITTED_CHARACTERS, own + copies if has_errors else copies)
