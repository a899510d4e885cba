"""A table: its cells, the roles of its columns, and its rows."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at, require_choice
from tongyin.io.files import HALF_A_PAIR, Format, Reread, check_text

SPREADSHEET_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
# numpy prints a list with no commas, and Python would join its strings into one.
_NUMPY_LIST = re.compile(r"""\[(['"])[^'"]*\1\s+['"]""")


@dataclass(frozen=True)
class Unreadable:
    """A cell that may be copied, as `shown`, but that no column in use may hold."""

    shown: str
    problem: str

    def __str__(self) -> str:
        return self.shown


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is how data frames leave a cell empty
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")  # what is not UTF-8 is refused where it is used
    return str(value)


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return not isinstance(value, list | dict | Unreadable) and not cell_text(value).strip()


def nested(cell: Any) -> Any:
    """Return the list or the object in a cell, None if the cell is empty, or else its text.

    In a CSV file it is JSON, or Python's own notation, which is how pandas writes a list.
    """
    if isinstance(cell, str) and "[" not in cell and "{" not in cell:
        return cell.strip() or None
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, Mapping):
        return cell
    if isinstance(cell, list | tuple):
        return list(cell)
    text = cell_text(cell).strip()
    if text[:1] + text[-1:] not in ("[]", "{}"):
        return text or None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        source = re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", text) if _NUMPY_LIST.match(text) else text
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(json.dumps(ast.literal_eval(source)))  # which makes lists of tuples
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


# Earlier names win when a table has several.
KNOWN_NAMES = {
    "text": ("text", "sentence", "sentence1", "text_a", "text1", "utterance", "query", "review", "content", "abst",
             "文本", "句子", "内容", "內容"),
    "text_pair": ("text_pair", "sentence2", "text_b", "text2"),
    "label": ("label", "intent", "category", "class", "标签", "標籤", "類別", "类别", "意图", "意圖"),
    "entities": ("entities", "spans", "实体", "實體"),
    "labels": ("labels",),
    "slots": ("slots",),
    "commands": ("commands",),
    "transcript": ("transcript",),
    "hypotheses": ("hypotheses",),
    "tokens": ("tokens",),
    "tags": ("ner_tags", "tags"),
    "source": ("source", "hypothesis", "asr", "transcription", "original_text", "原文", "错误", "錯誤"),
    "target": ("target", "reference", "transcript", "expected", "correct_text", "corrected", "正确", "正確"),
}  # fmt: skip
SKIPPED = "_"


def plain_name(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


@dataclass(frozen=True)
class Columns:
    """What `--columns` says: `text,label` for a file with no header, or `text=review` for one with other names."""

    in_order: tuple[str, ...] = ()
    renamed: dict[str, str] = field(default_factory=dict)
    known: Mapping[str, Sequence[str]] = field(default_factory=lambda: KNOWN_NAMES)

    @classmethod
    def parse(cls, option: str | None, known: Mapping[str, Sequence[str]] = KNOWN_NAMES) -> "Columns":
        if not option:
            return cls(known=known)
        if not isinstance(option, str):
            raise TongyinError(f'columns is a string such as "text=said,label=kind", not {option!r:.60}.')
        parts = [part.partition("=") for part in option.split(",")]
        roles = [role.strip() for role, _, _ in parts]
        for role in roles:
            require_choice("A role in --columns", role, [*known, SKIPPED])
            if role != SKIPPED and roles.count(role) > 1:
                raise TongyinError(f"--columns names {role} twice.")
        if not any(equals for _, equals, _ in parts):
            return cls(in_order=tuple(roles), known=known)
        if not all(name.strip() for _, _, name in parts):
            raise TongyinError("--columns takes either text,label (no header) or text=NAME,label=NAME, not a mix.")
        return cls(renamed={role: name for role, (_, _, name) in zip(roles, parts, strict=True)}, known=known)

    @property
    def is_given(self) -> bool:
        return bool(self.in_order or self.renamed)

    def header(self) -> list[str]:
        """Return names for the columns of a file that has none."""
        return [f"column{number}" if role == SKIPPED else role for number, role in enumerate(self.in_order, 1)]

    def roles(self, header: Iterable[str]) -> dict[str, str]:
        """Map each role that the header fills to its column's name, as written."""
        written = {plain_name(name): name for name in reversed(list(header))}
        found = {
            role: written.pop(plain_name(name)) for role, name in self.renamed.items() if plain_name(name) in written
        }
        for role, names in self.known.items():
            name = next((name for name in names if name in written), None)
            if name and role not in self.renamed:
                found[role] = written[name]
        return found

    def require_distinct(self, header: Sequence[str], where: object, noun: str = "columns") -> None:
        """Refuse a known name that stands twice in the header, since it would hide one of its columns."""
        names = [plain_name(name) for name in header]
        for name in self.roles(header).values():
            if names.count(plain_name(name)) > 1:
                raise TongyinError(f"{where}: two {noun} are called {name}.")


def distinct_names(names: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return a name for each column, and the written names of those that had none of their own."""
    header: dict[str, None] = {}
    taken = set(names)
    written = {}
    for number, name in enumerate(names, 1):
        distinct = name
        if not name or name in header:
            distinct = f"{name or 'column'}{number}"
            while distinct in taken:
                distinct += "_"
            taken.add(distinct)
            written[distinct] = name
        header[distinct] = None
    return list(header), written


class MissingColumnError(TongyinError):
    """No column has a role that is needed."""


class Origin(str):
    """The name of data that has rows and no lines. `index_names` are the rows' own names, if they have any."""

    index_names: Sequence[Any] = ()

    def place(self, row: int) -> str:
        return f"{self}, row {self.index_names[row] if self.index_names else row}"


@dataclass(frozen=True)
class Row:
    line: int
    values: dict[str, Any]


@dataclass(frozen=True)
class Table:
    path: Path | str  # `errors.place` names a row of it
    header: list[str]  # no two alike
    roles: dict[str, str]
    rows: Iterable[Row]  # read from the file on each pass, where its format allows
    format: Format = Format.MEMORY
    written_names: dict[str, str] = field(default_factory=dict)  # of columns whose own name is empty or taken

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self.roles:
                raise MissingColumnError(
                    f"{self.path} has no {role} column; its columns are {', '.join(self.header):.200}. "
                    f"Rename one, or pass --columns {role}=NAME."
                )

    def value(self, row: Row, role: str) -> Any:
        """Return a row's cell, or None where the table or the row lacks the role."""
        name = self.roles.get(role, "")
        value = row.values.get(name) if name else None
        if isinstance(value, Unreadable):
            raise error_at(self.path, row.line, value.problem)
        if isinstance(value, str):
            if role in ("label", "labels") and value.strip() in SPREADSHEET_ERRORS:
                raise error_at(self.path, row.line, f"{name} is {value.strip()}, which is a spreadsheet's error.")
            return value
        try:
            cell_text(value).encode()
        except UnicodeEncodeError:
            problem = f"{name} holds bytes that are not UTF-8 text." if isinstance(value, bytes) else HALF_A_PAIR
            raise error_at(self.path, row.line, problem) from None
        return cell_text(value) if isinstance(value, bytes) else value

    def text(self, row: Row, role: str) -> str:
        """Return the cell as a person reading the file sees it."""
        value = self.value(row, role)
        if isinstance(value, list | dict):
            raise error_at(self.path, row.line, f"{self.roles[role]} holds several values, where one is needed.")
        try:
            return check_text(cell_text(value))
        except TongyinError as error:
            raise error_at(self.path, row.line, str(error)) from None

    def items(self, row: Row, role: str) -> list[Any] | None:
        """Return the list in a cell, or None if the cell is empty."""
        found = nested(self.value(row, role))
        if not isinstance(found, list | None):
            raise error_at(self.path, row.line, f"{self.roles[role]} must hold a list, not {cell_text(found)[:40]!r}.")
        return found

    def where(self, is_kept: Callable[[Row], bool]) -> "Table":
        return replace(self, rows=Reread(lambda: filter(is_kept, self.rows)))

    def with_cells(self, cells_of: Callable[[Row], dict[str, Any]]) -> "Table":
        """Return the table with some cells of each row replaced or added."""
        return replace(self, rows=Reread(lambda: (Row(row.line, row.values | cells_of(row)) for row in self.rows)))
