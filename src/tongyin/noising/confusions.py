"""A user's own list of what gets written in place of what."""

import csv
import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import StrPath, read_lines, write_text
from tongyin.text.script import HAN_RUN, is_han

LONGEST_ENTRY = 4
_COLUMNS = {
    "right": ("right", "target", "correct", "汉字", "漢字", "正确", "正確", "正字"),
    "wrong": ("wrong", "source", "错误", "錯誤", "错字", "錯字"),
    "weight": ("weight", "count", "权重", "權重", "次数", "次數"),
}


@dataclass(frozen=True)
class Confusions:
    """For a right character or word, the wrong spellings of the same length and their weights."""

    weights: dict[str, dict[str, float]]

    def __len__(self) -> int:
        return sum(map(len, self.weights.values()))

    def entries(self) -> list[tuple[str, str, float]]:
        """(right, wrong, weight), heaviest first."""
        rows = [(right, wrong, weight) for right, wrongs in self.weights.items() for wrong, weight in wrongs.items()]
        return sorted(rows, key=lambda row: (-row[2], row))

    def digest(self) -> str:
        return hashlib.sha256(repr(self.entries()).encode()).hexdigest()[:16]

    def save(self, path: Path) -> None:
        rows = [tuple(_COLUMNS), *((right, wrong, f"{weight:g}") for right, wrong, weight in self.entries())]
        separator = "," if path.suffix.lower() == ".csv" else "\t"
        write_text(path, "".join(separator.join(row) + "\n" for row in rows))


def read_confusions(path: StrPath, encoding: str = "utf-8") -> Confusions:
    """Read rows of `right wrong weight`, or of a character and then all of its wrong spellings."""
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    split: Callable[[str], list[str]] = _cells
    for number, line in enumerate(read_lines(path, encoding), 1):
        cells = _cells(line)
        if not cells or cells[0].startswith("#"):
            continue
        if not weights and (not HAN_RUN.search(line) or _is_chinese_header(cells)):
            split = _splitter(line)
            continue
        try:
            cells = split(line)
            for wrong, weight in _wrong_spellings(cells):
                if wrong != cells[0]:
                    weights[cells[0]][wrong] += weight
        except (ValueError, csv.Error) as error:
            raise error_at(path, number, f"{error} A row looks like: 在 再 12") from None
    if not weights:
        raise TongyinError(f"{path} lists no confusions. A row looks like: 在 再 12")
    return Confusions({right: dict(wrongs) for right, wrongs in weights.items()})


def _cells(line: str) -> list[str]:
    return [cell for cell in re.split(r'[\s,;:|"，；：、]+', line) if cell]


def _wrong_first(line: str) -> list[str]:
    cells = _cells(line)
    return cells[1::-1] + cells[2:]


def _is_chinese_header(cells: list[str]) -> bool:
    return any(cells[0] in names for names in _COLUMNS.values()) and is_han(cells[-1])


def _splitter(header: str) -> Callable[[str], list[str]]:
    """How to get right, wrong and weight from a row under this header."""
    separator = next((each for each in "\t,;|，" if each in header), " ")

    def fields(line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]

    names = [name.casefold() for name in fields(header.rstrip()[:10_000])]
    places = {role: names.index(name) for role, known in _COLUMNS.items() for name in known if name in names}
    last = max(places.get("right", 0), places.get("wrong", 0))
    among_others = last > 1 or ("weight" in places and len(names) > len(places))
    if not ({"right", "wrong"} <= places.keys() and among_others):
        return _wrong_first if _cells(header)[0].casefold() in _COLUMNS["wrong"] else _cells
    # With no weight column by a known name, a later column may be the weight.
    unnamed_from = len(names) if "weight" in places else last + 1

    def split(line: str) -> list[str]:
        row = dict(enumerate(fields(line)))
        beyond = [cell for place, cell in row.items() if place >= unnamed_from]
        right, *rest = (row.get(place, "") for place in places.values())
        return [right, *_cells(" ".join([*rest, *beyond]))]

    return split


def _wrong_spellings(cells: list[str]) -> list[tuple[str, float]]:
    right, *wrongs = cells
    weight = 1.0
    if not is_han(right) or len(right) > LONGEST_ENTRY:
        raise ValueError(f"{right[:20]!r} is not 1 to {LONGEST_ENTRY} Chinese characters.")
    if not wrongs:
        raise ValueError(f"{right} has no wrong spelling beside it.")
    if len(wrongs) == 2 and re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", wrongs[1], re.IGNORECASE):
        weight = float(wrongs.pop())
        if not 0 < weight < math.inf:
            raise ValueError("the weight must be above 0.")
    elif len(right) == 1:
        wrongs = list(dict.fromkeys("".join(wrongs)))
    for wrong in wrongs:
        if not is_han(wrong) or len(wrong) != len(right):
            raise ValueError(f"{wrong[:20]!r} is not a Chinese spelling as long as {right}.")
    return [(wrong, weight) for wrong in wrongs]
