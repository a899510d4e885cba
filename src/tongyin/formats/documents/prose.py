"""Prose as a person reads it, tied to the places in the file that spell it. Offsets count the file's characters."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

# Writes text in a format's own syntax, with whatever escapes that needs.
Spelling = Callable[[str], str]


class Place(NamedTuple):
    """Where a run starts in the file. Each of its characters takes `width` there, which is more for an escape."""

    start: int
    spell: Spelling = str
    width: int = 1


class Run(NamedTuple):
    """A run with no place is read as context and never changed. One with several is repeated in the file."""

    text: str
    places: tuple[Place, ...] = ()

    def places_of(self, index: int) -> tuple[Place, ...]:
        return tuple(place._replace(start=place.start + index * place.width) for place in self.places)


class Splice(NamedTuple):
    """Write `text` in place of the file's characters from `start` to `end`. `rank` orders insertions at one spot."""

    start: int
    end: int
    rank: int
    text: str


@dataclass(frozen=True, eq=False)
class Prose:
    """A line, a cell or a segment. `where` tells a person how to find it."""

    runs: list[Run]
    where: str
    continues: bool = False  # the prose before it is its context
    times: tuple[float, float] | None = None  # when it starts and ends, in any unit
    revisits: bool = False  # it may have places that come before those of earlier prose
    keeps_length: bool = False  # other fields point into it by offset
    needs_text: bool = False  # an empty line would end its cue
    # Given the new text and what was written into it: what else must change, such as quotes around a cell.
    enclose: Callable[[str, str], list[Splice]] | None = None

    @cached_property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    def cut(self, offsets: Sequence[int]) -> Iterator["Prose"]:
        pieces: list[list[Run]] = [[]]
        start = 0
        for run in self.runs:
            done = 0
            while len(pieces) <= len(offsets) and (cut := offsets[len(pieces) - 1] - start) < len(run.text):
                pieces[-1].append(Run(run.text[done:cut], run.places_of(done)))
                pieces.append([])
                done = cut
            pieces[-1].append(Run(run.text[done:], run.places_of(done)))
            start += len(run.text)
        yield replace(self, runs=pieces[0])
        yield from (replace(self, runs=runs, continues=True, revisits=True) for runs in pieces[1:])


class Line(NamedTuple):
    number: int
    start: int
    text: str  # without a byte-order mark or its end
    ending: str


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    """`lines` are exactly as written."""
    offset = 0
    for number, line in enumerate(lines, 1):
        body = line.removeprefix("\ufeff")
        text = body.rstrip("\r\n")
        yield Line(number, offset + len(line) - len(body), text, body[len(text) :])
        offset += len(line)


def runs_between(
    marks: re.Pattern[str], source: str, start: int, spell: Spelling, read: Callable[[re.Match[str], int], Run]
) -> list[Run]:
    """The runs of `source`, which stands at `start`. `read(mark, its offset)` tells what a mark reads as."""
    runs, done = [], 0
    for mark in marks.finditer(source):
        runs += [Run(source[done : mark.start()], (Place(start + done, spell),)), read(mark, start + mark.start())]
        done = mark.end()
    runs.append(Run(source[done:], (Place(start + done, spell),)))
    return [run for run in runs if run.text]


def characters_of(runs: Iterable[Run]) -> list[Run]:
    """A run for each."""
    return [Run(character, run.places_of(at)) for run in runs for at, character in enumerate(run.text)]


def plain_prose(lines: Iterable[Line]) -> Iterator[Prose]:
    """Each line is a text of its own."""
    for line in lines:
        if line.text.strip():
            yield Prose([Run(line.text, (Place(line.start),))], f"line {line.number}")
