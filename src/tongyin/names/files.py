"""Lists of hot words and of kept terms, as users write them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import Format, StrPath, format_of_name, is_column, is_path, is_table_in_memory
from tongyin.io.tables.headers import is_total, width
from tongyin.io.tables.lists import Form, ListKind, UserList, read_list
from tongyin.io.tables.table import Columns, Origin, cell_text
from tongyin.names.entries import FIELD_NAMES, UNLESS_NEAR, WRITE, Entry, Row, checked_entries, require_within_limit
from tongyin.phonetics.languages import get_language
from tongyin.text.script import HAN, is_han

LONGEST_LINE = 300
_BAR = re.compile("[|｜]")
_DIGIT = re.compile(r"\d")
_NUMBER = r"-?\d+(?:\.\d+)?"
_PART_OF_SPEECH = "n[rstzg]?|nrfg|nrt|v[dngiq]?|a[dng]?|eng|[bcdfijlmpqrstuxz]"
_SHERPA_FIELD = re.compile(rf"\s+(?::\s*(?P<weight>{_NUMBER})|#{_NUMBER}|@(?P<name>\S+))$")
_TAGGED = re.compile(rf"(?P<name>.+?)(?:\s+(?P<weight>{_NUMBER})|(?<=[{HAN}]))\s+(?:{_PART_OF_SPEECH})")
# THUOCL's lists have a stray question mark after a few counts.
_WEIGHTED = re.compile(rf"(?P<name>.+?)(?P<gap>\s+|(?<=[{HAN}])[:：|])(?P<weight>{_NUMBER})\??")
_SPACE_BETWEEN_HAN = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")
_SPACES = re.compile(r"\s{2,}")
_NEEDS_PARSING = re.compile(r"[\s:：|｜,;，；、]|~~~")
# What follows the number in the name of a product, as in 小米 14 pro.
_NUMBER_AND_WORD = re.compile(rf".*[{HAN}]\s+{_NUMBER}\s+(?!(?i:pro|max|ultra|plus|mini|air|lite|se)$)[A-Za-z_]+")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ADD_HEADER = "Add a header such as name|id|label."
_SETTLE = 'Put a whole name in quotes, as in "小米 14", and a colon before a weight, as in 小米 :14.'


@dataclass(frozen=True)
class _Line:
    number: int
    name: str
    weight: str = ""
    whole: str = ""  # the line, where only a space parts the name from a number that may belong to it
    is_quoted: bool = False
    aliases: tuple[str, ...] = ()
    unless_near: tuple[str, ...] = ()
    has_spaced_bars: bool = False

    @property
    def has_number_after_latin(self) -> bool:
        return bool(self.whole) and not is_han(self.name[-1])


def term_rows(path: StrPath, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
    """Yield the row of each line of a list that has no header."""
    terms = ((number, line.strip().strip(",;")) for number, line in lines)
    parsed = [_parse(number, term) for number, term in terms if term and not term.startswith("#")]
    _require_aliases_not_columns(path, parsed)
    # After Latin text, a number is a weight only in a file that has one on every line.
    is_weighted = all(line.weight for line in parsed) and not all(line.has_number_after_latin for line in parsed)
    has_one_weight = len(parsed) > 1 and len({line.weight for line in parsed}) == 1
    weights: dict[str, str] = {}
    for line in parsed:
        if line.aliases or line.unless_near:
            context = {UNLESS_NEAR: "|".join(line.unless_near)} if line.unless_near else {}
            yield line.number, {"name": line.name, "aliases": line.aliases, WRITE: "name", **context}
            continue
        name = line.name
        weight = line.weight
        if line.has_number_after_latin and not is_weighted:
            if has_one_weight or re.fullmatch("[a-z]+( [a-z]+)+|[A-Z]+( [A-Z]+)+", name):
                raise error_at(path, line.number, f"{weight} may be a weight or part of the name. {_SETTLE}")
            name = line.whole
            weight = ""
        elif line.whole and weights.setdefault(name, weight) != weight:
            problem = f"{name} is listed with {weights[name]} and with {weight}, so these may be parts of names."
            raise error_at(path, line.number, f"{problem} {_SETTLE}")
        if not line.is_quoted and _NEEDS_PARSING.search(name):
            name = _single_name(path, line.number, name)
        yield line.number, {"name": name, "weight": weight} if weight else name


def term_line(term: str) -> str:
    """Return the line that reads back as just this term."""
    return term if term.isalnum() else '"' + term.replace('"', '""') + '"'


def _single_name(path: StrPath, number: int, name: str) -> str:
    """Return the name without spaces between its Chinese characters, or refuse what may be more than a name."""
    if re.search("[\t,;|，；、]", name):
        advice = "Write one term a line, in quotes if it holds a comma, or add a header such as name,id,label."
        raise error_at(path, number, f"{name[:40]!r} has several fields. {advice}")
    if len(name) <= LONGEST_LINE and _NUMBER_AND_WORD.fullmatch(name):
        raise error_at(path, number, f"{name[:40]!r} may be a name, or one with a weight and a tag. {_SETTLE}")
    return _SPACE_BETWEEN_HAN.sub("", name)


def _require_aliases_not_columns(path: StrPath, parsed: Sequence[_Line]) -> None:
    """Refuse a table with bars and no header, since a corrector would write the name in place of its other cells."""
    with_aliases = [line for line in parsed if line.aliases]
    problem = f"these may be aliases, or the columns of a table. {_ADD_HEADER}"
    lines_with = Counter(alias for line in with_aliases for alias in set(line.aliases))
    for line in with_aliases:
        has_label = any(lines_with[alias] > 1 for alias in line.aliases)
        has_id = not _DIGIT.search(line.name) and any(map(_DIGIT.search, line.aliases))
        if has_label or has_id:
            raise error_at(path, line.number, problem)
    if with_aliases and not any(map(_is_surely_capswriters, with_aliases)):
        raise error_at(path, with_aliases[0].number, f"{problem} For aliases, put a space on each side of a bar.")


def _is_surely_capswriters(line: _Line) -> bool:
    """Return whether a line with bars is no row of a table: say, because an alias sounds like the name."""
    if line.unless_near or line.has_spaced_bars or re.search("[A-Za-z]", line.name):
        return True
    return any(2 * len(_sounds(alias) & _sounds(line.name)) >= len(_sounds(line.name)) for alias in line.aliases)


def _sounds(text: str) -> set[str]:
    mandarin = get_language("cmn")
    return {mandarin.blurred(mandarin.main_reading(character)) for character in text}


def _parse(number: int, term: str) -> _Line:
    quoted = _QUOTED.fullmatch(term)
    if quoted:
        return _Line(number, quoted[1].replace('""', '"').strip(), is_quoted=True)
    if len(term) > LONGEST_LINE or not _NEEDS_PARSING.search(term):  # Too long a line is refused as a name.
        return _Line(number, term)
    # The patterns below take cubic time on a long run of spaces.
    term = _SPACES.sub(lambda run: "\t" if "\t" in run[0] else " ", term)
    fields: dict[str, str] = {}
    while found := _SHERPA_FIELD.search(term):
        fields |= {key: value for key, value in found.groupdict().items() if value}
        term = term[: found.start()]
    if "▁" in term:  # These are word pieces.
        term = term.replace(" ", "").replace("▁", " ").strip()
    if fields:
        return _Line(number, fields.get("name", term), fields.get("weight", ""))
    if "~~~" in term:
        return _capswriters_line(number, term)
    tagged = _TAGGED.fullmatch(term)
    if tagged and not _BAR.search(term):
        return _Line(number, tagged["name"], tagged["weight"] or "")
    weighted = _WEIGHTED.fullmatch(term)
    if weighted and not _BAR.search(weighted["name"]):
        is_only_spaced = not weighted["gap"].strip(" \u3000")
        return _Line(number, weighted["name"], weighted["weight"], term if is_only_spaced else "")
    return _capswriters_line(number, term)


def _capswriters_line(number: int, term: str) -> _Line:
    """Read `name | alias | alias ~~~ word | word`, whose last words forbid the replacement where they stand near."""
    spellings, _, forbidding = term.partition("~~~")
    name, *aliases = (part.strip() for part in _BAR.split(spellings))
    if not name or re.search("[\t,;，；]", term):
        return _Line(number, term)
    return _Line(
        number,
        name,
        aliases=tuple(filter(None, aliases)),
        unless_near=tuple(filter(None, map(str.strip, _BAR.split(forbidding)))),
        has_spaced_bars=" | " in term,
    )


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
        entries = checked_entries(source, _rows(read_list(source, encoding, _NAMES)))
        if not entries:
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
    """Read the terms to keep. A list of hot words serves as one."""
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
        elif not is_sheet and len(cells) < len(listed.header) and re.search("[，；\t]", "".join(map(cell_text, cells))):
            problem = f"this row has {len(cells)} of {len(listed.header)} cells, and another separator than the header."
            raise error_at(listed.source, line, f"{problem} Part the cells as the header does, or add the empty ones.")
        elif not is_sheet and width(cells[len(listed.header) :]):
            problem = f"{len(cells)} cells for {len(listed.header)} columns."
            raise error_at(listed.source, line, f"{problem} Put quotes around text that holds the separator.")
        else:
            fields = {role: listed.cell(row, role) for role in listed.columns}
            named = enumerate(zip(listed.header, cells, strict=False))
            others = {name: cell for at, (name, cell) in named if at not in listed.columns.values()}
            if width(list(fields.values())):
                yield line, others | fields
