"""`corpus`: raw sources in any format in, one file of clean and distinct lines out, still in their documents."""

import json
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from os import fspath
from pathlib import Path
from random import Random

from tongyin.corpus.chat import chat_lines
from tongyin.corpus.documents import corpus_files, json_record, prose_documents, table_documents
from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.corpus.wikipedia import extracted_lines, paragraphs, with_one_variant
from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError, require_cantonese, require_choice, require_extra, require_seed
from tongyin.io.files import (
    PROSE_FORMATS,
    Data,
    Format,
    StrPath,
    TextFile,
    as_sources,
    is_path,
    open_bytes,
    package_folder,
    suffix_of,
)
from tongyin.io.outputs import DATA, Output
from tongyin.io.reading import detect_file, read_table, table_of
from tongyin.io.tables.records import is_json_lines
from tongyin.io.tables.table import Columns
from tongyin.io.tables.writing import writing_texts
from tongyin.progress import progress
from tongyin.text.script import SCRIPTS, in_script

# Within pycantonese's data folder.
PACKAGED = {
    "hkcancor": "hkcancor/*.cha",
    "cantomap": "cantomap/extracted/*.cha",
    "ctcpc": "ctcpc/sents.json",
    "common_voice": "common_voice/sents.json",
}


@dataclass(frozen=True)
class Options:
    encoding: str
    language: str | None
    script: str | None
    random: Random

    def with_one_variant(self, page: str) -> str:
        return with_one_variant(page, self.script, "traditional" if self.language == "yue" else "simplified")


def source_files(name: str) -> list[Path]:
    if os.path.exists(name):  # noqa: PTH110  # which, unlike Path, takes a whole sentence given by mistake
        return corpus_files([Path(name)])
    if name.casefold() not in PACKAGED:
        raise TongyinError(f"{name:.200} does not exist, and is none of pycantonese's corpora: {', '.join(PACKAGED)}.")
    require_cantonese()
    return sorted((package_folder("pycantonese") / "data").glob(PACKAGED[name.casefold()]))


def file_documents(path: Path, source: CorpusSource, options: Options) -> Iterator[Iterable[str]]:
    """Yield the lines of each page, transcript, record, or block between blank lines."""
    is_packaged = not Path(source.name).exists()
    if is_packaged and suffix_of(path) == ".json":
        yield from ([sentence] for sentence in json.loads(path.read_text(encoding="utf-8")))
        return
    if path.is_file() and _is_dump(path):
        require_extra("corpus", "mwparserfromhell")
        from tongyin.corpus.dumps import dump_pages

        pages = dump_pages(path, source, options.with_one_variant)
        yield from (paragraphs(page, source) for page in pages)
        return
    file = TextFile(path, "utf-8" if is_packaged else options.encoding)
    found = detect_file(file)
    start = "PK" if found in (Format.PARQUET, Format.XLSX) else "".join(file.top[:1]).lstrip()
    if not start:
        source.dropped["empty file"] += 1
    elif suffix_of(path) == ".cha" or re.match(r"@(UTF8|Begin)\b", start):
        yield chat_lines(file, options.language, source, options.random)
    elif start.startswith("<doc "):
        yield from (_page(text, source, options) for text in _tagged_pages(file))
    elif found is Format.JSON and is_json_lines(file):
        yield from _json_lines(file, source, options)
    elif found in PROSE_FORMATS:
        yield from prose_documents(file)
    else:
        yield from table_documents(table_of(file, Columns()))


def _is_dump(path: Path) -> bool:
    """Return whether a file is a Wikipedia dump.

    It is judged in bytes, since XML names its own encoding. UTF-16 puts a zero beside each letter.
    """
    with open_bytes(path) as file:
        return b"<mediawiki" in file.read(400).replace(b"\0", b"")


def _page(text: str, source: CorpusSource, options: Options) -> Iterator[str]:
    source.dropped["empty page"] += not text.strip()
    return paragraphs(extracted_lines(text, options.with_one_variant), source)


def _tagged_pages(file: TextFile) -> Iterator[str]:
    """Read WikiExtractor's default output, in which a page is a <doc> element with its title on the first line."""
    page: list[str] = []
    for line in file.last_pass():
        if line.startswith(("<doc ", "</doc>")):
            if page:
                yield "\n".join(page[1:])
            page = []
        elif line.strip():
            page.append(line)
    if page:
        yield "\n".join(page[1:])


def _json_lines(file: TextFile, source: CorpusSource, options: Options) -> Iterator[Iterable[str]]:
    for number, line in enumerate(file.last_pass(), 1):
        if not line.strip():
            continue
        try:
            record, text = json_record(line)
        except TongyinError as error:
            report_bad_record(source, file.path, number, str(error))
            continue
        is_wiki = "revid" in record or "wikipedia.org" in str(record.get("url"))
        yield _page(text, source, options) if is_wiki else text.splitlines()


LONGEST_LINE = 512
# A longer document is split, so that it fits a spreadsheet's cell and a reader soon meets a blank line.
MOST_LINES = 500
MOST_CHARACTERS = 30_000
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
    options = Options(encoding, language, script, Random(seed))
    convert: Callable[[str], str] = partial(in_script, script=script, language=language) if script else str
    opened = [_open(data, options) for data in as_sources(sources)]
    found = [source for source, _ in opened]
    files = [file for _, parts in opened for file, _ in parts if file]
    target = Output.checked(out, DATA, *files)
    total = sum(file.stat().st_size for file in files)
    done = 0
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
    """Return each of a source's files, with its documents yet to be read."""
    if is_path(data):
        source = CorpusSource(fspath(data))
        return source, [(file, file_documents(file, source, options)) for file in source_files(source.name)]
    table = read_table(data)
    return CorpusSource(str(table.path)), [(None, table_documents(table))]


def _bounded(lines: Iterable[str]) -> Iterator[list[str]]:
    document: list[str] = []
    characters = 0
    for line in lines:
        document.append(line)
        characters += len(line)
        if characters >= MOST_CHARACTERS or len(document) == MOST_LINES:
            yield document
            document = []
            characters = 0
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
            source.lines += 1
            source.characters += len(line)
            yield line


def _cut(text: str) -> Iterator[str]:
    """Cut a long line after a sentence where there is one, or else after a clause or a word."""
    start = 0
    while len(text) - start > LONGEST_LINE:
        found = (pattern.match(text, start + LONGEST_LINE // 4, start + LONGEST_LINE) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), start + LONGEST_LINE)
        yield text[start:end].strip()
        start = end
    if start < len(text):
        yield text[start:].strip()
