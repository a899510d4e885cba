"""What an assistant's network minimises: the loss of every head of `CommandHeads`."""

from functools import cached_property
from itertools import repeat
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.nn.examples import Encoded
from tongyin.tasks.command_heads import MOST_IMPLIED, CommandHeads
from tongyin.tasks.examples import Example
from tongyin.tasks.task import IGNORED
from tongyin.training.finetune.objective import INTENT_WEIGHT, Item, Pass, TaskObjective

# Beside a weight of 1 for each tag.
START_WEIGHT = 2.0
CLAUSE_WEIGHT = 3.0
# Large logs have only a part of their copies read in each epoch, since that time is better spent on a further epoch.
COPIED_CHARACTERS = 80_000
LEAST_COPIED_SHARE = 0.5
# The columns of a position's targets. The tags of each layer come after them.
_INTENT, _OPENS_GROUP, _START, _CLAUSE_INTENT = range(4)
_IMPLIED = slice(4, 4 + MOST_IMPLIED)


class CommandObjective(TaskObjective):
    @cached_property
    def _heads(self) -> CommandHeads:
        return CommandHeads(self.labels)

    def loss(self, one_pass: Pass) -> torch.Tensor:
        heads = self._heads
        targets = one_pass.targets
        intents, logits = self.network(one_pass.packed).float().tensor_split([len(self.labels.names)], dim=1)
        losses = _cross_entropy(intents, targets[:, _INTENT])
        for at, columns in enumerate(heads.tags, _IMPLIED.stop):
            losses = losses + _cross_entropy(logits[:, columns], targets[:, at])
        if self.labels.layers:
            losses = losses + START_WEIGHT * _cross_entropy(logits[:, heads.starts], targets[:, _START])
            losses = losses + CLAUSE_WEIGHT * self._clause_losses(logits, targets)
        return (losses * one_pass.weights).sum()

    def _clause_losses(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Return each position's share of its clause's loss. The head is linear, so the mean of logits will do."""
        heads = self._heads
        groups = targets[:, _OPENS_GROUP].cumsum(dim=0) - 1
        own = logits[:, heads.intents.start :]
        sizes = torch.zeros_like(own[:, 0]).index_add(0, groups, torch.ones_like(own[:, 0]))[groups]
        means = torch.zeros_like(own).index_add(0, groups, own)[groups] / sizes[:, None]
        intents, implied = means.tensor_split([len(self.labels.names)], dim=1)
        places = torch.arange(implied.shape[1], device=implied.device)
        is_implied = (targets[:, _IMPLIED, None] == places).any(dim=1).float()
        of_values = functional.binary_cross_entropy_with_logits(implied, is_implied, reduction="none").sum(dim=1)
        is_known = targets[:, _IMPLIED.start] != IGNORED
        return (_cross_entropy(intents, targets[:, _CLAUSE_INTENT]) + of_values * is_known) / sizes

    def _readings(self, versions: list[Encoded], last_loss: float, epoch: int, random: Random) -> list[float]:
        if self.noisy_copy and self.labels.layers:
            share = max(COPIED_CHARACTERS / max(self._characters, 1), LEAST_COPIED_SHARE)
            return [1.0, float(random.random() < share)]
        return super()._readings(versions, last_loss, epoch, random)

    def _items(self, index: int, example: Example, encoded: Encoded) -> list[Item]:
        at_cls = encoded.is_at_cls
        own = self._heads.targets(example, encoded.tokens)
        targets = np.full((len(at_cls), _IMPLIED.stop + own.tags.shape[1]), IGNORED)
        targets[at_cls, _INTENT] = self.task.text_target(example, self.labels)
        targets[~at_cls, _START:] = np.column_stack([own.starts, own.intents, own.implied, own.tags])
        # A group is [CLS] alone, or the tokens of one clause within one window.
        targets[:, _OPENS_GROUP] = at_cls | np.roll(at_cls, 1) | (targets[:, _START] == 1)
        targets[1:2, _START] = IGNORED
        weights = np.where(at_cls, INTENT_WEIGHT / len(encoded.windows), 1).astype(np.float32)
        ends = np.cumsum([len(window.read) for window in encoded.windows])[:-1]
        return list(map(Item, encoded.windows, np.split(targets, ends), np.split(weights, ends), repeat(index)))


def _cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(logits, targets, reduction="none", ignore_index=IGNORED)
