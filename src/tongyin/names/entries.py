"""The entries of a list of hot words, and their matches."""

import json
import re
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any, NamedTuple

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import StrPath, check_text
from tongyin.io.tables.lists import MAX_ENTRIES
from tongyin.io.tables.table import cell_text
from tongyin.names.latin import is_ordinary
from tongyin.text.spans import Span

LONGEST_NAME = 60
MAX_ALIASES = 100
# What each field may be called. Earlier names win when a row has several.
FIELD_NAMES = {
    "name": ("name", "hotword", "term", "word", "名称", "名稱", "姓名", "名字", "热词", "熱詞"),
    "id": ("id", "编号", "編號"),
    "label": ("label", "slot", "标签", "標籤", "槽位"),
    "aliases": ("aliases", "alias", "别名", "別名"),
    "weight": ("weight", "权重", "權重"),
}
_FIELDS = frozenset(FIELD_NAMES)
_KNOWN = frozenset(name for names in FIELD_NAMES.values() for name in names)

WRITE = "write"  # a column that says "name" where an entry's aliases are only ways to say it
UNLESS_NEAR = "unless_near"  # a column of words, parted by bars, beside which a corrector leaves the text alone
_DECORATION = re.compile(r"[(（\[【][^()（）\[\]【】]*[)）\]】]")
_FULL_NAME = re.compile("([A-Z][a-z]+) [A-Z][a-z]+")

Row = str | Mapping[str, Any]


class Entry(NamedTuple):
    name: str
    id: str | None = None
    label: str | None = None
    aliases: tuple[str, ...] = ()
    weight: float = 1.0
    context: tuple[tuple[str, str], ...] = ()  # its other columns, such as `area`

    @property
    def spellings(self) -> tuple[str, ...]:
        """The name, its aliases, and what people shorten it to: 孙丽 for 孙丽(同事), and David for David Lee."""
        given = (self.name, *self.aliases)
        if self.name.isalnum():
            return given
        bare = _DECORATION.sub("", self.name).strip()
        short = [bare]
        full_name = _FULL_NAME.fullmatch(bare)
        if full_name and not is_ordinary(full_name[1]):
            short.append(full_name[1])
        return (*given, *(each for each in short if each not in given and sum(map(str.isalpha, each)) > 1))

    @property
    def writes_name(self) -> bool:
        """Whether an alias that was said is written as the name."""
        return any(key == WRITE and value.casefold() == "name" for key, value in self.context)

    def row(self) -> str | dict[str, Any]:
        """Return the entry as a user would give it, and as JSON can hold it."""
        given = {key: getattr(self, key) for key, usual in self._field_defaults.items() if getattr(self, key) != usual}
        if self.aliases:
            given["aliases"] = list(self.aliases)
        given.pop("context", None)
        return {"name": self.name, **given, **dict(self.context)} if given or self.context else self.name


def entry_of(row: Row) -> Entry:
    if isinstance(row, str):
        return Entry(_spelling(row))
    if not isinstance(row, Mapping):
        raise TongyinError(f"an entry is a name, or a dict with a name, not {reprlib.repr(row)}.")
    context: tuple[tuple[str, str], ...] = ()
    if not _FIELDS.issuperset(row):
        given = {str(key).strip().casefold(): value for key, value in row.items()}
        context = _context(given)
        row = {field: next((given[n] for n in names if n in given), None) for field, names in FIELD_NAMES.items()}
    return Entry(
        _spelling(_one(row, "name")),
        _one(row, "id") or None,
        _one(row, "label") or None,
        _aliases(row["aliases"]) if "aliases" in row else (),
        _weight(_one(row, "weight")) if "weight" in row else 1.0,
        context,
    )


def fitting_context(entries: Sequence[Entry], slots: Mapping[str, Any]) -> list[Entry]:
    """Return those of some entries of one name whose context agrees best with a request's slots."""
    said = {slot.casefold(): str(value).casefold() for slot, value in slots.items()}

    def agreement(entry: Entry) -> int:
        return sum(1 if said[key] == value.casefold() else -1 for key, value in entry.context if key in said)

    best = {entry.name: agreement(entry) for entry in sorted(entries, key=agreement)}
    return [entry for entry in entries if agreement(entry) == best[entry.name]]


def rows_with_context(rows: Iterable[Row], keys: Collection[str]) -> list[Row]:
    """Return the rows with their own fields, and with no column of context but the `keys`."""
    kept = _FIELDS | {WRITE, UNLESS_NEAR} | {key.casefold() for key in keys}
    slim = (row if isinstance(row, str) else {key: value for key, value in row.items() if key in kept} for row in rows)
    return [row if isinstance(row, str) or len(row) > 1 else row["name"] for row in slim]


