"""Whole runs on SMP2017, each with its trainer's own settings, and the test score that the time buys."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import tongyin
from benchmarks.harness import print_header, print_row
from benchmarks.robustness.injected import PAIR, prepared, trained
from benchmarks.speed import peers
from benchmarks.speed.peak import seconds
from tongyin.defaults import DEFAULT_BASE
from tongyin.nn.hardware import Hardware
from tongyin.storage.folders import find_model
from tongyin.tasks.datasets import read_dataset

TRAINER_EPOCHS = 3  # its default
FEWER_LAYERS = 6
TESTS = ("Clean", "20%", "50%")
RUNS = PAIR | {f"{name}-{FEWER_LAYERS}": [*flags, "--layers", FEWER_LAYERS] for name, flags in PAIR.items()}


def fine_tuning(data: Path, out: Path) -> None:
    """The model replaces the one that the other benchmarks share."""
    (suite, folder, arguments), hardware = prepared(data, out, "smp2017", 0), Hardware.detect()
    dataset = read_dataset(suite.train)
    tests = [read_dataset(suite.tests[title]).examples for title in TESTS]
    texts, labels = [example.text for example in dataset.examples], dataset.labels()
    times: list[float] = []

    def row(title: str, taken: float, answers: Sequence[Sequence[str]]) -> None:
        times.append(taken)
        scores = (
            100 * sum(answer == example.label for answer, example in zip(own, test, strict=True)) / len(test)
            for own, test in zip(answers, tests, strict=True)
        )
        print_row(title, taken, f"{times[0] / taken:.2f}×", *scores)

    print_header([f"On {hardware}", "Seconds", "Speed", *TESTS])
    targets = [labels.index(example.label) for example in dataset.examples]
    for title, options in peers.trainers(hardware.precision).items():
        run = partial(peers.fine_tune, find_model(DEFAULT_BASE), texts, targets, folder / "trainer")
        taken, pipeline = seconds(partial(run, epochs=TRAINER_EPOCHS, **options)), peers.classifier(folder / "trainer")
        results = (pipeline([example.text for example in test], batch_size=peers.BATCH_SIZE) for test in tests)
        answers = [[labels[pipeline.model.config.label2id[each["label"]]] for each in own] for own in results]
        row(title, taken, answers)
    for record in ("default.json", "default.npz"):
        (folder / record).unlink(missing_ok=True)
    taken, model = 60 * trained(folder, "default", *arguments).minutes, tongyin.load(folder / "default")
    row("tongyin train", taken, [[result.label for result in model.stream(test)] for test in tests])
