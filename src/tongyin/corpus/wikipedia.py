"""The prose of Wikipedia's pages, whether they come from an XML dump or from WikiExtractor's output."""

import html
import re
from collections.abc import Callable, Iterable, Iterator

from tongyin.corpus.statistics import CorpusSource
from tongyin.text.script import HAN_RUN, simplified, traditional

# In order of preference.
_VARIANTS = {
    "simplified": ("zh-hans", "zh-cn", "zh-sg", "zh-my", "zh"),
    "traditional": ("zh-hant", "zh-hk", "zh-tw", "zh-mo", "zh"),
}
_RULE = re.compile(r"-\{([^{}]*)\}-")
_FLAGS = re.compile(r"\s*((?:[A-Z-]|zh[a-z-]*+)(?:\s*;\s*(?:[A-Z-]|zh[a-z-]*+))*+;?)?\s*\|")
_CHOICE = re.compile(
    r"\s*(?:(?P<source>[^=]*)=>)?\s*(?P<variant>zh(?:-[a-z]+)?)\s*:(?P<text>.*)", re.IGNORECASE | re.DOTALL
)
# These define a rule for the page or its title, or describe one, and show none of its text.
_UNSEEN = set("HT-DN")


def with_one_variant(page: str, script: str | None, default: str) -> str:
    """Replace each rule by its text in `script`, or else in that of the rest of the page, or else in `default`."""
    if "-{" not in page:
        return page
    chosen = script or _script_of(_RULE.sub("", page)) or default
    return _RULE.sub(lambda rule: _chosen_variant(rule[1], chosen), page)


def _script_of(text: str) -> str | None:
    lead = sum(map(str.__ne__, text, simplified(text))) - sum(map(str.__ne__, text, traditional(text)))
    if not lead:
        return None
    return "traditional" if lead > 0 else "simplified"


def _chosen_variant(rule: str, script: str) -> str:
    found = _FLAGS.match(rule)
    if found:
        flags = set(re.split(r"\s*;\s*", found[1] or ""))
        rule = rule[found.end() :]
        if flags & _UNSEEN:
            return ""
        if "R" in flags:
            return rule
    choices = [choice for choice in map(_CHOICE.fullmatch, rule.split(";")) if choice]
    if not choices:
        return rule
    texts = {choice["variant"].lower(): choice["text"] for choice in choices}
    otherwise = choices[0]["source"] or choices[0]["text"]
    return next((texts[name] for name in _VARIANTS[script] if name in texts), otherwise).strip()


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
    """Yield each line with whether it is a heading, which WikiExtractor shows by a half-width full stop alone."""
    for line in map(str.strip, with_one_variant(html.unescape(html.unescape(text))).splitlines()):
        is_heading = line.endswith(".") and len(line) <= LONGEST_HEADING and not re.search(r"[。，]|\.\.$", line)
        yield is_heading, re.sub(r"(?:formula|codice)_\d+", HOLE, line[:-1] if is_heading else line)


def paragraphs(lines: Iterable[tuple[bool, str]], source: CorpusSource) -> Iterator[str]:
    """Yield a page's cleaned paragraphs.

    A heading goes before its first paragraph, and a line that starts with a comma joins the one before.
    """
    heading = paragraph = ""
    for is_heading, written in lines:
        line = _cleaned(written, source)
        if is_heading:
            source.dropped["heading with no text"] += bool(heading)
            heading = line
        elif line.startswith(("，", ",")) and paragraph and not heading:
            paragraph += line
        elif line.lstrip("，, "):
            yield paragraph
            line = line.lstrip("，, ")
            colon = "：" if HAN_RUN.search(heading + line) else ": "
            paragraph = heading + colon + line if heading else line
            heading = ""
    source.dropped["heading with no text"] += bool(heading)
    yield paragraph


def _cleaned(line: str, source: CorpusSource) -> str:
    line = _HARMLESS_HOLE.sub("", line)
    before = None
    while line != before:
        before = line
        line = _EMPTIED.sub("", _RAGGED_EDGE.sub("", _BARE_LABEL.sub("", line)))
    kept = []
    for sentence in _SENTENCE_END.split(line):
        if HOLE in sentence:
            source.dropped["sentence with a formula or template"] += 1
        elif _MARKUP.search(sentence):
            source.dropped["sentence with markup"] += 1
        else:
            kept.append(sentence)
    return "".join(kept).strip()
