"""A table's cell of entities."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from tongyin.io.files import check_text
from tongyin.io.tables.table import cell_text, nested
from tongyin.text.spans import Span

_FORM = 'entities must be a JSON list such as [{"start": 0, "end": 2, "label": "LOC"}].'
_COUNTING = "Offsets count characters from 0, and the end is excluded."
# Ours, then those of doccano, Label Studio and Rasa.
_KEYS = {"start": ("start", "start_offset"), "end": ("end", "end_offset"), "label": ("label", "labels", "entity")}


def read_spans(cell: Any, text: str) -> tuple[Span, ...]:
    """Return a cell's entities in order, without the spaces at their edges."""
    spans = set()
    for entity in listed_entities(cell):
        start, end, label = span_of(entity, text)
        covered = text[start:end]
        spans.add(Span(end - len(covered.lstrip()), start + len(covered.rstrip()), label))
    ordered = sorted(spans)
    for one, other in pairwise(ordered):
        if other.start < one.end:
            raise ValueError(f"the entities at {one.start}-{one.end} and {other.start}-{other.end} overlap.")
    return tuple(ordered)


def listed_entities(cell: Any) -> list[Any]:
    entities = nested(cell)
    if not isinstance(entities, list | None):
        raise ValueError(_FORM)
    return entities or []


def _keys_of(entity: Mapping[str, Any]) -> dict[str, str]:
    """Return the entity's own key for each of start, end, label and text that it has."""
    written = {key.casefold(): key for key, value in entity.items() if value is not None}
    known = {**_KEYS, "text": ("text",)}
    return {field: written[name] for field, names in known.items() for name in reversed(names) if name in written}


def has_offsets(entity: Any) -> bool:
    return isinstance(entity, Mapping) and "start" in _keys_of(entity)


def quote_of(entity: Any) -> str | None:
    key = _keys_of(entity).get("text") if isinstance(entity, Mapping) else None
    return None if key is None else cell_text(entity[key])


def offsets_of(entity: Any) -> Span:
    """Return an entity's offsets and label as they are written."""
    if isinstance(entity, list | tuple):
        entity = dict(zip(Span._fields, entity, strict=False))
    if not isinstance(entity, Mapping):
        raise ValueError(_FORM)
    fields = {field: entity[key] for field, key in _keys_of(entity).items()}
    labels = fields.get("label")
    if isinstance(labels, list):
        if len(labels) != 1:
            raise ValueError(f"an entity has one label, not {cell_text(labels):.60}.")
        fields["label"] = labels[0]
    first, last, label = (cell_text(fields.get(name)).strip() for name in Span._fields)
    if not label or not all(offset.removeprefix("-").isdecimal() and len(offset) < 20 for offset in (first, last)):
        raise ValueError(_FORM)
    return Span(int(first), int(last), label)


def span_of(entity: Any, text: str) -> Span:
    """Return an entity's span, checked against the text and against what the entity quotes of it."""
    (start, end, label) = offsets_of(entity)
    quoted = quote_of(entity)
    if quoted and not _quotes(text[start:end], quoted):
        # A tool in a browser counts an emoji or a rare character as two. The quotation shows whether it did.
        units = text.encode("utf-16-le")
        before = units[: 2 * start].decode("utf-16-le", "replace")
        covered = units[2 * start : 2 * end].decode("utf-16-le", "replace")
        if start >= 0 and _quotes(covered, quoted) and text.startswith(before + covered):
            start = len(before)
            end = len(before + covered)
    if not 0 <= start < end <= len(text):
        raise ValueError(f"the entity at {start}-{end} does not lie in its text of {len(text)} characters. {_COUNTING}")
    if quoted is not None and not _quotes(text[start:end], quoted):
        raise ValueError(f"the entity at {start}-{end} covers {text[start:end]!r}, not {quoted!r}. {_COUNTING}")
    if not text[start:end].strip():
        raise ValueError(f"the entity at {start}-{end} covers only spaces. {_COUNTING}")
    return Span(start, end, check_text(label))


def _quotes(covered: str, quoted: str) -> bool:
    return quoted in (covered, covered.replace("\n", "\\n"))  # as Label Studio writes a line break


def moved(entity: Any, span: Span, text: str) -> Any:
    """Return the entity in its own form and with its other keys, at the place of `span` in a new text."""
    if not isinstance(entity, Mapping):
        return [span.start, span.end, *entity[2:]]
    new = {"start": span.start, "end": span.end, "text": text[span.start : span.end]}
    return {**entity, **{key: new[field] for field, key in _keys_of(entity).items() if field in new}}
