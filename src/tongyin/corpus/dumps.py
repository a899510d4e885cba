"""The articles of a MediaWiki dump, with their markup taken out. This module needs the `corpus` extra."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.corpus.wikipedia import HOLE
from tongyin.io.files import open_bytes

_HEADING = "\ufff9"
_NOT_PROSE = {"ref", "references", "table", "gallery", "imagemap", "timeline", "pre", "syntaxhighlight", "source"}
_FORMULAS = {"math", "chem", "ce", "score", "hiero"}
# Any other link with a colon is shown, as 星球大戰:新希望 is.
_PICTURE_OR_CATEGORY = re.compile(
    r"\s*(file|image|category|cat|文件|[档檔]案|[图圖][像片]|分[类類]|類)\s*:|[^:]+:.*\.(jpe?g|png|gif|svg|ogg|webm)\s*$",
    re.IGNORECASE,
)
_LANGUAGE = re.compile(r"\s*([a-z]{2,3}(-[a-z]+)*|simple):")  # the page in another language
# Templates that only wrap their text, and ones that are notes beside the sentence.
_WRAPPER = re.compile(r"lang(-.+)?|nowrap|nobr|small|big|transl")
_NOTE = re.compile(
    r"cit(e|ation).*|sfn.*|efn.*|harv.*|ref.*|note.*|rp?|fact|cn|clarify|when|who|.*(來源|来源|[註注]).*"
)


def shown_lines(markup: str, with_one_variant: Callable[[str], str]) -> Iterator[tuple[bool, str]]:
    """Yield each line, with whether it is a heading."""
    # Unbalanced italics would make the parser give up on what surrounds them.
    code = mwparserfromhell.parse(re.sub(r"'{2,}|__[A-Z]+__", "", with_one_variant(markup)))
    for line in map(str.strip, with_one_variant(_shown(code)).split("\n")):
        yield line.startswith(_HEADING), line.removeprefix(_HEADING).strip()


def _shown(code: Wikicode) -> str:
    return "".join(map(_node, code.nodes))


def _node(node: nodes.Node) -> str:
    if isinstance(node, nodes.Text):
        return str(node)
    if isinstance(node, nodes.HTMLEntity):
        return node.normalize()
    if isinstance(node, nodes.Heading):
        return _HEADING + _shown(node.title).replace(HOLE, "")
    if isinstance(node, nodes.Wikilink):
        if _PICTURE_OR_CATEGORY.match(str(node.title)) or (not node.text and _LANGUAGE.match(str(node.title))):
            return ""
        return _shown(node.text or node.title).lstrip(":")
    if isinstance(node, nodes.ExternalLink):
        return _shown(node.title) if node.title else ""
    if isinstance(node, nodes.Tag):
        name = str(node.tag).strip().lower()
        if name in _FORMULAS:
            return HOLE
        if name == "br":
            return " "
        return "" if name in _NOT_PROSE or not node.contents else _shown(node.contents)
    return _template(node) if isinstance(node, nodes.Template) else ""


def _template(template: nodes.Template) -> str:
    name, _, argument = _shown(template.name).strip().lower().partition(":")
    unnamed = [parameter.value for parameter in template.params if not parameter.showkey]
    if name == "formatnum":
        return argument.strip()
    if _WRAPPER.fullmatch(name) and unnamed:
        return _shown(unnamed[0 if name.startswith("lang-") else -1])
    return "" if _NOTE.fullmatch(name) or "\n" in str(template) else HOLE  # a box takes several lines


def dump_pages(
    path: Path, source: CorpusSource, with_one_variant: Callable[[str], str]
) -> Iterator[Iterator[tuple[bool, str]]]:
    """Yield the lines of each article, each with whether it is a heading."""
    with open_bytes(path) as file:
        try:
            events = iterparse(file, events=("start", "end"))
            _, root = next(events)
            for event, element in events:
                if event == "end" and element.tag.rpartition("}")[2] == "page":
                    text = _article(element, source)
                    if text:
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
