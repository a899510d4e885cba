"""Lists of one term a line, as written by hand or for jieba, FunASR and sherpa-onnx."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tongyin.errors import error_at
from tongyin.formats.files import StrPath
from tongyin.hotwords.entries import Row
from tongyin.text.script import HAN, is_han

LONGEST_LINE = 300
_NUMBER = r"-?\d+(?:\.\d+)?"
_PART_OF_SPEECH = "n[rstzg]?|nrfg|nrt|v[dngiq]?|a[dng]?|eng|[bcdfijlmpqrstuxz]"
_SHERPA_FIELD = re.compile(rf"\s+(?::\s*(?P<weight>{_NUMBER})|#{_NUMBER}|@(?P<name>\S+))$")
_TAGGED = re.compile(rf"(?P<name>.+?)(?:\s+(?P<weight>{_NUMBER})|(?<=[{HAN}]))\s+(?:{_PART_OF_SPEECH})")
# THUOCL's lists have a stray question mark after a few counts.
_WEIGHTED = re.compile(rf"(?P<name>.+?)(?P<gap>\s+|(?<=[{HAN}])[:：|])(?P<weight>{_NUMBER})\??")
_SPACE_BETWEEN_HAN = re.compile(rf"(?<=[{HAN}])\s+(?=[{HAN}])")
_SPACES = re.compile(r"\s{2,}")
_NEEDS_PARSING = re.compile(r"[\s:：|,;，；、]")


class _Line(NamedTuple):
    number: int
    name: str
    weight: str = ""
    whole: str = ""  # the line, where what looks like a weight may be part of the name, as in iPhone 15


def term_rows(path: StrPath, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
    parsed = [_parse(number, term) for number, line in lines if (term := bare_term(line))]
    # After Latin text, a number is a weight only in a file that has one on every line.
    is_weighted = all(line.weight for line in parsed) and not all(line.whole for line in parsed)
    for number, name, weight, whole in parsed:
        if whole and not is_weighted:
            name, weight = whole, ""
        if _NEEDS_PARSING.search(name):
            if re.search("[\t,;|，；、]", name):
                advice = "Write one term a line, or add a header such as name,id,label,aliases,weight."
                raise error_at(path, number, f"{name[:40]!r} has several fields. {advice}")
            name = _SPACE_BETWEEN_HAN.sub("", name)
        yield number, {"name": name, "weight": weight} if weight else name


def bare_term(line: str) -> str:
    """Without what a spreadsheet puts around it. A comment is empty."""
    term = line.strip().strip(",;").strip('"')
    return "" if term.startswith("#") else term


def _parse(number: int, term: str) -> _Line:
    if len(term) > LONGEST_LINE or not _NEEDS_PARSING.search(term):  # too long a line is refused as a name
        return _Line(number, term)
    # The patterns below take cubic time on a long run of spaces.
    term = _SPACES.sub(lambda run: "\t" if "\t" in run[0] else " ", term)
    fields: dict[str, str] = {}
    while found := _SHERPA_FIELD.search(term):
        fields |= {key: value for key, value in found.groupdict().items() if value}
        term = term[: found.start()]
    if "▁" in term:  # word pieces
        term = term.replace(" ", "").replace("▁", " ").strip()
    if fields:
        return _Line(number, fields.get("name", term), fields.get("weight", ""))
    if found := _TAGGED.fullmatch(term):
        return _Line(number, found["name"], found["weight"] or "")
    if found := _WEIGHTED.fullmatch(term):
        is_sure = "\t" in found["gap"] or is_han(found["name"][-1])
        return _Line(number, found["name"], found["weight"], "" if is_sure else term)
    return _Line(number, term)
