"""Copy a user's data with each text rewritten, and with every other cell and each entity still in its place."""

import logging
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.io.annotations import JOINED_TEXT, TAGGED_ENTITIES, token_places, with_answer_roles
from tongyin.io.conll import Sentence, read_conll, write_conll, write_respelt
from tongyin.io.entities import has_offsets, listed_entities, moved, span_of
from tongyin.io.files import (
    PROSE_FORMATS,
    SUFFIXES,
    TABLE_FORMATS,
    Data,
    Format,
    TextFile,
    format_of_name,
    is_path,
    require_file,
    require_holdable,
    suffix_of,
)
from tongyin.io.outputs import Output
from tongyin.io.reading import detect_file, held, read_plain, read_table, table_of
from tongyin.io.tables.table import Columns, Row, Table, nested
from tongyin.io.tables.writing import write_table
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

# Gives the new text, and the spans at their new places.
Rewrite = Callable[[str, Sequence[Span]], tuple[str, Sequence[Span]]]


def write_copy(data: Data, out: Output, rewrite: Rewrite, encoding: str, columns: str | None) -> None:
    """Write the copy in the format that `out` names, or else in that of `data`."""
    naming = Columns.parse(columns)
    wanted = format_of_name(out.path)
    if not is_path(data) or Path(data).is_dir():
        table = read_table(data, encoding, columns)
    else:
        file = TextFile(require_file(data), encoding)
        require_holdable(file.path)
        found = detect_file(file, naming)
        if found is Format.CONLL and (wanted not in TABLE_FORMATS or suffix_of(out.path) == suffix_of(file.path)):
            return _copy_conll(file, out, rewrite)
        lines_with_tabs = sum("\t" in line.strip() for line in file.top) if found in PROSE_FORMATS else 0
        if lines_with_tabs > 1 and lines_with_tabs >= 0.8 * len(file.top):
            raise TongyinError(
                f"{file.path} looks like a table, whose labels must not change. Name its columns in order, as in "
                "--columns text,label, or by their headers, as in --columns text=NAME."
            )
        table = read_plain(file) if found in PROSE_FORMATS else table_of(file, naming)
    _copy_table(with_answer_roles(held(table)), out, rewrite)


def _copy_conll(file: TextFile, out: Output, rewrite: Rewrite) -> None:
    conll = read_conll(file)
    copies = [rewrite(sentence.text, sentence.spans) for sentence in conll.sentences]
    pairs = zip(copies, conll.sentences, strict=True)
    if conll.has_other_columns:
        if all(len(text) == len(old.text) and list(spans) == old.spans for (text, spans), old in pairs):
            return write_respelt(out, file, conll, (text for text, _ in copies))
        log.warning("%s: characters were dropped or added, so the copy has only the tokens and their tags.", file.path)
    write_conll(out, (Sentence(0, text, list(spans)) for text, spans in copies), conll.scheme)


def _copy_table(table: Table, out: Output, rewrite: Rewrite) -> None:
    wanted = format_of_name(out.path)
    is_plain = table.format is Format.TEXT
    if wanted not in (None, *TABLE_FORMATS) and not is_plain:
        endings = ", ".join(suffix for found in TABLE_FORMATS for suffix in SUFFIXES[found])
        raise TongyinError(f"{table.path} is copied as a table, so --out needs one of the endings {endings}.")
    table.require("text")
    records = [_rewritten(table, row, rewrite, wanted) for row in table.rows]
    if is_plain and not any((record["text"] or "").strip() for record in records):
        raise TongyinError(f"{table.path} is empty.")
    if not is_plain or wanted in TABLE_FORMATS:
        stays_json = table.format is Format.JSON and suffix_of(out.path) == suffix_of(Path(table.path))
        return write_table(
            out, table.header, records, table.written_names, Format.JSON if stays_json else Format.SEPARATED
        )
    for row in table.rows:
        if {"\n", "\r"} & set(table.text(row, "text")):
            raise error_at(table.path, row.line, "a text of several lines needs a table as --out, such as .jsonl.")
    out.write_text("".join(f"{record['text'] or ''}\n" for record in records))


def _rewritten(table: Table, row: Row, rewrite: Rewrite, wanted: Format | None) -> dict[str, Any]:
    values = {name: cell for name, cell in row.values.items() if name not in (JOINED_TEXT, TAGGED_ENTITIES)}
    text = table.text(row, "text")
    if "tokens" in table.roles:
        new_text, values[table.roles["tokens"]] = _rewritten_tokens(table, row, rewrite)
    else:
        new_text, entities = _rewritten_entities(table, row, rewrite, as_objects=wanted is Format.PARQUET)
        values |= entities
    if new_text != text and table.roles["text"] != JOINED_TEXT:
        values[table.roles["text"]] = new_text
    pair = table.text(row, "text_pair")
    if pair:
        new_pair, _ = rewrite(pair, ())
        if new_pair != pair:
            values[table.roles["text_pair"]] = new_pair
    return values


def _rewritten_entities(table: Table, row: Row, rewrite: Rewrite, as_objects: bool) -> tuple[str, dict[str, Any]]:
    """Return the new text, and the cells that hold offsets. A slot's value says what was meant, so it stays."""
    text = table.text(row, "text")
    cell = table.value(row, "entities")
    slots = nested(table.value(row, "slots"))
    try:
        lists = {} if nested(cell) is None else {table.roles["entities"]: listed_entities(cell)}
        if isinstance(slots, list) and slots and all(map(has_offsets, slots)):
            lists[table.roles["slots"]] = slots
        spans = [span_of(entity, text) for entities in lists.values() for entity in entities]
    except ValueError as error:
        raise error_at(table.path, row.line, str(error)) from None
    new_text, new_spans = rewrite(text, spans)
    places = iter(new_spans)

    def placed(entity: Any, span: Span) -> Any:
        # Parquet has no list of mixed types, such as [0, 2, "LOC"].
        return span._asdict() if as_objects and isinstance(entity, list) else moved(entity, span, new_text)

    return new_text, {name: [placed(entity, next(places)) for entity in entities] for name, entities in lists.items()}


def _rewritten_tokens(table: Table, row: Row, rewrite: Rewrite) -> tuple[str, list[str]]:
    """Return the new text in as many tokens as before, so that every column of tags still fits."""
    text, places = token_places(table, row, of_words=False)
    if places is None or any(start == end for start, end, _ in places):
        raise error_at(table.path, row.line, "a token is empty, or the tokens do not spell the text.")
    new_text, spans = rewrite(text, places)
    # A character inserted after a token joins it, unless the text itself has something between the tokens.
    is_spelt_whole = sum(end - start for start, end, _ in places) == len(text)
    if not is_spelt_whole:
        return new_text, [new_text[span.start : span.end] for span in spans]
    bounds = [*(span.start for span in spans), len(new_text)]
    return new_text, [new_text[start:end] for start, end in pairwise(bounds)]
