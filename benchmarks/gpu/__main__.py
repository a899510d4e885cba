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
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch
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
from tongyin.storage.folders import find_model
from tongyin.storage.manifest import WEIGHTS_FILE
from tongyin.tasks.datasets import read_dataset
from tongyin.training.engine.loop import Loop

RESUMED_STEPS, COMPARED_STEPS = 8, 60


def race(title: str, ours: Callable[[], object], peer: Callable[..., object]) -> None:
    """Both sides load the base and save their model. Each runs twice, so that neither pays for warming the device."""
    hardware = Hardware.detect()
    *_, tuned = peers.trainers(hardware.precision).values()
    on_cpu = hardware.device.type == "cpu"
    peer = partial(peer, **tuned, use_cpu=on_cpu, dataloader_num_workers=0 if on_cpu else 4, logging_strategy="no")
    own, trainer = (min(uncached(job) for _ in range(2)) for job in (ours, peer))
    print_row(title, f"{own:.1f} s, and the Trainer {trainer:.1f} s: {trainer / own:.2f}×")


def uncached(job: Callable[[], object]) -> float:
    """Its seconds. The Trainer's job tokenises its text each time, so ours must too."""
    with TemporaryDirectory() as cache, patch("huggingface_hub.constants.HF_ASSETS_CACHE", cache):
        return seconds(job)


def fine_tuning(data: Path, base: Path, size: int, folder: Path) -> None:
    dataset = read_dataset(data / "noisy/smp2017/train.csv")
    examples = [dataset.examples[index * 7 % len(dataset.examples)] for index in range(size)]
    train, dev, labels = folder / "train.csv", folder / "dev.csv", dataset.labels()
    for path, part in ((train, examples), (dev, examples[:1])):  # with a dev file, nothing is held out of the epoch
        write_table(
            Output(path), ["text", "label"], [{"text": example.text, "label": example.label} for example in part]
        )
    texts, answers = [example.text for example in examples], [labels.index(example.label) for example in examples]
    ours = partial(tongyin.train, train, folder / "tuned", dev=dev, base=base, epochs=1, batch_size=peers.BATCH_SIZE)
    race("Fine-tuning with --plain", partial(ours, plain=True), partial(peers.fine_tune, base, texts, answers, folder))
    print_row("Fine-tuning by default", f"{seconds(ours):.1f} s")


def pretraining(texts: list[str], corpus: Path, base: Path, folder: Path) -> None:
    ours = partial(tongyin.pretrain, corpus, folder / "bert", base=base, recipe="bert", batch_size=peers.BATCH_SIZE)
    race("Pretraining", ours, partial(peers.pretrain, base, texts, folder))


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

    (on_device, taken), (in_int8, usual) = corrected("torch"), corrected("onnx")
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
    texts, base = [line[: options.characters] for line in islice(lines, options.texts)], find_model(options.base)
    with TemporaryDirectory() as name:
        folder = Path(name)
        Output(corpus := folder / "corpus.txt").write_text("\n\n".join(texts))  # each its own document
        fine_tuning(options.data, base, options.texts, folder)
        pretraining(texts, corpus, base, folder)
        for deterministic in (False, True):
            resuming(corpus, base, folder, deterministic)
        precisions(corpus, base, folder)
        correction(texts[: max(len(texts) // 50, 4)], base)


if __name__ == "__main__":
    main()
