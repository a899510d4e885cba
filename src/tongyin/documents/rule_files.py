"""Read the user's forced replacements: what is written, then what should stand in its place."""

import csv
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.detection import detect_file
from tongyin.formats.files import StrPath, require_file, require_holdable
from tongyin.formats.names import Format
from tongyin.formats.tables.cells import cell_text
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, Cells
from tongyin.formats.tables.lists import read_list
from tongyin.formats.text_file import TextFile
from tongyin.noising.confusions import COLUMN_NAMES

log = logging.getLogger(__name__)

RuleSource = StrPath | Mapping[str, str]

LONGEST_RULE = 200

# The first of these that stands in most lines parts them all. The later ones are likelier to be part of a term.
_SEPARATORS = ("\t", "=>", "->", "→", ",", ";", "|", "=", "，", " ")
_NAMING = Columns(
    known={
        "wrong": (*COLUMN_NAMES["wrong"], "from", "old", "find", "original", "原文", "原词", "替换前", "查找"),
        "right": (*COLUMN_NAMES["right"], "to", "new", "replace", "replacement", "替换", "替换为", "替换后"),
    }
)
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|-->")
_EXAMPLE = "Write one rule a line, as in 帐号,账号."


def read_rules(source: RuleSource | None, encoding: str = "utf-8", keep_length: bool = False) -> dict[str, str]:
    rules: dict[str, str] = {}
    for where, wrong, right in _entries(source or {}, encoding):
        if problem := _problem(wrong, right, rules, keep_length):
            raise TongyinError(f"{where}: {problem}")
        rules[wrong] = right
    # In a file, an empty side may also be a title or a row that nobody has filled in yet.
    if not isinstance(source, Mapping) and (deleted := [wrong for wrong, right in rules.items() if not right]):
        log.warning("%s has no replacement for %.200s, so the rules delete that text.", source, ", ".join(deleted))
    return rules


def _problem(wrong: str, right: str, earlier: Mapping[str, str], keep_length: bool) -> str | None:
    if not (isinstance(wrong, str) and isinstance(right, str)):
        return "both sides of a rule must be text."
    if not wrong.strip():
        return f"a rule has nothing to replace. {_EXAMPLE}"
    if max(len(wrong), len(right)) > LONGEST_RULE:
        return f"each side of a rule has at most {LONGEST_RULE} characters."
    if _UNWRITABLE.search(f"{wrong} {right}"):
        return "a rule cannot hold a line break, a control character or the arrow of a subtitle's times."
    if earlier.get(wrong, right) != right:
        return f"{wrong} already becomes {earlier[wrong]!r}, so it cannot become {right!r}."
    if keep_length and len(wrong) != len(right):
        return f"{wrong} → {right} changes the length, which --keep-length forbids."
    return None


def _entries(source: RuleSource, encoding: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(source, Mapping):
        yield from (("The rules", wrong, right) for wrong, right in source.items())
        return
    file = TextFile(path := require_file(source), encoding)
    require_holdable(path)
    found = detect_file(file, _NAMING)
    if found is Format.JSON and (mapping := _json_mapping(file.read())) is not None:
        yield from ((str(path), wrong, right) for wrong, right in mapping.items())
        return
    is_text = found not in (Format.JSON, Format.XLSX, Format.PARQUET)
    rows = _split(path, list(file.lines())) if is_text else read_list(path, encoding, _NAMING)[1]
    if found is Format.JSON and _header([(line, list(map(cell_text, cells))) for line, cells in rows[:1]])[0] is None:
        raise TongyinError(f'{path} must hold one object such as {{"帐号": "账号"}}, or records with wrong and right.')
    yield from _of_rows(path, [(line, [cell_text(cell).strip() for cell in cells]) for line, cells in rows])


def _json_mapping(text: str) -> dict[str, str] | None:
    """None for records, and for broken JSON, whose fault the reader of tables names."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and len(_NAMING.roles(value)) < 2 else None


def _split(path: Path, lines: Sequence[str]) -> list[Cells]:
    filled = [(at, line) for at, line in enumerate(lines, 1) if line.strip() and not re.match(r"\s*#|sep=.$", line)]
    most = (each for each in _SEPARATORS if 2 * sum(each in line for _, line in filled) > len(filled))
    separator = next(most, None) or next((each for each in _SEPARATORS if any(each in line for _, line in filled)), " ")
    rows: list[Cells] = []
    for number, line in filled:
        if separator in "\t,;|":
            try:
                rows.append((number, next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))))
            except csv.Error:
                raise error_at(path, number, "a quote is not closed or not doubled.") from None
        else:
            rows.append((number, line.split(separator.strip() or None)))
    return rows


def _of_rows(path: Path, rows: Sequence[tuple[int, list[str]]]) -> Iterator[tuple[str, str, str]]:
    rows = [(line, cells) for line, cells in rows if any(cells)]
    header, wrong, right = _header(rows)
    if header is not None and (rule := next((row for row in rows[:header] if all(row[1][:2]) and row[1][1:]), None)):
        raise error_at(path, rule[0], f"this looks like a rule, but stands above the header on line {rows[header][0]}.")
    if header is None and rows and _NAMING.roles(rows[0][1]):
        raise error_at(path, rows[0][0], "this may be a header, but names one side only. Put wrong,right on top.")
    names = [] if header is None else rows[header][1]
    for line, cells in rows if header is None else rows[header + 1 :]:
        if len(cells) <= max(wrong, right):
            raise error_at(path, line, f"this has one side only, or another separator than the rest. {_EXAMPLE}")
        # pycorrector's lists have a frequency in third place.
        if any(cell and not cell.isdecimal() for cell in cells[max(len(names), 2) :]):
            raise error_at(
                path, line, "this has more than two sides. Put quotes around a side that holds the separator."
            )
        if cells != names:
            yield f"{path}, line {line}", cells[wrong], cells[right]


def _header(rows: Sequence[tuple[int, list[str]]]) -> tuple[int | None, int, int]:
    """The header's row, if there is one, and the columns of the two sides."""
    for at, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
        if len(roles := _NAMING.roles(cells)) == 2:
            return at, cells.index(roles["wrong"]), cells.index(roles["right"])
    return None, 0, 1
