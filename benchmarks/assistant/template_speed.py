"""How long templates take to load and to answer, beside hassil, and how that grows with the templates."""

import json
import time
from collections.abc import Sequence
from typing import Any

import hassil
import numpy as np

import tongyin
from benchmarks.assistant.home_requests import CONTEXT, NAMES, TEMPLATES, listed_requests, written_requests
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.demo.baselines import slot_lists

COPIES = 10
LONG_REQUESTS = {
    "Twelve commands": "打开卧室的灯关闭厨房的灯" * 6,
    "Twelve, and a word left over": "打开卧室的灯关闭厨房的灯" * 5 + "打开卧室的灯关闭厨房西瓜",
    "Repairs and targets": "打开卧室和厨房的灯，不对，关闭客厅和走廊的西瓜，" * 3 + "打开电视和西瓜吧",
}


def milliseconds(answer: Any, texts: Sequence[str]) -> np.ndarray:
    times = []
    for text in texts:
        started = time.perf_counter()
        answer(text)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times)


def multiplied(templates: dict[str, Any]) -> dict[str, Any]:
    """Return ten times the templates. Each copy ends in a word of its own, so all of them fit until a request's end."""
    intents = dict(templates["intents"])
    for word in ("红茶", "绿茶", "牛奶", "面包", "米饭", "鸡蛋", "土豆", "白菜", "玉米")[: COPIES - 1]:
        for name, intent in templates["intents"].items():
            blocks = [block | {"sentences": [each + word for each in block["sentences"]]} for block in intent["data"]]
            intents[name + word] = {"data": blocks}
    return templates | {"intents": intents}


def main() -> None:
    data = parser(__doc__).parse_args().data
    command = ("predict", data / TEMPLATES, "打开客听的灯", "--hotwords", data / NAMES)
    run_tongyin(*command)  # the first run of all builds the tables of words
    cost = run_tongyin(*command)
    print(f"The command answers in {60 * cost.minutes:.1f} s and {1000 * cost.gigabytes:.0f} MB.")
    templates = json.loads((data / TEMPLATES).read_bytes())
    ours = tongyin.load(templates, hotwords=data / NAMES)
    intents = hassil.Intents.from_dict(templates)
    lists = slot_lists(tongyin.Hotwords(data / NAMES))
    readers = {
        "tongyin": lambda text: ours.predict(text, context=CONTEXT),
        "hassil": lambda text: hassil.recognize_best(
            text, intents, lists, intent_context=CONTEXT, best_slot_name="name"
        ),
    }
    sets = {title: [each.text for each in own] for title, own in listed_requests(data, "score").items()}
    sets["MASSIVE"] = [each.text for each in written_requests(data, "score")]
    print_header(["Mean and 99th percentile, in ms", *readers])
    for title, texts in sets.items():
        for answer in readers.values():
            answer(texts[0])
        times = [milliseconds(answer, texts) for answer in readers.values()]
        print_row(title, *(f"{each.mean():.1f}, {np.percentile(each, 99):.0f}" for each in times))
    many = tongyin.load(multiplied(templates), hotwords=data / NAMES)
    print_header(["About 72 syllables, in ms", "700 templates", "7,000 templates"])
    for title, text in LONG_REQUESTS.items():
        print_row(title, *(f"{milliseconds(each.predict, [text] * 3).mean():.0f}" for each in (ours, many)))


if __name__ == "__main__":
    main()
