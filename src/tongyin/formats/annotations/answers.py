"""Tools call a column `label` whether it holds a class, several classes or entities. Its cells tell which."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tongyin.errors import TongyinError, error_at, place
from tongyin.formats.annotations.label_studio import ANNOTATION_ID, BOOKKEEPING, is_label_studio
from tongyin.formats.annotations.offsets import with_code_point_offsets
from tongyin.formats.tables.cells import SPREADSHEET_ERRORS, cell_text, is_blank, nested
from tongyin.formats.tables.columns import plain_name
from tongyin.formats.tables.table import Row, Table

log = logging.getLogger(__name__)

_CLASS_ROLES = ("label", "labels")


def with_answer_roles(table: Table) -> Table:
    """Give each column of answers the role that its cells show. The cells stay as they are."""
    roles = dict(table.roles)
    spare = [name for name in table.header if name not in roles.values() and plain_name(name) not in BOOKKEEPING]
    candidates = [roles[role] for role in _CLASS_ROLES if role in roles] + spare * is_label_studio(table)
    with_spans = [name for name in candidates if _holds_spans(table, name)]
    if with_spans and "entities" not in roles:
        if len(with_spans) > 1:
            names = " and ".join(with_spans)
            raise TongyinError(f"{table.path} has entities in {names}. Choose with --columns entities=NAME.")
        roles["entities"] = with_spans[0]
    roles = {role: name for role, name in roles.items() if role not in _CLASS_ROLES or name not in with_spans}
    if not roles.keys() & _CLASS_ROLES:
        if "cats" in spare:  # doccano's intents, beside its slots
            roles["label"] = "cats"
        elif is_label_studio(table) and len(spare) == 1 and "entities" not in roles:
            roles["label"] = spare[0]
    cells = (row.values.get(roles["label"]) for row in table.rows)
    if "label" in roles and "labels" not in roles and any(len(_classes(table, cell)) > 1 for cell in cells):
        roles["labels"] = roles.pop("label")
    return with_code_point_offsets(replace(table, roles=roles))


def _holds_spans(table: Table, column: str) -> bool:
    cells = (nested(row.values.get(column)) for row in table.rows)
    first = next((cell[0] for cell in cells if isinstance(cell, list) and cell), None)
    if isinstance(first, Mapping):
        return any(str(key).casefold().startswith("start") for key in first)
    return isinstance(first, list)


def _is_doccano_csv(table: Table) -> bool:
    return "id" in table.header and ("Comments" in table.header or table.roles.get("text") == "data")


def _classes(table: Table, cell: Any) -> list[Any]:
    found = nested(cell)
    if isinstance(found, Mapping) and "choices" in found:
        found = found["choices"]
    if isinstance(found, str) and "#" in found and _is_doccano_csv(table) and all(parts := found.split("#")):
        return list(parts)
    return found if isinstance(found, list) else [] if found is None else [cell]


def with_plain_answers(table: Table) -> Table:
    """`label` holds one class, `labels` from a tool a list, and the rows that nobody annotated are left out."""
    if is_label_studio(table):
        table = _less_unannotated(table, next(name for name in table.header if plain_name(name) == ANNOTATION_ID))
    role = "label" if "label" in table.roles else "labels"
    column, is_exported = table.roles.get(role, ""), is_label_studio(table) or _is_doccano_csv(table)
    if not column or (column.casefold() == "labels" and not is_exported):
        return table
    if not is_exported and not any(isinstance(nested(row.values.get(column)), list | Mapping) for row in table.rows):
        return table
    if role == "labels" and not is_exported:
        _require_lists_throughout(table, column)

    def plain(row: Row) -> dict[str, Any]:
        classes = _classes(table, table.value(row, role))
        for label in classes:
            if isinstance(nested(label), list | Mapping) or cell_text(label) in SPREADSHEET_ERRORS:
                raise error_at(table.path, row.line, f"{column} holds {cell_text(label):.60}, which is no class.")
        return {column: classes if role == "labels" else next(iter(classes), None)}

    answered = table.with_cells(plain)
    is_partial = role == "labels" or table.roles.keys() & {"entities", "slots", "transcript", "hypotheses"}
    return answered if is_partial else _less_unannotated(answered, column)


def _require_lists_throughout(table: Table, column: str) -> None:
    """One list among single classes is more likely a slip than a wish for a model with several labels."""
    cells = [(row.line, nested(row.values.get(column))) for row in table.rows]
    single = next((cell for _, cell in cells if isinstance(cell, str)), None)
    line = next((line for line, cell in cells if len(_classes(table, cell)) > 1), None)
    if single and line is not None:
        raise error_at(
            table.path,
            line,
            f"{column} holds several values, while other rows hold one, such as {single:.40}. If a text may have "
            "several labels, call the column labels.",
        )


def _less_unannotated(table: Table, column: str) -> Table:
    rows = list(table.rows)
    if skipped := [row.line for row in rows if is_blank(row.values.get(column))]:
        if len(skipped) == len(rows):
            raise TongyinError(f"{table.path} has no annotated rows.")
        log.warning("%s: not annotated. Such rows were skipped: %d.", place(table.path, skipped[0]), len(skipped))
    return replace(table, rows=[row for row in rows if not is_blank(row.values.get(column))])
