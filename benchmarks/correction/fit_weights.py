"""Fit the corrector's default weights on tuning data, and write them into the package."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.correction.reading_cache import CachedBackend
from benchmarks.correction.tuning_sets import tuning_sets
from benchmarks.harness import parser
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import KINDS, WRONG
from tongyin.corrector.weights import BY_HAND, DEFAULTS, STEPS, Weights
from tongyin.defaults import DEFAULT_BASE
from tongyin.training.corrector.weight_fitting import Cases, fitted, gather

Tables = dict[str, dict[str, float]]  # by kind and feature

# How much each set counts for each of the last step's tables. Generated errors are far denser than real ones.
MIXES = {
    "typed": {
        "cscd": 1.0, "midu": 0.7, "cctc": 1.0, "law": 0.7, "sighan": 0.7,
        "gaps": 0.6, "swaps": 0.4, "clean": 1.0, "particles": 0.5, "doubles": 0.7,
    },
    "speech": {
        "aishell": 1.0, "catslu": 2.0, "gaps": 0.2, "swaps": 0.1, "clean": 0.3, "particles": 0.3, "doubles": 0.2,
    },
    "yue": {"cantonese": 1.0, "cantonese generated": 0.3},
}  # fmt: skip
SHARED_MIX = MIXES["speech"] | MIXES["typed"] | {"catslu": 1.0}
L2_STRENGTH = {"written": 0.5, "masked": 0.5, "weighed": 2.0}
# A feature that moves the log odds by less than this, as a standard deviation, is left out.
LEAST_EFFECT = {"wrong": 0.04, "missing": 0.1, "extra": 0.12, "swapped": 0.2}
HEADING = (
    "# Log odds for each unit of a feature, fitted by benchmarks/correction/fit_weights.py. Thresholds are by hand."
)


def fit(step: str, found: dict[str, dict[str, Cases]], mix: dict[str, float]) -> Tables:
    """The last step starts from trusting the one before it."""
    tables, is_last = {}, step == STEPS[-1]
    for kind in KINDS:
        cases = [found[name][kind].times(share) for name, share in mix.items() if kind in found[name]]
        prior = {"masked_odds": 1.0} if is_last else {}
        rows = [row for each in cases for row in each.features]
        first = fitted(cases, prior, L2_STRENGTH[step])
        effects = {name: abs(weight) * np.std([row.get(name, 0) for row in rows]) for name, weight in first.items()}
        kept = {
            "base",
            *prior,
            *(name for name in first if effects[name] >= LEAST_EFFECT[kind] or abs(first[name]) >= 1),
        }
        for at, each in enumerate(cases):
            cases[at] = replace(
                each, features=[{name: row[name] for name in kept & row.keys()} for row in each.features]
            )
        tables[kind] = fitted(cases, prior, L2_STRENGTH[step])
    if is_last:
        tables[WRONG] |= BY_HAND
    return tables


def write(tables: dict[str, Tables], path: Path) -> None:
    thresholds = DEFAULTS.read_text(encoding="utf-8").split("\n\n")[1]
    sections = [
        "\n".join([f"[{name}.{kind}]", *(f"{key} = {weight}" for key, weight in sorted(table.items()) if weight)])
        for name, kinds in tables.items()
        for kind, table in kinds.items()
    ]
    path.write_text("\n\n".join([HEADING, thresholds, *sections]) + "\n", encoding="utf-8")


def main() -> None:
    options = parser(__doc__).parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    mandarin, cantonese = (corrector_parts(DEFAULT_BASE, language=language)[1] for language in ("cmn", "yue"))
    mandarin.model.backend = cantonese.model.backend = CachedBackend(mandarin.backend, options.out / "readings.db")
    sets, tables = tuning_sets(options.data), dict[str, Tables]()

    def cases(name: str, step: str) -> dict[str, Cases]:
        weights = Weights.default("speech" if name in ("aishell", "catslu") else "typed", "cmn")
        corrector = cantonese if name in MIXES["yue"] else mandarin
        return gather(corrector, replace(weights, tables=weights.tables | tables, trees=[]), sets[name], step)

    for step in STEPS[:-1]:
        tables[step] = fit(step, {name: cases(name, step) for name in SHARED_MIX}, SHARED_MIX)
    found = {name: cases(name, STEPS[-1]) for name in sets}
    tables |= {name: fit(STEPS[-1], found, mix) for name, mix in MIXES.items()}
    write(tables, DEFAULTS)


if __name__ == "__main__":
    main()
