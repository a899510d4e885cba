"""The prose in a table's cells, and where each cell stands in CSV or TSV text."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.io.documents.json_strings import JsonString
from tongyin.io.documents.prose import (
    Line,
    Place,
    Prose,
    Run,
    Splice,
    Times,
    characters_of,
    runs_between,
    unplaced_prose,
)
from tongyin.io.files import Format, Reread, TextFile
from tongyin.io.tables.headers import from_cells
from tongyin.io.tables.separated import FORMULA, find_dialect
from tongyin.io.tables.table import Columns, MissingColumnError, Table, nested

# Fields that point into the text by offset, or hold a time for each of its characters.
_ALIGNED = {"entities", "spans", "实体", "實體", "ner_tags", "timestamp", "timestamps", "offsets", "stamp_sents"}


class Cell(str):
    """A cell's text, which can pass through the table readers and still find its place in the file."""

    prose: Callable[[], Prose | None]

    @classmethod
    def of(cls, text: str, prose: Callable[[], Prose | None]) -> "Cell":
        cell = cls(text)
        cell.prose = prose
        return cell


def prose_columns(header: Collection[str], naming: Columns) -> list[str]:
    """Return the columns to correct, in the header's order. What was meant, such as `target`, is not among them."""
    roles = naming.roles(header)
    is_source = "text" not in naming.renamed and ("source" in naming.renamed or "text" not in roles)
    wanted = {roles.get(role) for role in (["source"] if is_source else ["text", "text_pair"])}
    return [name for name in header if name in wanted]


def no_prose_column(path: Path | str, header: Iterable[str]) -> TongyinError:
    return MissingColumnError(
        f"{path} has no text column; its columns are {', '.join(header):.200}. Rename one, or pass --columns text=NAME."
    )


def is_timed(header: Iterable[str]) -> bool:
    """Return whether the rows are the segments of one recording."""
    return {"start", "end"} <= {name.casefold() for name in header}


def times_of(row: Mapping[str, object]) -> Times | None:
    fields: dict[str, Any] = {name.casefold(): value for name, value in row.items()}
    offsets = fields.get("offsets")
    stamp = fields.get("timestamp")
    times: Any = (offsets.get("from"), offsets.get("to")) if isinstance(offsets, dict) else stamp
    try:
        start, end = (fields["start"], fields["end"]) if "start" in fields and "end" in fields else times
        return Times(float(start), float(end))
    except (TypeError, ValueError):
        return None


def is_aligned(row: Mapping[str, object]) -> bool:
    return any(_holds_offsets(name.casefold(), value) for name, value in row.items())


def _holds_offsets(name: str, value: object) -> bool:
    if isinstance(value, JsonString):  # FunASR's server sends its timestamps as a string
        value = value.written
    if isinstance(value, str):
        return name in {*_ALIGNED, "label", "labels"} and value.lstrip().startswith(("[[", "[{"))
    if not isinstance(value, list) or not value:
        return False
    if name in ("label", "labels"):  # as doccano and Label Studio name their spans
        return isinstance(value[0], list | dict)
    return name in _ALIGNED


def with_quotes(characters: list[Run], row: Mapping[str, object]) -> list[Run]:
    """Give the characters the places of each entity that quotes them.

    Where the quotation cannot be edited, the characters lose their own places.
    """
    text = "".join(character.text for character in characters)
    characters = list(characters)
    for entity in _entities(row):
        fields = {name.casefold(): value for name, value in entity.items()}
        offset = fields.get("start", fields.get("start_offset"))
        has_offset = isinstance(offset, int | float) and 0 <= offset < inf
        for quote in (fields.get("text"), fields.get("value")):
            if not isinstance(quote, str | JsonString):
                continue
            twins = quote.characters() if isinstance(quote, JsonString) else list(map(Run, quote))
            # A browser's offsets run ahead after an emoji, so the quotation is sought from there backwards.
            end = int(offset or 0) + len(twins) if has_offset else len(text)
            start = text.rfind("".join(twin.text for twin in twins), 0, end)
            if start < 0:
                continue
            for at, twin in enumerate(twins, start):
                places = characters[at].places
                characters[at] = Run(twin.text, places + twin.places if places and twin.places else ())
    return characters


def _entities(row: Mapping[str, object]) -> Iterator[dict[str, Any]]:
    for name, value in row.items():
        items = nested(value) if _holds_offsets(name.casefold(), value) else None
        if isinstance(items, list):
            yield from (item for item in items if isinstance(item, dict))


def table_prose(table: Table, naming: Columns) -> Iterator[Prose]:
    columns = prose_columns(table.header, naming)
    if not columns:
        raise no_prose_column(table.path, table.header)
    continues = is_timed(table.header) and len(columns) == 1
    for row in table.rows:
        keeps_length = is_aligned(row.values)
        for cell in map(row.values.get, columns):
            prose = cell.prose() if isinstance(cell, Cell) else None
            if prose is None:
                yield unplaced_prose(cell or "", f"line {row.line}")
                continue
            yield replace(
                prose,
                runs=with_quotes(characters_of(prose.runs), row.values) if keeps_length else prose.runs,
                continues=continues,
                times=times_of(row.values),
                keeps_length=keeps_length,
                is_speech=continues or "hypotheses" in table.roles,
            )


_QUOTE = re.compile('"')
_DOUBLED_QUOTE = re.compile('""')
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
        """Yield each row's line and cells. The csv module parts them, and their lengths tell where each stands."""
        taken: list[str] = []
        first = Line(0, 0, "", "")
        end = 0

        def taking() -> Iterator[str]:
            nonlocal first, end
            for line in lines:
                # Within a cell, what looked like a byte-order mark is a character.
                mark = "\ufeff" if taken and line.start > end else ""
                if not taken:
                    first = line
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
            start = line.start + at + (1 if in_quotes else 0)
            yield Cell.of(text, partial(self._prose, text, start, in_quotes, line.number))
            written = f'"{_doubled(text)}"' if in_quotes else text
            at += len(written) + len(self.separator)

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
