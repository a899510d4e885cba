"""The prose in an xlsx workbook, which is edited in its XML because openpyxl would lose its charts."""

import html
import logging
import posixpath
import re
import shutil
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError
from tongyin.io.documents.cells import Cell, prose_columns, table_prose
from tongyin.io.documents.prose import Document, Part, Place, Prose, Run, runs_between
from tongyin.io.files import Format, Reread, open_bytes, require_holdable
from tongyin.io.tables.headers import HEADER_SEARCH_ROWS, Cells, filled, find_header, from_cells
from tongyin.io.tables.table import Columns, Table

log = logging.getLogger(__name__)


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


_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, SyntaxError, RuntimeError, expat.ExpatError)
_CALCULATION = re.compile(r"<(?:\w+:)?calcPr\b(?![^>]*fullCalcOnLoad)")


def open_workbook(path: Path, naming: Columns, scratch: Path) -> Document:
    """Every visible sheet that has a text column is corrected. The members are unpacked in `scratch`."""
    try:
        members = _unpacked(path, scratch)
        tables = _prepared_tables(path, members, naming)
    except TongyinError:
        raise
    except _DAMAGE as error:
        raise TongyinError(f"{path} is not a readable xlsx workbook: {error}") from None
    parts = [
        Part(name, file, "utf-8", partial(table_prose, tables[name], naming) if name in tables else tuple)
        for name, file in members.items()
    ]
    return Document(parts, Format.XLSX, "utf-8", zipped=True)


def _unpacked(path: Path, scratch: Path) -> dict[str, Path]:
    with open_bytes(path) as data, ZipFile(data) as archive:
        require_holdable(path, unpacked=sum(member.file_size for member in archive.infolist()))
        members = {name: scratch / f"member-{at}" for at, name in enumerate(archive.namelist())}
        for name, file in members.items():
            with archive.open(name) as packed, file.open("wb") as plain:
                shutil.copyfileobj(packed, plain)
    return members


def _prepared_tables(path: Path, members: dict[str, Path], naming: Columns) -> dict[str, Table]:
    """The sheets that have a text column, by their members' names. These members get their strings inline."""
    (book,) = (name for kind, name in _related(members, "").values() if kind == "officeDocument")
    tables, passed_over, is_computed = {}, [], False
    for name, title, is_visible, xml in _sheets(path, members, book):
        is_computed = is_computed or has_formulas(xml)
        rows = Reread(partial(sheet_rows, xml, title))
        if not (top := list(islice(filled(rows), HEADER_SEARCH_ROWS))):
            continue
        if is_visible and (naming.in_order or prose_columns(_header(top, naming), naming)):
            tables[name] = from_cells(Path(f"{path}, sheet {title}"), rows, naming, Format.XLSX)
            members[name].write_bytes(xml.encode())
        else:
            passed_over.append(title)
    if passed_over and not tables:
        raise TongyinError(
            f"{path} has no visible sheet with a text column. Call one text, or pass --columns text=NAME. "
            "If there is no header, name the columns in order, as in --columns _,text."
        )
    if passed_over:
        log.warning(
            "%s: hidden sheets and those with no text column stay as they are: %s.", path, ", ".join(passed_over)
        )
    if is_computed:  # a formula's stored value may quote a cell that is corrected
        members[book].write_bytes(_CALCULATION.sub(r'\g<0> fullCalcOnLoad="1"', _well_formed(members[book])).encode())
    return tables


def _sheets(path: Path, members: dict[str, Path], book: str) -> Iterator[tuple[str, str, bool, str]]:
    """Each one's member, title, whether it is visible, and its XML with the strings inline."""
    related = _related(members, book)
    lists = (_well_formed(members[name]) for kind, name in related.values() if kind == "sharedStrings")
    strings = [string for xml in lists for string in shared_strings(xml)]
    for sheet in ElementTree.parse(members[book]).iterfind(".//{*}sheet"):
        kind, name = related.get(next((value for key, value in sheet.items() if key.endswith("}id")), ""), ("", ""))
        if kind == "worksheet":
            xml = inlined(path, _well_formed(members[name]), strings)
            yield name, sheet.attrib["name"], sheet.get("state", "visible") == "visible", xml


def _header(top: list[Cells], naming: Columns) -> list[str]:
    roles, index = find_header(top, naming)
    return list(top[index][1]) if roles else []


def _related(members: dict[str, Path], owner: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each member that `owner` refers to, by the reference's id."""
    folder, name = posixpath.split(owner)
    links = ElementTree.parse(members[posixpath.join(folder, "_rels", f"{name}.rels")]).getroot()
    return {
        link.attrib["Id"]: (
            posixpath.basename(link.attrib["Type"]),
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in links
    }


def _well_formed(file: Path) -> str:
    xml = file.read_bytes().decode()
    expat.ParserCreate().Parse(xml, True)
    return xml
