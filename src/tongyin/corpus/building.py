"""`corpus`: raw sources in, one file of clean and distinct lines out, still in their documents."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from os import fspath
from pathlib import Path
from random import Random

from tongyin.corpus.documents import table_documents
from tongyin.corpus.sources import Options, file_documents, source_files
from tongyin.corpus.statistics import CorpusSource
from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError, require_choice, require_seed
from tongyin.formats.data import Data, as_sources, is_path
from tongyin.formats.files import StrPath
from tongyin.formats.outputs import DATA, Output
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.writing import writing_texts
from tongyin.progress import progress
from tongyin.text.script import simplified, traditional

LONGEST_LINE = 512
# A longer document is split, so that it fits a spreadsheet's cell and a reader soon meets a blank line.
MOST_LINES, MOST_CHARACTERS = 500, 30_000
SCRIPTS = ("simplified", "traditional")
# Cantonese words in their own right, which a Mandarin converter takes for the simplified forms of 鬱, 嚇 and 曬.
_CANTONESE_AS_WRITTEN = "郁吓晒"
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_BREAKS = [re.compile(rf".*{end}") for end in (r"[。！？!?][」』）”]*", r"[，；：、,;:.]", r"\s")]


def build_corpus(
    sources: Data | Sequence[Data],
    out: StrPath,
    *,
    language: str | None = None,
    script: str | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> list[CorpusSource]:
    """Clean files, folders, data in memory or pycantonese's corpora into `out`, and say what each source gave.

    The arguments are those of `tongyin corpus`.
    """
    require_seed(seed)
    require_choice("The language", language or "yue", LANGUAGES)
    require_choice("The script", script or "simplified", SCRIPTS)
    options, convert = Options(encoding, language, script, Random(seed)), _converter(script, language)
    opened = [_open(data, options) for data in as_sources(sources)]
    found = [source for source, _ in opened]
    files = [file for _, parts in opened for file, _ in parts if file]
    target = Output.checked(out, DATA, *files)
    total, done = sum(file.stat().st_size for file in files), 0
    # A nameless database lives in a temporary file, so that nothing here need fit in memory.
    with closing(sqlite3.connect("")) as kept, progress("Reading") as update:
        kept.executescript("CREATE TABLE lines (digest INTEGER PRIMARY KEY); CREATE TABLE documents (text)")
        has_borders = False
        for source, file, documents in ((source, *part) for source, parts in opened for part in parts):
            for texts in documents:
                for lines in _bounded(line for text in texts for line in _new_lines(convert(text), kept, source)):
                    kept.execute("INSERT INTO documents VALUES (?)", ("\n".join(lines),))
                    has_borders |= len(lines) > 1
            done += file.stat().st_size if file else 0
            update(done / max(total, 1), f"{source.lines:,} lines of {source.name}")
        for source in found:
            source.dropped = +source.dropped  # without the reasons that count nothing
        if not any(source.lines for source in found):
            names = ", ".join(source.name for source in found)
            reasons = ", ".join(sorted({reason for source in found for reason in source.dropped})) or "no text"
            raise TongyinError(f"No text is left of {names} ({reasons}), so {out} was not written.")
        with writing_texts(target, parted=has_borders) as write:
            for (text,) in kept.execute("SELECT text FROM documents ORDER BY rowid"):
                write(text)
    return found


def _open(data: Data, options: Options) -> tuple[CorpusSource, list[tuple[Path | None, Iterator[Iterable[str]]]]]:
    """Each of a source's files, with its documents yet to be read."""
    if is_path(data):
        source = CorpusSource(fspath(data))
        return source, [(file, file_documents(file, source, options)) for file in source_files(source.name)]
    table = read_table(data)
    return CorpusSource(str(table.path)), [(None, table_documents(table))]


def _converter(script: str | None, language: str | None) -> Callable[[str], str]:
    if script != "traditional":
        return simplified if script else str
    kept = "" if language == "cmn" else _CANTONESE_AS_WRITTEN
    return lambda text: "".join(a if a in kept else b for a, b in zip(text, traditional(text), strict=True))


def _bounded(lines: Iterable[str]) -> Iterator[list[str]]:
    document, characters = list[str](), 0
    for line in lines:
        document.append(line)
        if (characters := characters + len(line)) >= MOST_CHARACTERS or len(document) == MOST_LINES:
            yield document
            document, characters = [], 0
    if document:
        yield document


def _new_lines(text: str, seen: sqlite3.Connection, source: CorpusSource) -> Iterator[str]:
    for line in _cut(" ".join(_INVISIBLE.sub("", text).split())):
        digest = int.from_bytes(blake2b(line.encode(), digest_size=8).digest(), signed=True)
        if not any(map(str.isalnum, line)):
            source.dropped["no words"] += 1
        elif not seen.execute("INSERT OR IGNORE INTO lines VALUES (?)", (digest,)).rowcount:
            source.dropped["duplicate"] += 1
        else:
            source.lines, source.characters = source.lines + 1, source.characters + len(line)
            yield line


def _cut(text: str) -> Iterator[str]:
    """After a sentence where there is one, or else after a clause or a word."""
    start = 0
    while len(text) - start > LONGEST_LINE:
        found = (pattern.match(text, start + LONGEST_LINE // 4, start + LONGEST_LINE) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), start + LONGEST_LINE)
        yield text[start:end].strip()
        start = end
    if start < len(text):
        yield text[start:].strip()
