"""Read and write a user's list of confusions, which says what gets written in place of what."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import Data
from tongyin.io.outputs import FileKind, Output
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, is_total
from tongyin.io.tables.lists import Form, ListKind, UserList, read_list
from tongyin.io.tables.table import Columns, Origin, cell_text, nested
from tongyin.io.tables.writing import write_table
from tongyin.phonetics.languages import get_language
from tongyin.text.script import HAN_RUN, is_han

LONGEST_ENTRY = 4
COLUMN_NAMES = {
    "right": ("right", "correct", "target", "reference", "ref", "transcript", "expected", "corrected", "correction",
              "correct_text", "gold", "truth", "meant", "intended", "正确", "正確", "正字", "正确字", "正確字",
              "正确词", "正確詞", "正确写法", "正確寫法", "正词", "正詞", "汉字", "漢字", "标准写法", "標準寫法"),
    "wrong": ("wrong", "source", "hypothesis", "hyp", "asr", "error", "incorrect", "typo", "mistake", "heard",
              "错误", "錯誤", "错字", "錯字", "错别字", "錯別字", "别字", "別字", "错误字", "錯誤字", "错误词",
              "錯誤詞", "错误写法", "錯誤寫法", "错词", "錯詞", "识别结果", "識別結果", "常见误写", "常見誤寫"),
    "weight": ("weight", "count", "freq", "frequency", "权重", "權重", "次数", "次數", "频次", "頻次", "频率", "頻率"),
}  # fmt: skip
_NAMING = Columns(known=COLUMN_NAMES)
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)
_ABOUT_SIDES = re.compile(
    "[写寫]法|[误誤错錯][写寫词詞字]|原[始文词詞字]|[标標][准準]|[规規][范範]|正[确確]|[改换換正][前后後为為成]|[应應][为為]"
    "|(?i:^(?:before|after|input|output|bad|good|search|preferred|variant|term)$)"
)
_WHICH_SIDE = "does not tell which side is right. Put the header right,wrong or wrong,right above the entries."


class Confusion(NamedTuple):
    right: str
    wrong: str
    weight: float


class _Row(NamedTuple):
    """A row of a list, as the right spelling, then its wrong spellings, and last its weight if it has one."""

    line: int
    words: list[str]


@dataclass(frozen=True)
class Confusions:
    """Maps each right character or word to its wrong spellings, which are of the same length, and their weights."""

    weights: dict[str, dict[str, float]]

    def __len__(self) -> int:
        return sum(map(len, self.weights.values()))

    def entries(self) -> list[Confusion]:
        """Return every confusion, the heaviest first."""
        entries: list[Confusion] = []
        for right, wrongs in self.weights.items():
            entries += (Confusion(right, wrong, weight) for wrong, weight in wrongs.items())
        return sorted(entries, key=lambda entry: (-entry.weight, entry))

    def digest(self) -> str:
        # Stopped runs recorded this digest, so it stays that of plain tuples.
        entries = list(map(tuple, self.entries()))
        return hashlib.sha256(repr(entries).encode()).hexdigest()[:16]

    def save(self, out: Output) -> None:
        rows = [
            {"right": right, "wrong": wrong, "weight": int(weight) if weight == int(weight) else weight}
            for right, wrong, weight in self.entries()
        ]
        write_table(out, list(COLUMN_NAMES), rows)


def read_confusions(data: Data, encoding: str = "utf-8") -> Confusions:
    """Read rows of `right wrong weight`, or of a character and then all of its wrong spellings.

    `data` may also be the mapping that `tongyin.confusions` returns.
    """
    path: Path | str
    if isinstance(data, Mapping) and data and all(isinstance(wrongs, Mapping) for wrongs in data.values()):
        path = Origin("the confusions")
        entries = [(right, wrong, weight) for right in data for wrong, weight in data[right].items()]
        rows = [_Row(at, list(map(cell_text, entry))) for at, entry in enumerate(entries)]
    else:
        listed = read_list(data, encoding, ListKind(_NAMING, _is_header))
        path = listed.source
        rows = list(_under_header(listed)) if listed.header else _without_header(listed)
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        try:
            for right, wrong, weight in _confusions_in(row):
                if wrong != right:
                    weights[right][wrong] += weight
        except ValueError as error:
            raise error_at(path, row.line, f"{error} A row looks like: 在 再 12") from None
    if not weights:
        raise TongyinError(f"{path} lists no confusions. A row looks like: 在 再 12")
    return Confusions({right: dict(wrongs) for right, wrongs in weights.items()})


def _reads_as_confusions(path: Path) -> bool:
    with suppress(TongyinError):
        return bool(read_confusions(path))
    return False


CONFUSION_LIST = FileKind("list of confusions", _reads_as_confusions)


def names_sides(cells: Sequence[str]) -> bool:
    """Return whether a row reads as a header of two sides, as 写法一,改正后 does, even if neither name is known."""
    return len(cells) > 1 and all(map(_ABOUT_SIDES.search, cells[:2])) and not _sound_alike(cells)


def pairs_characters(listed: UserList) -> bool:
    """Return whether every line is a bare pair of characters, such as `在 再`.

    Published confusion sets look like that, so such a list is never read as rules.
    """
    lines = (cells[0].split() for _, cells in listed.rows)
    is_text = listed.form is Form.LINES and bool(listed.rows)
    return is_text and all(list(map(len, words)) == [1, 1] and is_han("".join(words)) for words in lines)


def _is_header(cells: Sequence[str]) -> bool:
    if len(cells) < 2:
        return False
    has_known_name = bool(_NAMING.roles(cells)) and not _sound_alike(cells)
    return has_known_name or names_sides(cells)


def _without_header(listed: UserList) -> list[_Row]:
    """Return the rows of a list that has no header, or refuse it if it does not tell which side is right.

    Bare pairs of words do not tell, because rules are written in the same way but with the wrong side first.
    """
    rows = [_Row(line, _words(cells)) for line, cells in listed.rows]
    rows = [row for row in rows if row.words]
    if not rows:
        return rows
    are_pairs = all(len(words) == 2 and len(words[0]) == len(words[1]) for _, words in rows)
    top = [row.words for row in rows[:HEADER_SEARCH_ROWS]]
    if (are_pairs and not pairs_characters(listed)) or _is_unknown_header(top):
        first = rows[0]
        raise error_at(listed.source, first.line, f"{' '.join(first.words)[:60]!r} {_WHICH_SIDE}")
    return rows


def _under_header(listed: UserList) -> Iterator[_Row]:
    """Yield the rows of a list that has a header, in whatever order its columns are."""
    columns = listed.columns
    if not columns.keys() & {"right", "wrong"}:
        raise error_at(listed.source, listed.header_line, f"{' '.join(listed.header)[:60]!r} {_WHICH_SIDE}")
    if not listed.rows:
        return
    _, first_cells = listed.rows[0]
    _, last_cells = listed.rows[-1]
    # A side that has no known name is the first other column that holds Chinese.
    chinese = [at for at, cell in enumerate(first_cells) if HAN_RUN.search(cell_text(cell))]
    unnamed = [at for at in chinese if at not in columns.values()]
    right = columns.get("right", unnamed[0] if unnamed else len(listed.header))
    for line, cells in listed.rows[:-1] if is_total(last_cells) else listed.rows:
        stated = cell_text(listed.cell((line, cells), "weight")).strip()
        if stated and not (_NUMBER.fullmatch(stated) or is_han(stated)):
            problem = f"the weight is {stated[:20]!r}. Write a plain number, such as 1500 or 2.5."
            raise error_at(listed.source, line, problem)
        by_column = dict(enumerate(cells))
        others = _columns_beside_right(listed, cells, right, unnamed)
        yield _Row(line, [cell_text(by_column.get(right)).strip(), *_words(map(by_column.get, others))])


def _columns_beside_right(listed: UserList, cells: Sequence[object], right: int, unnamed: list[int]) -> list[int]:
    """Return the columns that hold a row's wrong spellings, followed by the one that holds its weight."""
    others = [at for at in range(len(cells)) if at != right]
    wrong = listed.columns.get("wrong")
    if wrong is None:
        return [at for at in others if at > right or at in unnamed]
    numeric = [at for at in others if at > max(right, wrong) and _NUMBER.fullmatch(cell_text(cells[at]))]
    weight = numeric[:1]
    beyond_header = [at for at in others if at >= len(listed.header) and at not in weight]
    if "weight" in listed.columns:
        weight = [listed.columns["weight"]]
    return [wrong, *beyond_header, *weight]


