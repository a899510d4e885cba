"""Commands from models that were trained on logs with default settings: the share of wholly right lists."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

import tongyin
from benchmarks.assistant.baselines import Row, write_rows
from benchmarks.assistant.cais import read_requests
from benchmarks.assistant.calibration import plot_calibration, print_calibration
from benchmarks.assistant.catslu import read_dialogues
from benchmarks.assistant.home_requests import JOINTS
from benchmarks.datasets.suites import PYCORRECTOR
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise
from tongyin.tasks.datasets import TASKS, read_dataset
from tongyin.tasks.nlu import has_right_commands

MADE_UP = 200
HELD_OUT = 1000
PLACES = "real-errors/catslu-map/lexicon/poi_name.txt"
# No list of tongyin's is meant to hold all of these.
NO_ORDERS = (
    *("别{}", "不要{}", "用不着{}", "犯不上{}", "谁让你{}"),
    *("{}算了", "{}，不用了", "{}等等先别", "{}当我没说"),
    *("一会儿再{}", "待会{}", "等我到家再{}", "回头{}"),
)


class Parts(NamedTuple):
    train: list[Row]
    dev: list[Row]
    test: list[Row]


def mac_slu(data: Path) -> Parts:
    """Its test rows are not to be had, so its dev rows are scored, and the last training rows are held out."""
    known, test = (list(_mac_slu_rows(data / f"mac-slu/{name}.jsonl")) for name in ("train", "dev"))
    Random(0).shuffle(known)
    return Parts(known[:-HELD_OUT], known[-HELD_OUT:], test)


def _mac_slu_rows(path: Path) -> Iterator[Row]:
    """A label is the domain and the slot named `intent`. The data set's own clauses are given where they line up."""
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        meanings = list(row["semantics"].values())
        texts = row["split_sens"] if len(row["split_sens"]) == len(meanings) else [None] * len(meanings)
        commands = []
        for meaning, text in zip(meanings, texts, strict=True):
            for domain, slots in meaning.items():
                intents = [each["value"] for each in slots if each["name"] == "intent"]
                named = (each for each in slots if each["name"] != "intent" and str(each["value"]).strip())
                values = [{"label": each["name"], "value": each["value"]} for each in named]
                commands.append({"label": "/".join([domain, *intents[:1]]), "slots": values, "text": text})
        yield {"text": row["query"], "commands": commands}


def catslu(data: Path) -> Parts:
    """CATSLU has no intents, so every request has the same one."""
    known, test = (read_dialogues(data / f"real-errors/catslu-map/{name}.json") for name in ("train", "development"))
    parts = [dialogue for at, dialogue in enumerate(known) if at % 10], known[::10], test
    return Parts(*([r | {"label": "map" if r["slots"] else "out_of_scope"} for r in chain(*part)] for part in parts))


def cais(data: Path) -> Parts:
    return Parts(*(read_requests(data / f"cais/{part}.txt") for part in Parts._fields))


SETS = {"MAC-SLU": mac_slu, "CAIS": cais, "CATSLU": catslu}


def as_command(row: Row) -> Row:
    slots = [{"label": label, "value": row["text"][start:end]} for start, end, label in row["entities"]]
    return {"label": row["label"], "slots": slots}


def requests_of(name: str, rows: list[Row], data: Path) -> dict[str, list[Row]]:
    random = Random(0)
    rows = [row for row in rows if row["text"]]
    sets = {"As logged": rows}
    if name == "MAC-SLU":
        noise = Noise(confusions=read_confusions(data / PYCORRECTOR))
        sets["With a command"] = [row for row in rows if row["commands"]]
        sets["With several"] = [row for row in rows if len(row["commands"]) > 1]
        sets["20% homophones"] = [row | {"text": noise.apply(row["text"], 0.2, random).text} for row in rows]
    if name == "CAIS":
        pairs = [random.sample(rows, 2) for _ in range(10 * MADE_UP)]
        for title, is_same in (("Two commands of two intents", False), ("Two commands of one intent", True)):
            own = [(a, b) for a, b in pairs if (a["label"] == b["label"]) == is_same][:MADE_UP]
            sets[title] = [
                {"text": a["text"] + random.choice(JOINTS) + b["text"], "commands": [as_command(a), as_command(b)]}
                for a, b in own
            ]
        chosen = random.sample(rows, MADE_UP)
        sets["No order"] = [{"text": random.choice(NO_ORDERS).format(row["text"]), "commands": []} for row in chosen]
    if name == "CATSLU":
        sets["With its list of places"] = rows
    return sets


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("dev", "test"), default="test")
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--plot", type=Path, help="an SVG file for the calibration")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    curves: dict[str, Any] = {}
    for name in options.sets:
        parts = SETS[name](options.data)
        folder = options.out / f"commands-{name}"
        if not folder.exists():
            train = write_rows(options.out / f"{name}-train.jsonl", parts.train)
            dev = write_rows(options.out / f"{name}-dev.jsonl", parts.dev)
            cost = run_tongyin("train", train, "--dev", dev, "--out", folder, "--resume")
            print(f"Training took {cost.minutes:.1f} minutes and {cost.gigabytes:.1f} GB.")
        model = tongyin.load(folder)
        print_header([name, "Number", "Right", "Wrong commands", "Right suggestions", "Label and entities right"])
        for title, rows in requests_of(name, getattr(parts, options.part), options.data).items():
            examples = read_dataset(rows).examples
            places = tongyin.Hotwords(options.data / PLACES) if "list" in title else None
            results: list[Any] = model.predict([row["text"] for row in rows], hotwords=places)
            right = list(map(has_right_commands, examples, results))
            wrong = [bool(result.commands) and not is_right for result, is_right in zip(results, right, strict=True)]
            asked = [replace(each, commands=each.suggestions) for each in results]
            suggested = [bool(r.commands) and has_right_commands(e, r) for e, r in zip(examples, asked, strict=True)]
            plain = (
                "" if "commands" in rows[0] else 100 * TASKS["nlu"].score(examples, results).score("request_accuracy")
            )
            print_row(title, len(rows), *(100 * np.mean(each) for each in (right, wrong, suggested)), plain)
            curves.setdefault(name, [(r.confidence, ok) for r, ok in zip(results, right, strict=True) if r.commands])
        print_calibration(curves[name])
    if options.plot:
        plot_calibration(curves, options.plot)


if __name__ == "__main__":
    main()
