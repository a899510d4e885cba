"""Pretraining against the transformers Trainer: one epoch of the same lines, at the same batch size."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import tongyin
from benchmarks.harness import print_header, print_row
from benchmarks.speed import peers
from benchmarks.speed.peak import BASE_OPERATIONS, matrix_peak, seconds, tokens_of
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.files import read_lines
from tongyin.io.outputs import Output
from tongyin.nn.hardware import Hardware
from tongyin.storage.folders import find_model

LENGTH = 126


def pretraining(data: Path, folder: Path, scale: int) -> None:
    lines = filter(None, read_lines(data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt"))
    texts = [line[:LENGTH] for line in islice(lines, 256 * scale)]
    base = find_model(DEFAULT_BASE)
    corpus = folder / "corpus.txt"
    Output(corpus).write_text("\n\n".join(texts))  # each a document, so that none are joined
    hardware = Hardware.detect()
    runs: dict[str, Callable[[], object]] = {
        title: partial(peers.pretrain, base, texts, folder, **options)
        for title, options in peers.trainers(hardware.precision).items()
    }
    runs["tongyin pretrain --recipe bert"] = partial(
        tongyin.pretrain, corpus, folder / "ours", recipe="bert", epochs=1, batch_size=peers.BATCH_SIZE
    )
    times = list(map(seconds, runs.values()))
    peak = matrix_peak(hardware)
    work = 3 * BASE_OPERATIONS * tokens_of(texts)
    print_header([f"On {hardware}", "Seconds", "Speed", f"Share of {peak / 1e9:,.0f} GFLOP/s"])
    for title, taken in zip(runs, times, strict=True):
        print_row(title, taken, f"{times[0] / taken:.2f}×", f"{work / taken / peak:.0%}")
