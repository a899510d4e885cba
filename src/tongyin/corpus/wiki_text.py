"""A Wikipedia page's lines, once most of the markup is out, as clean paragraphs."""

import html
import re
from collections.abc import Callable, Iterable, Iterator

from tongyin.corpus.statistics import CorpusSource
from tongyin.text.script import HAN_RUN

# Stands where a template or a formula was, until it is known whether the sentence needed it.
HOLE = "\ufffc"
LONGEST_HEADING = 40
_FILLER = rf"[\s,;:/，；：、。\-—–{HOLE}]"
_EMPTIED = re.compile(rf"[（(]{_FILLER}*[）)]|「\s*」|『\s*』|《\s*》|〈\s*〉|【\s*】|“\s*”|(?<!\[)\[\s*\]")
# In brackets, a label or a separator whose content went: （英文：；粵拼：）, （，1902年）.
_BARE_LABEL = re.compile(rf"(?<=[（(，；;,])[^\s（()）：，；;,]{{1,12}}：[\s{HOLE}]*(?=[）)，；;,])")
_RAGGED_EDGE = re.compile(rf"(?<=[（(])[\s,;，；、{HOLE}]*[,;，；、]\s*|[,;，；、][\s,;，；、{HOLE}]*(?=[）)])")
_HARMLESS_HOLE = re.compile(rf"^[\s{HOLE}]*$|(?<=[。！？.!?，,；;]){HOLE}+(?=\s|$)")
_MARKUP = re.compile(
    r"\[\[|\]\]|\{\{|\}\}|\{\||\|\}|-\{|\}-|''|</?[A-Za-z!][^<>]*>|</?ref|__[A-Z]+__|^[|!=]|\|\||\w+=[\"']"
)
_SENTENCE_END = re.compile(r"(?<=[。！？])(?![」』）”])|(?<=[.!?] )")


def extracted_lines(text: str, with_one_variant: Callable[[str], str]) -> Iterator[tuple[bool, str]]:
    """WikiExtractor's lines, each with whether it is a heading, which it shows by a half-width full stop alone."""
    for line in map(str.strip, with_one_variant(html.unescape(html.unescape(text))).splitlines()):
        is_heading = line.endswith(".") and len(line) <= LONGEST_HEADING and not re.search(r"[。，]|\.\.$", line)
        yield is_heading, re.sub(r"(?:formula|codice)_\d+", HOLE, line[:-1] if is_heading else line)


def paragraphs(lines: Iterable[tuple[bool, str]], source: CorpusSource) -> Iterator[str]:
    """A heading goes before its first paragraph, and a line that starts with a comma joins the one before."""
    heading = paragraph = ""
    for is_heading, written in lines:
        line = _cleaned(written, source)
        if is_heading:
            source.dropped["heading with no text"] += bool(heading)
            heading = line
        elif line.startswith(("，", ",")) and paragraph and not heading:
            paragraph += line
        elif line := line.lstrip("，, "):
            yield paragraph
            colon = "：" if HAN_RUN.search(heading + line) else ": "
            heading, paragraph = "", heading + colon + line if heading else line
    source.dropped["heading with no text"] += bool(heading)
    yield paragraph


def _cleaned(line: str, source: CorpusSource) -> str:
    line, before = _HARMLESS_HOLE.sub("", line), None
    while line != before:
        before, line = line, _EMPTIED.sub("", _RAGGED_EDGE.sub("", _BARE_LABEL.sub("", line)))
    kept = []
    for sentence in _SENTENCE_END.split(line):
        if HOLE in sentence:
            source.dropped["sentence with a formula or template"] += 1
        elif _MARKUP.search(sentence):
            source.dropped["sentence with markup"] += 1
        else:
            kept.append(sentence)
    return "".join(kept).strip()
