"""Run a recipe on checked sequences, and measure what it learnt on held-out ones."""

import logging
from collections.abc import Iterator

import numpy as np
import torch

from tongyin.model.hardware import Hardware
from tongyin.model.networks import LanguageNetwork
from tongyin.model.weights import save_network
from tongyin.text.tokens import Tokenizer
from tongyin.training.loop import Loop, Schedule
from tongyin.training.pretraining_objectives import OBJECTIVES, Objective
from tongyin.training.recipe import Recipe
from tongyin.training.sequences import Sequences
from tongyin.training.workspace import Workspace

log = logging.getLogger(__name__)


def run_recipe(
    network: LanguageNetwork,
    tokenizer: Tokenizer,
    language: str,
    recipe: Recipe,
    sequences: Sequences,
    schedule: Schedule,
    seed: int,
    space: Workspace,
) -> tuple[int, float | None, float | None]:
    """The steps taken, and the held-out loss before and after them."""
    hardware = Hardware.detect()
    objective: Objective = OBJECTIVES[recipe.objective](network, tokenizer, language, recipe, hardware)
    loop = Loop(network, objective.rate_of, hardware, seed, space.checkpoint, recipe.weight_decay)

    def held_out_loss() -> float | None:
        if not sequences.held_out:
            return None
        network.eval()
        with torch.no_grad(), hardware.autocast():
            # The same masks each time, so that the two losses compare.
            loss = float(sum(objective.losses(sequences.held_out, np.random.default_rng(seed))))
        log.info("Held-out loss after %d steps: %.3f", loop.state.step, loss)
        return loss

    def losses(step: int) -> Iterator[torch.Tensor]:
        return objective.losses(sequences.batch(step, recipe.batch_size), np.random.default_rng([seed, step, 1]))

    log.info("Pretraining on %d sequences, on %s.", len(sequences), hardware)
    if "before" not in loop.state.notes:
        loop.state.notes["before"] = held_out_loss()
    for _ in loop.run("Pretraining", losses, schedule):
        pass
    after = held_out_loss()
    save_network(network, space.model)
    return loop.state.step, loop.state.notes["before"], after
