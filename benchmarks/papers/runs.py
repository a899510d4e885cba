"""What the two studies share: jobs that are skipped once they are done, and the file that holds a run's scores."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path

import tongyin
from benchmarks.datasets.suites import Suite
from benchmarks.harness import tally
from tongyin.io.outputs import Output
from tongyin.storage.manifest import Manifest
from tongyin.tasks.datasets import read_dataset

SEEDS = range(3)


@dataclass(frozen=True)
class Job:
    """`result` must appear only when the work is whole. `needs` is the result of another job."""

    result: Path
    work: Callable[[], object]
    needs: Path | None = None


def run_jobs(jobs: Iterable[Job], cores: int) -> None:
    """Run the jobs that have no result yet, in their order and on a core each, and exit if any of them failed."""
    waiting = {job.result: job for job in jobs if not job.result.exists()}
    running: dict[Future[float], Job] = {}
    failures = 0
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        while True:
            # No job is queued in the pool, so Ctrl-C ends the study once the running ones have saved a checkpoint.
            ready = [job for job in waiting.values() if job.needs is None or job.needs.exists()]
            for job in ready[: cores - len(running)]:
                del waiting[job.result]
                running[pool.submit(_processor_seconds, job.work)] = job
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                error = future.exception()
                failures += error is not None
                outcome = f"failed with {error!r}" if error else f"{future.result():.0f} s"
                print(f"{running.pop(future).result.name}: {outcome}; {len(waiting)} are waiting", flush=True)
    if failures:
        raise SystemExit(f"{failures} runs failed. The same command tries them again.")


def _processor_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def keep_scores(folder: Path, suite: Suite, path: Path) -> None:
    """Score the model in `folder` on each test of the suite, and write the scores to `path`."""
    model = tongyin.load(folder)
    tests = {}
    for title, test in suite.tests.items():
        scores = tally(model, read_dataset(test).examples)
        metric = "accuracy" if "accuracy" in scores.metrics else scores.headline
        tests[title] = [scores.score(metric), *scores.resampled(metric, 0)]
    write_scores(path, tests, Manifest.of(folder).training)


def write_scores(path: Path, tests: Mapping[str, Iterable[float]], training: Mapping[str, object]) -> None:
    """A test has its score, and then its score on each bootstrap sample, which is the same sample for every model."""
    in_points = {title: [round(100 * float(score), 2) for score in scores] for title, scores in tests.items()}
    path.parent.mkdir(exist_ok=True)
    Output(path).write_text(json.dumps({"tests": in_points, "training": training}))
