"""Train with and without each doubtful mechanism, on BERT's lowest layers, and give its gain with a paired interval.

No test set is read. CATSLU is scored on a fifth of its training dialogues, and the others on noisy dev data.
"""

import json
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

import tongyin
from benchmarks.assistant.baselines import write_rows
from benchmarks.assistant.catslu import read_dialogues
from benchmarks.datasets.suites import SUITES, Suite
from benchmarks.harness import parser, print_header, print_row
from benchmarks.papers.claims import lead, scores_path
from benchmarks.papers.study import SEEDS, keep_scores
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.nn.examples import ExampleEncoder
from tongyin.nn.windows import Choices

DEFAULT = "default"
DENOISED = "denoised"
WITH_LOGS = "CATSLU, from logs"
TUNING: dict[str, Any] = {"layers": 2, "epochs": 2, "batch_size": 32, "learning_rate": 3e-4}
DENOISING_STEPS = 100
_expected = ExampleEncoder._choices


def _likeliest(*arguments: Any) -> Choices:
    ids, weights = _expected(*arguments)
    return Choices.certain(ids[np.arange(len(ids)), weights.argmax(axis=1)], ids.shape[1])


WITHOUT: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "Expected embeddings": lambda: patch.object(ExampleEncoder, "_choices", _likeliest),
}


def write_suites(data: Path, out: Path) -> dict[str, Suite]:
    dialogues = read_dialogues(data / "real-errors/catslu-map/train.json")
    train, dev, scored = (
        list(chain(*(each for at, each in enumerate(dialogues) if at % 10 in digits)))
        for digits in (range(3, 10), [0], [1, 2])
    )
    heard = {"real": write_rows(out / "heard.jsonl", ({key: row[key] for key in ("text", "slots")} for row in scored))}
    suites = {}
    for name, spelt in ((WITH_LOGS, dict), ("CATSLU, from transcripts", _as_said)):
        files = [write_rows(out / f"{name} {at}.jsonl", map(spelt, rows)) for at, rows in enumerate((train, dev))]
        suites[name] = Suite(files[0], files[1], heard)
    for name in ("smp2017", "msra-1500"):
        whole = SUITES[name](data, out)
        assert whole.dev
        noisy = out / f"{name}{whole.dev.suffix}"
        tongyin.noise(whole.dev, noisy, rate=0.3, errors="homophone,near,word")
        suites[name] = Suite(whole.train, None, {"noisy": noisy})
    return suites


def _as_said(row: dict[str, Any]) -> dict[str, Any]:
    return {"text": row["transcript"], "slots": row["slots"]}


def run(variant: str, suite: Suite, seed: int, base: Path | str, scores: Path) -> None:
    with TemporaryDirectory() as scratch, WITHOUT.get(variant, nullcontext)():
        folder = Path(scratch, "model")
        tongyin.train(suite.train, folder, dev=suite.dev, base=base, seed=seed, **TUNING)
        keep_scores(folder, suite, scores)


def denoise(corpus: Path, out: Path) -> None:
    recipe = out.with_suffix(".toml")
    Output(recipe).write_text(f'extends = "denoise"\nlayers = {TUNING["layers"]}\n')
    tongyin.pretrain(corpus, out, recipe=recipe, steps=DENOISING_STEPS, resume=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    arguments.add_argument("--logs-only", action="store_true", help="only the task that trains on CATSLU's logs")
    arguments.add_argument("--jobs", type=int, default=os.cpu_count())
    options = arguments.parse_args()
    out = options.out / "mechanisms"
    out.mkdir(parents=True, exist_ok=True)
    suites = write_suites(options.data, out)
    os.environ["OMP_NUM_THREADS"] = "1"
    suites = {WITH_LOGS: suites[WITH_LOGS]} if options.logs_only else suites
    pairs = list(product((*WITHOUT, DENOISED), suites))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        denoising = pool.submit(denoise, options.data / "mandarin-text", out / DENOISED)
        runs = []
        for variant, task in [*((DEFAULT, task) for task in suites), *pairs]:
            if variant == DENOISED:
                denoising.result()
            base = out / DENOISED if variant == DENOISED else DEFAULT_BASE
            paths = {seed: scores_path(out, variant, task, seed) for seed in options.seeds}
            paths = {seed: path for seed, path in paths.items() if not path.exists()}
            runs += [pool.submit(run, variant, suites[task], seed, base, path) for seed, path in paths.items()]
        for each in runs:
            each.result()

    def scores(variant: str, task: str) -> np.ndarray:
        kept = (json.loads(scores_path(out, variant, task, seed).read_text(encoding="utf-8")) for seed in options.seeds)
        return np.array([values for each in kept for values in each["tests"].values()])

    print_header(["Mechanism", "Task", "The default", "Gain"])
    for variant, task in pairs:
        usual = scores(DEFAULT, task)
        changed = scores(variant, task)
        gain = lead(changed, usual) if variant == DENOISED else lead(usual, changed)
        print_row(variant, task, usual[:, 0].mean(), "{:+.1f} ({:+.1f} to {:+.1f})".format(*gain))


if __name__ == "__main__":
    main()
