"""A user's own list of what gets written in place of what."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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

    def save(self, out: Output) -> None:
        rows = [(right, wrong, int(w) if w == int(w) else w) for right, wrong, w in self.entries()]
        write_table(out, list(COLUMN_NAMES), [dict(zip(COLUMN_NAMES, row, strict=True)) for row in rows])


def read_confusions(data: Data, encoding: str = "utf-8") -> Confusions:
    """Read rows of `right wrong weight`, or of a character and then all of its wrong spellings.

    What `confusions` returns is taken too.
    """
    path: Path | str
    if isinstance(data, Mapping) and data and all(isinstance(wrongs, Mapping) for wrongs in data.values()):
        entries = [(right, wrong, weight) for right in data for wrong, weight in data[right].items()]
        path, rows = Origin("the confusions"), [(at, list(map(cell_text, entry))) for at, entry in enumerate(entries)]
    else:
        listed = read_list(data, encoding, ListKind(_NAMING, _is_header))
        path, rows = listed.source, list(_under_header(listed)) if listed.header else _without_header(listed)
    weights: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for line, cells in rows:
        try:
            for wrong, weight in _wrong_spellings(cells):
                if wrong != cells[0]:
                    weights[cells[0]][wrong] += weight
        except ValueError as error:
            raise error_at(path, line, f"{error} A row looks like: 在 再 12") from None
    if not weights:
        raise TongyinError(f"{path} lists no confusions. A row looks like: 在 再 12")
    return Confusions({right: dict(wrongs) for right, wrongs in weights.items()})


def _reads_as_confusions(path: Path) -> bool:
    with suppress(TongyinError):
        return bool(read_confusions(path))
    return False


CONFUSION_LIST = FileKind("list of confusions", _reads_as_confusions)


def names_sides(cells: Sequence[str]) -> bool:
    """Whether a row reads as a header of two sides, as 写法一,改正后 does, even if neither name is known."""
    return len(cells) > 1 and all(map(_ABOUT_SIDES.search, cells[:2])) and not _sound_alike(cells)


def pairs_characters(listed: UserList) -> bool:
    """Whether every line is as bare as `在 再`. Published confusion sets are, so such a list is never read as rules."""
    lines = (cells[0].split() for _, cells in listed.rows)
    is_text = listed.form is Form.LINES and bool(listed.rows)
    return is_text and all(list(map(len, words)) == [1, 1] and is_han("".join(words)) for words in lines)


def _is_header(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and ((bool(_NAMING.roles(cells)) and not _sound_alike(cells)) or names_sides(cells))


def _without_header(listed: UserList) -> list[tuple[int, list[str]]]:
    """Bare pairs are also how rules are written, with the wrong side first, so they do not tell which is right."""
    rows = [(line, words) for line, cells in listed.rows if (words := _words(cells))]
    are_pairs = all(len(words) == 2 and len(words[0]) == len(words[1]) for _, words in rows)
    top = [words for _, words in rows[:HEADER_SEARCH_ROWS]]
    if rows and ((are_pairs and not pairs_characters(listed)) or _is_unknown_header(top)):
        raise error_at(listed.source, rows[0][0], f"{' '.join(rows[0][1])[:60]!r} {_WHICH_SIDE}")
    return rows


def _under_header(listed: UserList) -> Iterator[tuple[int, list[str]]]:
    """Each row's words, in the order right, wrong, weight."""
    header, places, rows = listed.header, listed.columns, listed.rows
    if not places.keys() & {"right", "wrong"}:
        raise error_at(listed.source, listed.header_line, f"{' '.join(header)[:60]!r} {_WHICH_SIDE}")
    # A side that has no known name is the first other column that holds Chinese.
    first = rows[0][1] if rows else ()
    others = [at for at, cell in enumerate(first) if at not in places.values() and HAN_RUN.search(cell_text(cell))]
    right = places.get("right", others[0] if others else len(header))
    wrong = places.get("wrong")
    for line, cells in rows[:-1] if rows and is_total(rows[-1][1]) else rows:
        by_place = dict(enumerate(cells))
        stated = cell_text(listed.cell((line, cells), "weight")).strip()
        if stated and not (_NUMBER.fullmatch(stated) or is_han(stated)):
            problem = f"the weight is {stated[:20]!r}. Write a plain number, such as 1500 or 2.5."
            raise error_at(listed.source, line, problem)
        rest = [at for at in range(len(cells)) if at != right]
        if wrong is not None:
            weight = [at for at in rest if at > max(right, wrong) and _NUMBER.fullmatch(cell_text(cells[at]))][:1]
            beyond = [at for at in rest if at >= len(header) and at not in weight]
            rest = [wrong, *beyond, *([places["weight"]] if "weight" in places else weight)]
        else:
            rest = [at for at in rest if at > right or at in others]
        yield line, [cell_text(by_place.get(right)).strip(), *_words(by_place.get(at) for at in rest)]


def _words(cells: Iterable[object]) -> list[str]:
    items = (item for cell in map(nested, cells) for item in (cell if isinstance(cell, list) else [cell]))
    return [word for item in items for word in re.findall(r'[^\s,;:|"，；：、]+', cell_text(item))]


def _is_unknown_header(top: Sequence[list[str]]) -> bool:
    """A header such as 原词,替换 has the form of an entry, but unlike the rows below, its sides do not sound alike."""
    first, *rest = top
    if not any(map(HAN_RUN.search, first)):
        return True
    if len(first) < 2 or len(first[0]) == 1 or _sound_alike(first):
        return False
    return 2 * sum(len("".join(words[:1])) == 1 or _sound_alike(words) for words in rest) > len(rest)


def _sound_alike(words: Sequence[str]) -> bool:
    if len(words) < 2 or len(words[0]) != len(words[1]) or len(words[0]) > LONGEST_ENTRY:
        return False
    mandarin = get_language("cmn")
    sounds = [[set(map(mandarin.blurred, mandarin.listed_readings(c))) for c in word] for word in words[:2]]
    # Syllables of two letters are nearly all one letter apart.
    return all(
        any(Levenshtein.distance(a, b) <= (min(len(a), len(b)) > 2) for a in ones for b in others)
        for ones, others in zip(*sounds, strict=True)
    )


def _wrong_spellings(cells: list[str]) -> list[tuple[str, float]]:
    right, *wrongs = cells or [""]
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
    return [(wrong, weight) for wrong in wrongs]
