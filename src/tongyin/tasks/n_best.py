"""How much each hypothesis of a recogniser's N-best list counts."""

import math

import numpy as np

from tongyin.tasks.examples import Example
from tongyin.tasks.inputs import are_confidences
from tongyin.tasks.task import log_softmax

TEXTS_READ = 5  # each costs a pass of the network
RANK_COST = 0.5  # in log probability, for each place in a list that has no scores
LEAST_CONFIDENCE = 1e-6


def weighted_texts(example: Example) -> dict[str, float]:
    """The example's text, which counts as much as the best hypothesis, and then the likeliest others."""
    if not example.hypotheses:
        return {example.text: 1.0}
    scores = _log_scores([each.score or 0.0 for each in example.hypotheses])
    chosen = {example.text: max(scores)}
    for at in np.argsort(-np.array(scores), kind="stable"):
        if len(chosen) < TEXTS_READ and example.hypotheses[at].text.strip():
            chosen.setdefault(example.hypotheses[at].text, scores[at])
    return dict(zip(chosen, np.exp(log_softmax(np.array(list(chosen.values()), dtype=float))).tolist(), strict=True))


def _log_scores(scores: list[float]) -> list[float]:
    if not any(scores):
        return [-RANK_COST * rank for rank in range(len(scores))]
    if not are_confidences(scores):
        return scores
    # A confidence of 0 was not computed. Such hypotheses share what the best leaves over, and never outvote it.
    best = max(scores)
    unknown = max(min(1 - best, best / 2), LEAST_CONFIDENCE) / max(scores.count(0), 1)
    return [math.log(score or unknown) for score in scores]
