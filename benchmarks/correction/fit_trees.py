"""Boost trees on what the default weights get wrong about wrong characters, and write them into the package.

Run it after fit_weights. With --check it writes nothing, and gives each source's log loss when it is left out.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeRegressor

from benchmarks.correction.tuning_sets import tuning_sets
from benchmarks.datasets import error_sets as sets
from benchmarks.harness import parser, print_header, print_row
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import WRONG
from tongyin.corrector.weights import BY_HAND, DEFAULT_TREES, LINEAR_ODDS, Tree, Weights, leaf_of, linear_odds
from tongyin.defaults import DEFAULT_BASE
from tongyin.tasks.examples import Example
from tongyin.training.corrector.weight_fitting import Cases, gather

SPEECH = ("aidatatang", "aishell", "catslu")
TREES, LEAVES, RATE, L2_STRENGTH = 250, 16, 0.07, 5
ROW_SHARE, FEATURE_SHARE, LEAST_LEAF = 0.5, 0.2, 0.005
IS_SPEECH = "is_speech"


def sources(data: Path) -> dict[str, list[Example]]:
    tuning = tuning_sets(data)
    return {name: tuning[name] for name in ("cscd", "sighan", "midu", "cctc", "clean", "particles")} | {
        "aidatatang": sets.aidatatang(data, True),
        "aishell": sets.sample(sets.aishell(data, True), 3000),
        "catslu": sets.sample(sets.catslu(data, True), 2500),
        "law": sets.sample(sets.ecspell(data, "law", True), 877),
        "med": sets.sample(sets.ecspell(data, "med", True), 500),
    }


def weights_for(source: str) -> Weights:
    return replace(Weights.default("speech" if source in SPEECH else "typed", "cmn"), trees=[])


def rows_of(found: Mapping[str, Cases]) -> tuple[list[dict[str, float]], np.ndarray]:
    """Less the candidates whose weights were set by hand, since the labels are unreliable there."""
    tables = {name: weights_for(name).tables["weighed"][WRONG] for name in found}
    rows = [
        (row | {IS_SPEECH: name in SPEECH, LINEAR_ODDS: linear_odds(tables[name], row)}, right)
        for name, cases in found.items()
        for row, right in zip(cases.features, cases.right, strict=True)
        if not any(map(row.get, BY_HAND))
    ]
    return [row for row, _ in rows], np.array([right for _, right in rows])


def boosted(rows: list[dict[str, float]], right: np.ndarray) -> dict[str, list[Tree]]:
    """Newton steps from the linear model's log odds. One forest is fitted, and then read for each source."""
    names, random = sorted({name for row in rows for name in row}), np.random.default_rng(0)
    values = np.array([[row.get(name, 0) for name in names] for row in rows], np.float32)
    odds, forests = values[:, names.index(LINEAR_ODDS)].astype(float), {"typed": list[Tree](), "speech": list[Tree]()}
    for seed in range(TREES):
        chance, drawn = expit(odds), random.random(len(rows)) < ROW_SHARE
        slope, curvature = right - chance, chance * (1 - chance) + 1e-6
        tree = DecisionTreeRegressor(
            max_leaf_nodes=LEAVES, min_weight_fraction_leaf=LEAST_LEAF, max_features=FEATURE_SHARE, random_state=seed
        ).fit(values[drawn], (slope / curvature)[drawn], sample_weight=curvature[drawn])
        leaves = tree.apply(values)
        steps = RATE * np.bincount(leaves, slope) / (np.bincount(leaves, curvature) + L2_STRENGTH)
        odds += steps[leaves]
        for source, forest in forests.items():
            forest.append(_nested(tree.tree_, 0, names, steps, source == "speech"))
    return forests


def _nested(tree: Any, node: int, names: list[str], steps: np.ndarray, is_speech: bool) -> Tree:
    if tree.children_left[node] < 0:
        return round(float(steps[node]), 3)
    low, high = (
        _nested(tree, side[node], names, steps, is_speech) for side in (tree.children_left, tree.children_right)
    )
    if (name := names[tree.feature[node]]) == IS_SPEECH:
        return high if is_speech else low
    return [name, round(float(tree.threshold[node]), 3), low, high]


def check(found: dict[str, Cases]) -> None:
    print_header(["Source left out", "Log loss, linear", "With trees"])
    for name in found:
        forests = boosted(*rows_of({other: cases for other, cases in found.items() if other != name}))
        forest, (rows, right) = forests["speech" if name in SPEECH else "typed"], rows_of({name: found[name]})
        linear = np.array([row[LINEAR_ODDS] for row in rows])
        both = linear, linear + [sum(leaf_of(tree, row) for tree in forest) for row in rows]
        print_row(name, *(f"{np.mean(np.logaddexp(0, odds) - right * odds):.3f}" for odds in both))


def write(found: dict[str, Cases]) -> None:
    DEFAULT_TREES.write_text(json.dumps(boosted(*rows_of(found)), separators=(",", ":")) + "\n", encoding="utf-8")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--check", action="store_true")
    options, corrector, found = arguments.parse_args(), corrector_parts(DEFAULT_BASE)[1], {}
    for name, pairs in sources(options.data).items():
        found[name] = gather(corrector, weights_for(name), pairs, "weighed")[WRONG]
    (check if options.check else write)(found)


if __name__ == "__main__":
    main()
