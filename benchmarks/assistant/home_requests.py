"""Requests for Home Assistant's Mandarin templates, each in one of two parts: `tune` or `score`.

Home Assistant's own sentences are parted by what was said. MASSIVE's training rows are for tuning, and its dev rows for
scoring. paraphrases.tsv is model-written and model-labelled, and only the calibrator is fitted on it.
"""

import csv
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from zlib import crc32

import hassil

import tongyin
from benchmarks.datasets.suites import PYCORRECTOR
from tongyin.demo.baselines import slot_lists
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise

TEMPLATES = "home-assistant/zh-CN-templates.json"
NAMES = "home-assistant/zh-CN-names.csv"
CONTEXT = {"area": "the speaker's room"}
PAIRS = 200
NOISE = 0.1
JOINTS = ("", "", "", "，", "然后", "，然后", "再", "并且", "顺便")
_VOLUME = ("HassSetVolume", "HassSetVolumeRelative")
# MASSIVE's labels that a home might serve, with the intents that would be right for each.
FOR_A_HOME = {
    "iot_hue_lighton": ("HassTurnOn", "HassLightSet"),
    "iot_hue_lightoff": ("HassTurnOff",),
    "iot_hue_lightchange": ("HassLightSet",),
    "iot_cleaning": ("HassVacuumStart", "HassVacuumCleanArea", "HassVacuumReturnToBase"),
    "audio_volume_up": _VOLUME,
    "audio_volume_down": _VOLUME,
    "audio_volume_mute": ("HassMediaPlayerMute", "HassMediaPlayerUnmute", "HassMediaPause"),
    "datetime_query": ("HassGetCurrentTime", "HassGetCurrentDate"),
    "weather_query": ("HassGetWeather", "HassClimateGetTemperature"),
}
FOREIGN = (
    "cooking_recipe",
    "email_query",
    "email_querycontact",
    "email_sendemail",
    "qa_currency",
    "qa_definition",
    "qa_factoid",
    "qa_stock",
)

Answer = list[tuple[str, dict[str, str]]]


class Request(NamedTuple):
    text: str
    commands: Answer
    hypotheses: tuple[Any, ...] = ()

    @property
    def input(self) -> dict[str, Any]:
        return {"text": self.text, "hypotheses": list(self.hypotheses)}


class Written(NamedTuple):
    """A request of MASSIVE's, which has no slots. A foreign one has no right intent."""

    text: str
    intents: tuple[str, ...]


def answer_of(commands: Iterable[tuple[str, dict[str, Any]]]) -> Answer:
    def spelt(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    return [(label, {name: spelt(value) for name, value in slots.items()}) for label, slots in commands]


def as_labelled(answer: Answer) -> Answer:
    """Leave out what model-labelled rows do not give: the speaker's room, and `domain`."""
    return [
        (label, {name: value for name, value in slots.items() if name != "domain" and value not in CONTEXT.values()})
        for label, slots in answer
    ]


def is_in(part: str, text: str) -> bool:
    return crc32(text.encode()) % 2 == (part == "score")


def listed_requests(data: Path, part: str) -> dict[str, list[Request]]:
    """Return Home Assistant's tests, clean and misheard, with the speaker's room and `domain` among their slots."""
    clean = _with_implied_slots(data, "zh-CN-tests.jsonl", "text", part)
    random = Random(0)
    # The published list of homophones is never tuned on.
    noise = Noise(confusions=read_confusions(data / PYCORRECTOR)) if part == "score" else Noise()
    joinable = [each for each in clean if each.commands[0][0] not in ("HassRespond", "HassNevermind")]
    # Such free text would take in whatever stands beside it.
    joinable = [each for each in joinable if each.commands[0][1].keys().isdisjoint(("message", "conversation_command"))]
    pairs = (random.sample(joinable, 2) for _ in range(PAIRS))
    return {
        "Clean": clean,
        "10% homophones": [each._replace(text=noise.apply(each.text, NOISE, random).text) for each in clean],
        "Heard": _with_implied_slots(data, "zh-CN-heard.jsonl", "transcript", part),
        "Two commands": [Request(a.text + random.choice(JOINTS) + b.text, a.commands + b.commands) for a, b in pairs],
    }


def written_requests(data: Path, part: str) -> list[Written]:
    rows = _rows(data / "massive" / ("dev.jsonl" if part == "score" else "train.jsonl"))
    return [
        Written(row["text"], FOR_A_HOME.get(row["label"], ()))
        for row in rows
        if row["label"] in (*FOR_A_HOME, *FOREIGN)
    ]


def hard_requests(data: Path) -> list[Request]:
    """Return the model-labelled requests that were chosen because an earlier reader failed on them."""
    rows = _rows(data / "home-assistant/zh-CN-real.jsonl")
    commands = ([(each["label"], each["slots"]) for each in row["commands"]] for row in rows)
    return [Request(row["text"], as_labelled(answer_of(own))) for row, own in zip(rows, commands, strict=True)]


def paraphrases() -> Iterator[Request]:
    with Path(__file__).with_name("paraphrases.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield Request(row["text"], [(row["label"], dict(slot.split("=") for slot in row["slots"].split()))])


def _rows(path: Path) -> list[dict[str, Any]]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


@cache
def _hassil(data: Path) -> tuple[hassil.Intents, dict[str, Any]]:
    intents = hassil.Intents.from_dict(json.loads((data / TEMPLATES).read_bytes()))
    return intents, slot_lists(tongyin.Hotwords(data / NAMES))


def _with_implied_slots(data: Path, name: str, said: str, part: str) -> list[Request]:
    """The tests leave out the slots that their template implies, so those come from the match that agrees with them."""
    requests = []
    for row in _rows(data / "home-assistant" / name):
        if is_in(part, row[said]):
            given = answer_of([(row["label"], row["slots"])])
            matches = hassil.recognize_all(row[said], *_hassil(data), intent_context=CONTEXT)
            whole = (answer_of([(m.intent.name, {k: e.value for k, e in m.entities.items()})]) for m in matches)
            agreeing = next((each for each in whole if as_labelled(each) == as_labelled(given)), given)
            requests.append(Request(row["text"], agreeing, tuple(row.get("hypotheses", ()))))
    return requests
