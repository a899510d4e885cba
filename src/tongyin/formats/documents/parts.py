"""A document as the files that it is made of, and their bytes with splices made."""

import codecs
import os
import shutil
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from tongyin.formats.documents.prose import Prose, Splice
from tongyin.formats.files import open_bytes
from tongyin.formats.names import Format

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
