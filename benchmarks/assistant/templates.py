"""A model trained from Home Assistant's templates and names alone, beside hassil: the share of wholly right answers."""

import csv
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import hassil
import matplotlib
import numpy as np
from matplotlib.figure import Figure

import tongyin
from benchmarks.assistant.home_requests import Answer, answer_of, home_requests
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.demo.baselines import by_syllables
from tongyin.io.outputs import Output
from tongyin.text.script import simplified

SURE = 0.9
JUDGED = "home-assistant-confidences.json"  # for the plot that `commands` draws
BANDS = (0, 0.5, 0.7, 0.9, 0.97, 1.01)
TEMPLATES, NAMES = "home-assistant/zh-CN-templates.json", "home-assistant/zh-CN-names.csv"


def trained(data: Path, out: Path) -> Path:
    if not (folder := out / "home-assistant").exists():
        cost = run_tongyin("train", data / TEMPLATES, "--hotwords", data / NAMES, "--out", folder)
        print(f"Training took {cost.minutes:.1f} minutes and {cost.gigabytes:.1f} GB.")
    return folder


def with_hassil(data: Path, fold: Callable[[str], str]) -> Callable[[str], Answer]:
    """As Home Assistant calls it, with the speaker's room as context."""
    intents = hassil.Intents.from_dict(
        json.loads(fold(json.dumps(json.loads((data / TEMPLATES).read_bytes()), ensure_ascii=False)))
    )
    with (data / NAMES).open(encoding="utf-8") as file:
        names = list(csv.DictReader(file))
    lists: dict[str, Any] = {
        label: hassil.TextSlotList.from_tuples(
            [
                (fold(row["name"]), row["name"], {"domain": row["domain"]} if row["domain"] else {})
                for row in names
                if row["label"] == label
            ],
            allow_template=False,
        )
        for label in {row["label"] for row in names}
    }

    def answer(text: str) -> Answer:
        folded = fold(text := simplified(text))
        result = hassil.recognize_best(folded, intents, lists, intent_context={"area": "here"}, best_slot_name="name")
        if result is None:
            return []

        def value(entity: Any) -> Any:
            start = folded.find(entity.value.strip()) if entity.is_wildcard else -1
            return text[start : start + len(entity.value.strip())] if start >= 0 else entity.value

        slots = {name: value(entity) for name, entity in result.entities.items() if entity.value != "here"}
        return answer_of([(result.intent.name, slots)])

    return answer


def plot_calibration(curves: dict[str, Sequence[tuple[float, bool]]], path: Path) -> None:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="#999999", label="Perfect calibration")
    for (title, judged), colour in zip(curves.items(), ("#0072b2", "#d55e00", "#009e73"), strict=False):
        means, right, counts = np.array(calibration(judged)).T
        centre = (right * counts + 2) / (counts + 4)  # so that a band that is all right still has an interval
        axes.errorbar(means, right, np.sqrt(centre * (1 - centre) / (counts + 4)), fmt="o-", color=colour, label=title)
    axes.set(xlabel="Confidence", ylabel="Share that was wholly right", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def calibration(judged: Sequence[tuple[float, bool]]) -> list[tuple[float, float, int]]:
    confidences, right = np.array(judged, float).T
    bands = np.digitize(confidences, BANDS)
    return [
        (confidences[bands == b].mean(), right[bands == b].mean(), int((bands == b).sum())) for b in np.unique(bands)
    ]


def print_calibration(judged: Sequence[tuple[float, bool]]) -> None:
    sure = [is_right for confidence, is_right in judged if confidence >= SURE]
    print(f"Of {len(judged)} with a command, {len(sure)} had {SURE} or more, of which {sure.count(False)} were wrong.")
    print(", ".join(f"{mean:.2f} is right in {right:.0%} of {count}" for mean, right, count in calibration(judged)))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    arguments.add_argument("--mistakes", action="store_true", help="print each, and leave hassil out")
    options = arguments.parse_args()
    model, sets = tongyin.load(trained(options.data, options.out)), home_requests(options.data, options.part)
    peers = {"hassil": with_hassil(options.data, str), "hassil on syllables": with_hassil(options.data, by_syllables())}
    sets["Paraphrases"] = [each for each in sets["Paraphrases"] if not peers["hassil"](each.text)]
    peers, judged = {} if options.mistakes else peers, []
    print_header(["Requests", "Number", "tongyin", *peers])
    for title, requests in sets.items():
        results: list[Any] = list(model.stream([each.text for each in requests]))
        answers = [answer_of((each.label, each.slots) for each in result.commands) for result in results]
        are_right = [answer == each.commands for answer, each in zip(answers, requests, strict=True)]
        judged += [(r.confidence, is_right) for r, is_right in zip(results, are_right, strict=True) if r.commands]
        others = (100 * np.mean([peer(each.text) == each.commands for each in requests]) for peer in peers.values())
        print_row(title, len(requests), 100 * np.mean(are_right), *others)
        for request, result, answer in zip(requests, results, answers, strict=True) if options.mistakes else ():
            if answer != request.commands:
                print(f"  {request.text} {result.confidence:.2f} {answer} for {request.commands}")
    print_calibration(judged)
    started = time.perf_counter()
    for request in sets["Clean"]:
        model.predict(request.text)
    print(f"One request takes {1000 * (time.perf_counter() - started) / len(sets['Clean']):.1f} ms.")
    Output(options.out / JUDGED).write_text(json.dumps(judged))


if __name__ == "__main__":
    main()
