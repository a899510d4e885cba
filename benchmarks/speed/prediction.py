"""Exports against the transformers pipeline and ONNX Runtime's own int8, on the sentences of SMP2017."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median

import tongyin
from benchmarks.harness import Cost, print_header, print_row, run_program, run_tongyin, score
from benchmarks.robustness.injected import prepared, trained
from benchmarks.speed import peers, runtime_peer
from tongyin.formats.files import write_text
from tongyin.formats.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset

SINGLES = 200


def sentences(data: Path) -> list[str]:
    files = (data / f"noisy/smp2017/{name}.csv" for name in ("train", "dev", "test"))
    return [example.text for path in files for example in read_dataset(path).examples]


def exports(data: Path, out: Path, name: str = "smp2017") -> dict[str, Path]:
    """Of the default model of robustness.py, and of its student."""
    suite, folder, arguments = prepared(data, out, name, 0)
    trained(folder, "default", *arguments)
    if not (folder / "student").exists():
        run_tongyin("distill", folder / "default", suite.train, "--out", folder / "student")
    made = {"PyTorch": folder / "default"}
    for title, (model, kind, int8) in {
        "transformers export": ("default", "transformers", False),
        "ONNX": ("default", "onnx", False),
        "ONNX int8": ("default", "onnx", True),
        "Student of 4 layers, ONNX int8": ("student", "onnx", True),
    }.items():
        made[title] = folder / f"{model}-{kind}{'-int8' * int8}"
        if not made[title].exists():
            tongyin.export(folder / model, made[title], format=kind, int8=int8)
    return made


def _latency(predict: Callable[[list[str]], object], texts: list[str]) -> float:
    """The median, in milliseconds."""
    taken = []
    for text in texts[:: len(texts) // SINGLES]:
        started = time.perf_counter()
        predict([text])
        taken.append(1000 * (time.perf_counter() - started))
    return median(taken)


def prediction(data: Path, out: Path) -> None:
    models, texts = exports(data, out), sentences(data)
    source = models.pop("transformers export")
    if not (quantised := source.with_name("runtime-int8")).exists():
        runtime_peer.quantise(source, quantised)
    write_text(file := out / "sentences.txt", "\n".join(texts))
    write_text(by_length := out / "sentences-by-length.txt", "\n".join(sorted(texts, key=len)))
    peer = run_program(sys.executable, peers.__file__, source, file)
    peer_latency = _latency(peers.classifier(source), texts)

    def row(title: str, cost: Cost, latency: float) -> None:
        gains = f"{peer.minutes / cost.minutes:.1f}×", f"{peer_latency / latency:.1f}×"
        print_row(title, 60 * cost.minutes, gains[0], f"{cost.gigabytes:.2f}", latency, gains[1])

    print_header([f"{len(texts):,} sentences, with start-up", "Seconds", "Speed", "GB", "One sentence, ms", "Speed"])
    row("Pipeline, batch 32", peer, peer_latency)
    row("Pipeline, sorted by length", run_program(sys.executable, peers.__file__, source, by_length), peer_latency)
    cost = run_program(sys.executable, runtime_peer.__file__, quantised, file)
    row("ONNX Runtime's own int8, sorted by length", cost, _latency(runtime_peer.classifier(quantised), texts))
    for title, folder in models.items():
        row(title, run_tongyin("predict", folder, "--input", file), _latency(tongyin.load(folder).predict, texts))


def memory(data: Path, out: Path) -> None:
    folder, texts = exports(data, out)["ONNX int8"], Random(0).sample(sentences(data), 1000)
    print_header(["Sentences in a CSV file", "Peak GB of the int8 export"])
    for times in (1, 10):
        write_table(file := out / "sentences.csv", ["text"], [{"text": text} for text in texts * times])
        print_row(times * len(texts), f"{run_tongyin('predict', folder, '--input', file).gigabytes:.2f}")


def export_quality(data: Path, out: Path, suites: list[str]) -> None:
    for name in suites:
        suite, titles = prepared(data, out, name, 0)[0], ["Clean", "20%", "50%"]
        tests = [read_dataset(suite.tests[title]).examples for title in titles]
        print_header([name, *titles])
        for title, folder in exports(data, out, name).items():
            model = tongyin.load(folder)
            print_row(title, *(score(model, examples, "accuracy") for examples in tests))
