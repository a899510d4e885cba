"""The user's forced replacements: reading them, and finding where they apply."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.files import StrPath
from tongyin.io.tables.headers import Cells, width
from tongyin.io.tables.lists import PARTINGS, Form, ListKind, UserList, parted, read_list
from tongyin.io.tables.table import Columns, cell_text
from tongyin.phonetics.confusions import COLUMN_NAMES, names_sides, pairs_characters
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN
from tongyin.text.spans import ADDRESS, GAP, Terms


class Forced(Edit):
    """An edit that a rule made."""


class Rules:
    """A longer term wins over a shorter one, so a kept term that holds more than a rule's is an exception to it."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._replacements = {GAP.sub("", wrong): right for wrong, right in replacements.items()}
        self._wrong = Terms(self._replacements)

    def edits(self, text: str, kept: Iterable[tuple[int, int]]) -> list[Edit]:
        """Return the edits that the rules make.

        `kept` are the spans of the kept terms. No rule reaches into a web address.
        """
        if not self._replacements:
            return []
        addresses = {at for found in ADDRESS.finditer(text) for at in range(*found.span())}
        within = bytearray(len(text) + 1)  # whether each offset lies between two characters of a kept term
        for start, end in kept:
            within[start + 1 : end] = b"\1" * (end - start - 1)
        edits: list[Edit] = []
        for start, end in self._wrong.find(text):
            is_exception = within[start] or within[end] or not addresses.isdisjoint(range(start, end))
            if not is_exception and not (edits and start < edits[-1].end):
                written = text[start:end]
                right = self._replacements[GAP.sub("", written)]
                edits.append(Forced(start, end, written, _spaced_like(written, right), 1.0))
        return edits


def _spaced_like(written: str, right: str) -> str:
    if len(GAP.sub("", written)) != len(right):
        return right
    for gap in GAP.finditer(written):
        right = right[: gap.start()] + gap[0] + right[gap.start() :]
    return right


RuleSource = StrPath | Mapping[str, str]

LONGEST_RULE = 200
DELETE = ("<delete>", "<删除>", "<刪除>")

_NAMING = Columns(
    known={
        "wrong": (*COLUMN_NAMES["wrong"], "from", "old", "find", "original", "原文", "原词", "替换前", "查找"),
        "right": (*COLUMN_NAMES["right"], "to", "new", "replace", "replacement", "替换", "替换为", "替换后"),
    }
)
_RULES = ListKind(_NAMING, lambda cells: len(cells) > 1 and (bool(_NAMING.roles(cells)) or names_sides(cells)))
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]|-->")
_PATTERN = re.compile(r"(?<![A-Za-z]:)\\[dDwWsSb](?![a-z])|\(\?[:=!<P]|\.[*+]|\][*+?{]|\[\^|\[.-.\]|\(.*\|.*\)")
_BACK_REFERENCE = re.compile(r"[\\$][1-9]|\\g<")
_COMMENT = re.compile(r'\s(?:#|//)[^"#]*$')
_DOUBTFUL_COMMENT = re.compile(rf'^[^#"]*[{HAN}]#[^#"]+$')
_EXAMPLE = "Write one rule a line, as in 帐号,账号."


def read_rules(source: RuleSource | None, encoding: str = "utf-8", keep_length: bool = False) -> dict[str, str]:
    rules: dict[str, str] = {}
    for where, wrong, right in _entries(source or {}, encoding):
        right = "" if right in DELETE else right
        problem = _problem(wrong, right, rules, keep_length)
        if problem:
            raise TongyinError(f"{where}: {problem}")
        rules[wrong] = right
    return rules


def _problem(wrong: str, right: str, earlier: Mapping[str, str], keep_length: bool) -> str | None:
    if not (isinstance(wrong, str) and isinstance(right, str)):
        return "both sides of a rule must be text."
    if not wrong.strip():
        return f"a rule has nothing to replace. {_EXAMPLE}"
    if wrong in DELETE:
        return f"{wrong} stands on the wrong side. Put the header right,wrong on top if the right side comes first."
    if max(len(wrong), len(right)) > LONGEST_RULE:
        return f"each side of a rule has at most {LONGEST_RULE} characters."
    if _UNWRITABLE.search(f"{wrong} {right}"):
        return "a rule cannot hold a line break, a control character or the arrow of a subtitle's times."
    if _PATTERN.search(wrong) or ("(" in wrong and _BACK_REFERENCE.search(right)):
        return f"{wrong} looks like a regular expression, and rules are plain text. Write a rule for each spelling."
    if earlier.get(wrong, right) != right:
        return f"{wrong} already becomes {earlier[wrong]!r}, so it cannot become {right!r}."
    if keep_length and len(wrong) != len(right):
        return f"{wrong} → {right} changes the length, which --keep-length forbids."
    return None


