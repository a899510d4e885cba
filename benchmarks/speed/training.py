"""Training against the transformers Trainer: one epoch of the same sentences, at the same batch size."""

import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from random import Random

import torch

import tongyin
from benchmarks.harness import print_header, print_row
from benchmarks.speed import peers
from tongyin.defaults import DEFAULT_BASE
from tongyin.formats.files import read_lines, write_text
from tongyin.formats.tables.writing import write_table
from tongyin.model.hardware import Hardware
from tongyin.storage.folders import find_model
from tongyin.tasks.datasets import read_dataset

# Two operations for each weight of BERT-base's layers, forwards, and twice that backwards.
OPERATIONS_PER_TOKEN = 6 * 85e6
PRETRAINING_LENGTH = 126


def matrix_peak(hardware: Hardware) -> float:
    """Operations a second in the best of several large products."""
    size = 2048 if hardware.device.type == "cpu" else 8192
    square = torch.randn(size, size, device=hardware.device, dtype=torch.bfloat16 if hardware.bfloat16 else None)
    return 2 * size**3 / min(_seconds(lambda: (square @ square)[0, 0].item()) for _ in range(10))


def _seconds(run: Callable[[], object]) -> float:
    started = time.monotonic()
    run()
    return time.monotonic() - started


def _compare(title: str, texts: list[str], peer: Callable[..., None], ours: dict[str, Callable[[], object]]) -> None:
    hardware = Hardware.detect()
    tuned = {"bf16": hardware.bfloat16, "train_sampling_strategy": "group_by_length"}
    runs = {"Trainer, as it comes": peer, "Trainer, our precision and batches by length": lambda: peer(**tuned), **ours}
    seconds, peak = {name: _seconds(run) for name, run in runs.items()}, matrix_peak(hardware)
    work = OPERATIONS_PER_TOKEN * sum(len(text) + 2 for text in texts)
    print_header([f"{title}, on {hardware}", "Seconds", "Speed", f"Share of {peak / 1e9:,.0f} GFLOP/s"])
    for name, taken in seconds.items():
        print_row(name, taken, f"{seconds['Trainer, as it comes'] / taken:.2f}×", f"{work / taken / peak:.0%}")


def fine_tuning(data: Path, folder: Path, scale: int) -> None:
    dataset, base = read_dataset(data / "noisy/smp2017/train.csv"), find_model(DEFAULT_BASE)
    examples, labels = Random(0).sample(dataset.examples, 1280) * scale, dataset.labels()
    train, dev = folder / "train.csv", folder / "dev.csv"
    for path, part in ((train, examples), (dev, examples[:1])):  # with a dev file, nothing is held out of the epoch
        write_table(path, ["text", "label"], [{"text": example.text, "label": example.label} for example in part])
    texts, answers = [example.text for example in examples], [labels.index(example.label) for example in examples]

    def ours(plain: bool) -> Callable[[], object]:
        return lambda: tongyin.train(
            train, folder / "ours", dev=dev, plain=plain, epochs=1, batch_size=peers.BATCH_SIZE
        )

    runs = {"tongyin train --plain": ours(True), "tongyin train, which also reads a noisy copy": ours(False)}
    _compare("Fine-tuning", texts, lambda **options: peers.fine_tune(base, texts, answers, folder, **options), runs)


def pretraining(data: Path, folder: Path, scale: int) -> None:
    lines = filter(None, read_lines(data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt"))
    texts, base = [line[:PRETRAINING_LENGTH] for line in islice(lines, 256 * scale)], find_model(DEFAULT_BASE)
    write_text(corpus := folder / "corpus.txt", "\n\n".join(texts))  # each a document, so that none are joined

    def ours() -> None:
        tongyin.pretrain(corpus, folder / "ours", recipe="bert", epochs=1, batch_size=peers.BATCH_SIZE)

    runs: dict[str, Callable[[], object]] = {"tongyin pretrain --recipe bert": ours}
    _compare("Pretraining", texts, lambda **options: peers.pretrain(base, texts, folder, **options), runs)
