"""The prose of a table: the cells of its text columns. The table readers decide which those are."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError
from tongyin.formats.documents.json_strings import JsonString
from tongyin.formats.documents.prose import Prose, Run, characters_of
from tongyin.formats.tables.cells import nested
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.table import Table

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
    """In the header's order. What was meant, as in `target` or `transcript`, is never corrected."""
    roles = naming.roles(header)
    is_source = "text" not in naming.renamed and ("source" in naming.renamed or "text" not in roles)
    wanted = {roles.get(role) for role in (["source"] if is_source else ["text", "text_pair"])}
    return [name for name in header if name in wanted]


def no_prose_column(path: Path | str, header: Iterable[str]) -> TongyinError:
    return TongyinError(
        f"{path} has no text column; its columns are {', '.join(header):.200}. Rename one, or pass --columns text=NAME."
    )


def is_timed(header: Iterable[str]) -> bool:
    """Whether the rows are the segments of one recording."""
    return {"start", "end"} <= {name.casefold() for name in header}


def times_of(row: Mapping[str, object]) -> tuple[float, float] | None:
    fields: dict[str, Any] = {name.casefold(): value for name, value in row.items()}
    offsets, stamp = fields.get("offsets"), fields.get("timestamp")  # of whisper.cpp, and of the transformers pipeline
    times: Any = (offsets.get("from"), offsets.get("to")) if isinstance(offsets, dict) else stamp
    try:
        start, end = (fields["start"], fields["end"]) if "start" in fields and "end" in fields else times
        return float(start), float(end)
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
    """An entity that quotes the text changes with it. Where the quotation cannot be edited, the text stays too."""
    text, characters = "".join(character.text for character in characters), list(characters)
    lists = (nested(value) for name, value in row.items() if _holds_offsets(name.casefold(), value))
    for entity in (each for found in lists if isinstance(found, list) for each in found if isinstance(each, dict)):
        fields = {name.casefold(): value for name, value in entity.items()}
        offset = fields.get("start", fields.get("start_offset"))
        for quote in (fields[name] for name in ("text", "value") if isinstance(fields.get(name), str | JsonString)):
            twins = quote.characters() if isinstance(quote, JsonString) else list(map(Run, quote))
            # A browser's offsets run ahead after an emoji, so the quotation is sought from there backwards.
            end = int(offset) + len(twins) if isinstance(offset, int | float) and 0 <= offset < inf else len(text)
            if (start := text.rfind("".join(twin.text for twin in twins), 0, end)) >= 0:
                for at, twin in enumerate(twins, start):
                    places = characters[at].places
                    characters[at] = Run(twin.text, places + twin.places if places and twin.places else ())
    return characters


def table_prose(table: Table, naming: Columns) -> Iterator[Prose]:
    if not (columns := prose_columns(table.header, naming)):
        raise no_prose_column(table.path, table.header)
    continues = is_timed(table.header) and len(columns) == 1
    for row in table.rows:
        for cell in map(row.values.get, columns):
            if isinstance(cell, Cell) and cell.strip() and (prose := cell.prose()):
                aligned = is_aligned(row.values)
                runs = with_quotes(characters_of(prose.runs), row.values) if aligned else prose.runs
                yield replace(prose, runs=runs, continues=continues, times=times_of(row.values), keeps_length=aligned)