def _entries(source: RuleSource, encoding: str) -> Iterator[tuple[str, str, str]]:
    """Yield where each rule stands, what it replaces, and its replacement."""
    if isinstance(source, Mapping):
        yield from (("The rules", wrong, right) for wrong, right in source.items())
        return
    listed = read_list(source, encoding, _RULES)
    if listed.form is Form.OBJECT:
        yield from ((str(source), wrong, right) for _, (wrong, right) in listed.rows)
        return
    last_column = max(_sides(listed))
    for line, cells in _split(listed) if listed.form is Form.LINES else listed.rows:
        texts = [cell_text(cell).strip() for cell in cells]
        if any(texts[max(len(listed.header), 2) :]):
            problem = "this has more than two sides. Part them with a comma, and put quotes around one that holds one."
            raise error_at(source, line, problem)
        if len(texts) <= last_column:
            raise error_at(source, line, f"this has one side only, or another separator than the rest. {_EXAMPLE}")
        if listed.header:
            texts = [_COMMENT.sub("", cell_text(listed.cell((line, cells), side))).strip() for side in _NAMING.known]
        wrong, right = texts[:2]
        if wrong and not right:
            raise error_at(source, line, f"{wrong:.40} has no replacement. To delete it, write {DELETE[0]} there.")
        yield place(source, line), wrong, right


def _sides(listed: UserList) -> tuple[int, int]:
    """Return the columns of what is written and of its replacement."""
    if listed.form is Form.ARRAY:
        advice = 'one object such as {"帐号": "账号"}, or records with wrong and right'
        raise TongyinError(f"{listed.source} must hold {advice}.")
    if pairs_characters(listed):
        problem = "a list of confusions looks the same, with its right side first. Put wrong right on top."
        raise error_at(listed.source, listed.rows[0][0], problem)
    if not listed.header:
        return 0, 1
    if len(listed.columns) < 2:
        problem = "this may be a header, but does not name both sides. Put wrong,right or right,wrong on top."
        raise error_at(listed.source, listed.header_line, problem)
    rule = next((line for line, cells in listed.titles if width(cells) > 1), None)
    if rule:
        problem = f"this looks like a rule, but stands above the header on line {listed.header_line}."
        raise error_at(listed.source, rule, problem)
    return listed.columns["wrong"], listed.columns["right"]


def _split(listed: UserList) -> Iterator[Cells]:
    """Split each line into cells, at the first separator that stands in most lines."""
    lines = [(number, _COMMENT.sub("", cells[0]).strip(" ")) for number, cells in listed.rows]
    counts = [sum(bool(parting.search(line)) for _, line in lines) for parting in PARTINGS]
    common = (parting for parting, count in zip(PARTINGS, counts, strict=True) if 2 * count > len(lines))
    parting = next(common, PARTINGS[counts.index(max(counts))])
    for number, line in lines:
        cells: Sequence[str] = parted(line, parting)
        separator = parting.pattern[-1]
        if separator in "\t,;|":
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
            except csv.Error:
                raise error_at(listed.source, number, "a quote is not closed or not doubled.") from None
        is_in_number = re.search(r"\d[,:：]\d", line) and not any(re.search(r"\d[,:：]\d", cell) for cell in cells)
        is_in_arrow = len(cells) == 2 and re.search(r"[-<=~—]$", cells[0]) and parting.pattern == "="
        if len(cells) == 2 and (is_in_number or is_in_arrow or _DOUBTFUL_COMMENT.match(line)):
            problem = 'it is unclear where the sides end. Put quotes around both, as in "一千","1,000".'
            raise error_at(listed.source, number, problem)
        yield number, cells
