"""Fine-tune, pretrain, resume and correct on a GPU. Training is timed beside the transformers Trainer.

`--device cpu` with a tiny `--base` checks the script itself on a machine that has no GPU.
"""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
import transformers
from safetensors.torch import load_file

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.speed import peers
from benchmarks.speed.peak import seconds
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.files import read_lines
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.nn.hardware import PRECISIONS, Hardware
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.folders import find_model
from tongyin.storage.manifest import WEIGHTS_FILE
from tongyin.tasks.datasets import read_dataset
from tongyin.training.engine.loop import Loop

RESUMED_STEPS = 8
COMPARED_STEPS = 60
SHORT_JOB = 8  # a short job has this many times fewer texts


class Timing(NamedTuple):
    """Seconds of the whole job, which loads the base and saves a model, and of its training loop alone."""

    job: float
    loop: float


def race(title: str, tokens: int, ours: Callable[[], object], peer: Callable[..., object]) -> None:
    """Each side runs twice, so that neither pays for warming the device."""
    hardware = Hardware.detect()
    *_, tuned = peers.trainers(hardware.precision).values()
    on_cpu = hardware.device.type == "cpu"
    peer = partial(peer, **tuned, use_cpu=on_cpu, dataloader_num_workers=0 if on_cpu else 4, logging_strategy="no")
    own = min(timed(ours) for _ in range(2))
    trainer = min(timed(peer) for _ in range(2))
    speeds = f"{tokens / own.loop:,.0f} tokens a second, and the Trainer {tokens / trainer.loop:,.0f}"
    print_row(f"{title}, the loop", f"{speeds}: {trainer.loop / own.loop:.2f}×")
    times = f"{own.job:.1f} s, and the Trainer {trainer.job:.1f} s"
    print_row(f"{title}, the whole job", f"{times}: {trainer.job / own.job:.2f}×")


def timed(job: Callable[[], object]) -> Timing:
    """Both loops end by reading a loss, so the GPU has finished when their clocks stop."""
    loops = []
    run = Loop.run
    train = transformers.Trainer.train

    def timed_run(*arguments: Any) -> Iterator[int]:
        started = time.monotonic()
        yield from run(*arguments)
        loops.append(time.monotonic() - started)

    def timed_train(trainer: Any) -> None:
        loops.append(seconds(partial(train, trainer)))

    with (
        TemporaryDirectory() as cache,
        patch("huggingface_hub.constants.HF_ASSETS_CACHE", cache),  # the Trainer's job tokenises each time too
        patch.object(Loop, "run", timed_run),
        patch.object(transformers.Trainer, "train", timed_train),
    ):
        whole = seconds(job)
    (loop,) = loops
    return Timing(whole, loop)


def count_tokens(texts: list[str], base: Path) -> int:
    tokenizer = Tokenizer.load(base)
    return sum(len(tokenizer.tokenize(text).ids) + 2 for text in texts)


def fine_tuning(data: Path, base: Path, size: int, folder: Path) -> None:
    dataset = read_dataset(data / "noisy/smp2017/train.csv")
    examples = [dataset.examples[index * 7 % len(dataset.examples)] for index in range(size)]
    rows = [{"text": example.text, "label": example.label} for example in examples]
    train = folder / "train.csv"
    write_table(Output(train), ["text", "label"], rows)
    labels = dataset.labels()
    texts = [example.text for example in examples]
    answers = [labels.index(example.label) for example in examples]
    # With dev data, nothing is held out of the epoch.
    ours = partial(tongyin.train, train, folder / "tuned", dev=rows[:1], base=base, epochs=1)
    ours = partial(ours, batch_size=peers.BATCH_SIZE)
    peer = partial(peers.fine_tune, base, texts, answers, folder)
    race(f"Fine-tuning on {size:,} texts with --plain", count_tokens(texts, base), partial(ours, plain=True), peer)
    print_row("The same without --plain", f"{seconds(ours):.1f} s")


def write_corpus(texts: list[str], folder: Path) -> Path:
    """Each text is a document of its own, so that none are joined."""
    corpus = folder / f"corpus-{len(texts)}.txt"
    Output(corpus).write_text("\n\n".join(texts))
    return corpus


