"""Fit the corrector's default weights on tuning data, and write them into the package."""

from dataclasses import replace
from pathlib import Path

from benchmarks.correction.reading_cache import CachedBackend
from benchmarks.correction.tuning_sets import tuning_sets
from benchmarks.harness import parser
from tongyin.correction.candidates import KINDS
from tongyin.correction.corrector import Corrector
from tongyin.correction.weights import DEFAULTS, STEPS, Weights
from tongyin.defaults import DEFAULT_BASE
from tongyin.inference.corrector_loading import corrector_parts
from tongyin.tasks.examples import Example
from tongyin.training.corrector.weight_fitting import Cases, gather, with_step

Tables = dict[str, dict[str, float]]  # by kind and feature

# How much each set counts for each of the last step's tables. Generated errors are far denser than real ones.
MIXES = {
    "typed": {
        "cscd": 1.0, "midu": 0.7, "cctc": 1.0, "law": 0.7, "sighan": 0.7,
        "gaps": 0.6, "swaps": 0.4, "clean": 1.0, "particles": 0.5,
    },
    "speech": {"aishell": 1.0, "catslu": 2.0, "gaps": 0.2, "swaps": 0.1, "clean": 0.3, "particles": 0.3},
    "yue": {"cantonese": 1.0, "cantonese generated": 0.3},
}  # fmt: skip
SHARED_MIX = MIXES["speech"] | MIXES["typed"] | {"catslu": 1.0}
FIRMNESS = {"written": 0.5, "masked": 0.5, "weighed": 2.0}
HEADING = (
    "# Log odds for each unit of a feature, fitted by benchmarks/correction/fit_weights.py. Thresholds are by hand."
)


def fit(step: str, found: dict[str, dict[str, Cases]], mix: dict[str, float]) -> Tables:
    """The last step starts from trusting the one before it."""
    prior = {"masked_odds": 1.0} if step == STEPS[-1] else {}
    cases = [{kind: each.times(share) for kind, each in found[name].items()} for name, share in mix.items()]
    return with_step(Weights({step: dict.fromkeys(KINDS, prior)}, 0), step, cases, FIRMNESS[step]).tables[step]


def fit_last_step(name: str, corrector: Corrector, weights: Weights, sets: dict[str, list[Example]]) -> Tables:
    return fit(
        STEPS[-1], {each: gather(corrector, weights, sets[each], STEPS[-1]) for each in MIXES[name]}, MIXES[name]
    )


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
    sets, weights, tables = tuning_sets(options.data), Weights.default("typed", "cmn"), {}
    for step in STEPS[:-1]:
        found = {name: gather(mandarin, weights, sets[name], step) for name in SHARED_MIX}
        tables[step] = fit(step, found, SHARED_MIX)
        weights = replace(weights, tables=weights.tables | tables)
    for name in MIXES:
        tables[name] = fit_last_step(name, cantonese if name == "yue" else mandarin, weights, sets)
    write(tables, DEFAULTS)


if __name__ == "__main__":
    main()
