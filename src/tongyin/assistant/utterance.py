"""A request as a row of spoken units, each of which remembers where it stands in the caller's text."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from tongyin.phonetics.word_paths import WordPaths, get_word_list
from tongyin.phonetics.words import parts_of_speech
from tongyin.text.normalising import NUMERALS, SPOKEN

_SPOKEN_SYMBOLS = {"°": "度", "℃": "度", "+": "+", "#": "#", "&": "&", "%": "%"}
_PAUSE = re.compile("[,，。;；!！?？、~～…\n]")
_NUMBER = re.compile(f"负?(?:百分之)?[{NUMERALS}]+(?:点[{NUMERALS}]+)?")


class Unit(NamedTuple):
    said: str
    start: int
    end: int


@dataclass(frozen=True)
class Utterance:
    """A request, cut into spoken units.

    `said` has a character for each unit: simplified, in lower case, and with numerals for digits. Positions count
    units. A `pause` is a position at which a punctuation mark stands, and a `seam` is one at which units were joined
    that did not follow one another in the text.
    """

    text: str
    language: str
    said: str
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    pauses: frozenset[int] = frozenset()
    seams: frozenset[int] = frozenset()

    @classmethod
    def of(cls, text: str, language: str) -> Self:
        units = list(_units(text))
        pauses = (at for at, pair in enumerate(pairwise(units), 1) if _is_pause(text, *pair))
        return cls(
            text,
            language,
            said="".join(unit.said for unit in units),
            starts=tuple(unit.start for unit in units),
            ends=tuple(unit.end for unit in units),
            pauses=frozenset(pauses),
        )

    def __len__(self) -> int:
        return len(self.said)

    def part(self, first: int, last: int) -> Self:
        return self.rearranged(range(first, last))

    def rearranged(self, *stretches: range) -> Self:
        """Return these stretches of units, one after another."""
        order = [at for stretch in stretches for at in stretch]
        pauses = set()
        seams = set()
        for position, (before, after) in enumerate(pairwise(order), 1):
            if after != before + 1 or after in self.seams:
                seams.add(position)
            elif after in self.pauses:
                pauses.add(position)
        return replace(
            self,
            said="".join(self.said[at] for at in order),
            starts=tuple(self.starts[at] for at in order),
            ends=tuple(self.ends[at] for at in order),
            pauses=frozenset(pauses),
            seams=frozenset(seams),
        )

    def offsets(self, first: int, last: int) -> tuple[int, int]:
        return min(self.starts[first:last]), max(self.ends[first:last])

    def written(self, first: int, last: int) -> str:
        start, end = self.offsets(first, last)
        return self.text[start:end]

    def units_in(self, start: int, end: int) -> range:
        """Return the units from the first to the last that overlaps `text[start:end]`."""
        units = [at for at in range(len(self)) if self.ends[at] > start and self.starts[at] < end]
        return range(units[0], units[-1] + 1) if units else range(0)

    def is_unbroken(self, first: int, last: int) -> bool:
        return self._breaks.isdisjoint(range(first + 1, last))

    def parts_numerals(self, position: int) -> bool:
        """Return whether numerals run on across this position, as they do in the middle of 二十."""
        if position in self._breaks or not 0 < position < len(self):
            return False
        return self.said[position - 1] in NUMERALS and self.said[position] in NUMERALS

    @cached_property
    def inside_numbers(self) -> frozenset[int]:
        """The positions inside a number, with its sign and its decimals."""
        inside = (at for found in _NUMBER.finditer(self.said) for at in range(found.start() + 1, found.end()))
        return frozenset(inside) - self._breaks

    @cached_property
    def words(self) -> list[str]:
        """The dictionary word that each unit is part of. Cantonese shares most of its nouns with Mandarin."""
        return WordPaths(self.said, get_word_list("cmn")).words

    @cached_property
    def word_edges(self) -> frozenset[int]:
        """The positions at which a dictionary word starts or ends."""
        edges = [0]
        while edges[-1] < len(self):
            edges.append(edges[-1] + len(self.words[edges[-1]]))
        return frozenset(edges) | self._breaks

    @cached_property
    def _breaks(self) -> frozenset[int]:
        return self.pauses | self.seams


def is_noun(word: str) -> bool:
    return len(word) > 1 and parts_of_speech().get(word, "").startswith(("n", "s"))


@lru_cache(maxsize=20_000)
def said_form(text: str) -> str:
    return "".join(unit.said for unit in _units(text))


def _units(text: str) -> Iterator[Unit]:
    spoken = SPOKEN(text)
    # In 百分之3%, the sign only repeats the word.
    repeated = {at for found in re.finditer("(?<=百分之)百分之", spoken.text) for at in range(*found.span())}
    for at, (start, end) in enumerate(zip(spoken.starts.tolist(), spoken.ends.tolist(), strict=True)):
        character = " " if at in repeated else spoken.text[at]
        folded = unicodedata.normalize("NFKC", character).lower()[0]
        is_before_digit = text[end : end + 1].isdigit()
        is_after_word = re.match("[0-9A-Za-z]", text[max(start - 1, 0) : start])
        if folded in "-−" and is_before_digit and not is_after_word:
            yield Unit("负", start, end)
        elif folded == "." and is_before_digit:
            yield Unit("点", start, end)
        elif folded in _SPOKEN_SYMBOLS or folded.isalnum():
            yield Unit(_SPOKEN_SYMBOLS.get(folded, folded), start, end)


def _is_pause(text: str, before: Unit, after: Unit) -> bool:
    """Return whether there is a pause between two units.

    Whatever stands between two written numbers parts them, so that 2-3 is not read as one.
    """
    gap = text[before.end : after.start]
    if gap and text[before.end - 1].isdigit() and text[after.start].isdigit():
        return True
    return bool(_PAUSE.search(gap))
