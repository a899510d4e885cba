"""doccano runs in a browser, and counts an emoji or a rare character as two. Its exports do not say so."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import Any

from tongyin.errors import error_at
from tongyin.formats.entities import listed_entities, moved, offsets_of, quote_of
from tongyin.formats.tables.cells import cell_text
from tongyin.formats.tables.table import Row, Table
from tongyin.text.script import HAN
from tongyin.text.segmenters import segment
from tongyin.text.spans import Span

_COUNTS_TWICE = re.compile("[\U00010000-\U0010ffff]")
CLEAR_MAJORITY = 4  # times as many entities that fit one way of counting as fit the other


def with_code_point_offsets(table: Table) -> Table:
    """One file counts in one way. Its quotations show which, or else the way that puts its entities on whole words."""
    if "entities" not in table.roles or "text" not in table.roles:
        return table
    quoted, fitting, doubt = Counter[bool](), Counter[bool](), None
    for row in table.rows:
        for entity, text, span, in_units in _doubtful(table, row):
            if (quote := quote_of(entity)) is not None:
                quoted[quote != text[span.start : span.end]] += 1
            elif not isinstance(entity, Mapping) or "start_offset" in entity:
                doubt = doubt or (row.line, text[span.start : span.end], in_units and text[slice(*in_units[:2])])
                if (fits := _fit(text, in_units)) != (own := _fit(text, span)):
                    fitting[fits > own] += 1
    votes = quoted or fitting
    if doubt is None or votes[False] > CLEAR_MAJORITY * votes[True]:
        return table
    if votes[True] <= CLEAR_MAJORITY * votes[False]:
        problem = f"an entity is {doubt[1]!r} if an emoji counts as one, and {doubt[2]!r} if it counts as two."
        advice = 'Quote one, as in {"start": 4, "end": 6, "label": "LOC", "text": "北京"}, to settle the file.'
        raise error_at(table.path, doubt[0], f"{problem} {advice}")

    def converted(row: Row) -> dict[str, Any]:
        new = {cell_text(entity): moved(entity, span, text) for entity, text, _, span in _doubtful(table, row) if span}
        entities = listed_entities(table.value(row, "entities")) if new else []
        return {table.roles["entities"]: [new.get(cell_text(each), each) for each in entities]} if new else {}

    return table.with_cells(converted)


def _doubtful(table: Table, row: Row) -> Iterator[tuple[Any, str, Span, Span | None]]:
    """Each entity that the two ways of counting place differently, with its text and its span by either."""
    text = cell_text(row.values.get(table.roles["text"]))
    if not (first := _COUNTS_TWICE.search(text)):
        return
    units = accumulate((1 + (ord(character) > 0xFFFF) for character in text), initial=0)
    offset_of = {unit: offset for offset, unit in enumerate(units)}
    with suppress(ValueError):  # the reader of entities says what is wrong
        for entity in listed_entities(table.value(row, "entities")):
            if (span := offsets_of(entity)).end > first.start():
                is_whole = span.start in offset_of and span.end in offset_of
                yield entity, text, span, Span(offset_of[span.start], offset_of[span.end], "") if is_whole else None


def _fit(text: str, span: Span | None) -> int:
    """How many of its two ends lie between words. A span that is impossible fits least of all."""
    if span is None or not 0 <= span.start < span.end <= len(text):
        return -1
    start = max(span.start - 10, 0)
    lengths = []
    for han, other in re.findall(f"([{HAN}]+)|([A-Za-z0-9]+|.)", text[start : span.end + 10], re.DOTALL):
        lengths += [length for length, _ in segment(han, "cmn")] if han else [len(other)]
    bounds = set(accumulate(lengths, initial=start))
    covered = text[span.start : span.end]
    return sum(end in bounds and edge.isalnum() for end, edge in ((span.start, covered[0]), (span.end, covered[-1])))