def pretraining(texts: list[str], base: Path, folder: Path) -> None:
    """Both sides take the same number of steps, though ours holds a few of the texts out."""
    steps = ceil(len(texts) / peers.BATCH_SIZE)
    ours = partial(tongyin.pretrain, write_corpus(texts, folder), folder / "bert", base=base, recipe="bert")
    ours = partial(ours, steps=steps, batch_size=peers.BATCH_SIZE)
    peer = partial(peers.pretrain, base, texts, folder)
    race(f"Pretraining on {len(texts):,} texts", count_tokens(texts, base), ours, peer)


@contextmanager
def interrupted_at(step: int) -> Iterator[None]:
    take = Loop._step

    def take_and_interrupt(loop: Loop, *arguments: object) -> object:
        if loop.state.step + 1 == step:
            signal.raise_signal(signal.SIGINT)
        return take(loop, *arguments)  # type: ignore[arg-type]

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    with patch.object(Loop, "_step", take_and_interrupt), suppress(KeyboardInterrupt):
        yield
        raise SystemExit("The run did not stop.")


def resuming(corpus: Path, base: Path, folder: Path, deterministic: bool) -> None:
    recipe, whole, broken = (folder / f"{name}-{deterministic}" for name in ("recipe.toml", "whole", "broken"))
    Output(recipe).write_text('extends = "markbert+pmbert"\nworkers = 2\ngradient_checkpointing = true')
    run = partial(tongyin.pretrain, corpus, base=base, recipe=recipe, steps=RESUMED_STEPS, batch_size=peers.BATCH_SIZE)
    torch.use_deterministic_algorithms(deterministic)
    run(whole)
    with interrupted_at(RESUMED_STEPS // 2):
        run(broken)
    run(broken, resume=True)
    torch.use_deterministic_algorithms(False)
    one, other = (load_file(each / WEIGHTS_FILE) for each in (whole, broken))
    gap = max((one[name] - other[name]).abs().max().item() for name in one)
    kernels = "deterministic" if deterministic else "usual"
    print_row(f"Resuming with the {kernels} kernels", f"Weights differ from an unbroken run's by at most {gap:.2g}")


def precisions(corpus: Path, base: Path, folder: Path) -> None:
    losses = []
    for precision in PRECISIONS:
        with patch.dict(os.environ, TONGYIN_PRECISION=precision):
            run = tongyin.pretrain(
                corpus, folder / precision, base=base, steps=COMPARED_STEPS, batch_size=peers.BATCH_SIZE
            )
        losses.append(f"{run.loss_after:.3f} in {precision}")
    print_row(f"Held-out loss after {COMPARED_STEPS} steps", f"From {run.loss_before:.3f} to {', '.join(losses)}")


def correction(texts: list[str], base: Path) -> None:
    def corrected(backend: str) -> tuple[list[str], float]:
        started = time.monotonic()
        results = tongyin.correct(texts, model=base, backend=backend)
        return [result.corrected for result in results], time.monotonic() - started

    on_device, taken = corrected("torch")
    in_int8, usual = corrected("onnx")
    same = sum(map(str.__eq__, on_device, in_int8))
    print_row("Correction", f"{taken:.1f} s, and int8 on the CPU {usual:.1f} s; {same} of {len(texts)} texts agree")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    arguments.add_argument("--base", default=DEFAULT_BASE)
    arguments.add_argument("--texts", type=int, default=16_000, help="for each kind of training")
    arguments.add_argument("--characters", type=int, default=126, help="the most in a line of the corpus")
    options = arguments.parse_args()
    os.environ["TONGYIN_DEVICE"] = options.device
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # without it, cuBLAS cannot be deterministic
    print_header([f"On {Hardware.detect()}", "Result"])
    lines = filter(str.strip, read_lines(options.data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt"))
    texts = [line[: options.characters] for line in islice(lines, options.texts)]
    base = find_model(options.base)
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size in (len(texts), len(texts) // SHORT_JOB):
            fine_tuning(options.data, base, size, folder)
            pretraining(texts[:size], base, folder)
        corpus = write_corpus(texts, folder)
        for deterministic in (False, True):
            resuming(corpus, base, folder, deterministic)
        precisions(corpus, base, folder)
        correction(texts[: max(len(texts) // 50, 4)], base)


if __name__ == "__main__":
    main()
