"""Fit the corrector's default weights on tuning data, and write them into the package."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.datasets import error_sets as sets
from benchmarks.harness import parser
from tongyin.correction.corrector import Corrector
from tongyin.correction.weights import DEFAULTS, STEPS, Weights
from tongyin.defaults import DEFAULT_BASE
from tongyin.formats.files import read_lines
from tongyin.inference.corrector_loading import corrector_parts
from tongyin.noising.generation import Noise
from tongyin.tasks.examples import Example
from tongyin.text.script import simplified
from tongyin.training.corrector.evidence_fitting import Cases, gather, with_step

FIRMNESS = 0.5
PAIRS_A_JOB = 250
# How much each set counts for each of the last step's tables. Generated errors are far denser than real ones.
MIXES = {
    "typed": {"cscd": 1.0, "law": 1.0, "sighan": 1.0, "gaps": 0.25},
    "speech": {"aishell": 1.0, "catslu": 2.0, "gaps": 0.25},
    "yue": {"cantonese": 1.0, "cantonese generated": 0.3},
}
HEADING = (
    "# Log odds for each unit of evidence, fitted by benchmarks/correction/fit_weights.py. Thresholds are by hand."
)


def _generated(targets: list[str], noise: Noise, errors: float) -> list[Example]:
    random = Random(0)
    return [Example(noise.apply(text, min(errors / len(text), 1), random).text, label=text) for text in targets]


def tuning_sets(data: Path) -> dict[str, list[Example]]:
    aishell, sighan = sets.sample(sets.aishell(data, True), 2000), sets.sample(sets.sighan(data, "train15"), 700)
    heard = [pair for name in sets.CANTONESE_SETS for pair in sets.cantonese(data, name, True)]
    written = Random(0).sample([line for line in read_lines(data / "cantonese-sentences/abc/yue.txt") if line], 1200)
    clean = [pair.label for pair in sets.sample(sets.ecspell(data, "med", True), 150) + aishell[1500:1850]]
    return {
        "cscd": sets.sample(sets.cscd(data, True), 700),
        "law": sets.sample(sets.ecspell(data, "law", True), 400),
        # Nearly every sentence of this set has an error, so some are used in their corrected form.
        "sighan": sighan[:400] + [replace(pair, text=pair.label) for pair in sighan[400:]],
        "aishell": aishell[:1500],
        "catslu": sets.sample(sets.catslu(data, True), 1500),
        "gaps": _generated(clean, Noise("cmn", ["drop", "insert"]), 0.6),
        "cantonese": [replace(pair, label=simplified(pair.label)) for pair in sets.sample(heard, 600)],
        "cantonese generated": sets.sample(_generated(written, Noise("yue", ["homophone", "near", "word"]), 0.4), 400),
    }


@cache
def _corrector(language: str) -> Corrector:
    return corrector_parts(DEFAULT_BASE, language=language)[1]


def _gather(name: str, weights: Weights, pairs: list[Example], step: str) -> dict[str, Cases]:
    return gather(_corrector("yue" if name in MIXES["yue"] else "cmn"), weights, pairs, step)


def fit(weights: Weights, step: str, found: list[tuple[str, dict[str, Cases]]], mix: dict[str, float]) -> Weights:
    blank = replace(weights, tables=weights.tables | {step: {kind: {} for kind in weights.tables[step]}})
    cases = [{kind: each.times(mix[name]) for kind, each in by_kind.items()} for name, by_kind in found if name in mix]
    return with_step(blank, step, cases, FIRMNESS)


def write(tables: dict[str, dict[str, dict[str, float]]], path: Path) -> None:
    thresholds = DEFAULTS.read_text(encoding="utf-8").split("\n\n")[1]
    sections = [
        "\n".join([f"[{name}.{kind}]", *(f"{key} = {weight}" for key, weight in sorted(table.items()) if weight)])
        for name, kinds in tables.items()
        for kind, table in kinds.items()
    ]
    path.write_text("\n\n".join([HEADING, thresholds, *sections]) + "\n", encoding="utf-8")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--processes", type=int, default=1)
    options = arguments.parse_args()
    jobs = [
        (name, pairs[start : start + PAIRS_A_JOB])
        for name, pairs in tuning_sets(options.data).items()
        for start in range(0, len(pairs), PAIRS_A_JOB)
    ]
    weights = Weights.default("typed", "cmn")
    tables: dict[str, dict[str, dict[str, float]]] = {}
    with ProcessPoolExecutor(options.processes) as pool:
        for step in STEPS:
            running = [(name, pool.submit(_gather, name, weights, pairs, step)) for name, pairs in jobs]
            found = [(name, job.result()) for name, job in running]
            if step == STEPS[-1]:
                tables |= {name: fit(weights, step, found, mix).tables[step] for name, mix in MIXES.items()}
            else:
                weights = fit(weights, step, found, MIXES["typed"] | MIXES["speech"] | {"gaps": 1.0})
                tables[step] = weights.tables[step]
    write(tables, DEFAULTS)


if __name__ == "__main__":
    main()
