"""The documents of a raw source, whatever its format."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from tongyin.corpus.chat import chat_lines
from tongyin.corpus.documents import corpus_files, json_record, prose_documents, table_documents
from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.corpus.wiki_dump import dump_pages
from tongyin.corpus.wiki_text import extracted_lines, paragraphs
from tongyin.corpus.wiki_variants import with_one_variant
from tongyin.errors import TongyinError, require_cantonese
from tongyin.formats.detection import detect_file
from tongyin.formats.files import open_bytes, package_folder, suffix_of
from tongyin.formats.names import PROSE_FORMATS, Format
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.json_rows import is_json_lines
from tongyin.formats.tables.reading import table_of
from tongyin.formats.text_file import TextFile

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
    """The lines of each page, transcript, record, or block between blank lines."""
    is_packaged = not Path(source.name).exists()
    if is_packaged and suffix_of(path) == ".json":
        yield from ([sentence] for sentence in json.loads(path.read_text(encoding="utf-8")))
        return
    if path.is_file() and _is_dump(path):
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
    """Judged in bytes, since XML names its own encoding. UTF-16 puts a zero beside each letter."""
    with open_bytes(path) as file:
        return b"<mediawiki" in file.read(400).replace(b"\0", b"")


def _page(text: str, source: CorpusSource, options: Options) -> Iterator[str]:
    source.dropped["empty page"] += not text.strip()
    return paragraphs(extracted_lines(text, options.with_one_variant), source)


def _tagged_pages(file: TextFile) -> Iterator[str]:
    """WikiExtractor's default output: each page in a <doc> element, with its title on the first line."""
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
