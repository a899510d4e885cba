"""Train a classifier in several ways, each as a command from its start to its end, and score what the time buys."""

import json
import shutil
import sys
from argparse import Namespace
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from random import Random

import tongyin
from benchmarks.datasets.suites import SUITES, Suite
from benchmarks.harness import Cost, parser, print_header, print_row, run_program, run_tongyin
from benchmarks.speed.classifier_peers import PEERS
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example

SETS = ("smp2017", "massive", "tnews", "openrice", "lihkg")
OURS = {"default": [], "frozen": ["--no-fine-tune"], "fine-tuned": ["--fine-tune"]}
TESTS = ("Clean", "20%", "50%")


def by_label(examples: list[Example]) -> dict[str, list[Example]]:
    groups = defaultdict(list)
    for example in examples:
        groups[example.label].append(example)
    return groups


def resized(examples: list[Example], options: Namespace) -> list[Example]:
    """Rows beyond those of the data are spliced from the halves of two texts of one label."""
    random = Random(options.seed)
    groups = by_label(examples)
    if options.per_label:
        return [each for own in groups.values() for each in random.sample(own, min(options.per_label, len(own)))]
    if not options.rows:
        return examples
    chosen = random.sample(examples, min(options.rows, len(examples)))
    for first in random.choices(examples, k=options.rows - len(chosen)):
        second = random.choice(groups[first.label])
        chosen.append(replace(first, text=first.text[: len(first.text) // 2] + second.text[len(second.text) // 2 :]))
    return chosen


def read(path: Path, suite: Suite, options: Namespace) -> list[Example]:
    examples = read_dataset(path, columns=suite.columns).examples
    return [replace(example, text=example.text[: options.characters]) for example in examples]


def train(method: str, rows: Path, suite: Suite, options: Namespace, out: Path) -> Cost:
    """A model that an earlier run finished is kept, with its cost; delete its record to train it again."""
    record = out.with_suffix(".json")
    if not record.exists():
        shutil.rmtree(out, ignore_errors=True)
        if method in PEERS:
            cost = run_program(
                sys.executable, "-m", "benchmarks.speed.classifier_peers", method, rows, suite.language, out
            )
        else:
            # Whoever has few examples has no large dev set either.
            dev = ["--dev", suite.dev] if suite.dev and not (options.per_label or options.rows) else []
            shared = "--language", suite.language, "--seed", options.seed, "--out", out
            cost = run_tongyin("train", rows, *dev, *OURS[method], *shared)
        record.write_text(json.dumps(asdict(cost)))
    return Cost(**json.loads(record.read_text()))


def accuracies(method: str, folder: Path, labels: list[str], tests: list[list[Example]]) -> list[float]:
    texts = [example.text for test in tests for example in test]
    if not texts:
        return []
    if method in PEERS:
        answers = iter([labels[at] for at in PEERS[method].predict(folder, texts)])
    else:
        answers = (result.label for result in tongyin.load(folder).stream(texts))
    return [100 * sum(next(answers) == example.label for example in test) / len(test) for test in tests]


def title_of(method: str, folder: Path) -> str:
    if method in PEERS:
        return PEERS[method].title
    kind = "fine-tuned" if (folder / "model.safetensors").exists() else "frozen"
    layers = json.loads((folder / "config.json").read_bytes())["num_hidden_layers"]
    return f"`{' '.join(['tongyin train', *OURS[method]])}`: {layers} layers, {kind}"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("set", choices=SETS)
    arguments.add_argument("--methods", nargs="+", choices=[*PEERS, *OURS], default=[*PEERS, "default"])
    arguments.add_argument("--per-label", type=int, help="train on this many examples of each label")
    arguments.add_argument("--rows", type=int, help="train on this many rows")
    arguments.add_argument("--characters", type=int, help="cut every text to this length")
    arguments.add_argument("--tests", nargs="*", choices=TESTS, default=TESTS)
    arguments.add_argument("--test-rows", type=int, help="score a sample of this size")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    variant = (options.set, options.per_label, options.rows, options.characters, options.seed)
    folder = options.out / "training" / "-".join("all" if part is None else str(part) for part in variant)
    folder.mkdir(parents=True, exist_ok=True)
    suite = SUITES[options.set](options.data, folder)
    examples = resized(read(suite.train, suite, options), options)
    rows = folder / "train.jsonl"
    write_table(Output(rows), ["text", "label"], [{"text": each.text, "label": each.label} for each in examples])
    tests = {title: read(suite.tests[title], suite, options) for title in options.tests if title in suite.tests}
    samples = [Random(0).sample(test, min(options.test_rows or len(test), len(test))) for test in tests.values()]
    print_header([f"{options.set}, {len(examples):,} rows", "Seconds", "Peak GB", "Folder, MB", *tests])
    for method in options.methods:
        model = folder / method
        cost = train(method, rows, suite, options, model)
        megabytes = round(sum(path.stat().st_size for path in model.iterdir()) / 1e6)
        scores = accuracies(method, model, sorted(by_label(examples)), samples)
        print_row(title_of(method, model), 60 * cost.minutes, f"{cost.gigabytes:.2f}", megabytes, *scores)


if __name__ == "__main__":
    main()