def is_blank(row: object) -> bool:
    """Return whether a row has a place for a name with none in it, as a contact may."""
    if not isinstance(row, Mapping):
        return row is None
    names = [value for key, value in row.items() if str(key).strip().casefold() in FIELD_NAMES["name"]]
    return bool(names) and all(name is None or (isinstance(name, str) and not name.strip()) for name in names)


def _context(given: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    nested = given.get("context")
    given = given | ({str(key).casefold(): each for key, each in nested.items()} if isinstance(nested, Mapping) else {})
    plain = ((key, cell_text(each).strip()) for key, each in given.items() if isinstance(each, str | int | float))
    return tuple(
        (key, check_text(text)) for key, text in plain if key and key not in _KNOWN and 0 < len(text) <= LONGEST_NAME
    )


def checked_entries(origin: StrPath, rows: Iterable[tuple[int, Row]]) -> list[Entry]:
    """Check rows, each of which comes with its line, and return them as entries."""
    entries: list[Entry] = []
    for number, row in rows:
        if isinstance(row, str | float) and not cell_text(row).strip():  # a data frame leaves NaN in an empty cell
            continue
        try:
            require_within_limit(len(entries) + 1)
            entries.append(entry_of(row))
        except TongyinError as error:
            raise error_at(origin, number, str(error)) from None
    return entries


def require_within_limit(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise TongyinError(f"a list of hot words holds at most {MAX_ENTRIES:,} entries.")


def _one(row: Mapping[str, Any], field: str) -> str:
    value = row.get(field)
    if value is None:
        return ""
    if not isinstance(value, str):
        if isinstance(value, Iterable):
            raise TongyinError(f"the {field} must be one value, not {reprlib.repr(value)}.")
        value = cell_text(value)
    return check_text(value.strip())


def _spelling(text: str) -> str:
    text = text.strip()
    if not text:
        raise TongyinError("the name is missing.")
    if len(text) > LONGEST_NAME:
        raise TongyinError(f"a name has at most {LONGEST_NAME} characters; {text[:20]!r}... has {len(text):,}.")
    return check_text(text)


def _aliases(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    if isinstance(value, str) and value.lstrip().startswith(('["', "['", "[]", "[[")):
        try:
            value = json.loads(value if '["' in value else value.replace("'", '"'))  # pandas writes single quotes
        except (ValueError, RecursionError):
            raise TongyinError(f"the aliases {value!r:.60} are no list. Part them with |.") from None
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = _parted_aliases(cell_text(value))
    value = [value] if isinstance(value, Mapping) else list(value)
    if not all(isinstance(alias, str | int) for alias in value):
        raise TongyinError(f"the aliases must be a list of names, or names parted by |, not {reprlib.repr(value)}.")
    if len(value) > MAX_ALIASES:
        raise TongyinError(f"an entry has at most {MAX_ALIASES} aliases; this has {len(value):,}.")
    return tuple(dict.fromkeys(_spelling(alias) for alias in map(str, value) if alias.strip()))


def _parted_aliases(text: str) -> list[str]:
    if re.search("[|｜]", text):
        return re.split("[|｜]", text)
    if re.search("[,，]", text):
        raise TongyinError(f"{text!r:.60} may be one alias or several. Part aliases with |, or end the one with |.")
    return re.split("[、;；\n]", text)


def _weight(text: str) -> float:
    try:
        weight = float(text) if text else 1.0
    except ValueError:
        weight = -1
    if not 0 <= weight < inf:
        raise TongyinError(f"the weight must be a number of 0 or more, not {text!r:.40}.")
    return weight


DEFAULT_THRESHOLD = 0.5
DEFAULT_TOP = 5


@dataclass(frozen=True)
class Match:
    """An entry of the list that may have been meant. `score` is the chance that this entry was meant."""

    name: str
    id: str | None
    score: float


@dataclass(frozen=True)
class Lookup:
    """The result of looking a text up.

    `match` is the first of the `candidates` if it is sure enough, and None if the name is probably not listed.
    """

    text: str
    match: Match | None
    candidates: list[Match]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Mention:
    """A listed name at `text[start:end]`. `spelling` is the name or alias that was said, and `label` is the entry's.

    `changes` respell the text as listed. Each span's label is what should stand there; spaces and the script stay.
    """

    start: int
    end: int
    match: Match
    spelling: str
    label: str | None
    changes: list[Span] = field(default_factory=list, hash=False)