def _words(cells: Iterable[object]) -> list[str]:
    words = []
    for cell in map(nested, cells):
        for item in cell if isinstance(cell, list) else [cell]:
            words += re.findall(r'[^\s,;:|"，；：、]+', cell_text(item))
    return words


def _is_unknown_header(top: Sequence[list[str]]) -> bool:
    """Return whether the first of the top rows is a header whose names are not known.

    A header such as 原词,替换 has the form of an entry, but unlike the rows below it, its sides do not sound alike.
    """
    first, *rest = top
    if not any(map(HAN_RUN.search, first)):
        return True
    if len(first) < 2 or len(first[0]) == 1 or _sound_alike(first):
        return False
    entries = sum(len(words[0]) == 1 or _sound_alike(words) for words in rest)
    return 2 * entries > len(rest)


def _sound_alike(words: Sequence[str]) -> bool:
    """Return whether the first two words sound alike in Mandarin, character by character."""
    if len(words) < 2:
        return False
    first, second = words[:2]
    if len(first) != len(second) or len(first) > LONGEST_ENTRY:
        return False
    return all(map(_characters_sound_alike, first, second))


def _characters_sound_alike(one: str, other: str) -> bool:
    mandarin = get_language("cmn")
    ones = map(mandarin.blurred, mandarin.listed_readings(one))
    others = map(mandarin.blurred, mandarin.listed_readings(other))
    for syllables in product(ones, others):
        # Syllables of two letters are nearly all one letter apart.
        edits_allowed = 1 if min(map(len, syllables)) > 2 else 0
        if Levenshtein.distance(*syllables) <= edits_allowed:
            return True
    return False


def _confusions_in(row: _Row) -> list[Confusion]:
    """Return the confusions that a row lists, or raise a ValueError that says what is wrong with it."""
    right, *wrongs = row.words
    weight = 1.0
    if not is_han(right) or len(right) > LONGEST_ENTRY:
        raise ValueError(f"{right[:20]!r} is not 1 to {LONGEST_ENTRY} Chinese characters.")
    if wrongs and _NUMBER.fullmatch(wrongs[-1]):
        weight = float(wrongs.pop())
        if not 0 < weight < math.inf:
            raise ValueError("the weight must be above 0.")
    if not wrongs:
        raise ValueError(f"{right} has no wrong spelling beside it.")
    if len(right) == 1:
        wrongs = list(dict.fromkeys("".join(wrongs)))
    for wrong in wrongs:
        if not is_han(wrong) or len(wrong) != len(right):
            raise ValueError(f"{wrong[:20]!r} is not a Chinese spelling as long as {right}.")
    return [Confusion(right, wrong, weight) for wrong in wrongs]
