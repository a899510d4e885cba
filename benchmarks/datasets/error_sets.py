"""Real errors as pairs, split into what is tuned on and what is scored. Their quirks stay here."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from tongyin.tasks.examples import Example
from tongyin.text.script import simplified

CSCD_TUNING = 1500  # only a dev file is published here, so its first rows are tuned on and the rest are scored
CCTC_TUNING = 1000  # likewise
CANTONESE_TUNING = 200  # of each set, likewise
CANTONESE_SETS = (
    "common_voice_17_0", "guangzhou_cabin", "guangzhou_daily_use", "mixed_cantonese_and_english", "wordshk_hiujin",
    "zoengjyutgaai_saamgwokjinji",
)  # fmt: skip


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def sample(pairs: list[Example], size: int | None) -> list[Example]:
    """A larger sample holds every smaller one."""
    return Random(0).sample(pairs, len(pairs))[:size]


def _json_pairs(path: Path) -> list[Example]:
    return [Example(row["source"], label=row["target"]) for row in map(json.loads, _lines(path))]


def cscd(data: Path, tuning: bool) -> list[Example]:
    pairs = _json_pairs(data / "real-errors/cscd-ns/dev.jsonl")
    return pairs[:CSCD_TUNING] if tuning else pairs[CSCD_TUNING:]


def midu(data: Path, tuning: bool) -> list[Example]:
    return _json_pairs(data / f"real-errors/midu2022/preliminary_{'extend_train' if tuning else 'val'}.jsonl")


def cctc(data: Path, tuning: bool) -> list[Example]:
    """Sentences recur, so those that were tuned on are not scored."""
    pairs = _json_pairs(data / "real-errors/cctc/cctc_train.jsonl")
    tuned = {pair.label for pair in pairs[:CCTC_TUNING]}
    return pairs[:CCTC_TUNING] if tuning else [pair for pair in pairs[CCTC_TUNING:] if pair.label not in tuned]


def ecspell(data: Path, field: str, tuning: bool) -> list[Example]:
    """Training rows whose target is also in the test file are left out."""
    train, test = (
        [Example(source, label=target) for _, source, target in (line.split("\t") for line in _lines(path))]
        for path in (data / f"real-errors/ecspell/{field}.{split}" for split in ("train", "test"))
    )
    leaked = {pair.label for pair in test}
    return [pair for pair in train if pair.label not in leaked] if tuning else test


def sighan(data: Path, name: str) -> list[Example]:
    sources, targets = (_lines(data / f"sighan15/simplified/{name}_{side}.txt") for side in ("error", "correct"))
    return [Example(source, label=target) for source, target in zip(sources, targets, strict=True)]


def aishell(data: Path, tuning: bool) -> list[Example]:
    lines = _lines(data / f"real-errors/aishell1-asr/AISHELL-1_{'dev' if tuning else 'test'}.txt")[1:]
    return [Example(heard, label=said) for _, said, heard in (line.split("\t") for line in lines)]


def aidatatang(data: Path, tuning: bool) -> list[Example]:
    """Only a dev file is here, so a third of its speakers are tuned on and the others are scored."""
    rows = [
        fields
        for line in _lines(data / "real-errors/aidatatang-asr/AIDATATANG_dev.txt")
        if len(fields := line.split()) == 3
    ]
    tuned = set(sorted({name[:10] for name, _, _ in rows})[::3])
    return [Example(heard, label=said) for name, said, heard in rows if (name[:10] in tuned) == tuning]


def catslu(data: Path, tuning: bool) -> list[Example]:
    path = data / f"real-errors/catslu-map/{'train' if tuning else 'development'}.json"
    turns = [turn for dialogue in json.loads(path.read_text(encoding="utf-8")) for turn in dialogue]
    # Noises are noted in brackets, and "null" means that nothing was heard.
    pairs = ((turn["asr_1best"], re.sub(r"\([a-z]+\)", "", turn["manual_transcript"])) for turn in turns)
    return [Example("" if heard == "null" else heard, label=said) for heard, said in pairs if said]


def cantonese(data: Path, name: str, tuning: bool) -> list[Example]:
    rows = json.loads((data / f"real-errors/cantonese-asr/{name}.json").read_text(encoding="utf-8"))
    pairs = sample([Example(row["transcription"], label=row["expected"]) for row in rows], None)
    return pairs[:CANTONESE_TUNING] if tuning else pairs[CANTONESE_TUNING:]


def as_scored(text: str) -> str:
    """The Cantonese sets' own rule: one script, and no punctuation, spaces or emoji."""
    return re.sub(r"[\W_]", "", simplified(text).lower())


def _all_cantonese(data: Path) -> list[Example]:
    return [pair for name in CANTONESE_SETS for pair in cantonese(data, name, tuning=False)]


class ScoredSet(NamedTuple):
    """Rows that nothing is tuned on, with the options that a user would give for them."""

    read: Callable[[Path], list[Example]]
    source: str = "typed"
    language: str = "cmn"


SCORED_SETS = {
    "cscd-ns": ScoredSet(partial(cscd, tuning=False)),
    "midu2022": ScoredSet(partial(midu, tuning=False)),
    "cctc": ScoredSet(partial(cctc, tuning=False)),
    "law": ScoredSet(partial(ecspell, field="law", tuning=False)),
    "medicine": ScoredSet(partial(ecspell, field="med", tuning=False)),
    "sighan15": ScoredSet(partial(sighan, name="test15")),
    "aishell": ScoredSet(partial(aishell, tuning=False), "speech"),
    "aidatatang": ScoredSet(partial(aidatatang, tuning=False), "speech"),
    "catslu": ScoredSet(partial(catslu, tuning=False), "speech"),
    "cantonese": ScoredSet(_all_cantonese, "speech", "yue"),
}
