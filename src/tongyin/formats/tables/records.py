"""Rows that name their own fields, as in JSON or a list of dicts, as one table."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tongyin.errors import error_at
from tongyin.formats.files import Reread
from tongyin.formats.names import Format
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.table import Row, Table

# More fields than this are not columns, but data used as keys.
MAX_COLUMNS = 16_384


def from_records(path: Path | str, rows: Iterable[Row], naming: Columns, found: Format) -> Table:
    """`rows` are read more than once."""
    header: dict[str, None] = {}
    shapes: dict[frozenset[str], None] = {}
    for row in rows:
        header |= dict.fromkeys(row.values)
        if len(header) > MAX_COLUMNS:
            raise error_at(path, row.line, f"the rows have more than {MAX_COLUMNS:,} different keys, the limit.")
        if len(shapes) < MAX_COLUMNS and (shape := frozenset(row.values)) not in shapes:
            shapes[shape] = None
            if repeated := naming.repeated(list(row.values)):
                raise error_at(path, row.line, f"two keys are called {repeated}.")
    roles = naming.roles(header)
    if merged := _other_names(shapes, roles, naming):
        written = rows
        rows = Reread(lambda: (Row(r.line, {merged.get(k, k): v for k, v in r.values.items()}) for r in written))
    return Table(path, [name for name in header if name not in merged], roles, rows, found)


def _other_names(shapes: Iterable[frozenset[str]], roles: dict[str, str], naming: Columns) -> dict[str, str]:
    """Where some rows say `text` and others `Text` or `sentence`, and none says both, the two are one column."""
    others: dict[str, set[str]] = defaultdict(set)
    for shape in shapes:
        for role, name in naming.roles(sorted(shape)).items():
            if name not in roles.values() and role in roles:
                others[roles[role]].add(name)
    return {
        other: name
        for name, found in others.items()
        for other in found
        if all(len(shape & {name, *found}) < 2 for shape in shapes if other in shape)
    }
