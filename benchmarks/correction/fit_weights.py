"""Fit the corrector's default pruner and ranker on tuning data, and write them into the package.

The candidates are gathered with the weights that the package has now, and are kept under --out. With --check it writes
nothing, and gives the ranker's log loss on each set when that set is left out.
"""

import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.correction.reading_cache import CachedBackend
from benchmarks.correction.tuning_sets import TuningSet, tuning_sets
from benchmarks.harness import parser, print_header, print_row
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import KINDS, WRONG
from tongyin.corrector.scorer import Scorer
from tongyin.corrector.weights import DEFAULTS, STEPS, Weights, setting_features
from tongyin.defaults import DEFAULT_BASE
from tongyin.training.corrector.weight_fitting import DECIMALS, Case, fitted, gather

CasesBySet = Mapping[str, Sequence[Case]]

# How much a set counts, if not once. Learners' and generated errors are far denser than those of most documents.
SHARES = {
    "sighan": 0.5, "cues": 0.6, "midu": 0.7, "law": 0.7, "medicine": 0.7, "no detector": 0.5,
    "news": 1.5, "encyclopaedia": 1.5, "abstracts": 1.5, "course": 1.5,
    "gaps": 0.6, "swaps": 0.4, "doubles": 0.6, "particles": 0.6, "idioms": 0.4, "terms": 0.6,
    "heard terms": 0.6, "bare idioms": 0.6, "coined terms": 0.6, "heard coined terms": 1.5,
    "recurring terms": 0.6, "heard recurring terms": 0.6,
    "cantonese generated": 0.4,
}  # fmt: skip
# The others leave 的 unmarked where 地 or 得 is due.
MARK_PARTICLES = ("particles", "clean", "news", "gaps", "swaps", "doubles")
_PARTICLE_FITS = ("to_adverbial_fits", "to_complement_fits")
SAME_SENTENCES = ("cscd", "cues", "no detector")  # so they are left out together
# By kind: the hidden units, and the pull of the weights towards zero. Wrong characters have far more cases.
UNITS = dict.fromkeys(KINDS, 8) | {WRONG: 24}
PULL = dict.fromkeys(KINDS, 10.0) | {WRONG: 60.0}
SEEDS = 3  # one fit is noisy where cases are few


def cases_of(tuning: TuningSet, step: str, readings: Path) -> list[Case]:
    corrector = corrector_parts(DEFAULT_BASE, language=tuning.language)[1]
    weights = Weights.default(tuning.source, tuning.language, tuning.has_detector)
    backend = corrector.backend
    corrector.model.backend = CachedBackend(backend, readings, tuning.has_detector)
    cases = list(gather(corrector, weights, tuning.documents, step))
    corrector.model.backend = backend
    setting = setting_features(tuning.source, tuning.language, tuning.has_detector)
    return [case._replace(features=case.features | setting) for case in cases]


def usable(name: str, cases: Sequence[Case], kind: str) -> list[Case]:
    """Weigh the cases of one kind, and leave out those whose label cannot be trusted."""
    return [
        case._replace(weight=case.weight * SHARES.get(name, 1))
        for case in cases
        if case.kind == kind
        and (case.is_right or name in MARK_PARTICLES or not any(map(case.features.get, _PARTICLE_FITS)))
    ]


def fit(found: CasesBySet, kind: str) -> Scorer:
    cases = [case for name, own in found.items() for case in usable(name, own, kind)]
    start = Scorer({"base": -4})
    return averaged([fitted(start, cases, PULL[kind], new_units=UNITS[kind], seed=seed) for seed in range(SEEDS)])


def averaged(scorers: Sequence[Scorer]) -> Scorer:
    """Return the scorer whose log odds are the mean of theirs. They have the same features."""
    names = scorers[0].names
    return Scorer(
        linear={name: round(fmean(scorer.linear[name] for scorer in scorers), DECIMALS) for name in names},
        hidden={name: [weight for scorer in scorers for weight in scorer.hidden[name]] for name in names},
        output=[round(weight / len(scorers), DECIMALS) for scorer in scorers for weight in scorer.output],
    )


def check(found: CasesBySet) -> None:
    print_header(["Set left out", "Log loss for each right candidate"])
    for name in found:
        left_out = SAME_SENTENCES if name in SAME_SENTENCES else (name,)
        scorer = fit({other: cases for other, cases in found.items() if other not in left_out}, WRONG)
        cases = usable(name, found[name], WRONG)
        odds = scorer.log_odds([case.features for case in cases])
        right = np.array([case.is_right for case in cases])
        weights = np.array([case.weight for case in cases])
        if right.any():
            print_row(name, f"{weights @ (np.logaddexp(0, odds) - right * odds) / (weights @ right):.3f}")


def write(found: Mapping[str, CasesBySet]) -> None:
    scorers = {step: {kind: asdict(fit(found[step], kind)) for kind in KINDS} for step in STEPS}
    DEFAULTS.write_text(json.dumps(scorers, separators=(",", ":")) + "\n", encoding="utf-8")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--check", action="store_true")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    found: dict[str, dict[str, list[Case]]] = {step: {} for step in STEPS}
    for name, tuning in tuning_sets(options.data).items():
        for step in STEPS:
            kept = options.out / f"cases-{step}-{name}.pickle"
            if not kept.exists():
                kept.write_bytes(pickle.dumps(cases_of(tuning, step, options.out / "readings.db")))
            found[step][name] = pickle.loads(kept.read_bytes())
    if options.check:
        check(found["ranker"])
    else:
        write(found)


if __name__ == "__main__":
    main()
