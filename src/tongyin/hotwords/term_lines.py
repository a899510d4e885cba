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
# What follows the number in the name of a product, as in 小米 14 pro.
_NUMBER_AND_WORD = re.compile(rf".*[{HAN}]\s+{_NUMBER}\s+(?!(?i:pro|max|ultra|plus|mini|air|lite|se)$)[A-Za-z_]+")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_SETTLE = 'Put a whole name in quotes, as in "小米 14", and a colon before a weight, as in 小米 :14.'


class _Line(NamedTuple):
    number: int
    name: str
    weight: str = ""
    whole: str = ""  # the line, where only a space parts the name from a number that may belong to it
    is_quoted: bool = False


def term_rows(path: StrPath, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
    parsed = [_parse(number, term) for number, line in lines if (term := line.strip().strip(",;")) and term[0] != "#"]
    # After Latin text, a number is a weight only in a file that has one on every line.
    is_weighted = all(line.weight for line in parsed) and not all(map(_is_latin, parsed))
    has_one_weight = len(parsed) > 1 and len({line.weight for line in parsed}) == 1
    weights: dict[str, str] = {}
    for line in parsed:
        number, name, weight = line[:3]
        if _is_latin(line) and not is_weighted:
            if has_one_weight or re.fullmatch("[a-z]+( [a-z]+)+|[A-Z]+( [A-Z]+)+", name):
                raise error_at(path, number, f"{weight} may be a weight or part of the name. {_SETTLE}")
            name, weight = line.whole, ""
        elif line.whole and weights.setdefault(name, weight) != weight:
            problem = f"{name} is listed with {weights[name]} and with {weight}, so these may be parts of names."
            raise error_at(path, number, f"{problem} {_SETTLE}")
        if not line.is_quoted and _NEEDS_PARSING.search(name):
            if re.search("[\t,;|，；、]", name):
                advice = "Write one term a line, in quotes if it holds a comma, or add a header such as name,id,label."
                raise error_at(path, number, f"{name[:40]!r} has several fields. {advice}")
            if len(name) <= LONGEST_LINE and _NUMBER_AND_WORD.fullmatch(name):
                raise error_at(path, number, f"{name[:40]!r} may be a name, or one with a weight and a tag. {_SETTLE}")
            name = _SPACE_BETWEEN_HAN.sub("", name)
        yield number, {"name": name, "weight": weight} if weight else name


def term_line(term: str) -> str:
    """The line that reads back as just this term."""
    return term if term.isalnum() else '"' + term.replace('"', '""') + '"'


def _is_latin(line: _Line) -> bool:
    return bool(line.whole) and not is_han(line.name[-1])


def _parse(number: int, term: str) -> _Line:
    if term[0] == '"' and (found := _QUOTED.fullmatch(term)):
        return _Line(number, found[1].replace('""', '"').strip(), is_quoted=True)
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
        return _Line(number, found["name"], found["weight"], "" if found["gap"].strip(" \u3000") else term)
    return _Line(number, term)
