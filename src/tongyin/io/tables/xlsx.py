"""The one parser of xlsx workbooks: their sheets, rows and cells, with the place of each text in the XML.

A library cannot say where a text stands, and a corrected workbook is edited there, so that its charts survive.
"""

import html
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError
from tongyin.io.files import require_holdable, seekable


def _element(name: str) -> re.Pattern[str]:
    """Return a pattern for an element with any prefix. The XML is well formed, and none of these elements nests."""
    tag = rf"(?P<prefix>(?:\w++:)?){name}"
    attributes = r"""(?P<attributes>(?:\s++[\w:.-]++\s*+=\s*+(?:"[^"]*+"|'[^']*+'))*+)"""
    closing = rf"/(?P=prefix){name}\s*+>"
    rest = rf"(?:/>|>(?P<content>(?:[^<]++|<(?!{closing}))*+)(?:<{closing})?)"
    return re.compile(rf"<{tag}{attributes}\s*+{rest}")


_ROW = _element("row")
_CELL = _element("c")
_VALUE = _element("v")
_FORMULA = _element("f")
_TEXT = _element("t")
_RUBY = _element("rPh")
_SHARED_STRING = _element("si")
_COLUMN = _element("col")
_MERGED_RANGE = _element("mergeCell")
_ATTRIBUTE = re.compile(r"""([\w:.-]++)\s*+=\s*+["']([^"']*+)""")
_SHARED_TYPE = re.compile(r"""\st\s*=\s*["']s["']""")
_REFERENCE = re.compile(r"\$?(?P<letters>[A-Z]{1,3})\$?(?P<row>\d{1,7})")
_TRUE = ("1", "true")
LAST_COLUMN = 16_384

_DAMAGE = (
    BadZipFile,
    zlib.error,
    expat.ExpatError,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    SyntaxError,
    RuntimeError,
    ArithmeticError,
)


class SheetCell(NamedTuple):
    column: int  # from 1
    kind: str  # Excel's own: n for a number, b, d, e for an error, and inlineStr or str for text
    style: int
    formula: str | None
    value: str  # as stored, unless it is an inline string
    text_spans: list[tuple[int, int]]  # where its text stands in the XML, with a span for each font


class SheetRow(NamedTuple):
    number: int  # from 1
    is_hidden: bool
    cells: list[SheetCell]  # those that hold anything


class MergedRange(NamedTuple):
    column: int  # its first
    first_row: int
    last_row: int


class Sheet(NamedTuple):
    member: str
    title: str
    is_visible: bool
    xml: str  # with every string inline

    def rows(self) -> Iterator[SheetRow]:
        """Yield the rows in order. A row or a cell with no reference follows the one before it."""
        number = 0
        for row in _ROW.finditer(self.xml):
            attributes = _attributes(row)
            number = int(float(attributes.get("r") or number + 1))
            cells = []
            column = 0
            for cell in _CELL.finditer(self.xml, *row.span("content")) if row["content"] else ():
                own = _attributes(cell)
                reference = _REFERENCE.fullmatch(own.get("r", ""))
                column = _column_number(reference["letters"]) if reference else column + 1
                if cell["content"]:
                    cells.append(self._cell(cell, column, own))
            yield SheetRow(number, attributes.get("hidden") in _TRUE, cells)

    def hidden_columns(self) -> set[int]:
        hidden: set[int] = set()
        for attributes in map(_attributes, _COLUMN.finditer(self.xml)):
            if attributes.get("hidden") in _TRUE:
                hidden.update(range(max(int(attributes["min"]), 1), min(int(attributes["max"]), LAST_COLUMN) + 1))
        return hidden

    def merged_ranges(self) -> Iterator[MergedRange]:
        for attributes in map(_attributes, _MERGED_RANGE.finditer(self.xml)):
            corners = list(_REFERENCE.finditer(attributes["ref"]))
            if corners:
                first = corners[0]
                yield MergedRange(_column_number(first["letters"]), int(first["row"]), int(corners[-1]["row"]))

    def has_formulas(self) -> bool:
        return _FORMULA.search(self.xml) is not None

    def _cell(self, cell: re.Match[str], column: int, attributes: dict[str, str]) -> SheetCell:
        start, end = cell.span("content")
        kind = attributes.get("t", "n")
        formula = _FORMULA.search(self.xml, start, end)
        value = _VALUE.search(self.xml, start, end)
        if kind == "inlineStr":
            ruby = _RUBY.search(self.xml, start, end)
            texts = list(_TEXT.finditer(self.xml, start, ruby.start() if ruby else end))
        else:
            texts = [value] if value and kind == "str" else []
        return SheetCell(
            column,
            kind,
            int(attributes.get("s") or 0),
            _content(formula) if formula else None,
            _content(value) if value else "",
            [text.span("content") for text in texts if text["content"]],
        )


