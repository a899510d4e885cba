"""Rows of a recogniser's log, any field of which but the text may be missing."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from tongyin.errors import error_at, place
from tongyin.formats.entities import read_spans
from tongyin.formats.files import check_text
from tongyin.formats.tables.cells import nested
from tongyin.formats.tables.table import Row, Table, cell_text
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.inputs import read_input

log = logging.getLogger(__name__)

_SLOTS_FORM = 'slots must be a list such as [{"label": "destination", "value": "虹桥机场"}].'


def is_log(table: Table) -> bool:
    return not table.roles.keys().isdisjoint({"transcript", "slots", "hypotheses"})


def read_heard(table: Table, row: Row) -> Example:
    """The input, and what was said if the row knows it."""
    said = table.text(row, "transcript")
    return replace(read_input(table, row), transcript=said if said.strip() else None)


def with_entities(example: Example, table: Table, row: Row) -> Example:
    """Offsets where the row has them, and else its slots' values."""
    offsets, values = table.value(row, "entities"), table.value(row, "slots")
    try:
        slots = _read_slots(values)
        if "entities" in table.roles and (nested(offsets) or "slots" not in table.roles):
            return replace(example, spans=read_spans(offsets, example.text), slots=slots or None)
    except ValueError as error:
        raise error_at(table.path, row.line, str(error)) from None
    return replace(example, slots=() if slots is None and nested(offsets) == [] else slots, has_offsets=False)


def with_implied_slots(examples: Sequence[Example]) -> list[Example]:
    """A row that names no slots has none if no row of its label has any. Otherwise they are unknown."""
    may_have_slots = {""} | {example.label for example in examples if example.values}
    return [
        replace(example, slots=()) if example.label not in may_have_slots and not example.knows_entities else example
        for example in examples
    ]


def without_textless(examples: Sequence[Example], table: Table) -> list[Example]:
    """A recogniser may give nothing, so a row that knows what was said is kept."""
    textless = [example.line for example in examples if not (example.text.strip() or example.transcript)]
    if textless and 2 * len(textless) >= len(examples):
        raise error_at(table.path, textless[0], "the text is missing, as in half of the rows or more.")
    if textless:
        log.warning(
            "%s: the text is missing. Such rows were skipped: %d.", place(table.path, textless[0]), len(textless)
        )
    return [example for example in examples if example.text.strip() or example.transcript]


def _read_slots(cell: Any) -> tuple[Slot, ...] | None:
    entries = nested(cell)
    if entries is None:
        return None
    if isinstance(entries, Mapping):
        entries = [entries] if _is_slot(entries) else list(_from_mapping(entries))
    if not isinstance(entries, list):
        raise ValueError(_SLOTS_FORM)
    return tuple(dict.fromkeys(map(_slot, entries)))


def _is_slot(entry: Mapping[Any, Any]) -> bool:
    return {"label", "value"} <= {str(name).casefold() for name in entry}


def _from_mapping(values: Mapping[Any, Any]) -> Iterator[dict[str, Any]]:
    """`{"destination": "虹桥机场"}`. Parquet gives every row every key, so a null is no slot."""
    for label, value in values.items():
        each = value if isinstance(value, list) else [value]
        yield from ({"label": label, "value": one} for one in each if cell_text(one).strip())


def _slot(entry: Any) -> Slot:
    if not isinstance(entry, Mapping) or not _is_slot(entry):
        raise ValueError(_SLOTS_FORM)
    fields = {str(name).casefold(): value for name, value in entry.items()}
    parts = [fields[name] for name in Slot._fields]
    if any(isinstance(part, list | Mapping) for part in parts):
        raise ValueError(_SLOTS_FORM)
    slot = Slot(*(check_text(cell_text(part)).strip() for part in parts))
    if not all(slot):
        raise ValueError(f"a slot needs both a label and a value, but one is {dict(entry)!r:.80}.")
    return slot
