"""Articles from a MediaWiki XML dump, with their markup taken out."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.errors import require_extra
from tongyin.formats.files import open_bytes


def dump_pages(
    path: Path, source: CorpusSource, with_one_variant: Callable[[str], str]
) -> Iterator[Iterator[tuple[bool, str]]]:
    """The lines of each article, each with whether it is a heading."""
    require_extra("corpus", "mwparserfromhell")
    from tongyin.corpus.wiki_markup import shown_lines

    with open_bytes(path) as file:
        try:
            events = iterparse(file, events=("start", "end"))
            _, root = next(events)
            for event, element in events:
                if event == "end" and element.tag.rpartition("}")[2] == "page":
                    if text := _article(element, source):
                        yield shown_lines(text, with_one_variant)
                    root.clear()
        except ParseError as error:
            report_bad_record(source, path, error.position[0], "the XML breaks here, so the rest cannot be read.")


def _article(page: Element, source: CorpusSource) -> str:
    if page.findtext("{*}ns", "0").strip() != "0":
        source.dropped["page that is no article"] += 1
        return ""
    text = "".join([revision.text or "" for revision in page.iterfind("{*}revision/{*}text")][-1:])
    if page.find("{*}redirect") is not None or re.match(r"\s*#\s*(redirect|重定向|跳轉)", text, re.IGNORECASE):
        source.dropped["redirect"] += 1
        return ""
    source.dropped["empty page"] += not text.strip()
    return text
