"""Kill `train` and `pretrain` at random moments, resume them, and compare with an unbroken run. Not for Windows."""

import logging
import multiprocessing
import shutil
import time
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

import tongyin
from benchmarks.harness import print_header, print_row
from tongyin.restorer import lattice, lexicon
from tongyin.storage.workspace import Workspace
from tongyin.training.engine import loop

# A tiny base, and a checkpoint after each step, so that many kills land inside a write.
SAVED = Path(__file__).parents[2] / "tests/saved/format-1"
DATA = SAVED / "intents.csv"
BASE = SAVED / "stock"


def run(job: Callable[..., object], out: Path, seconds: float | None = None) -> bool:
    """Whether it was killed. A forked process starts at once, so no kill is spent on imports."""
    process = multiprocessing.get_context("fork").Process(target=job, args=(out,), kwargs={"resume": True})
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    if process.exitcode not in (0, -9):
        raise SystemExit(f"The run in {out} failed.")
    return process.exitcode != 0


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def trial(name: str, job: Callable[..., object], kills: int, folder: Path) -> None:
    job(folder / "warm")
    started = time.monotonic()
    random = Random(0)
    out = folder / "broken"
    run(job, folder / "unbroken")
    whole = time.monotonic() - started
    done = 0
    resumed = 0
    same = 0
    while done < kills:
        if run(job, out, random.uniform(0, whole)):
            done = done + 1
            resumed = resumed + Workspace.beside(out).checkpoint.exists()
            run(job, out)
            same += contents(out) == contents(folder / "unbroken")
        shutil.rmtree(out)
    print_row(name, kills, resumed, same)


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--kills", type=int, default=20)
    kills = arguments.parse_args().kills
    torch.set_num_threads(1)  # a thread pool does not survive a fork
    logging.disable(logging.WARNING)
    loop.SECONDS_BETWEEN_CHECKPOINTS = 0
    # Indexing the whole word list would take most of a run, and so most of the kills.
    lexicon.word_counts = lambda _: dict.fromkeys("周明天", 1)
    lattice.full_names = lambda: ["周明天"]
    print_header(["Command", "Kills", "After a checkpoint", "Same bytes as an unbroken run"])
    jobs: dict[str, Callable[..., object]] = {
        "train": partial(tongyin.train, DATA, base=BASE, epochs=6, batch_size=4, learning_rate=5e-3),
        "pretrain": partial(tongyin.pretrain, DATA, base=BASE, recipe="markbert+pmbert", steps=60),
    }
    for name, job in jobs.items():
        with TemporaryDirectory() as folder:
            trial(name, job, kills, Path(folder))


if __name__ == "__main__":
    main()
