"""Requests for Home Assistant's Mandarin templates. Each is in one half, `tune` or `score`, by what was said.

paraphrases.tsv is model-written and model-labelled. Pairs and negations are put together from the published tests.
"""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from zlib import crc32

from benchmarks.datasets.suites import PYCORRECTOR
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise

PAIRS, NOISE = 200, 0.1
# The templates have the weather and the time, and answer greetings and a few requests to play something.
SHARED_DOMAINS = ("weather", "datetime", "chat")
JOINTS = ("", "", "", "，", "然后", "，然后", "再", "并且", "顺便")
NEGATIONS = ("别", "不要", "不用", "先别", "请不要", "我不想", "千万别", "不需要", "先不", "你别")
_NEGATED = (
    "HassTurnO",
    "HassLightSet",
    "HassClimateSet",
    "HassSet",
    "HassCancel",
    "HassPause",
    "HassVacuum",
    "HassFan",
)

Answer = list[tuple[str, dict[str, str]]]


class Request(NamedTuple):
    text: str
    commands: Answer


def answer_of(commands: Iterable[tuple[str, dict[str, Any]]]) -> Answer:
    """The tests give `domain` only sometimes."""

    def spelt(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    return [(label, {k: spelt(value) for k, value in slots.items() if k != "domain"}) for label, slots in commands]


def is_in(part: str, text: str) -> bool:
    return crc32(text.encode()) % 2 == (part == "score")


def home_requests(data: Path, part: str) -> dict[str, list[Request]]:
    def read(name: str, said: str) -> list[Request]:
        rows = map(json.loads, (data / "home-assistant" / name).read_text(encoding="utf-8").splitlines())
        return [Request(r["text"], answer_of([(r["label"], r["slots"])])) for r in rows if is_in(part, r[said])]

    clean, random = read("zh-CN-tests.jsonl", "text"), Random(0)
    # The published list of homophones is never tuned on.
    noise = Noise(confusions=read_confusions(data / PYCORRECTOR)) if part == "score" else Noise()
    free = ("message", "conversation_command")  # such text would take in whatever stands beside it
    joinable = [each for each in clean if each.commands[0][0] not in ("HassRespond", "HassNevermind")]
    joinable = [each for each in joinable if each.commands[0][1].keys().isdisjoint(free)]
    pairs = (random.sample(joinable, 2) for _ in range(PAIRS))
    with Path(__file__).with_name("paraphrases.tsv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if is_in(part, row["text"])]
    with (data / f"noisy/smp2017/{'test' if part == 'score' else 'dev'}.csv").open(encoding="utf-8-sig") as file:
        others = [Request(row["text"], []) for row in csv.DictReader(file) if row["label"] not in SHARED_DOMAINS]
    return {
        "Clean": clean,
        "10% homophones": [each._replace(text=noise.apply(each.text, NOISE, random).text) for each in clean],
        "Heard": read("zh-CN-heard.jsonl", "transcript"),
        "Paraphrases": [
            Request(row["text"], [(row["label"], dict(slot.split("=") for slot in row["slots"].split()))])
            for row in rows
        ],
        "Two commands": [Request(a.text + random.choice(JOINTS) + b.text, a.commands + b.commands) for a, b in pairs],
        "Negated": [
            Request(random.choice(NEGATIONS) + each.text, [])
            for each in clean
            if each.commands[0][0].startswith(_NEGATED)
        ],
        "Other domains": others,
    }
