"""Which format a file has, by its name and its first lines."""

import re
from collections.abc import Sequence
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.formats.conll import looks_like_conll
from tongyin.formats.files import bare, suffix_of
from tongyin.formats.names import Format, format_of_name
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.separated import has_header, is_star_ratings
from tongyin.formats.text_file import TextFile

__all__ = ["Format", "detect", "detect_file", "format_of_name"]

_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_SRT_TIMES = re.compile(r"\s*\d+:\d\d:\d\d[,.]\d+\s*-->")


def is_binary_table(path: Path) -> bool:
    return suffix_of(path) in _OTHER_WORKBOOKS or format_of_name(path) in (Format.XLSX, Format.PARQUET)


def detect_file(file: TextFile, naming: Columns | None = None) -> Format:
    return detect(file.path, [] if is_binary_table(file.path) else file.top, naming)


def detect(path: Path, top_lines: Sequence[str], naming: Columns | None = None) -> Format:
    """A name decides, unless it says only that the file is text, such as `.txt` or `.tsv`."""
    naming, named, suffix = naming or Columns(), format_of_name(path), suffix_of(path)
    top = list(filter(str.strip, map(bare, top_lines)))
    if suffix in _OTHER_WORKBOOKS:
        raise TongyinError(f"{path} is a {suffix} workbook, which is not read. Save it as .xlsx or .csv.")
    if named is Format.CONLL and naming.in_order:
        return Format.SEPARATED
    if named not in (None, Format.SEPARATED):
        return named
    if _JSON_START.match("".join(top[:3])):
        return Format.JSON
    if suffix == ".csv" or naming.is_given:
        return Format.SEPARATED
    if looks_like_conll(top):
        return Format.CONLL
    if named or has_header(top, naming) or is_star_ratings(top):
        return Format.SEPARATED
    if top and re.match(r"WEBVTT\b", top[0]):
        return Format.VTT
    return Format.SRT if any(map(_SRT_TIMES.match, top[:2])) else Format.TEXT
