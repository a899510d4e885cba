"""Which format a document is read in, and which files cannot be written back."""

import re
from pathlib import Path

from tongyin.errors import TongyinError, require_choice
from tongyin.formats.detection import detect_file
from tongyin.formats.files import suffix_of
from tongyin.formats.names import PROSE_FORMATS, Format, format_of_name
from tongyin.formats.tables.columns import Columns
from tongyin.formats.text_file import TextFile

# The values of --format, and the suffix that each stands for.
FORMAT_SUFFIXES = {"text": ".txt", "markdown": ".md", "srt": ".srt", "vtt": ".vtt", "json": ".json", "jsonl": ".jsonl",
                   "csv": ".csv", "tsv": ".tsv", "xlsx": ".xlsx"}  # fmt: skip

_WRITABLE = (*PROSE_FORMATS, Format.JSON, Format.SEPARATED, Format.XLSX)
_PACKED = (".doc", ".docx", ".pptx", ".odt", ".pdf", ".epub", ".zip")
_MARKED_UP = (".ass", ".ssa", ".ttml", ".smi", ".html", ".htm", ".xml", ".rtf", ".tex", ".rst", ".textgrid", ".cha")
_MARKDOWN_SIGN = re.compile(r"```|~~~|\A(?:---|\+\+\+)$|^#{1,6} |\]\(|\]\[|`[^`\n]+`", re.MULTILINE)
_TABLE_RULE = re.compile(r"^[ :-]*+\|[ :|]*+---[ :|-]*+$", re.MULTILINE)


def suffix_for(format: str) -> str:
    """A format may also be named by its suffix, as in `md`."""
    name = next((name for name, suffix in FORMAT_SUFFIXES.items() if suffix[1:] == format.lower()), format.lower())
    require_choice("--format", name, FORMAT_SUFFIXES)
    return FORMAT_SUFFIXES[name]


def choose_format(file: TextFile, named: str | None, naming: Columns) -> Format:
    if named is not None:
        return format_of_name(Path(f"document{suffix_for(named)}")) or Format.TEXT
    suffix, advice = suffix_of(file.path), "Add --format text to correct every line as it stands, markup and all."
    if suffix in _PACKED:
        raise TongyinError(
            f"{file.path} is a {suffix} file, which cannot be written back. Save its text as .txt or .md."
        )
    if suffix in _MARKED_UP:
        raise TongyinError(f"{file.path} is a {suffix} file, whose markup is not known here. {advice}")
    found = detect_file(file, naming)
    if found not in _WRITABLE:
        advice = "Save it as CSV or JSON Lines." if found is Format.PARQUET else advice
        raise TongyinError(f"{file.path} is a {found} file, which cannot be written back. {advice}")
    # Markdown has no signature. A pipe has no name either, and it is safer to leave a link than to edit it.
    sign = {Format.TEXT: _MARKDOWN_SIGN, Format.SEPARATED: _TABLE_RULE}.get(found)
    is_unnamed = suffix != ".txt" and format_of_name(file.path) is None
    return Format.MARKDOWN if is_unnamed and sign and sign.search("\n".join(file.top)) else found


def check_no_conversion(path: Path, found: Format, out: Path) -> None:
    wanted = format_of_name(out) or found
    is_alike = wanted is found or (found, wanted) == (Format.TEXT, Format.MARKDOWN)
    if suffix_of(out) != suffix_of(path) and (not is_alike or {suffix_of(path), suffix_of(out)} == {".csv", ".tsv"}):
        raise TongyinError(
            f"{path} is written back as it came, and `correct` does not convert it to {suffix_of(out)}. "
            f"Give {out} the input's suffix."
        )
