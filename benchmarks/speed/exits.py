"""What early exit and int8 cost in quality, and how many layers they leave to run."""

from pathlib import Path
from random import Random

import numpy as np

import tongyin
from benchmarks.assistant.baselines import write_rows
from benchmarks.datasets.suites import Suite
from benchmarks.harness import parser, print_header, print_row, score
from benchmarks.robustness.injected import prepared, trained
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_parts
from tongyin.nn.architectures import read_config
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example

TRAIN_ROWS, DEV_ROWS, TEST_ROWS = 1000, 300, 2000


def layers_run(folder: Path, examples: list[Example]) -> float:
    labeller, whole = load_parts(folder)[1], read_config(folder)["num_hidden_layers"]
    assert isinstance(labeller, Labeller)
    return float(np.mean([each.exit or whole for each in labeller.answers(labeller.encoder.encode(examples))]))


def part_of(suite: Suite, folder: Path) -> Suite:
    """All of it would take most of a day on a processor."""
    seen, tested = (read_dataset(path, columns=suite.columns).examples for path in (suite.train, suite.tests["Clean"]))
    drawn = Random(0).sample(seen, TRAIN_ROWS + DEV_ROWS)
    parts = {"train": drawn[:TRAIN_ROWS], "dev": drawn[TRAIN_ROWS:], "test": Random(0).sample(tested, TEST_ROWS)}
    train, dev, test = (
        write_rows(folder / f"{name}.jsonl", ({"text": each.text, "label": each.label} for each in examples))
        for name, examples in parts.items()
    )
    return Suite(train, dev, {"Clean": test})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("suite", choices=("smp2017", "msra-1500", "tnews"))
    arguments.add_argument("--layers", type=int, help="keep only so many of the base's, to save time")
    options = arguments.parse_args()
    suite, folder, shared = prepared(options.data, options.out, options.suite, 0)
    if options.suite == "tnews":
        suite = part_of(suite, folder)
        shared = [suite.train, "--dev", suite.dev]
    if options.layers:
        folder, shared = folder / f"layers-{options.layers}", [*shared, "--layers", options.layers]
        folder.mkdir(exist_ok=True)
    trained(folder, "default", *shared)
    models = tongyin.load(folder / "default", backend="torch", early_exit=False), tongyin.load(folder / "default")
    print_header(["Test set", "Every layer, in fp32", "The default", "Layers run"])
    for title in (title for title in ("Clean", "20%", "50%") if title in suite.tests):
        examples = read_dataset(suite.tests[title]).examples
        print_row(
            title, *(score(each, examples, "accuracy") for each in models), layers_run(folder / "default", examples)
        )


if __name__ == "__main__":
    main()
