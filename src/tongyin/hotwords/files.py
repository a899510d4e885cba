"""The user's lists of names and terms, from files and from memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from numbers import Real
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.data import is_column, is_path, is_table_in_memory
from tongyin.formats.files import StrPath
from tongyin.formats.names import Format, format_of_name
from tongyin.formats.tables.cells import cell_text
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import is_total, width
from tongyin.formats.tables.lists import Form, ListKind, UserList, read_list
from tongyin.formats.tables.table import Origin
from tongyin.hotwords.entries import FIELD_NAMES, Entry, Row, checked_entries, require_within_limit
from tongyin.hotwords.term_lines import term_rows

_FIELDS = Columns(known=FIELD_NAMES)
_ADVICE = "Write one term a line, or add a header such as name,id,label,aliases,weight."


def _heads_names(cells: Sequence[str]) -> bool:
    if len(cells) == 1 and cells[0] in ("Word", "WORD"):
        raise TongyinError(f"{cells[0]} may be a header or a term. Put the header `name` above it, or in its place.")
    return "name" in _FIELDS.roles(cells)


_NAMES = ListKind(_FIELDS, _heads_names, table_comment="# ")
# To keep a header as well does no harm, and to lose a term does.
_TERMS = ListKind(_FIELDS, lambda cells: len(cells) > 1 and _heads_names(cells), table_comment="# ")


def read_entries(source: Any, encoding: str = "utf-8") -> list[Entry]:
    if is_path(source):
        if not (entries := checked_entries(source, _rows(read_list(source, encoding, _NAMES)))):
            raise TongyinError(f"{source} lists no names. Write one term a line, or a table with a name column.")
        return entries
    if isinstance(source, Mapping) and all(isinstance(weight, Real) for weight in source.values()):
        source = [{"name": name, "weight": weight} for name, weight in source.items()]
    is_table = is_table_in_memory(source) and not isinstance(source, list | tuple)
    if not (is_table or is_column(source)):
        raise TongyinError(f"Hot words are a file, a table, or a list of names or of dicts, not {source!r:.60}.")
    if isinstance(source, Sized):
        require_within_limit(len(source))
        if not len(source):
            return []
    if is_table:
        listed = read_list(source, encoding, _NAMES)
        return checked_entries(listed.source, _rows(listed))
    items = source.to_pylist() if hasattr(type(source), "to_pylist") else source
    return checked_entries(Origin("the hot words"), enumerate(items))


def read_terms(source: StrPath | Iterable[str] | None, encoding: str = "utf-8") -> list[str]:
    """Terms to keep. A list of hot words serves as one."""
    if is_path(source):
        rows = (row for _, row in _rows(read_list(source, encoding, _TERMS)))
        terms = [row if isinstance(row, str) else cell_text(row.get("name")).strip() for row in rows]
    else:
        terms = list(source or ())  # type: ignore[arg-type]
    if not all(isinstance(term, str) for term in terms):
        raise TongyinError("Each term must be a string.")
    return list(dict.fromkeys(filter(None, terms)))


def _rows(listed: UserList) -> Iterator[tuple[int, Row]]:
    if listed.form is Form.LINES:
        yield from term_rows(listed.source, ((line, cells[0]) for line, cells in listed.rows))
        return
    if listed.header and "name" not in listed.columns:
        raise TongyinError(f"{listed.source} has no name column; its columns are {', '.join(listed.header):.200}.")
    is_sheet = isinstance(listed.source, str) or format_of_name(listed.source) is Format.XLSX
    has_total = bool(listed.header and listed.rows) and is_total(listed.rows[-1][1])
    for row in listed.rows[:-1] if has_total else listed.rows:
        line, cells = row
        if listed.form is Form.OBJECT:
            yield line, {"name": cells[0], "weight": cells[1]}
        elif listed.form is Form.ARRAY:
            yield line, cells[0] if isinstance(cells[0], str | dict) else {"name": cells[0]}
        elif not listed.header:
            if width(cells) > 1:
                raise error_at(listed.source, line, f"this row has several cells. {_ADVICE}")
            yield line, "".join(map(cell_text, cells)).strip()
        elif not is_sheet and width(cells[len(listed.header) :]):
            problem = f"{len(cells)} cells for {len(listed.header)} columns."
            raise error_at(listed.source, line, f"{problem} Put quotes around text that holds the separator.")
        elif width(list((fields := {role: listed.cell(row, role) for role in listed.columns}).values())):
            others = zip(listed.header, cells, strict=False)
            yield (
                line,
                {name: cell for at, (name, cell) in enumerate(others) if at not in listed.columns.values()} | fields,
            )