class _Link(NamedTuple):
    kind: str
    member: str


class Workbook:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self.path = path
        self.archive = archive
        (self.member,) = (link.member for link in self._links_of("").values() if link.kind == "officeDocument")
        self._links = self._links_of(self.member)
        self._root = ElementTree.fromstring(archive.read(self.member))

    def sheets(self) -> Iterator[Sheet]:
        lists = map(self.xml_of, self._members("sharedStrings"))
        strings = [string["content"] or "" for xml in lists for string in _SHARED_STRING.finditer(xml)]
        for sheet in self._root.iterfind(".//{*}sheet"):
            link = self._links.get(next((value for key, value in sheet.items() if key.endswith("}id")), ""))
            if link and link.kind == "worksheet":
                xml = self._with_inline_strings(self.xml_of(link.member), strings)
                yield Sheet(link.member, sheet.attrib["name"], sheet.get("state", "visible") == "visible", xml)

    def xml_of(self, member: str) -> str:
        """Return a member's text, once it is known to be well formed."""
        xml = self.archive.read(member).decode()
        expat.ParserCreate().Parse(xml, True)
        return xml

    @cached_property
    def counts_from_1904(self) -> bool:
        """Whether dates count from 1904, as those of old Macs do."""
        return any(each.get("date1904") in _TRUE for each in self._root.iterfind("{*}workbookPr"))

    @cached_property
    def number_formats(self) -> dict[int, str | int]:
        """The format of each style of cell. One that is built into Excel is only a number."""
        formats: dict[int, str | int] = {}
        for member in self._members("styles"):
            root = ElementTree.fromstring(self.archive.read(member))
            codes = {each.get("numFmtId"): each.get("formatCode") for each in root.iterfind("{*}numFmts/{*}numFmt")}
            for style, element in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
                number = element.get("numFmtId", "0")
                formats[style] = codes.get(number) or int(number)
        return formats

    def _with_inline_strings(self, xml: str, strings: list[str]) -> str:
        """Put each string into its own cell. A shared one cannot be edited, since other cells would change with it."""
        size = len(xml)

        @cache
        def string_with(prefix: str, index: str) -> str:
            return re.sub(r"(</?)(?:\w+:)?(?=\w)", rf"\1{prefix}", strings[int(index)])

        def inline(cell: re.Match[str]) -> str:
            nonlocal size
            attributes, is_shared = _SHARED_TYPE.subn(' t="inlineStr"', cell["attributes"])
            value = _VALUE.search(cell["content"] or "") if is_shared else None
            if not (value and value["content"]):
                return cell[0]
            prefix = cell["prefix"]
            string = string_with(prefix, value["content"])
            size += len(string)
            require_holdable(self.path, unpacked=size)
            return f"<{prefix}c{attributes}><{prefix}is>{string}</{prefix}is></{prefix}c>"

        return _CELL.sub(inline, xml)

    def _members(self, kind: str) -> list[str]:
        return [link.member for link in self._links.values() if link.kind == kind]

    def _links_of(self, owner: str) -> dict[str, _Link]:
        """Return what a member refers to, by the id of each reference."""
        folder, name = posixpath.split(owner)
        links = {}
        for link in ElementTree.fromstring(self.archive.read(posixpath.join(folder, "_rels", f"{name}.rels"))):
            member = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
            links[link.attrib["Id"]] = _Link(posixpath.basename(link.attrib["Type"]), member)
        return links


@contextmanager
def open_xlsx(path: Path) -> Iterator[Workbook]:
    """Open a workbook. Any damage that is met while it is open becomes a message that names the file."""
    try:
        with ZipFile(seekable(path)) as archive:
            require_holdable(path, unpacked=sum(member.file_size for member in archive.infolist()))
            yield Workbook(path, archive)
    except TongyinError:
        raise
    except _DAMAGE as error:
        raise TongyinError(f"{path} is not a readable xlsx workbook: {error}") from None


def column_letters(column: int) -> str:
    earlier, last = divmod(column - 1, 26)
    return (column_letters(earlier) if earlier else "") + chr(ord("A") + last)


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _attributes(element: re.Match[str]) -> dict[str, str]:
    return dict(_ATTRIBUTE.findall(element["attributes"]))


def _content(element: re.Match[str]) -> str:
    return html.unescape(element["content"] or "")
