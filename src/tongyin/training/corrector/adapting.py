"""Adapt a corrector to a field with BERT as it is: learn the field's phrases and slips, and how far to trust them.

BERT has then seen none of the rows, so all of them can be held out in turn, to fit the scores and to count the harm.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from tongyin.corrector.corrector import Corrector
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.scorer import BIAS
from tongyin.corrector.weights import STEPS, CorrectorConfig, Weights
from tongyin.phonetics.error_counts import ErrorCounts
from tongyin.restorer.lexicon import NgramCounts
from tongyin.tasks.examples import Example
from tongyin.training.corrector.weight_fitting import changing_at_most, gather, refitted

log = logging.getLogger(__name__)

FOLDS = 5
# Only what the user's text adds is fitted. The other weights come from far more data.
OWN_FEATURES = (BIAS, "phrase_meant", "phrase_written", "known_slip")
PULL = 0.3
SLIPS_KEPT = 4  # for each written character or pair of characters, the commonest
MOST_CHARACTERS_WITH_RARE_PHRASES = 1_200_000


def with_what_is_learnt(config: CorrectorConfig, pairs: Sequence[Example]) -> CorrectorConfig:
    counts = NgramCounts.count(pair.label for pair in pairs)
    if counts.characters > MOST_CHARACTERS_WITH_RARE_PHRASES:
        counts.forget_rare()
    slips = _slips(ErrorCounts((pair.text, pair.label) for pair in pairs).substitutions())
    return replace(config, phrases=set(counts.ngrams), slips=slips)


def _slips(substitutions: Counter[tuple[str, str]]) -> dict[str, list[str]]:
    slips: dict[str, list[str]] = {}
    for (right, wrong), _ in substitutions.most_common():
        if len(wrong) <= 2 and not {*right} & {*wrong}:
            slips.setdefault(wrong, []).append(right)
    return {wrong: rights[:SLIPS_KEPT] for wrong, rights in slips.items()}


def up_to(characters: int, pairs: Sequence[Example]) -> list[Example]:
    starts = accumulate((len(pair.text) for pair in pairs), initial=0)
    return [pair for pair, start in zip(pairs, starts, strict=False) if start < characters]


def adapted_weights(untrained: Corrector, pairs: Sequence[Example], held_out: Sequence[Example]) -> Weights:
    """Fit a corrector's weights to the user's pairs, leaving BERT as it is.

    `held_out` may be among the `pairs`, or be copies of them with other errors.
    """
    weights = untrained.config.weights
    assert weights is not None
    folds: list[tuple[Corrector, list[Example]]] = []
    targets = list(dict.fromkeys(pair.label for pair in held_out))
    for fold in range(min(FOLDS, len(targets))):
        own = set(targets[fold::FOLDS])
        config = with_what_is_learnt(untrained.config, [pair for pair in pairs if pair.label not in own])
        corrector = Corrector(CandidateGenerator(untrained.model, untrained.language, config), config)
        folds.append((corrector, [pair for pair in held_out if pair.label in own]))
    for step in STEPS:
        cases = [case for corrector, rows in folds for case in gather(corrector, weights, each_alone(rows), step)]
        weights = refitted(weights, step, cases, PULL, only=OWN_FEATURES)
    results = [
        result
        for corrector, rows in folds
        for result in replace(corrector, config=replace(corrector.config, weights=weights)).predict(right_texts(rows))
    ]
    changed = sum(bool(each.edits) for each in untrained.predict(right_texts(held_out)))
    log.info("Of %d right sentences, the untrained corrector changes %d.", len(results), changed)
    return changing_at_most(changed, weights, results)


def right_texts(pairs: Sequence[Example]) -> list[Example]:
    return list(map(Example, dict.fromkeys(pair.label for pair in pairs)))


def each_alone(pairs: Sequence[Example]) -> list[list[Example]]:
    """Make each row a document of its own, since rows may have nothing to do with each other."""
    return [[pair] for pair in pairs]
