"""The cells of CSV and TSV text, with their places in it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tongyin.errors import error_at
from tongyin.formats.documents.cells import Cell, table_prose
from tongyin.formats.documents.prose import Line, Place, Prose, Run, Splice, runs_between
from tongyin.formats.files import Reread
from tongyin.formats.names import Format
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import from_cells
from tongyin.formats.tables.separated import FORMULA, find_dialect
from tongyin.formats.text_file import TextFile

_QUOTE, _DOUBLED_QUOTE = re.compile('"'), re.compile('""')
# A spreadsheet computes this, and a word in it may be a sheet's name or a key to look up.
_COMPUTED = re.compile(r"=\s*+(?:[A-Za-z.]++\(|\"|[^!]++!\$?[A-Z])")


def separated_prose(file: TextFile, lines: Iterable[Line], naming: Columns) -> Callable[[], Iterator[Prose]]:
    separator, quoted, spaced = find_dialect(file.path, Reread(lambda: file.lines(keep_ends=True)), naming)
    scanner = _Scanner(separator or "\t", quoted, spaced)
    table = from_cells(file.path, Reread(lambda: scanner.rows(file.path, lines)), naming, Format.SEPARATED)
    return partial(table_prose, table, naming)


@dataclass(frozen=True)
class _Scanner:
    separator: str
    quoted: bool  # whether quotes are syntax
    spaced: bool  # whether a space follows each separator

    def rows(self, path: Path, lines: Iterable[Line]) -> Iterator[tuple[int, list[Cell]]]:
        """The csv module parts the cells. Their lengths then tell where each one stands."""
        taken: list[str] = []
        first, end = Line(0, 0, "", ""), 0

        def taking() -> Iterator[str]:
            nonlocal first, end
            for line in lines:
                # Within a cell, what looked like a byte-order mark is a character.
                first, mark = (first, "\ufeff" * (line.start - end)) if taken else (line, "")
                taken.append(mark + line.text + line.ending)
                end = line.start + len(line.text + line.ending)
                yield taken[-1]

        reader = csv.reader(
            taking(),
            delimiter=self.separator,
            strict=True,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
        )
        try:
            for texts in reader:
                if first.number > 1 or first.text != f"sep={self.separator}":  # Excel's hint is no row
                    yield first.number, list(self._cells(texts, "".join(taken), first))
                taken.clear()
        except csv.Error as error:
            problem = f"a quote is not closed or not doubled, or a cell is too long ({error})."
            raise error_at(path, first.number, problem) from None

    def _cells(self, texts: list[str], source: str, line: Line) -> Iterator[Cell]:
        at = 0
        for text in texts:
            while self.spaced and source[at : at + 1] == " ":
                at += 1
            in_quotes = self.quoted and source[at : at + 1] == '"'
            yield Cell.of(text, partial(self._prose, text, line.start + at + in_quotes, in_quotes, line.number))
            at += len(text) + (text.count('"') + 2) * in_quotes + 1

    def _prose(self, text: str, start: int, in_quotes: bool, line: int) -> Prose | None:
        if _COMPUTED.match(text):
            return None
        if in_quotes:
            runs = runs_between(
                _DOUBLED_QUOTE, _doubled(text), start, _doubled, lambda _, at: Run('"', (Place(at, _doubled, 2),))
            )
        else:
            runs = runs_between(_QUOTE, text, start, _doubled if self.quoted else str, lambda *_: Run('"'))
        return Prose(runs, f"line {line}", enclose=partial(self._enclose, text, start, in_quotes))

    def _enclose(self, old: str, start: int, in_quotes: bool, new: str, written: str) -> list[Splice]:
        """Keep the cell one cell, and keep it text."""
        splices = []
        if FORMULA.match(new) and not FORMULA.match(old):
            splices.append(Splice(start, start, 1, "'"))
        if self.quoted and not in_quotes and (self.separator in written or '"' in written):
            splices += [Splice(start, start, 0, '"'), Splice(start + len(old), start + len(old), -1, '"')]
            splices += [Splice(start + at, start + at + 1, 0, '""') for at, each in enumerate(old) if each == '"']
        return splices


def _doubled(text: str) -> str:
    return text.replace('"', '""')
