"""A text as it is spoken: without spaces and punctuation, and with numerals for digits."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tongyin.names.entries import LONGEST_NAME
from tongyin.names.latin import NearSpelling
from tongyin.phonetics.characters import LETTER, NUMERAL, CharacterSounds
from tongyin.text.normalising import as_quantity, digit_by_digit
from tongyin.text.script import code_points

NUMBER = re.compile(r"(\d+)(?:\.(\d+))?")
# No name holds a longer number, so it is heard as one unit that no name has either.
_LONG_NUMBER = "ↂ"
_JOINS_DIGITS = re.compile(r"\d[-–/:：~～,]\d")
_PIECE = re.compile(f"{NUMBER.pattern}|.", re.DOTALL)
_PAUSE = re.compile("[，。！？、；：,!?;:…\t\r\n]")
_NUMBER_GOES_ON = re.compile("[十百零].|.[十百千万零]")


@dataclass(frozen=True, eq=False)
class Spoken:
    """Each unit is a syllable or a letter. `starts` and `ends` point into `text`; a number's units share theirs."""

    text: str
    points: np.ndarray
    starts: list[int]
    ends: list[int]
    sounds: CharacterSounds
    respelt: tuple[NearSpelling, ...] = ()  # words that are read as the listed ones that they resemble

    def __len__(self) -> int:
        return len(self.points)

    def between(self, start: int, end: int) -> "Spoken":
        """The units of `text[start:end]`."""
        part = slice(bisect_left(self.starts, start), bisect_left(self.starts, end))
        return replace(self, points=self.points[part], starts=self.starts[part], ends=self.ends[part])

    def with_respelt(self, spellings: Sequence[NearSpelling]) -> "Spoken":
        """The letters of each share its offsets, as the units of a number do."""
        points, starts, ends = self.points.tolist(), list(self.starts), list(self.ends)
        for start, end, letters, _ in reversed(spellings):
            part = slice(bisect_left(self.starts, start), bisect_left(self.starts, end))
            points[part], starts[part], ends[part] = map(ord, letters), [start] * len(letters), [end] * len(letters)
        self.sounds.learn(units := np.array(points, np.uint32))
        return Spoken(self.text, units, starts, ends, self.sounds, tuple(spellings))

    def without(self, unit: int) -> "Spoken":
        starts, ends = ([*each[:unit], *each[unit + 1 :]] for each in (self.starts, self.ends))
        return replace(self, points=np.delete(self.points, unit), starts=starts, ends=ends)

    @cached_property
    def plain(self) -> str:
        return self.sounds.plain[self.points].tobytes().decode("utf-32-le")

    @cached_property
    def pauses(self) -> list[bool]:
        """Whether a clause ends before each unit."""
        gaps = zip(self.ends, self.starts[1:], strict=False)
        return [False, *(end < start and bool(_PAUSE.search(self.text, end, start)) for end, start in gaps)]

    @cached_property
    def edges(self) -> np.ndarray:
        """[units + 1]: where a name may start or end, which is not inside a number or a Latin word."""
        kinds, edges = self.sounds.kind[self.points], np.ones(len(self) + 1, dtype=bool)
        for at in (np.flatnonzero((kinds[:-1] >= NUMERAL) & (kinds[1:] >= NUMERAL)) + 1).tolist():
            around = self.text[self.starts[at - 1]] + self.text[self.starts[at]]
            is_one_word = self.ends[at - 1] == self.starts[at] and around.isascii()
            is_one_number = self.starts[at - 1] == self.starts[at] or (
                LETTER not in kinds[at - 1 : at + 1] and _NUMBER_GOES_ON.match(self.plain, at - 1)
            )
            is_joined = _JOINS_DIGITS.fullmatch(self.text, self.ends[at - 1] - 1, self.starts[at] + 1)
            edges[at] = not is_joined and (self.pauses[at] or not (is_one_word or is_one_number))
        return edges


def spoken_forms(text: str, sounds: CharacterSounds) -> list[Spoken]:
    """A text with digits has two, since 301 is read 三百零一 or 三零一."""
    if not NUMBER.search(text):
        return [_spoken(text, text, np.arange(len(text)), np.arange(len(text)) + 1, sounds)]
    forms = {}
    for reading in (as_quantity, digit_by_digit):
        units, starts, ends = zip(*_units(text, reading), strict=True)
        forms["".join(units)] = (np.array(starts), np.array(ends))
    return [_spoken(text, units, starts, ends, sounds) for units, (starts, ends) in forms.items()]


def without_digits(text: str) -> list[str]:
    """The characters of `spoken_forms`, with the silent ones still among them."""
    return list(dict.fromkeys(_read_out(text, reading) for reading in (as_quantity, digit_by_digit)))


def _read_out(text: str, reading: Callable[[str], str]) -> str:
    return NUMBER.sub(lambda number: _said(number, reading), text)


def _said(number: re.Match[str], reading: Callable[[str], str]) -> str:
    if len(number[0]) > LONGEST_NAME:
        return _LONG_NUMBER
    return reading(number[1]) + (f"点{digit_by_digit(number[2])}" if number[2] else "")


def _units(text: str, reading: Callable[[str], str]) -> Iterator[tuple[str, int, int]]:
    for piece in _PIECE.finditer(text):
        yield from ((unit, *piece.span()) for unit in (_said(piece, reading) if piece[1] else piece[0]))


def _spoken(text: str, units: str, starts: np.ndarray, ends: np.ndarray, sounds: CharacterSounds) -> Spoken:
    sounds.learn(points := code_points(units))
    heard = sounds.plain[points] > 0
    return Spoken(text, points[heard], starts[heard].tolist(), ends[heard].tolist(), sounds)
