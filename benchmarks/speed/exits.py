"""What early exit and int8 cost in quality, and how many layers they leave to run."""

from pathlib import Path

import numpy as np

import tongyin
from benchmarks.harness import parser, print_header, print_row, score
from benchmarks.robustness.injected import prepared, trained
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_parts
from tongyin.nn.architectures import read_config
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example


def layers_run(folder: Path, examples: list[Example]) -> float:
    labeller, whole = load_parts(folder)[1], read_config(folder)["num_hidden_layers"]
    assert isinstance(labeller, Labeller)
    return float(np.mean([each.exit or whole for each in labeller.answers(labeller.encoder.encode(examples))]))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("suite", choices=("smp2017", "msra-1500", "tnews"))
    options = arguments.parse_args()
    suite, folder, shared = prepared(options.data, options.out, options.suite, 0)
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
