"""`corpus`: raw sources in, one file of clean and distinct lines out."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from hashlib import blake2b
from os import PathLike, fspath
from random import Random

from tongyin.corpus.sources import file_lines, source_files
from tongyin.corpus.statistics import CorpusSource
from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError, require_choice, require_seed
from tongyin.formats.files import StrPath, check_output_file, replacing
from tongyin.progress import progress
from tongyin.text.script import simplified, traditional

LONGEST_LINE = 512
SCRIPTS = ("simplified", "traditional")
# Cantonese words in their own right, which a Mandarin converter takes for the simplified forms of 鬱, 嚇 and 曬.
_CANTONESE_AS_WRITTEN = "郁吓晒"
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_BREAKS = [re.compile(rf".*{end}") for end in (r"[。！？!?][」』）”]*", r"[，；：、,;:.]", r"\s")]


def build_corpus(
    sources: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    language: str | None = None,
    script: str | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> list[CorpusSource]:
    """Clean files, folders or pycantonese's corpora into the text file `out`, and say what each source gave.

    The arguments are those of `tongyin corpus`.
    """
    require_seed(seed)
    require_choice("The language", language or "yue", LANGUAGES)
    require_choice("The script", script or "simplified", SCRIPTS)
    names = [fspath(name) for name in ([sources] if isinstance(sources, str | PathLike) else sources)]
    files = [(CorpusSource(name), source_files(name)) for name in names]
    path = check_output_file(out, *(file for _, found in files for file in found))
    total, done = sum(file.stat().st_size for _, found in files for file in found), 0
    convert, random = _converter(script, language), Random(seed)
    # A nameless database lives in a temporary file, so that the lines seen need not fit in memory.
    with replacing(path) as scratch, closing(sqlite3.connect("")) as seen, progress("Reading") as update:
        seen.execute("CREATE TABLE lines (digest INTEGER PRIMARY KEY)")
        with scratch.open("w", encoding="utf-8", newline="\n") as output:
            for source, file in ((source, file) for source, found in files for file in found):
                for text in file_lines(file, encoding, language, source, random):
                    output.writelines(f"{line}\n" for line in _new_lines(convert(text), seen, source))
                done += file.stat().st_size
                update(done / max(total, 1), f"{source.lines:,} lines of {source.name}")
        for source, _ in files:
            source.dropped = +source.dropped  # without the reasons that count nothing
        if not any(source.lines for source, _ in files):
            reasons = ", ".join(sorted({reason for source, _ in files for reason in source.dropped})) or "no text"
            raise TongyinError(f"No text is left of {', '.join(names)} ({reasons}), so {out} was not written.")
    return [source for source, _ in files]


def _converter(script: str | None, language: str | None) -> Callable[[str], str]:
    if script != "traditional":
        return simplified if script else str
    kept = "" if language == "cmn" else _CANTONESE_AS_WRITTEN
    return lambda text: "".join(a if a in kept else b for a, b in zip(text, traditional(text), strict=True))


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
