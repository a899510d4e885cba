"""The cells of one worksheet's XML, with their places in it."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from tongyin.formats.documents.cells import Cell
from tongyin.formats.documents.prose import Place, Prose, Run, runs_between
from tongyin.formats.files import require_holdable


def _element(name: str) -> re.Pattern[str]:
    """With any namespace prefix. The XML is known to be well formed, and none of these elements nests."""
    tag = rf"(?P<prefix>(?:\w++:)?){name}"
    rest = rf"(?:/>|>(?P<content>.*?)(?:</(?P=prefix){name}\s*+>|\Z))"
    return re.compile(rf"<{tag}(?P<attributes>(?:\s++[\w:]++\s*+=\s*+(?:\"[^\"]*+\"|'[^']*+'))*+)\s*+{rest}", re.DOTALL)


_ROW, _CELL, _VALUE, _FORMULA, _TEXT, _RUBY, _STRING = map(_element, ["row", "c", "v", "f", "t", "rPh", "si"])
_TYPE = re.compile(r"""\st\s*=\s*["'](\w+)["']""")
_REFERENCE = re.compile(r"""\sr\s*=\s*["']([A-Z]{0,3})(\d{1,7})["']""")
# Excel writes a control character as _x000D_.
_ESCAPE = re.compile(r"&#?\w{1,8};|_x([0-9A-Fa-f]{4})_|<!\[CDATA\[|\]\]>")


def shared_strings(xml: str) -> list[str]:
    """The XML of each, with its runs and their fonts."""
    return [string["content"] or "" for string in _STRING.finditer(xml)]


def has_formulas(xml: str) -> bool:
    return _FORMULA.search(xml) is not None


def inlined(path: Path, xml: str, strings: Sequence[str]) -> str:
    """With each string in its own cell. A shared one cannot be edited, since other cells would change with it."""
    size = len(xml)

    def inline(cell: re.Match[str]) -> str:
        nonlocal size
        value, prefix = _VALUE.search(cell["content"] or ""), cell["prefix"]
        if _type(cell) != "s" or not (value and value["content"]):
            return cell[0]
        string = re.sub(r"(</?)(?:\w+:)?(?=\w)", rf"\1{prefix}", strings[int(value["content"])])
        require_holdable(path, unpacked=(size := size + len(string)))
        attributes = _TYPE.sub(' t="inlineStr"', cell["attributes"])
        return f"<{prefix}c{attributes}><{prefix}is>{string}</{prefix}is></{prefix}c>"

    return _CELL.sub(inline, xml)


def sheet_rows(xml: str, title: str) -> Iterator[tuple[int, list[str]]]:
    """Of XML whose strings are inline. Only a cell of typed text is a `Cell`."""
    number = 0
    for row in _ROW.finditer(xml):
        number = int(found[2]) if (found := _REFERENCE.search(row["attributes"])) else number + 1
        cells: list[str] = []
        for cell in _CELL.finditer(xml, *row.span("content")) if row["content"] else ():
            letters = found[1] if (found := _REFERENCE.search(cell["attributes"])) else ""
            column = sum((ord(letter) - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))
            if cell["content"] or not column:  # a cell that only has a style may stand far to the right
                cells += [*[""] * (column - 1 - len(cells)), _shown(xml, cell, f"{title}!{letters}{number}")]
        yield number, cells


def _type(cell: re.Match[str]) -> str:
    return found[1] if (found := _TYPE.search(cell["attributes"])) else "n"


def _shown(xml: str, cell: re.Match[str], where: str) -> str:
    content = cell["content"] or ""
    # SheetJS writes typed text as Excel writes the result of a formula.
    if _type(cell) not in ("inlineStr", "str") or not content or _FORMULA.search(content):
        return html.unescape(value["content"] or "") if (value := _VALUE.search(content)) else ""
    start, end = cell.span("content")
    end = ruby.start() if (ruby := _RUBY.search(xml, start, end)) else end
    texts = (text for text in (_VALUE if _type(cell) == "str" else _TEXT).finditer(xml, start, end) if text["content"])
    runs = [run for text in texts for run in runs_between(_ESCAPE, text["content"], text.start("content"), _xml, _read)]
    return Cell.of("".join(run.text for run in runs), partial(Prose, runs, where))


def _read(escape: re.Match[str], start: int) -> Run:
    if escape[1]:
        return Run(chr(int(escape[1], 16)).encode(errors="replace").decode())
    if not escape[0].startswith("&"):
        return Run("")
    character = html.unescape(escape[0])
    return Run(character, (Place(start, _xml, len(escape[0])),) if len(character) == 1 else ())


def _xml(text: str) -> str:
    return html.escape(text, quote=False)
