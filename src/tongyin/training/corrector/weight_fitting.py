"""Fit the weights of a corrector's features to pairs, so that its scores are probabilities."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import brentq, minimize
from scipy.special import expit

from tongyin.corrector.corrector import Corrector
from tongyin.corrector.edits import edits_of
from tongyin.corrector.passages import EXTRA, MISSING, SWAPPED, Candidate
from tongyin.corrector.ranking import Ranker
from tongyin.corrector.weights import STEPS, Weights, linear_odds, log_odds
from tongyin.tasks.correct import Correction, correction_of, differences, kind_of
from tongyin.tasks.examples import Example

# Most candidates of the first step score below this. One in so many of them stands for all.
IDLE, IDLE_STANDS_FOR = 0.004, 10
# The rates that the weights were fitted at count as so many characters, so that a few pairs change little.
PRIOR_CHARACTERS = 2_000
HIGHEST_THRESHOLD = 0.95  # a surer edit to a right sentence is most often an error that the user's target kept
OWN_FEATURES, OWN_L2_STRENGTH = ("base", "phrase_meant", "phrase_written", "known_slip"), 1.0


@dataclass
class Cases:
    """Candidates of one kind at one step."""

    features: list[dict[str, float]] = field(default_factory=list)
    right: list[bool] = field(default_factory=list)
    counts: list[float] = field(default_factory=list)
    odds: list[float] = field(default_factory=list)  # in logs, under the weights that they were gathered with

    def times(self, factor: float) -> "Cases":
        return replace(self, counts=[factor * count for count in self.counts])


def judged(
    corrector: Corrector, weights: Weights, pairs: Sequence[Example], step: str
) -> Iterator[tuple[Example, Candidate, bool]]:
    """The candidates that reach `step`, each with its pair and whether it is right."""
    for group in corrector.passages([pair.text for pair in pairs]):
        ranker = Ranker(list(group), corrector.generator, weights)
        candidates = ranker.as_written()
        for look in (ranker.masked, ranker.weighed)[: STEPS.index(step)]:
            candidates = look(candidates)
        for candidate in candidates:
            pair = pairs[group[candidate.passage]]
            yield pair, candidate, _is_right(candidate, pair, exactly=step != STEPS[0])


def gather(corrector: Corrector, weights: Weights, pairs: Sequence[Example], step: str) -> dict[str, Cases]:
    """By kind."""
    cases: dict[str, Cases] = defaultdict(Cases)
    random = Random(0)
    for _, candidate, right in judged(corrector, weights, pairs, step):
        count = 1 if right or step != STEPS[0] or candidate.score > IDLE else IDLE_STANDS_FOR
        if random.random() * count < 1:
            found = cases[candidate.kind]
            found.features.append(candidate.features)
            found.right.append(right)
            found.counts.append(count)
            found.odds.append(log_odds(candidate.score))
    return cases


def _is_right(candidate: Candidate, pair: Example, exactly: bool) -> bool:
    """Whether each character that the edit touches brings the text nearer to its target."""
    if pair.text == pair.label:
        return False
    if sorted(pair.text) == sorted(pair.label) and candidate.kind != SWAPPED:
        return False  # deleting one half of a swap comes nearer too, and loses a character
    edits = edits_of(candidate)
    if candidate.kind == MISSING and not exactly:  # finding the gap is enough, since the next step fills it
        return any(change.start == change.end == edits[0].start for change in differences(pair.text, pair.label))
    edited = correction_of(pair.text, edits).corrected
    gain = Levenshtein.distance(pair.text, pair.label) - Levenshtein.distance(edited, pair.label)
    return gain == Levenshtein.distance(candidate.written, candidate.meant)


def fitted(
    cases: Sequence[Cases], prior: dict[str, float], l2_strength: float, offsets: Sequence[float] = ()
) -> dict[str, float]:
    """A logistic regression that is pulled towards `prior`, so that a few cases move it a little."""
    features = [row for each in cases for row in each.features]
    if not features:
        return prior
    names = list(dict.fromkeys([*prior, *(name for row in features for name in row)]))
    values = np.array([[row.get(name, 0) for name in names] for row in features], dtype=np.float64)
    right, counts = (np.concatenate([getattr(each, name) for each in cases]) for name in ("right", "counts"))
    start, offset = np.array([prior.get(name, 0) for name in names]), np.array(offsets or 0)
    # Each weight is pulled by what it does to the log odds, whatever the unit of its feature.
    pull = l2_strength * np.maximum(values.var(axis=0), 0.25)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, moved = offset + values @ weights, weights - start
        total = counts @ (np.logaddexp(0, odds) - right * odds) + pull @ moved**2 / 2
        return total, values.T @ (counts * (expit(odds) - right)) + pull * moved

    def curvature(weights: np.ndarray) -> np.ndarray:
        chance = expit(offset + values @ weights)
        return (values.T * (counts * chance * (1 - chance))) @ values + np.diag(pull)

    best = minimize(loss, start, jac=True, hess=curvature, method="trust-exact").x
    return {name: round(float(weight), 2) for name, weight in zip(names, best, strict=True)}


def with_step(weights: Weights, step: str, cases: Sequence[dict[str, Cases]], l2_strength: float) -> Weights:
    tables = {
        kind: fitted([each[kind] for each in cases if kind in each], prior, l2_strength)
        for kind, prior in weights.tables[step].items()
    }
    return replace(weights, tables=weights.tables | {step: tables})


def with_own_features(weights: Weights, step: str, cases: Sequence[dict[str, Cases]]) -> Weights:
    """Fit only what the user's text adds. The other weights, and the trees, come from far more data."""
    tables = dict(weights.tables[step])
    for kind, table in weights.tables[step].items():
        own = [each[kind] for each in cases if kind in each]
        few = [
            replace(c, features=[{name: row.get(name, 0) for name in OWN_FEATURES} for row in c.features]) for c in own
        ]
        added = fitted(few, {}, OWN_L2_STRENGTH, [odds for each in own for odds in each.odds])
        tables[kind] = table | {name: round(table.get(name, 0) + weight, 2) for name, weight in added.items()}
    return replace(weights, tables=weights.tables | {step: tables})


