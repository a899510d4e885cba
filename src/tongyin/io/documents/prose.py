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

# A function that writes text in a format's own syntax, with whatever escapes that needs.
Spelling = Callable[[str], str]


class Place(NamedTuple):
    """Where a run starts in the file. Each of its characters takes `width` there, which is more for an escape."""

    start: int
    spell: Spelling = str
    width: int = 1


class Run(NamedTuple):
    """Text that is unbroken in the file. With no place it is only context, and with several it has copies."""

    text: str
    places: tuple[Place, ...] = ()

    def places_of(self, index: int) -> tuple[Place, ...]:
        """Return the places of the character at this index."""
        return tuple(place._replace(start=place.start + index * place.width) for place in self.places)


class Splice(NamedTuple):
    """Write `text` in place of the file's characters from `start` to `end`. `rank` orders insertions at one spot."""

    start: int
    end: int
    rank: int
    text: str


class Times(NamedTuple):
    """When speech starts and ends, in any unit."""

    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Prose:
    """A line, a cell or a segment. `where` tells a person how to find it."""

    runs: list[Run]
    where: str
    continues: bool = False  # The prose before it is its context.
    times: Times | None = None
    revisits: bool = False  # It may have places that come before those of earlier prose.
    keeps_length: bool = False  # Other fields point into it by offset.
    needs_text: bool = False  # An empty line would end its cue.
    is_speech: bool = False  # A recogniser wrote it.
    is_remainder: bool = False  # It was cut off the prose before it, for its length.
    # Given the new text and what was written into it, this says what else must change, such as quotes around a cell.
    enclose: Callable[[str, str], list[Splice]] | None = None
    # This says whether the markup around the prose would still mean the same after these splices.
    keeps_markup: Callable[[Sequence[Splice]], bool] | None = None

    @cached_property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    def cut(self, offsets: Sequence[int]) -> Iterator["Prose"]:
        """Yield the pieces between these offsets, which are in order."""
        pieces: list[list[Run]] = [[]]
        remaining = list(reversed(offsets))
        run_start = 0
        for run in self.runs:
            done = 0
            while remaining and remaining[-1] < run_start + len(run.text):
                cut = remaining.pop() - run_start
                pieces[-1].append(Run(run.text[done:cut], run.places_of(done)))
                pieces.append([])
                done = cut
            pieces[-1].append(Run(run.text[done:], run.places_of(done)))
            run_start += len(run.text)
        yield replace(self, runs=pieces[0])
        for runs in pieces[1:]:
            yield replace(self, runs=runs, continues=True, revisits=True, is_remainder=True)


def unplaced_prose(text: str, where: str) -> Prose:
    """Return a row that no edit can change, such as a number or a formula. It still has its line in what is printed."""
    return Prose([Run(text)], where)


class Line(NamedTuple):
    number: int
    start: int
    text: str  # without a byte-order mark or its end
    ending: str

    def as_prose(self) -> Prose:
        return Prose([Run(self.text, (Place(self.start),))], f"line {self.number}")

    def spliced(self, splices: Iterable[Splice]) -> str:
        """Return the line's text with these splices made."""
        text = self.text
        for splice in sorted(splices, reverse=True):
            text = text[: splice.start - self.start] + splice.text + text[splice.end - self.start :]
        return text


def numbered(lines: Iterable[str]) -> Iterator[Line]:
    """Give each line its number and its offset. The lines must be exactly as written."""
    offset = 0
    for number, line in enumerate(lines, 1):
        body = line.removeprefix("\ufeff")
        text = body.rstrip("\r\n")
        yield Line(number, offset + len(line) - len(body), text, body[len(text) :])
        offset += len(line)


def runs_between(
    marks: re.Pattern[str], source: str, start: int, spell: Spelling, read: Callable[[re.Match[str], int], Run]
) -> list[Run]:
    """Return the runs of `source`, which stands at `start`. `read(mark, its offset)` tells what a mark reads as."""
    runs = []
    done = 0
    for mark in marks.finditer(source):
        runs.append(Run(source[done : mark.start()], (Place(start + done, spell),)))
        runs.append(read(mark, start + mark.start()))
        done = mark.end()
    runs.append(Run(source[done:], (Place(start + done, spell),)))
    return [run for run in runs if run.text]


def characters_of(runs: Iterable[Run]) -> list[Run]:
    """Return a run for each character."""
    return [Run(character, run.places_of(at)) for run in runs for at, character in enumerate(run.text)]


def plain_prose(lines: Iterable[Line]) -> Iterator[Prose]:
    """Yield each line as a text of its own."""
    return (line.as_prose() for line in lines)


_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Part:
    """A text file, or one member of a workbook's archive."""

    name: str
    path: Path
    codec: str  # one that leaves a byte-order mark in the text
    prose: Callable[[], Iterable[Prose]] = tuple

    def spliced(self, splices: Iterable[Splice]) -> Iterator[bytes]:
        """Yield the file's bytes with the splices, which are in order, made.

        All other bytes are copied, since some encodings can spell a character in two ways.
        """
        # `open_bytes` is not shown an error of whatever makes the splices, since it would blame the file.
        with closing(ExitStack()) as stack:
            file = stack.enter_context(open_bytes(self.path))
            cursor = _Cursor(file, self.codec)
            for splice in splices:
                yield from cursor.advance(splice.start)
                cursor.skip(splice.end)
                yield splice.text.encode(self.codec)
            yield from iter(lambda: file.read(_BLOCK_BYTES), b"")

    def byte_offsets(self, offsets: Iterable[int]) -> dict[int, int]:
        """Map each offset in characters to its offset in bytes."""
        found = {}
        passed = 0
        with open_bytes(self.path) as file:
            cursor = _Cursor(file, self.codec)
            for offset in sorted(offsets):
                passed += cursor.skip(offset)
                found[offset] = passed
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
    marked_up_lines: Iterable[Line] | None = None  # the lines of Markdown or of subtitles, markup and all
    characters: int = 0  # of prose
    is_speech: bool = False

    def surveyed(self) -> "Document":
        """Parse the whole document, so that a fault near its end is found before a model spends time on the rest."""
        characters = 0
        spoken = 0
        for part in self.parts:
            for prose in part.prose():
                characters += len(prose.text)
                spoken += len(prose.text) if prose.is_speech else 0
        return replace(self, characters=characters, is_speech=2 * spoken > characters)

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
        self._file = file
        self._decoder = codecs.getincrementaldecoder(codec)()
        self._offset = 0

    def advance(self, offset: int) -> Iterator[bytes]:
        """Yield the bytes up to this offset in characters."""
        while self._offset < offset:
            # No byte completes more than two characters, so this never reads too far.
            block = self._file.read(min((offset - self._offset + 1) // 2, _BLOCK_BYTES))
            if not block:
                return
            self._offset += len(self._decoder.decode(block))
            yield block

    def skip(self, offset: int) -> int:
        """Go on to this offset, and return how many bytes were passed."""
        return sum(map(len, self.advance(offset)))
