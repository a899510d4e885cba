"""What an assistant's network gives at each position, as targets for training and as clauses when it predicts.

At [CLS] it gives the first command's intent. Each token has a tag in every layer of slots, and says whether a clause
starts at it. The mean over a clause's tokens gives that clause's intent and the values that it implies. A network of
format 3 or earlier has only the intent and one layer of tags.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.ner import Entity, best_spans, tag_indices, tag_names
from tongyin.tasks.task import IGNORED, Labels, NetworkOutput, log_softmax
from tongyin.text.spans import Tokens

MOST_IMPLIED = 6  # values of one clause
NOTHING = -1  # fills up a clause's implied values


class Clause(NamedTuple):
    """The words at `text[start:end]`, with the log probability of each intent."""

    start: int
    end: int
    log_scores: np.ndarray
    implied: tuple[Slot, ...] = ()


class Decoded(NamedTuple):
    """`doubt` is the negative log probability of the tags, the cuts and the implied values."""

    entities: list[Entity]
    clauses: list[Clause]
    doubt: float


class TokenTargets(NamedTuple):
    """Each has a row for each token. The last two are the same throughout a clause."""

    tags: np.ndarray  # [tokens, layers]
    starts: np.ndarray
    intents: np.ndarray
    implied: np.ndarray  # [tokens, MOST_IMPLIED]


@dataclass(frozen=True)
class CommandHeads:
    """The slices are those of a token's outputs, which follow the intents of [CLS]."""

    labels: Labels

    @property
    def layers(self) -> list[list[str]]:
        return self.labels.layers or [self.labels.slots]

    @cached_property
    def tags(self) -> list[slice]:
        ends = accumulate((len(tag_names(layer)) for layer in self.layers), initial=0)
        return [slice(start, end) for start, end in pairwise(ends)]

    @property
    def starts(self) -> slice:
        return slice(self.tags[-1].stop, self.tags[-1].stop + 2)

    @property
    def intents(self) -> slice:
        return slice(self.starts.stop, self.starts.stop + len(self.labels.names))

    @property
    def implied(self) -> slice:
        return slice(self.intents.stop, self.intents.stop + len(self.labels.implied))

    def names(self) -> list[str]:
        names = [tag for layer in self.layers for tag in tag_names(layer)]
        if self.labels.layers:
            names += ["goes on", "starts", *(f"clause {name}" for name in self.labels.names)]
            names += [f"implies {label}={value}" for label, value in self.labels.implied]
        return names

    def targets(self, example: Example, tokens: Tokens) -> TokenTargets:
        size = len(tokens.ids)
        layers = ([span for span in sorted(example.spans) if span.label in layer] for layer in self.layers)
        tags = [tag_indices(spans, tokens, tag_names(layer)) for spans, layer in zip(layers, self.layers, strict=True)]
        targets = TokenTargets(
            tags=np.stack(tags, axis=1),
            starts=np.zeros(size, np.int64),
            intents=np.full(size, IGNORED),
            implied=np.full((size, MOST_IMPLIED), IGNORED),
        )
        clauses = example.clauses or (example,)
        edges = np.searchsorted(tokens.starts, [0, *accumulate(len(clause.text) for clause in clauses)])
        for clause, (first, last) in zip(clauses, pairwise(edges), strict=True):
            self._fill(TokenTargets(*(array[first:last] for array in targets)), clause)
        return targets

    def decode(self, text: str, output: NetworkOutput) -> Decoded:
        tokens = output.tokens
        entities = []
        doubt = 0.0
        for layer, columns in zip(self.layers, self.tags, strict=True):
            scores = log_softmax(output.token_logits[:, columns])
            doubt -= float(scores.max(axis=1, initial=-np.inf).sum())
            for (start, end, label), score in best_spans(scores, tokens, tag_names(layer)):
                entities.append(Entity(start, end, text[start:end], label, score, text[start:end]))
        entities.sort(key=lambda entity: entity.start)
        if not self.labels.layers or not len(tokens.ids):
            return Decoded(entities, [], doubt)
        cuts = log_softmax(output.token_logits[:, self.starts])
        doubt -= float(cuts[1:].max(axis=1, initial=-np.inf).sum())
        firsts = [
            at
            for at in range(1, len(tokens.ids))
            if cuts[at].argmax() and not any(each.start < tokens.starts[at] < each.end for each in entities)
        ]
        clauses = []
        for first, last in pairwise([0, *firsts, len(tokens.ids)]):
            logits = output.token_logits[first:last].mean(axis=0)
            doubt += float(np.logaddexp(0, -np.abs(logits[self.implied])).sum())
            implied = tuple(Slot(*self.labels.implied[at]) for at in np.flatnonzero(logits[self.implied] > 0))
            span = int(tokens.starts[first]), int(tokens.ends[last - 1])
            clauses.append(Clause(*span, log_softmax(logits[self.intents]), implied))
        return Decoded(entities, clauses, doubt)

    def _fill(self, targets: TokenTargets, clause: Example) -> None:
        """Write what one clause knows into its own rows."""
        targets.starts[:1] = 1
        if clause.label in self.labels.names:
            targets.intents[:] = self.labels.names.index(clause.label)
        if clause.knows_entities:
            known = [self._implied_places[slot] for slot in clause.implied if slot in self._implied_places]
            targets.implied[:] = (known + [NOTHING] * MOST_IMPLIED)[:MOST_IMPLIED]
        unplaced = {slot.label for slot in clause.values} - {span.label for span in clause.spans}
        for at, layer in enumerate(self.layers):
            may_hide_one = clause.is_partly_tagged and (not unplaced or not unplaced.isdisjoint(layer))
            if may_hide_one or not clause.knows_entities:
                targets.tags[targets.tags[:, at] == 0, at] = IGNORED

    @cached_property
    def _implied_places(self) -> dict[Slot, int]:
        return {Slot(*pair): at for at, pair in enumerate(self.labels.implied)}
