"""The one fitter of a corrector's scorers, and the labelled candidates that it is given."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch.nn import functional

from tongyin.corrector.corrector import Corrector
from tongyin.corrector.document import Document, sections
from tongyin.corrector.edits import edits_of
from tongyin.corrector.passages import MISSING, SWAPPED, Candidate
from tongyin.corrector.ranking import Reading, note_errors, rank, score
from tongyin.corrector.scorer import BIAS, Features, Scorer, values_of
from tongyin.corrector.weights import Weights
from tongyin.tasks.correct import Correction, correction_of, differences
from tongyin.tasks.examples import Example

# Most candidates are wrong and score below this. One in so many of those stands for all.
IDLE = 0.004
IDLE_STANDS_FOR = 10
HIGHEST_THRESHOLD = 0.95  # a surer edit to a right sentence is most often an error that the user's target kept
ITERATIONS = 200
DECIMALS = 4


class Case(NamedTuple):
    kind: str
    features: Features
    is_right: bool
    weight: float = 1  # how many candidates it stands for


def gather(corrector: Corrector, weights: Weights, documents: Sequence[Sequence[Example]], step: str) -> Iterator[Case]:
    """Yield the candidates that reach the pruner or the ranker, each with whether it is right."""
    judge = is_worth_rereading if step == "pruner" else is_right
    random = Random(0)
    for section in sections(documents, lambda pairs: sum(len(pair.text) for pair in pairs)):
        for candidate, pair in _scored(corrector, weights, section, step):
            right = judge(candidate, pair)
            weight = 1 if right or candidate.score > IDLE else IDLE_STANDS_FOR
            if random.random() * weight < 1:
                yield Case(candidate.kind, candidate.features, right, weight)


def _scored(
    corrector: Corrector, weights: Weights, documents: Sequence[Sequence[Example]], step: str
) -> Iterator[tuple[Candidate, Example]]:
    pairs = [pair for document in documents for pair in document]
    of_pair = []
    for document in documents:
        of_pair += [Document([pair.text for pair in document], corrector.words)] * len(document)
    groups = list(corrector.passages([pair.text for pair in pairs], documents=of_pair))
    pair_of = {passage: pairs[owner] for group in groups for passage, owner in group.items()}
    if step == "pruner":
        readings = (Reading(list(group), corrector.generator, weights) for group in groups)
        candidates = [candidate for reading in readings for candidate in reading.candidates()]
        score(candidates, weights.pruner)
    else:
        candidates = corrector.shortlist(pair_of, weights)
        note_errors(candidates, weights)
        rank(candidates, weights)
    return ((candidate, pair_of[candidate.passage]) for candidate in candidates)


def is_right(candidate: Candidate, pair: Example) -> bool:
    """Return whether each character that the edit touches brings the text nearer to its target.

    So one error in place of another is wrong.
    """
    if pair.text == pair.label:
        return False
    if sorted(pair.text) == sorted(pair.label) and candidate.kind != SWAPPED:
        return False  # deleting one half of a swap comes nearer too, and loses a character
    edited = correction_of(pair.text, edits_of(candidate)).corrected
    gain = Levenshtein.distance(pair.text, pair.label) - Levenshtein.distance(edited, pair.label)
    return gain == Levenshtein.distance(candidate.written, candidate.meant)


def is_worth_rereading(candidate: Candidate, pair: Example) -> bool:
    """Return whether the pruner should keep a candidate.

    For a missing character it is enough to find the gap, since the masked reading fills it.
    """
    if candidate.kind != MISSING or sorted(pair.text) == sorted(pair.label):
        return is_right(candidate, pair)
    (edit,) = edits_of(candidate)
    return any(change.start == change.end == edit.start for change in differences(pair.text, pair.label))


def refitted(weights: Weights, step: str, cases: Sequence[Case], pull: float, only: Collection[str] = ()) -> Weights:
    """Fit the linear weights of one step again, for each kind of error."""
    scorers = {
        kind: fitted(scorer, [case for case in cases if case.kind == kind], pull, only=only)
        for kind, scorer in getattr(weights, step).items()
    }
    return replace(weights, **{step: scorers})  # type: ignore[arg-type]


def fitted(
    start: Scorer, cases: Sequence[Case], pull: float, *, only: Collection[str] = (), new_units: int = 0, seed: int = 0
) -> Scorer:
    """Return the likeliest scorer for the cases, under a normal prior around `start` with the precision `pull`.

    Its hidden units stay as they are, and `new_units` more are fitted. If `only` names features, no others change.
    """
    if not cases:
        return start
    free = only or {name for case in cases for name in case.features}
    names = [BIAS, *sorted({*start.names, *free} - {BIAS})]
    rows = [case.features for case in cases]
    values = torch.from_numpy(values_of(rows, names)).float()
    to_raw = _from_standard_units(values, torch.tensor([name in free for name in names]))
    standard = values @ to_raw
    first_odds = torch.from_numpy(start.log_odds(rows)).float()
    right = torch.tensor([float(case.is_right) for case in cases])
    weights = torch.tensor([float(case.weight) for case in cases])

    random = torch.Generator().manual_seed(seed)
    linear = torch.zeros(len(names), 1, requires_grad=True)
    hidden = (0.05 * torch.randn(len(names), new_units, generator=random)).requires_grad_()
    output = (0.05 * torch.randn(new_units, generator=random)).requires_grad_()
    parameters = [linear, hidden, output]
    optimiser = torch.optim.LBFGS(parameters, max_iter=ITERATIONS, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        sums = standard @ torch.cat([linear, hidden], dim=1)
        odds = first_odds + sums[:, 0] + sums[:, 1:].relu() @ output
        total = functional.binary_cross_entropy_with_logits(odds, right, weights, reduction="sum")
        total = total + pull / 2 * sum(each.square().sum() for each in parameters)
        total.backward()
        return total

    optimiser.step(loss)
    added = (to_raw @ torch.cat([linear, hidden], dim=1)).detach().numpy()
    matrix = np.hstack([start.matrix(names), added[:, 1:]])
    matrix[:, 0] += added[:, 0]
    by_name = dict(zip(names, matrix.round(DECIMALS).tolist(), strict=True))
    return Scorer(
        linear={name: row[0] for name, row in by_name.items()},
        hidden={name: row[1:] for name, row in by_name.items() if row[1:]},
        output=[*start.output, *(round(weight, DECIMALS) for weight in output.tolist())],
    )


def _from_standard_units(values: torch.Tensor, is_free: torch.Tensor) -> torch.Tensor:
    """Return the matrix that turns weights of standardised features into those of the features as they are.

    So the prior pulls each weight by what it does to the log odds, whatever the unit of its feature. The first
    feature is the bias.
    """
    factors = is_free / values.std(dim=0, correction=0).clamp(min=0.1)
    matrix = torch.diag(factors)
    matrix[0] = -values.mean(dim=0) * factors
    matrix[0, 0] = 1
    return matrix


def changing_at_most(sentences: int, weights: Weights, of_right_text: Sequence[Correction]) -> Weights:
    """Raise the thresholds until no more than so many right sentences are changed."""
    best = sorted((max(edit.score for edit in each.edits) for each in of_right_text if each.edits), reverse=True)
    least = min(round(best[sentences] + 0.01, 2), HIGHEST_THRESHOLD) if len(best) > sentences else 0
    return with_least_threshold(weights, least)


def with_least_threshold(weights: Weights, least: float) -> Weights:
    return replace(weights, thresholds={kind: max(own, least) for kind, own in weights.thresholds.items()})
