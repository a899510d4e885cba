"""CoNLL files: a token and its tag on each line, and a blank line after each sentence."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import MAX_TEXT_CHARACTERS, StrPath, check_text, read_lines, rereadable_lines, write_text
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import OUTSIDE, Span, chunks, is_well_formed, tags_from_spans

log = logging.getLogger(__name__)

CONLL_SUFFIXES = (".conll", ".bio", ".bmes", ".bioes", ".iob")
TAG = re.compile(r"O|[BIMESLU][-_]\S+", re.IGNORECASE)
TOKEN_WITH_POSITION = re.compile(r"(.+?)\d+")


class Sentence(NamedTuple):
    line: int
    text: str
    spans: list[Span]


class _Token(NamedTuple):
    line: int
    text: str
    tag: str


def _fields(line: str) -> list[str]:
    fields = re.split("[ \t]+", line.strip(" \t"))
    return [" ", *fields] if len(fields) == 1 and line[0] in " \t" else fields  # the token is itself a space


def looks_like_conll(path: StrPath, encoding: str) -> bool:
    rows = [_fields(line) for line in islice(filter(str.strip, read_lines(path, encoding)), 200)]
    return 2 * sum(len(row) > 1 and TAG.fullmatch(row[-1]) is not None for row in rows) > len(rows)


def read_conll(path: StrPath, encoding: str = "utf-8") -> tuple[list[Sentence], str]:
    """The sentences, and the name of the file's tagging scheme."""
    lines = rereadable_lines(Path(path), encoding)
    kinds = {(token.text, token.tag[0]) for block in _blocks(path, lines) for token in block}
    if not kinds:
        raise TongyinError(f"{path} is empty.")
    spelling = {text: text for text, _ in kinds}
    if all(map(TOKEN_WITH_POSITION.fullmatch, spelling)) and any(map(HAN_RUN.match, spelling)):
        log.warning("%s: every token ends in a number, taken as its place in its word and left out.", path)
        spelling = {text: re.sub(r"(?<=.)\d+$", "", text) for text in spelling}
    scheme = _scheme({prefix for _, prefix in kinds})
    # A file of characters spells its spaces out; a file of words leaves them to the reader.
    of_words = any(len(text) > 1 and text.isalpha() for text in spelling.values())
    sentences, irregular = [], []
    for written in _blocks(path, lines):
        block = [_Token(line, spelling[text], tag) for line, text, tag in written]
        tags = [token.tag for token in block]
        found = list(chunks(tags))
        irregular += [block[chunk.start].line for chunk in found if not is_well_formed(chunk, tags, scheme)]
        sentences.append(_sentence(path, block, found, of_words))
    if irregular:
        message = "%s: %d runs of tags break the %s scheme (the first on line %d). Each was read as one entity."
        log.warning(message, path, len(irregular), scheme, irregular[0])
    return sentences, scheme


def _scheme(prefixes: set[str]) -> str:
    if "M" in prefixes:
        return "BMES"
    if prefixes & {"L", "U"}:
        return "BILOU"
    return "BIOES" if prefixes & {"E", "S"} else "BIO"


def _blocks(path: StrPath, lines: Iterable[str]) -> Iterator[list[_Token]]:
    block: list[_Token] = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            if block:
                yield block
            block = []
            continue
        fields = _fields(line)
        token, tag = fields[0], fields[-1]
        is_tagged = len(fields) > 1 and TAG.fullmatch(tag)
        is_comment = not block and not is_tagged and token.startswith("#") and len(fields) > 1
        if is_comment or token in ("-DOCSTART-", "[unused1]"):  # the latter is MarkBERT's word marker
            continue
        if not is_tagged:
            raise error_at(path, number, f"expected a token and then a tag such as O or B-PER, not {line[:60]!r}.")
        if len(block) > MAX_TEXT_CHARACTERS:
            problem = f"a sentence has over {MAX_TEXT_CHARACTERS:,} tokens. A blank line ends a sentence."
            raise error_at(path, block[0].line, problem)
        block.append(_Token(number, token, OUTSIDE if len(tag) == 1 else f"{tag[0].upper()}-{tag[2:]}"))
    if block:
        yield block


def _sentence(path: StrPath, tokens: list[_Token], found: list[Span], of_words: bool) -> Sentence:
    text, starts, ends = "", [], []
    for token in tokens:
        if of_words and re.fullmatch("[A-Za-z0-9]{2}", text[-1:] + token.text[0]):
            text += " "
        starts.append(len(text))
        text += token.text
        ends.append(len(text))
    try:
        check_text(text)
    except TongyinError as error:
        raise error_at(path, tokens[0].line, f"{error} A blank line ends a sentence.") from None
    return Sentence(tokens[0].line, text, [Span(starts[start], ends[end - 1], label) for start, end, label in found])


def write_conll(path: Path, sentences: Iterable[Sentence], scheme: str) -> None:
    blocks = []
    for _, text, spans in sentences:
        tags = tags_from_spans(spans, len(text), scheme)
        blocks.append("".join(f"{character}\t{tag}\n" for character, tag in zip(text, tags, strict=True)) + "\n")
    write_text(path, "".join(blocks))
