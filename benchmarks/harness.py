"""What the benchmarks share: their arguments, a timed run of the command, scoring, and table output."""

import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import tongyin
from tongyin.tasks.datasets import TASKS
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Scores

# A child's peak memory starts at that of its parent, so a small process stands between them.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def parser(description: str | None) -> ArgumentParser:
    arguments = ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the data folder; docs/benchmarks.md lists its files")
    arguments.add_argument("--out", type=Path, default=Path("runs/benchmarks"), help="where models are kept")
    return arguments


@dataclass(frozen=True)
class Cost:
    minutes: float
    gigabytes: float


def run_tongyin(*arguments: object) -> Cost:
    return run_program(sys.executable, "-m", "tongyin", *arguments)


def run_program(*command: object) -> Cost:
    """In a process of its own, so that start-up counts and the peak memory is its alone."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-c", _LAUNCHER, *map(str, command)], stdout=subprocess.PIPE)
    peak = process.communicate()[0]
    if process.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost((time.monotonic() - started) / 60, int(peak) * unit / 1e9)


def tally(model: tongyin.Model, examples: Sequence[Example]) -> Scores:
    return TASKS[model.task].score(examples, model.predict(examples))


def score(model: tongyin.Model, examples: Sequence[Example], class_metric: str = "macro_f1") -> float:
    """In points. Entities get strict F1."""
    scores = tally(model, examples)
    return 100 * scores.score(class_metric if class_metric in scores.metrics else None)


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_header(titles: Iterable[str]) -> None:
    titles = list(titles)
    print_row(*titles)
    print_row(*["---"] * len(titles))


def won_back(plain_clean: float, plain_noisy: float, noisy: float) -> str:
    """The share of plain fine-tuning's loss that a model does not suffer."""
    return f"{(noisy - plain_noisy) / (plain_clean - plain_noisy):.0%}"
