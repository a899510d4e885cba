"""Train --plain and the default on a data set, and score both on its clean and noisy test files."""

import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path

import numpy as np

import tongyin
from benchmarks.datasets.suites import SUITES, Suite
from benchmarks.harness import Cost, parser, print_header, print_row, run_tongyin, tally, won_back
from tongyin.tasks.datasets import read_dataset

PAIR: dict[str, list[object]] = {"plain": ["--plain"], "default": []}


def trained(folder: Path, name: str, *arguments: object) -> Cost:
    """A model that an earlier run finished in `folder` is kept; delete the folder to train again."""
    record = folder / f"{name}.json"
    if not record.exists():
        record.write_text(json.dumps(asdict(run_tongyin("train", *arguments, "--out", folder / name))))
    return Cost(**json.loads(record.read_text()))


def train_pair(folder: Path, *arguments: object) -> dict[str, tuple[tongyin.Model, Cost]]:
    costs = {name: trained(folder, name, *arguments, *flags) for name, flags in PAIR.items()}
    return {name: (tongyin.load(folder / name), cost) for name, cost in costs.items()}


def suite_parser(description: str | None) -> ArgumentParser:
    arguments = parser(description)
    arguments.add_argument("suite", choices=("smp2017", "msra-1500", "weibo", "openrice", "lihkg"))
    return arguments


def prepared(data: Path, out: Path, name: str, seed: int) -> tuple[Suite, Path, list[object]]:
    """The data set, the folder for its models, and the arguments that they share."""
    folder = out / f"{name}-{seed}"
    folder.mkdir(parents=True, exist_ok=True)
    suite = SUITES[name](data, folder)
    dev = ["--dev", suite.dev] if suite.dev else []
    return suite, folder, [suite.train, *dev, "--language", suite.language, "--seed", seed]


def grown_base(suite: Suite, folder: Path) -> Path:
    """The default adds the Cantonese characters of its training text, so the baseline is given them too."""
    base = folder / "grown"
    if not base.exists():
        tongyin.vocab(suite.train, base, language=suite.language)
    return base


def trained_suite(description: str | None) -> tuple[Suite, dict[str, Path]]:
    """The data set that the command line names, and the folders of its two models of seed 0."""
    options = suite_parser(description).parse_args()
    suite, folder, arguments = prepared(options.data, options.out, options.suite, 0)
    return suite, {name: folder / name for name in train_pair(folder, *arguments)}


def scored(folder: Path, name: str, suite: Suite) -> dict[str, np.ndarray]:
    """For each metric, [test files, 1 + resamples] in points: the score, then that of each bootstrap sample."""
    record = folder / f"{name}.npz"
    if not record.exists():
        model = tongyin.load(folder / name)
        tallies = [tally(model, read_dataset(path).examples) for path in suite.tests.values()]
        metrics = [metric for metric in tallies[0].metrics if metric in ("accuracy", "macro_f1", "f1")]
        scores = {m: 100 * np.array([[each.score(m), *each.resampled(m, 0)] for each in tallies]) for m in metrics}
        np.savez(record, allow_pickle=False, **scores)
    return dict(np.load(record))


def main() -> None:
    arguments = suite_parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments.add_argument("--pretrained", type=Path, help="a base that pretrain wrote, to train both from as well")
    arguments.add_argument("--markers", action="store_true", help="train both with word markers as well")
    arguments.add_argument("--epochs", type=int)
    arguments.add_argument("--layers", type=int, help="keep only so many of the base's, to save time")
    options = arguments.parse_args()
    variants = dict(PAIR)
    if options.pretrained:
        variants |= {f"{name}-pretrained": [*flags, "--base", options.pretrained] for name, flags in PAIR.items()}
    if options.markers:
        variants |= {f"{name}-markers": [*flags, "--markers"] for name, flags in PAIR.items()}
    runs: dict[str, list[tuple[Cost, dict[str, np.ndarray]]]] = {name: [] for name in variants}
    for seed in options.seeds:
        suite, folder, shared = prepared(options.data, options.out, options.suite, seed)
        plain_base = ["--base", grown_base(suite, folder)] if suite.language == "yue" else []
        for flag, value in (("epochs", options.epochs), ("layers", options.layers)):
            if value:  # such models are kept apart from those that other benchmarks share
                shared = [*shared, f"--{flag}", value]
                folder = folder / f"{flag}-{value}"
        folder.mkdir(parents=True, exist_ok=True)
        for name, flags in variants.items():
            base = plain_base if "--plain" in flags and "--base" not in flags else []
            runs[name].append((trained(folder, name, *shared, *flags, *base), scored(folder, name, suite)))

    print_header(["Model", "Metric", *suite.tests, "Won back at 20%", "Clean gain", "Gain at 20%", "Minutes", "GB"])
    for metric in runs["plain"][0][1]:
        means = {name: np.mean([scores[metric] for _, scores in own], axis=0) for name, own in runs.items()}
        for name, mean in means.items():
            share = won_back(means["plain"][0, 0], means["plain"][1, 0], mean[1, 0])
            gains = (mean - means["plain"])[:2]
            shown = ["{:+.1f} ({:+.1f} to {:+.1f})".format(g[0], *np.quantile(g[1:], [0.025, 0.975])) for g in gains]
            print_row(name, metric, *mean[:, 0], share, *shown, *asdict(runs[name][0][0]).values())
        for name, own in runs.items():
            print(f"{name}, {metric} by seed:", *(scores[metric][:2, 0].round(1).tolist() for _, scores in own))


if __name__ == "__main__":
    main()
