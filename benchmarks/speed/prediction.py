"""A trained folder and its export against ONNX Runtime's own int8, on the test sentences of SMP2017."""

import sys
import time
from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from random import Random
from statistics import median

import tongyin
from benchmarks.harness import Cost, print_header, print_row, run_program, run_tongyin, score
from benchmarks.robustness.injected import PAIR, prepared, trained
from benchmarks.speed import peers, runtime_peer
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.nn.architectures import read_config
from tongyin.storage.folders import find_model
from tongyin.tasks.datasets import read_dataset

SINGLES = 200
REPEATS = 6
RUNTIME = "ONNX Runtime's own int8, sorted by length, {} layers"
RUNS = PAIR | {"fine-tuned": ["--fine-tune"]}
# The model, the format, and whether in int8.
EXPORTS: dict[str, tuple[str, str | None, bool]] = {
    "As trained": ("default", None, False),
    "ONNX int8": ("default", "onnx", True),
    "Fine-tuned": ("fine-tuned", None, False),
    "--plain, transformers": ("plain", "transformers", False),
    "transformers": ("default", "transformers", False),
}
TIMED = ("As trained", "ONNX int8")


def sentences(data: Path) -> list[str]:
    """Return those of the test set, several times over. Nothing caches answers."""
    return [example.text for example in read_dataset(data / "noisy/smp2017/test.csv").examples] * REPEATS


def exported(data: Path, out: Path, title: str, name: str = "smp2017") -> Path:
    """What is missing is trained or exported first."""
    model, kind, int8 = EXPORTS[title]
    _, folder, arguments = prepared(data, out, name, 0)
    trained(folder, model, *arguments, *RUNS[model])
    if kind is None:
        return folder / model
    made = folder / f"{model}-{kind}{'-int8' * int8}"
    if not made.exists():
        tongyin.export(folder / model, made, format=kind, int8=int8)
    return made


def _latency(predict: Callable[[list[str]], object], texts: list[str]) -> float:
    """The median, in milliseconds."""
    taken = []
    for text in Random(0).sample(sorted(set(texts)), SINGLES):
        started = time.perf_counter()
        predict([text])
        taken.append(1000 * (time.perf_counter() - started))
    return median(taken)


def prediction(data: Path, out: Path, rounds: int, with_pipeline: bool) -> None:
    """The rows take turns and each keeps its fastest round, so that a slow spell of the machine decides nothing."""
    models = {title: exported(data, out, title) for title in TIMED}
    texts = sentences(data)
    # The peers run the base, as a fine-tuned model does. Their speed does not depend on what its weights have learnt.
    source = find_model(DEFAULT_BASE)
    depths = [read_config(each)["num_hidden_layers"] for each in (source, models["As trained"])]
    quantised = {layers: out / "speed" / f"runtime-int8-{layers}" for layers in depths}
    for layers, folder in quantised.items():
        if not folder.exists():
            runtime_peer.quantise(source, folder, layers)
    file = out / "sentences.txt"
    Output(file).write_text("\n".join(texts))
    by_length = out / "sentences-by-length.txt"
    Output(by_length).write_text("\n".join(sorted(texts, key=len)))

    def one_round() -> Iterator[tuple[str, Cost, float]]:
        if with_pipeline:
            cost = run_program(sys.executable, peers.__file__, source, by_length)
            yield "transformers `pipeline`, sorted by length", cost, _latency(peers.classifier(source), texts)
        for layers, folder in quantised.items():
            cost = run_program(sys.executable, runtime_peer.__file__, folder, file)
            yield RUNTIME.format(layers), cost, _latency(runtime_peer.classifier(folder), texts)
        for title, folder in models.items():
            yield title, run_tongyin("predict", folder, "--input", file), _latency(tongyin.load(folder).predict, texts)

    costs: dict[str, Cost] = {}
    latencies: dict[str, float] = {}
    for _ in range(rounds):
        for title, cost, latency in one_round():
            costs[title] = min(cost, costs.get(title, cost), key=attrgetter("minutes"))
            latencies[title] = min(latency, latencies.get(title, latency))

    print_header([f"{len(texts):,} sentences, with start-up", "Seconds", "Speed", "GB", "One sentence, ms", "Speed"])
    peer = RUNTIME.format(depths[0])
    for title, cost in costs.items():
        gains = f"{costs[peer].minutes / cost.minutes:.1f}×", f"{latencies[peer] / latencies[title]:.1f}×"
        print_row(title, 60 * cost.minutes, gains[0], f"{cost.gigabytes:.2f}", latencies[title], gains[1])
    print_header(["From start to one answer", "Seconds", "GB"])
    commands = {title: ("predict", folder) for title, folder in models.items()} | {"correct": ("correct",)}
    for title, command in commands.items():
        cost = min((run_tongyin(*command, "今天天汽很好") for _ in range(rounds + 1)), key=attrgetter("minutes"))
        print_row(title, 60 * cost.minutes, f"{cost.gigabytes:.2f}")


def memory(data: Path, out: Path) -> None:
    folder = exported(data, out, "ONNX int8")
    texts = Random(0).sample(sentences(data), 1000)
    print_header(["Sentences in a CSV file", "Peak GB of the int8 export"])
    for times in (1, 10):
        file = out / "sentences.csv"
        write_table(Output(file), ["text"], [{"text": text} for text in texts * times])
        print_row(times * len(texts), f"{run_tongyin('predict', folder, '--input', file).gigabytes:.2f}")


def export_quality(data: Path, out: Path, suites: list[str]) -> None:
    for name in suites:
        suite = prepared(data, out, name, 0)[0]
        titles = ["Clean", "20%", "50%"]
        tests = [read_dataset(suite.tests[title]).examples for title in titles]
        print_header([name, *titles])
        for title in EXPORTS:
            model = tongyin.load(exported(data, out, title, name))
            print_row(title, *(score(model, examples, "accuracy") for examples in tests))
