"""A text file that is looked at before it is read, even if it is a pipe."""

from collections.abc import Iterator
from functools import cached_property
from itertools import tee
from pathlib import Path

from tongyin.formats.files import as_lines, bare, read_pieces, require_holdable

TOP_LINES = 200
TOP_CHARACTERS = 200_000


class TextFile:
    """A file is read afresh on each pass. A pipe can be read only once, so what was read of it is held."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._encoding = path, encoding
        self._pipe = None if path.is_file() else read_pieces(path, encoding)

    def _pieces(self) -> Iterator[str]:
        if self._pipe is None:
            yield from read_pieces(self.path, self._encoding)
            return
        self._pipe, pieces = tee(self._pipe)
        held = 0
        for piece in pieces:
            held += len(piece.encode(errors="replace"))
            require_holdable(self.path, unpacked=held)
            yield piece

    @cached_property
    def top(self) -> list[str]:
        """The first lines that are not blank, which show the format. The last may be cut short."""
        lines, room = [], TOP_CHARACTERS
        for line in filter(str.strip, map(bare, self._pieces())):
            lines.append(line[:room])
            room -= len(line)
            if len(lines) == TOP_LINES or room <= 0:
                break
        return lines

    def lines(self, keep_ends: bool = False) -> Iterator[str]:
        return as_lines(self.path, self._pieces(), keep_ends)

    def last_pass(self) -> Iterator[str]:
        """The lines, of which a pipe then holds none, so that it may be of any length."""
        pipe, self._pipe = self._pipe, None
        return self.lines() if pipe is None else as_lines(self.path, pipe)

    def read(self) -> str:
        require_holdable(self.path)
        return "".join(self._pieces()).removeprefix("\ufeff")
