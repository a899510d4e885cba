"""Tokens a second that the pretraining loader gives, with no network to wait for. Linux only.

Processor time gives what one worker prepares and what the training process can receive, and so the rate of more
workers than this machine has cores. The clock gives the rate here.
"""

import resource
import time
from functools import partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import parser, print_header, print_row
from benchmarks.pretraining.recipes import set_up
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.files import read_lines
from tongyin.io.outputs import Output
from tongyin.storage.folders import find_model
from tongyin.training.engine.prefetch import MOST_WORKERS, prefetched
from tongyin.training.pretrain.recipe import read_recipe

RECIPES = ("bert", "pmbert", "markbert", "markbert+pmbert", "denoise")
LINES = 6000
GPU_TOKENS_PER_PASS = 32_768


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(name: str, data: Path, workers: int, steps: int, folder: Path) -> None:
    """Batches have a GPU's size. Tokens are those of the text, without markers or special tokens."""
    recipe = read_recipe(name).model_copy(update={"tokens_per_pass": GPU_TOKENS_PER_PASS})
    lines = read_lines(data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt")
    corpus = folder / "corpus.txt"
    Output(corpus).write_text("\n".join(islice(lines, LINES)))
    run, objective, sequences = set_up(recipe, find_model(DEFAULT_BASE), corpus, data, folder)
    prepare = partial(run.batch, objective, sequences, recipe.batch_size)
    size = recipe.batch_size
    prepare(steps)  # loads the word lists, which a long run does once
    tokens = sum(len(sequences[number]) for step in range(steps) for number in sequences.batch(step, size))
    started = time.monotonic()
    own = time.process_time()
    children = children_seconds()
    with prefetched(prepare, count(), workers) as batches:
        for _ in range(steps):
            next(batches)
        clock = time.monotonic() - started
    # The workers' time includes the batches that they prepared ahead and nobody took, so it errs on the slow side.
    one_worker = tokens / (children_seconds() - children)
    receiver = tokens / (time.process_time() - own)
    rates = tokens / clock, one_worker, receiver, min(MOST_WORKERS * one_worker, receiver)
    print_row(name, *(f"{round(rate, -3):,.0f}" for rate in rates))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--workers", type=int, default=2)
    arguments.add_argument("--steps", type=int, default=16)
    arguments.add_argument("--recipes", nargs="+", default=RECIPES)
    options = arguments.parse_args()
    here = f"{options.workers} workers here"
    print_header(["Tokens a second", here, "One worker", "The most that is received", f"Scaled to {MOST_WORKERS}"])
    for name in options.recipes:
        with TemporaryDirectory() as folder:
            measure(name, options.data, options.workers, options.steps, Path(folder))


if __name__ == "__main__":
    main()
