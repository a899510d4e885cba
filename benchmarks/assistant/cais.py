"""CAIS: one model for intent and slots, beside a classifier and a tagger that were trained apart."""

import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

import tongyin
from benchmarks.assistant.baselines import MODELS, Row, train_models, write_rows
from benchmarks.harness import parser, print_header, print_row
from benchmarks.robustness.injected import trained
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise
from tongyin.text.spans import chunks

UNSEEN_CONFUSIONS = "confusion-sets/pycorrector/same_pinyin.txt"


def read_requests(path: Path) -> list[Row]:
    rows = []
    for block in path.read_text(encoding="utf-8").strip().split("\n\n"):
        *lines, intent = (line.split() for line in block.strip().splitlines())
        tokens = [line for line in lines if len(line) == 3]
        starts = [len("".join(token[0] for token in tokens[:at])) for at in range(len(tokens) + 1)]
        spans = [(starts[first], starts[last], label) for first, last, label in chunks([token[1] for token in tokens])]
        rows.append({"text": "".join(token[0] for token in tokens), "label": intent[0], "entities": spans})
    return rows


def wholly_right(intents: tongyin.Model, slots: tongyin.Model, rows: Sequence[Row]) -> tuple[float, float]:
    """In points, and the seconds that it took. One model may be both."""
    texts = [row["text"] for row in rows]
    started = time.perf_counter()
    labelled = list(intents.stream(texts))
    tagged = labelled if slots is intents else list(slots.stream(texts))
    seconds = time.perf_counter() - started
    right = 0
    for row, intent, tagging in zip(rows, labelled, tagged, strict=True):
        right += (
            intent.label == row["label"] and [(e.start, e.end, e.label) for e in tagging.entities] == row["entities"]
        )
    return 100 * right / len(rows), seconds


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--rows", type=int, help="train on a sample of so many, to save time")
    arguments.add_argument("--epochs", type=int)
    arguments.add_argument("--models", nargs="+", choices=(*MODELS, "separate"), default=(*MODELS, "separate"))
    options = arguments.parse_args()
    folder = options.out / f"cais-{options.rows or 'all'}-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    train, dev, test = (read_requests(options.data / f"cais/{part}.txt") for part in ("train", "dev", "test"))
    if options.rows:
        train = Random(0).sample(train, options.rows)
        dev = dev[: options.rows // 8]
    data = write_rows(folder / "train.jsonl", train)
    shared = ["--dev", write_rows(folder / "dev.jsonl", dev), "--seed", options.seed]
    shared += ["--epochs", options.epochs] if options.epochs else []
    joint = train_models(folder, data, [name for name in options.models if name in MODELS], *shared)
    models = {name: (tongyin.load(path),) * 2 for name, path in joint.items()}
    if "separate" in options.models:
        for task in ("classify", "ner"):
            trained(folder, task, data, "--task", task, *shared)
        models["separate"] = tongyin.load(folder / "classify"), tongyin.load(folder / "ner")
    noise = Noise(confusions=read_confusions(options.data / UNSEEN_CONFUSIONS))
    random = Random(0)
    noisy = [row | {"text": noise.apply(row["text"], 0.2, random).text} for row in test]
    print_header(["Model", "Wholly right", "At 20% noise", "Seconds"])
    for name, (intents, slots) in models.items():
        noisy_score = wholly_right(intents, slots, noisy)[0]  # first, so that the timed pass is warm
        clean_score, seconds = wholly_right(intents, slots, test)
        print_row(name, clean_score, noisy_score, seconds)


if __name__ == "__main__":
    main()
