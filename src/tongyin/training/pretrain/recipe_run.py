"""Run a checked recipe on a corpus, and measure what it learnt on held-out text."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tensorboardX import SummaryWriter

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.evaluation.model_card import write_card
from tongyin.io.files import Data
from tongyin.io.outputs import sync
from tongyin.io.synonyms import Synonyms
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import LanguageNetwork
from tongyin.nn.tokens import Tokenizer, missing_characters, tokens_to_add
from tongyin.nn.weights import grow, load_base, save_network
from tongyin.nn.windows import MARKER_TOKENS, markers_for
from tongyin.phonetics.languages import get_language
from tongyin.storage.checksums import seal
from tongyin.storage.identity import digest
from tongyin.storage.manifest import CURVES, KEPT_STEP, Manifest, loading_from
from tongyin.storage.workspace import Workspace
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.engine.prefetch import default_workers, prefetched
from tongyin.training.engine.processes import Processes
from tongyin.training.pretrain.from_scratch import POSITIONS, random_network
from tongyin.training.pretrain.objectives import OBJECTIVES, Batch, Objective, SeededSequence
from tongyin.training.pretrain.recipe import Recipe
from tongyin.training.pretrain.sequences import (
    LEAST_HELD_OUT,
    VERSION,
    Sequences,
    cached_corpus,
    describe_cuts,
    write_sequences,
)

log = logging.getLogger(__name__)

STEPS_BETWEEN_SPEEDS = 50
STEPS_BETWEEN_VALIDATIONS = 200
MARKERS_PER_TOKEN = 0.63  # Chinese words have 1.6 characters


class _Speed:
    def __init__(self) -> None:
        self.tokens = 0
        self._since = time.monotonic()

    def since_last(self) -> float:
        now = time.monotonic()
        speed = self.tokens / (now - self._since)
        self.tokens = 0
        self._since = now
        return speed


@dataclass(frozen=True, kw_only=True)
class RecipeRun:
    recipe: Recipe
    base: Path
    language: str
    corpus: Sequence[Data]
    encoding: str
    synonyms: Synonyms | None
    steps: int | None
    minutes: float | None
    epochs: int | None
    seed: int
    processes: Processes
    corpus_digest: str
    from_scratch: str | None = None  # a size. Only the vocabulary is then the base's
    layers: int | None = None  # the most that are kept, counted from the lowest
    hub_name: str | None = None  # of the base, for the model card

    def run(self, space: Workspace) -> None:
        """Train the base and save it in `space`. Only the first process writes."""
        recipe = self.recipe
        hardware = Hardware.detect()
        objective, sequences = self.set_up(space, hardware)
        loop = Loop(
            objective.network,
            objective.rate_of,
            hardware,
            self.seed,
            space.checkpoint,
            recipe.weight_decay,
            self.processes,
            recipe.adam_epsilon,
        )
        state = loop.state
        size = self.sequences_in_a_step(sequences, objective.network.positions, hardware)
        steps = self.steps
        if not (steps or self.minutes):
            steps = (self.epochs or 1) * sequences.steps_per_epoch(size)
        schedule = Schedule(steps=steps, minutes=self.minutes, warmup=recipe.warmup)
        workers = default_workers(hardware.device) if recipe.workers is None else recipe.workers
        processes = f"{self.processes.count} processes, each on " if self.processes.count > 1 else ""
        log.info("Pretraining on %d sequences, %d a step, on %s%s.", len(sequences), size, processes, hardware)
        with (
            prefetched(partial(self.batch, objective, sequences, size), count(state.step), workers) as batches,
            closing(self._curves(space, state.step)) as curves,
        ):

            def plot(group: str, step: int, losses: dict[str, float]) -> dict[str, float]:
                for name, loss in losses.items():
                    curves.add_scalar(f"{group}/{name}", loss, step)
                return losses

            def held_out() -> dict[str, float]:
                return plot("held_out", state.step, self._held_out(objective, sequences, max(size, LEAST_HELD_OUT)))

            def losses(_: int) -> Iterator[dict[str, torch.Tensor]]:
                batch = next(batches)
                speed.tokens += batch.tokens
                return objective.losses(batch)

            def record(step: int, own: dict[str, float], optimiser: dict[str, float]) -> None:
                plot("train", step, own)
                plot("optimiser", step, optimiser)

            if "before" not in state.notes:
                state.notes["before"] = held_out()
            speed = _Speed()
            for step in loop.run("Pretraining", losses, schedule, record):
                if step % STEPS_BETWEEN_SPEEDS == 0:
                    plot("speed", step, self.processes.totals([{"tokens_a_second": speed.since_last()}]))
                if recipe.keep_every and step % recipe.keep_every == 0:
                    self._save(objective, {"steps": step, "held_out": held_out()}, space.model / f"{KEPT_STEP}{step}")
                elif step % STEPS_BETWEEN_VALIDATIONS == 0 and step != steps:  # the last is scored below
                    held_out()
            outcome = {"steps": state.step, "held_out_before": state.notes["before"], "held_out": held_out()}
        self._save(objective, outcome, space.model)

    def set_up(self, space: Workspace, hardware: Hardware) -> tuple[Objective, Sequences]:
        network, tokenizer, sequences = self._load(space)
        objective = OBJECTIVES[self.recipe.objective](
            network=network,
            tokenizer=tokenizer,
            language=self.language,
            recipe=self.recipe,
            counts=sequences.counts,
            synonyms=self.synonyms,
            hardware=hardware,
            processes=self.processes,
        )
        return objective, sequences

    def sequences_in_a_step(self, sequences: Sequences, positions: int, hardware: Hardware) -> int:
        """Return the recipe's batch size or, if it packs, as many sequences as hold the tokens of a full batch.

        The encoder lays sequences end to end, so packing needs no padding, and no document attends to another.
        """
        size = self.recipe.cpu_batch_size if hardware.device.type == "cpu" else self.recipe.batch_size
        if not self.recipe.pack_documents:
            return size
        return round(size * self._longest_sequence(positions) / sequences.mean_length)

    def batch(self, objective: Objective, sequences: Sequences, size: int, step: int) -> Batch:
        """Prepare this process's share of a step."""
        numbers = sequences.batch(step, size)
        return objective.prepare(self._seeded(lambda place: sequences[numbers[place]], len(numbers), step + 1))

    def _curves(self, space: Workspace, step: int) -> SummaryWriter:
        folder = str(space.model / CURVES)
        is_first = self.processes.is_first
        return SummaryWriter(folder, purge_step=step + 1, filename_suffix=f".{step}", write_to_disk=is_first)

    def _load(self, space: Workspace) -> tuple[LanguageNetwork, Tokenizer, Sequences]:
        with loading_from(self.base):
            original = Tokenizer.load(self.base)
        # Before the corpus, so that a base that cannot be used is refused at once.
        network = None if self.from_scratch else load_base(self.base, need_token_head=True)
        if self.processes.is_first and not space.checkpoint.exists():
            self._write_corpus(original, network.positions if network else POSITIONS, space.corpus)
        self.processes.wait_for_preparation()
        with loading_from(space.folder):
            tokenizer = Tokenizer.load(space.corpus)
            sequences = Sequences(space.corpus, self.seed)
        markers = markers_for(tokenizer, self.language, self.recipe.markers.kind)
        if network is None:
            counts = sequences.counts.astype(np.float64)
            if markers:
                marked = (1 - self.recipe.markers.unmarked) * counts.sum()
                counts[markers.ids] = MARKERS_PER_TOKEN * marked / len(markers.ids)
            network = random_network(str(self.from_scratch), tokenizer, counts, self.recipe.dropout, self.seed)
        else:
            of_token = dict(zip(tokenizer.vocabulary, sequences.counts.tolist(), strict=True))
            grow(network, original, tokenizer, get_language(self.language), of_token)
        if self.layers and self.layers < network.bert.config.num_hidden_layers:
            network.keep_layers(self.layers)
        if markers:
            network.share_positions(markers.ids if self.recipe.markers.positions == "shared" else None)
        network.gradient_checkpointing = self.recipe.gradient_checkpointing
        for module in network.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = self.recipe.dropout
        return network, tokenizer, sequences

    def _longest_sequence(self, positions: int) -> int:
        """Return the most tokens of text in a sequence, which has [CLS] and [SEP] besides."""
        # Markers come on top of the length, so that recipes with and without them read the same text in a step.
        return min(self.recipe.sequence_length - 2, (positions - 2) // (1 + self.recipe.has_markers))

    def _write_corpus(self, original: Tokenizer, positions: int, folder: Path) -> None:
        length = self._longest_sequence(positions)
        markers = [token for token in MARKER_TOKENS[self.recipe.markers.kind] if token not in original.ids]
        tokenizer = original.extended(markers)
        suffixes = [path.suffixes for path in corpus_files(self.corpus)]  # they decide how a file is read
        text = self.corpus_digest, suffixes, self.encoding
        settings = digest([VERSION, text, tokenizer.arguments(), length, self.recipe.grow_vocabulary])
        _, _, key = settings.partition(":")
        cached_corpus(key, partial(self._tokenise, tokenizer, length), folder)
        log.info(describe_cuts(folder))
        for path in folder.iterdir():
            sync(path)
            seal(path)

    def _tokenise(self, tokenizer: Tokenizer, length: int, folder: Path) -> None:
        log.info("Reading the corpus.")
        if self.recipe.grow_vocabulary:
            missing = missing_characters(read_documents(self.corpus, self.encoding), tokenizer)
            log.info("Adding %d characters to the vocabulary.", len(missing))
            tokenizer = tokenizer.extended(tokens_to_add(missing, tokenizer))
        write_sequences(read_documents(self.corpus, self.encoding), tokenizer, length, folder)
        tokenizer.save(folder)

    def _seeded(self, sequence_at: Callable[[int], np.ndarray], size: int, turn: int) -> list[SeededSequence]:
        return [
            SeededSequence(sequence_at(place), np.random.default_rng([self.seed, turn, place]))
            for place in self.processes.share(size)
        ]

    def _held_out(self, objective: Objective, sequences: Sequences, most: int) -> dict[str, float]:
        """Return the held-out losses. The masks are the same each time, so that the losses compare."""
        held_out = sequences.held_out[:most]
        if not held_out:
            return {}
        objective.network.eval()
        with torch.no_grad(), objective.hardware.autocast():
            batch = objective.prepare(self._seeded(held_out.__getitem__, len(held_out), 0))
            losses = self.processes.totals(objective.losses(batch))
        log.info("Held-out loss: %s", ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items()))
        return losses

    def _save(self, objective: Objective, outcome: dict[str, Any], folder: Path) -> None:
        if not self.processes.is_first:
            return
        folder.mkdir(exist_ok=True)
        save_network(objective.network, folder)
        objective.tokenizer.save(folder)
        record = {"recipe": self.recipe.model_dump(), "base": self.hub_name, "seed": self.seed, **outcome}
        if self.from_scratch:
            record["from_scratch"] = self.from_scratch
        if self.layers:
            record["layers"] = objective.network.bert.config.num_hidden_layers
        losses = {f"{name}_loss": loss for name, loss in outcome["held_out"].items()}
        Manifest(
            task=None,
            language=self.language,
            vocabulary_size=len(objective.tokenizer.vocabulary),
            markers=self.recipe.markers.kind,
            training=record | {"metrics": {"Held-out text": losses}},
        ).save(folder)
        write_card(folder)
