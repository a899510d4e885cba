"""Time and memory for lists of up to a million entries, and for a list that comes with a request."""

import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.hotwords.data import aishell, padding, said_names

SIZES = (10_000, 1_000_000)
REQUEST_SIZE = 1000


def write_list(path: Path, real: list[str], size: int) -> None:
    """Real names, and then the start of one with the end of another, which crowds the sounds as real names do."""
    draw = random.Random(0)
    names = dict.fromkeys(real[:size])
    while len(names) < size:
        names[draw.choice(real)[: draw.randint(1, 4)] + draw.choice(real)[-draw.randint(1, 4) :]] = None
    path.write_text("name,id\n" + "".join(f"{name},p{at:07}\n" for at, name in enumerate(names)), encoding="utf-8")


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def open_and_use(path: Path, queries: list[str], save_as: Path | None) -> tuple[float, float, float]:
    """Seconds to open the list, milliseconds for a lookup, and the process's peak gigabytes."""
    started = time.perf_counter()
    hotwords = tongyin.Hotwords(path)
    opening = time.perf_counter() - started
    hotwords.lookup(queries[:20])  # reads the word list
    lookup = 1000 * seconds(partial(hotwords.lookup, queries)) / len(queries)
    if save_as:
        hotwords.save(save_as)
    return (
        opening,
        lookup,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6),
    )


def alone(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def time_requests(folder: Path, real: list[str], texts: list[str]) -> None:
    model = tongyin.load(folder)
    draw = random.Random(0)
    lists = [[{"name": name, "id": str(at)} for at, name in enumerate(draw.sample(real, REQUEST_SIZE))] for _ in texts]
    model.predict(texts[:5], hotwords=real[:REQUEST_SIZE])
    bare = median(seconds(partial(model.predict, text)) for text in texts)
    listed = median(seconds(partial(model.predict, t, hotwords=rows)) for t, rows in zip(texts, lists, strict=True))
    print(f"One text takes {1000 * bare:.1f} ms. A new list of {REQUEST_SIZE:,} adds {1000 * (listed - bare):.1f} ms.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", type=Path, help="a tagger, to time a list that comes with each request")
    args = arguments.parse_args()
    utterances = aishell(args.data, "score")
    answers = said_names(utterances)
    real = [*answers, *padding(args.data, without=answers)]
    queries = sorted({name.heard for each in utterances for name in each.names()})
    print_header(["Entries", "Built, s", "Peak GB", "Reopened, s", "Peak GB", "Lookup, ms"])
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "names.csv")
        index = Path(scratch, "names.safetensors")
        for size in SIZES:
            alone(write_list, table, real, size)
            built, _, peak = alone(open_and_use, table, queries[:40], index)
            reopened, lookup, reopened_peak = alone(open_and_use, index, queries, None)
            print_row(f"{size:,}", *(f"{value:.2f}" for value in (built, peak, reopened, reopened_peak, lookup)))
    if args.model:
        time_requests(args.model, real, [each.heard for each in utterances[:100]])


if __name__ == "__main__":
    main()
