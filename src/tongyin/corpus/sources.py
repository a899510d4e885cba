"""The lines of a raw source, whatever its format."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

from tongyin.corpus.chat import chat_lines
from tongyin.corpus.documents import corpus_files, json_record, read_documents
from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.corpus.wiki_dump import dump_pages
from tongyin.corpus.wiki_text import extracted_lines, paragraphs
from tongyin.errors import TongyinError
from tongyin.formats.files import first_line, open_bytes, package_folder, read_lines
from tongyin.formats.tables.table import TABLE_SUFFIXES

# Within pycantonese's data folder.
PACKAGED = {
    "hkcancor": "hkcancor/*.cha",
    "cantomap": "cantomap/extracted/*.cha",
    "ctcpc": "ctcpc/sents.json",
    "common_voice": "common_voice/sents.json",
}


def source_files(name: str) -> list[Path]:
    if Path(name).exists():
        return corpus_files([Path(name)])
    if name.casefold() not in PACKAGED:
        raise TongyinError(f"{name} does not exist, and is none of pycantonese's corpora: {', '.join(PACKAGED)}.")
    return sorted(_packaged_folder().glob(PACKAGED[name.casefold()]))


def _packaged_folder() -> Path:
    return package_folder("pycantonese") / "data"


def file_lines(path: Path, encoding: str, language: str | None, source: CorpusSource, random: Random) -> Iterator[str]:
    suffix = path.suffix.lower()
    if path.is_relative_to(_packaged_folder()):
        encoding = "utf-8"
        if suffix == ".json":
            yield from json.loads(path.read_text(encoding=encoding))
            return
    if _is_dump(path):
        yield from (line for page in dump_pages(path, source) for line in paragraphs(page, source))
        return
    start = "PK" if suffix in (".parquet", ".xlsx") else first_line(read_lines(path, encoding))
    if not start:
        source.dropped["empty file"] += 1
    elif suffix == ".cha" or re.match(r"@(UTF8|Begin)\b", start):
        yield from chat_lines(path, encoding, language, source, random)
    elif start.startswith("<doc "):
        yield from (line for text in _tagged_pages(path, encoding) for line in _page(text, source))
    elif start.startswith('{"') or suffix in (".jsonl", ".ndjson"):
        yield from _json_lines(path, encoding, source)
    elif suffix in TABLE_SUFFIXES:
        yield from (line for document in read_documents([path], encoding) for line in document)
    else:
        yield from read_lines(path, encoding)


def _is_dump(path: Path) -> bool:
    """Judged in bytes, since XML names its own encoding. UTF-16 puts a zero beside each letter."""
    with open_bytes(path) as file:
        return b"<mediawiki" in file.read(400).replace(b"\0", b"")


def _page(text: str, source: CorpusSource) -> Iterator[str]:
    source.dropped["empty page"] += not text.strip()
    return paragraphs(extracted_lines(text), source)


def _tagged_pages(path: Path, encoding: str) -> Iterator[str]:
    """WikiExtractor's default output: each page in a <doc> element, with its title on the first line."""
    page: list[str] = []
    for line in read_lines(path, encoding):
        if line.startswith(("<doc ", "</doc>")):
            if page:
                yield "\n".join(page[1:])
            page = []
        elif line.strip():
            page.append(line)
    if page:
        yield "\n".join(page[1:])


def _json_lines(path: Path, encoding: str, source: CorpusSource) -> Iterator[str]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            record, text = json_record(line)
        except TongyinError as error:
            report_bad_record(source, path, number, str(error))
            continue
        is_wiki = "revid" in record or "wikipedia.org" in str(record.get("url"))
        yield from _page(text, source) if is_wiki else text.splitlines()
