"""A document as parts, each with its prose and the place of every character in the file."""

import codecs
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from tongyin.io.files import Format, open_bytes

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


_BLOCK = 1 << 20


@dataclass(frozen=True, eq=False)
class Part:
    """A text file, or one member of a workbook's archive."""

    name: str
    path: Path
    codec: str  # one that leaves a byte-order mark in the text
    prose: Callable[[], Iterable[Prose]] = tuple

    def spliced(self, splices: Iterable[Splice]) -> Iterator[bytes]:
        """`splices` are in order. All other bytes are copied, since some encodings can spell a character two ways."""
        # `open_bytes` is not shown an error of whatever makes the splices, since it would blame the file.
        with closing(ExitStack()) as stack:
            cursor = _Cursor(file := stack.enter_context(open_bytes(self.path)), self.codec)
            for splice in splices:
                yield from cursor.advance(splice.start)
                b"".join(cursor.advance(splice.end))
                yield splice.text.encode(self.codec)
            while block := file.read(_BLOCK):
                yield block

    def byte_offsets(self, offsets: Iterable[int]) -> dict[int, int]:
        found, passed = {}, 0
        with open_bytes(self.path) as file:
            cursor = _Cursor(file, self.codec)
            for offset in sorted(offsets):
                found[offset] = passed = passed + sum(map(len, cursor.advance(offset)))
        return found

    def content(self) -> bytes:
        return b"".join(self.spliced([]))

    def size(self) -> int:
        with open_bytes(self.path) as file:
            return file.seek(0, os.SEEK_END)


@dataclass(frozen=True)
class Document:
    parts: Sequence[Part]
    format: Format
    codec: str
    zipped: bool = False

    def write(self, file: BinaryIO, splices: Callable[[Part], Iterable[Splice]]) -> None:
        if not self.zipped:
            (part,) = self.parts
            file.writelines(part.spliced(splices(part)))
            return
        # An archive is written by seeking back, which a pipe or a file opened for appending cannot do.
        with TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
                for part in self.parts:
                    with archive.open(part.name, "w") as member:
                        member.writelines(part.spliced(splices(part)))
            packed.seek(0)
            shutil.copyfileobj(packed, file)


class _Cursor:
    """Reads a file's bytes, and counts the characters that they spell."""

    def __init__(self, file: BinaryIO, codec: str) -> None:
        self._file, self._decoder, self._offset = file, codecs.getincrementaldecoder(codec)(), 0

    def advance(self, offset: int) -> Iterator[bytes]:
        # No byte completes more than two characters, so this never reads too far.
        while self._offset < offset and (block := self._file.read(min((offset - self._offset + 1) // 2, _BLOCK))):
            self._offset += len(self._decoder.decode(block))
            yield block