def at_own_rates(weights: Weights, fitted_on: Sequence[Example], own: Sequence[Example]) -> Weights:
    """Lower the odds of a missing or an extra character as far as it is rarer in `own` than in generated errors."""
    if all(pair.text == pair.label for pair in own):
        return weights  # clean text says nothing of the errors to come
    (fitted_counts, fitted_size), (own_counts, own_size) = _error_counts(fitted_on), _error_counts(own)
    tables = dict(weights.tables[STEPS[-1]])
    for kind in {MISSING, EXTRA} & fitted_counts.keys():
        rate = fitted_counts[kind] / fitted_size
        own_rate = (own_counts[kind] + PRIOR_CHARACTERS * rate) / (own_size + PRIOR_CHARACTERS)
        shift = min(float(np.log(own_rate / rate)), 0)
        tables[kind] = tables[kind] | {"base": round(tables[kind]["base"] + shift, 2)}
    return replace(weights, tables=weights.tables | {STEPS[-1]: tables})


def calibrated(weights: Weights, own: dict[str, Cases]) -> Weights:
    """Shift each kind's log odds to fit the user's held-out rows alone, since their noisy copies have more errors."""
    if not any(right for cases in own.values() for right in cases.right):
        return weights
    tables = dict(weights.tables[STEPS[-1]])
    for kind, cases in own.items():
        odds = np.array([linear_odds(tables[kind], row) for row in cases.features])
        shift = _best_shift(odds, sum(cases.right))
        tables[kind] = tables[kind] | {"base": round(tables[kind]["base"] + shift, 2)}
    return replace(weights, tables=weights.tables | {STEPS[-1]: tables})


def _best_shift(odds: np.ndarray, right: int) -> float:
    """The most probable one, under a standard normal prior."""
    return brentq(lambda shift: expit(odds + shift).sum() - right + shift, -len(odds) - 1, len(odds) + 1)


def changing_at_most(sentences: int, weights: Weights, of_right_text: Sequence[Correction]) -> Weights:
    """Raise the thresholds until no more than so many right sentences are changed."""
    best = sorted((max(edit.score for edit in each.edits) for each in of_right_text if each.edits), reverse=True)
    least = min(round(best[sentences] + 0.01, 2), HIGHEST_THRESHOLD) if len(best) > sentences else 0
    return with_least_threshold(weights, least)


def with_least_threshold(weights: Weights, least: float) -> Weights:
    by_kind = {kind: max(own, least) for kind, own in weights.kind_thresholds.items()}
    return replace(weights, threshold=max(weights.threshold, least), kind_thresholds=by_kind)


def _error_counts(pairs: Sequence[Example]) -> tuple[Counter[str], int]:
    """By kind, and the number of characters."""
    kinds = Counter(kind_of(change) for pair in pairs for change in differences(pair.text, pair.label))
    return kinds, sum(len(pair.text) for pair in pairs)
