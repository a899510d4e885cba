"""Commands from models that were trained on logs alone: single requests, pairs, negations, and the calibration."""

from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import tongyin
from benchmarks.assistant.baselines import Row, write_rows
from benchmarks.assistant.cais import read_requests
from benchmarks.assistant.calibration import plot_calibration, print_calibration
from benchmarks.assistant.catslu import read_dialogues
from benchmarks.assistant.home_requests import JOINTS
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.tasks.examples import Slot
from tongyin.tasks.ner import comparable_values

LAYERS, EPOCHS, MADE_UP = 4, 2, 200
NEGATIONS = ("别", "不要", "不用", "先别", "请不要", "我不想", "千万别", "不需要", "先不", "你别")
LISTED, PLACES = "With the list of places", "real-errors/catslu-map/lexicon/poi_name.txt"

Answer = list[tuple[str, set[Slot]]]


def catslu(data: Path) -> list[list[Row]]:
    """CATSLU has no intents, so every request has the same one."""
    known, test = (read_dialogues(data / f"real-errors/catslu-map/{name}.json") for name in ("train", "development"))
    parts = [dialogue for at, dialogue in enumerate(known) if at % 10], known[::10], test
    return [[row | {"label": "map" if row["slots"] else "out_of_scope"} for row in chain(*part)] for part in parts]


def cais(data: Path) -> list[list[Row]]:
    train, dev, test = (read_requests(data / f"cais/{part}.txt") for part in ("train", "dev", "test"))
    return [Random(0).sample(train, 4000), dev[:500], test]


def wanted(row: Row) -> Answer:
    slots = [Slot(each["label"], each["value"]) for each in row.get("slots", ())]
    slots += [Slot(label, row["text"][start:end]) for start, end, label in row.get("entities", ())]
    return [] if row["label"] == "out_of_scope" else [(row["label"], comparable_values(slots))]


def given(result: Any, label: str, start: int, end: int) -> tuple[str, set[Slot]]:
    """The logs hold words, so the words of each value are compared."""
    within = (each for each in result.entities if start <= each.start < end)
    return label, comparable_values(Slot(each.label, each.restored) for each in within)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("dev", "test"), default="test")
    arguments.add_argument("--sets", nargs="+", choices=("CAIS", "CATSLU"), default=("CAIS", "CATSLU"))
    arguments.add_argument("--plot", type=Path, help="an SVG file")
    options, curves = arguments.parse_args(), dict[str, Any]()
    for name in options.sets:
        train, dev, test = {"CAIS": cais, "CATSLU": catslu}[name](options.data)
        if not (folder := options.out / f"commands-{name}").exists():
            options.out.mkdir(parents=True, exist_ok=True)
            data, held_out = (
                write_rows(options.out / f"{name}-{at}.jsonl", rows) for at, rows in enumerate((train, dev))
            )
            run_tongyin("train", data, "--dev", held_out, "--out", folder, "--layers", LAYERS, "--epochs", EPOCHS)
        model, random, rows = tongyin.load(folder), Random(0), test if options.part == "test" else dev
        sets = {"As logged": [(row["text"], wanted(row)) for row in rows if row["text"]]}
        if name == "CAIS":  # CATSLU's turns are mostly bare answers, which are neither joined nor negated
            pairs = [random.sample(rows, 2) for _ in range(10 * MADE_UP)]
            for title, is_same in (("Two commands of two intents", False), ("Two commands of one intent", True)):
                own = [(a, b) for a, b in pairs if (a["label"] == b["label"]) == is_same][:MADE_UP]
                sets[title] = [(a["text"] + random.choice(JOINTS) + b["text"], wanted(a) + wanted(b)) for a, b in own]
            sets["Negated"] = [(random.choice(NEGATIONS) + row["text"], []) for row in random.sample(rows, MADE_UP)]
        else:  # the data set's own list holds the answers, as a user's list of contacts or stops would
            sets[LISTED] = sets["As logged"]
        print_header([name, "Number", "Commands right", "Label and entities right"])
        for title, requests in sets.items():
            places = tongyin.Hotwords(options.data / PLACES) if title == LISTED else None
            results: list[Any] = list(model.stream([text for text, _ in requests], hotwords=places))
            judged, plain = [], []
            for result, (text, answer) in zip(results, requests, strict=True):
                commands = [given(result, each.label, each.start, each.end) for each in result.commands]
                judged.append((result.confidence, commands == answer))
                plain.append([given(result, result.label, 0, len(text))] * (result.label != "out_of_scope") == answer)
            print_row(title, len(requests), 100 * np.mean([right for _, right in judged]), 100 * np.mean(plain))
            curves.setdefault(name, [each for each, result in zip(judged, results, strict=True) if result.commands])
        print_calibration(curves[name])
    if options.plot:
        plot_calibration(curves, options.plot)


if __name__ == "__main__":
    main()
