"""Turn a text into the units that were spoken, without spaces and punctuation and with numerals for digits."""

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
    """A text as a sequence of units, each of which is a syllable or a letter.

    `starts` and `ends` are each unit's offsets in `text`. The units of one number share theirs.
    """

    text: str
    points: np.ndarray
    starts: list[int]
    ends: list[int]
    sounds: CharacterSounds
    respelt: tuple[NearSpelling, ...] = ()  # words that are read as the listed ones that they resemble

    def __len__(self) -> int:
        return len(self.points)

    def between(self, start: int, end: int) -> "Spoken":
        """Return the units of `text[start:end]`."""
        part = slice(bisect_left(self.starts, start), bisect_left(self.starts, end))
        return replace(self, points=self.points[part], starts=self.starts[part], ends=self.ends[part])

    def with_respelt(self, spellings: Sequence[NearSpelling]) -> "Spoken":
        """Return a copy in which near spellings are read as the listed letters, which share their word's offsets."""
        points = self.points.tolist()
        starts = list(self.starts)
        ends = list(self.ends)
        for start, end, letters, _ in reversed(spellings):
            part = slice(bisect_left(self.starts, start), bisect_left(self.starts, end))
            points[part] = map(ord, letters)
            starts[part] = [start] * len(letters)
            ends[part] = [end] * len(letters)
        units = np.array(points, np.uint32)
        self.sounds.learn(units)
        return Spoken(self.text, units, starts, ends, self.sounds, tuple(spellings))

    def without(self, unit: int) -> "Spoken":
        starts = self.starts[:unit] + self.starts[unit + 1 :]
        ends = self.ends[:unit] + self.ends[unit + 1 :]
        return replace(self, points=np.delete(self.points, unit), starts=starts, ends=ends)

    @cached_property
    def plain(self) -> str:
        """Return the units as a string, in simplified script and lower case."""
        return self.sounds.plain[self.points].tobytes().decode("utf-32-le")

    @cached_property
    def pauses(self) -> list[bool]:
        """Return, for each unit, whether a clause ends before it."""
        gaps = zip(self.ends, self.starts[1:], strict=False)
        return [False, *(end < start and bool(_PAUSE.search(self.text, end, start)) for end, start in gaps)]

    @cached_property
    def edges(self) -> np.ndarray:
        """Return whether a name may start or end at each boundary. It may not inside a number or a Latin word."""
        kinds = self.sounds.kind[self.points]
        edges = np.ones(len(self) + 1, dtype=bool)
        is_numeral_or_letter = kinds >= NUMERAL
        doubtful = np.flatnonzero(is_numeral_or_letter[:-1] & is_numeral_or_letter[1:]) + 1
        for at in doubtful.tolist():
            around = self.text[self.starts[at - 1]] + self.text[self.starts[at]]
            is_one_word = self.ends[at - 1] == self.starts[at] and around.isascii()
            is_one_number = self.starts[at - 1] == self.starts[at] or (
                LETTER not in kinds[at - 1 : at + 1] and _NUMBER_GOES_ON.match(self.plain, at - 1)
            )
            is_joined = _JOINS_DIGITS.fullmatch(self.text, self.ends[at - 1] - 1, self.starts[at] + 1)
            edges[at] = not is_joined and (self.pauses[at] or not (is_one_word or is_one_number))
        return edges


def spoken_forms(text: str, sounds: CharacterSounds) -> list[Spoken]:
    """Return the ways to say a text. One with digits may have two, since 301 is read 三百零一 or 三零一."""
    if not NUMBER.search(text):
        return [_spoken(text, text, np.arange(len(text)), np.arange(len(text)) + 1, sounds)]
    forms = {}
    for reading in (as_quantity, digit_by_digit):
        units, starts, ends = zip(*_units(text, reading), strict=True)
        forms["".join(units)] = (np.array(starts), np.array(ends))
    return [_spoken(text, units, starts, ends, sounds) for units, (starts, ends) in forms.items()]


def without_digits(text: str) -> list[str]:
    """Return the `spoken_forms` of a text as strings, with the silent characters still in them."""
    return list(dict.fromkeys(_read_out(text, reading) for reading in (as_quantity, digit_by_digit)))


def _read_out(text: str, reading: Callable[[str], str]) -> str:
    return NUMBER.sub(lambda number: _said(number, reading), text)


def _said(number: re.Match[str], reading: Callable[[str], str]) -> str:
    if len(number[0]) > LONGEST_NAME:
        return _LONG_NUMBER
    whole, decimals = number.group(1, 2)
    return reading(whole) + (f"点{digit_by_digit(decimals)}" if decimals else "")


def _units(text: str, reading: Callable[[str], str]) -> Iterator[tuple[str, int, int]]:
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        is_number = piece[1] is not None
        for unit in _said(piece, reading) if is_number else piece[0]:
            yield unit, start, end


def _spoken(text: str, units: str, starts: np.ndarray, ends: np.ndarray, sounds: CharacterSounds) -> Spoken:
    points = code_points(units)
    sounds.learn(points)
    heard = sounds.plain[points] > 0
    return Spoken(text, points[heard], starts[heard].tolist(), ends[heard].tolist(), sounds)
