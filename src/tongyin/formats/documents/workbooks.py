"""An xlsx workbook as the members of its archive. They are copied, so charts, pictures and styles survive."""

import logging
import posixpath
import re
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import BadZipFile, ZipFile

from tongyin.errors import TongyinError
from tongyin.formats.documents.cells import prose_columns, table_prose
from tongyin.formats.documents.parts import Document, Part
from tongyin.formats.documents.sheet_xml import has_formulas, inlined, shared_strings, sheet_rows
from tongyin.formats.files import Reread, open_bytes, require_holdable
from tongyin.formats.names import Format
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.headers import HEADER_SEARCH_ROWS, Cells, filled, find_header, from_cells
from tongyin.formats.tables.table import Table

log = logging.getLogger(__name__)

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
