"""A table's cell of entities."""

import json
from itertools import pairwise
from typing import Any

from tongyin.formats.tables.table import cell_text
from tongyin.text.spans import Span


def read_spans(cell: Any, text: str) -> tuple[Span, ...]:
    form = 'entities must be a JSON list such as [{"start": 0, "end": 2, "label": "LOC"}].'
    try:
        entities = cell if isinstance(cell, list) else json.loads(cell_text(cell).strip() or "[]")
    except (ValueError, RecursionError):
        raise ValueError(form) from None
    if not isinstance(entities, list):
        raise ValueError(form)
    spans = set()
    for entity in entities:
        fields = dict(zip(Span._fields, entity, strict=False)) if isinstance(entity, list) else entity
        if not isinstance(fields, dict):
            raise ValueError(form)
        fields = {name.casefold(): value for name, value in fields.items()}
        start, end, label = (cell_text(fields.get(name)).strip() for name in Span._fields)
        if not (start.removeprefix("-").isdecimal() and end.removeprefix("-").isdecimal() and label):
            raise ValueError(form)
        spans.add(_checked(Span(int(start), int(end), label), text, fields.get("text")))
    ordered = sorted(spans)
    for one, other in pairwise(ordered):
        if other.start < one.end:
            raise ValueError(f"the entities at {one.start}-{one.end} and {other.start}-{other.end} overlap.")
    return tuple(ordered)


def _checked(span: Span, text: str, quoted: Any) -> Span:
    start, end, label = span
    counting = "Offsets count characters from 0, and the end is excluded."
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the entity at {start}-{end} does not lie in its text of {len(text)} characters. {counting}")
    covered = text[start:end]
    if quoted is not None and cell_text(quoted) != covered:
        raise ValueError(f"the entity at {start}-{end} covers {covered!r}, not {quoted!r}. {counting}")
    if not covered.strip():
        raise ValueError(f"the entity at {start}-{end} covers only spaces. {counting}")
    return Span(end - len(covered.lstrip()), start + len(covered.rstrip()), label)
