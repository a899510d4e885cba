"""Real recogniser output with the names in it, and lists to look them up in."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from rapidfuzz.distance import Levenshtein

from tongyin.phonetics.words import word_counts
from tongyin.text.script import HAN_RUN, simplified
from tongyin.text.spans import Span

LABELS = {"[": "PER", "(": "LOC", "<": "ORG"}
RARE_WORD_COUNT = 300
_MARKED = re.compile(r"([\[(<])([^\])>]+)[\])>]|.")


class Name(NamedTuple):
    said: str
    heard: str
    label: str
    start: int  # in the heard sentence


class Utterance(NamedTuple):
    said: str
    heard: str
    spans: list[Span]  # in the said sentence

    def names(self) -> list[Name]:
        names = []
        for span in self.spans:
            start, end = moved(span, self.said, self.heard)
            names.append(Name(self.said[span.start : span.end], self.heard[start:end], span.label, start))
        return names


def moved(span: Span, source: str, target: str) -> tuple[int, int]:
    """Where a part of `source` lies in `target`."""
    if len(source) == len(target) and sum(map(str.__ne__, source, target)) <= Levenshtein.distance(source, target):
        return span.start, span.end
    places = [
        step.dest_start + at - step.src_start
        for step in Levenshtein.opcodes(source, target)
        if step.tag in ("equal", "replace")
        for at in range(max(step.src_start, span.start), min(step.src_end, span.end))
    ]
    return (places[0], places[-1] + 1) if places else (0, 0)


def aishell(data: Path, part: str) -> list[Utterance]:
    """The `tune` or the `score` half of AISHELL-NER's dev set. Speakers share sentences, so it is split by those."""
    rows = (line.split("\t") for line in _lines(data / "real-errors/aishell1-asr/AISHELL-1_dev.txt")[1:])
    heard = {key: text.rstrip("。") for key, _, text in rows}
    utterances = []
    for key, marked in map(str.split, _lines(data / "real-errors/aishell-ner/aishell_ner_transcript.dev.txt")):
        said = ""
        spans = []
        for piece in _MARKED.finditer(marked):
            if piece[1]:
                spans.append(Span(len(said), len(said) + len(piece[2]), LABELS[piece[1]]))
            said += piece[2] or piece[0]
        if key in heard and ("tune", "score")[crc32(said.encode()) % 2] == part:
            utterances.append(Utterance(said, heard[key], spans))
    return utterances


def catslu(data: Path, part: str) -> list[Utterance]:
    """Spoken requests for places, from `train` or `development`."""
    utterances = []
    for dialogue in json.loads((data / f"real-errors/catslu-map/{part}.json").read_text(encoding="utf-8")):
        for turn in dialogue:
            said = re.sub(r"\(\w+\)", "", turn["manual_transcript"])
            values = {slot[2] for slot in turn["semantic"] if re.search("名称|修饰|目标", slot[1]) and slot[2] in said}
            if turn["asr_1best"] != "null":
                spans = [Span(said.index(value), said.index(value) + len(value), "LOC") for value in sorted(values)]
                utterances.append(Utterance(said, turn["asr_1best"], spans))
    return utterances


def cantonese(data: Path, part: str) -> list[Utterance]:
    """It has no entity labels, so the word list's rarer words of three characters or more stand in for names."""
    counts = word_counts("cmn")
    utterances = []
    for said, heard in _cantonese_pairs(data):
        if ("tune", "score")[crc32(said.encode()) % 2] == part:
            spans: list[Span] = []
            for start, end in ((at, at + size) for at in range(len(said)) for size in (6, 5, 4, 3)):
                is_free = end <= len(said) and not (spans and start < spans[-1].end)
                if is_free and 0 < counts.get(said[start:end], 0) < RARE_WORD_COUNT:
                    spans.append(Span(start, end, "WORD"))
            utterances.append(Utterance(said, heard, spans))
    return utterances


def _cantonese_pairs(data: Path) -> Iterator[tuple[str, str]]:
    for path in sorted((data / "real-errors/cantonese-asr").glob("*.json")):
        for row in json.loads(path.read_text(encoding="utf-8")):
            said, heard = (simplified("".join(HAN_RUN.findall(row[key]))) for key in ("expected", "transcription"))
            yield said, heard


def said_names(utterances: Iterable[Utterance]) -> list[str]:
    return sorted({each.said[span.start : span.end] for each in utterances for span in each.spans})


def padding(data: Path, without: Iterable[str] = ()) -> list[str]:
    """THUOCL's places and people, shuffled."""
    lines = (line for path in sorted((data / "thuocl").glob("*.txt")) for line in _lines(path))
    names = sorted({line.split()[0] for line in lines if line.strip()} - set(without))
    random.Random(0).shuffle(names)
    return names


def strangers(data: Path, answers: Iterable[str]) -> list[str]:
    """Names that are never said. THUOCL has too few for a list of 60,000, so CATSLU's places follow."""
    places = set(_lines(data / "real-errors/catslu-map/lexicon/poi_name.txt")) - set(answers) - {""}
    return list(dict.fromkeys([*padding(data, without=answers), *sorted(places)]))


def padded(names: list[str], others: list[str], size: int) -> list[str]:
    """Sorted, so that the order says nothing about which names are said."""
    return sorted([*names, *others[: max(size - len(names), 0)]])


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").splitlines()
