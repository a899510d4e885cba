"""Train --plain and the default on a data set, and score both on its clean and noisy test files."""

import json
from dataclasses import asdict
from pathlib import Path

from harness import Cost, parser, print_header, print_row, run_tongyin, won_back
from suites import SUITES, Suite

import tongyin


def train_pair(folder: Path, *arguments: object) -> dict[str, tuple[tongyin.Model, Cost]]:
    """A model that an earlier run finished in `folder` is kept; delete the folder to train again."""
    costs = {}
    for name, flags in {"plain": ["--plain"], "default": []}.items():
        record = folder / f"{name}.json"
        if not record.exists():
            record.write_text(json.dumps(asdict(run_tongyin("train", *arguments, *flags, "--out", folder / name))))
        costs[name] = Cost(**json.loads(record.read_text()))
    return {name: (tongyin.load(folder / name), cost) for name, cost in costs.items()}


def trained_suite(description: str | None) -> tuple[Suite, dict[str, tuple[tongyin.Model, Cost]]]:
    """The data set that the command line names, and its two models."""
    arguments = parser(description)
    arguments.add_argument("suite", choices=("smp2017", "msra-1500", "weibo"))
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    folder = options.out / f"{options.suite}-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    suite = SUITES[options.suite](options.data, folder)
    return suite, train_pair(folder, suite.train, "--dev", suite.dev, "--seed", options.seed)


def main() -> None:
    suite, trained = trained_suite(__doc__)
    models = {name: model for name, (model, _) in trained.items()}
    results = {title: tongyin.evaluate(models, path, noise=0) for title, path in suite.tests.items()}
    print_header(["Model", "Metric", *results, "Won back at 20%", "Minutes", "GB"])
    for metric in [name for name in results["Clean"].scores[0].metrics if name not in ("precision", "recall")]:
        scores = {name: [100 * each.score(name).metrics[metric].value for each in results.values()] for name in models}
        for name, (_, cost) in trained.items():
            share = won_back(scores["plain"][0], scores["plain"][1], scores[name][1])
            print_row(name, metric, *scores[name], share, cost.minutes, cost.gigabytes)
    for title, result in results.items():
        if gain := result.score("default").gain:
            print(f"{title}: the default gains {gain.value:+.1%} {result.metric} ({gain.low:+.1%} to {gain.high:+.1%})")


if __name__ == "__main__":
    main()
