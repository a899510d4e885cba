"""CoNLL files: a token and its tag on each line, and a blank line after each sentence."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import MAX_TEXT_CHARACTERS, Format, TextFile, check_text
from tongyin.io.outputs import Output
from tongyin.io.tables.table import Row, Table
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import OUTSIDE, Span, chunks, is_well_formed, tags_from_spans

log = logging.getLogger(__name__)

TAG = re.compile(r"O|[BIMESLU][-_]\S+", re.IGNORECASE)


def usual_tag(tag: str) -> str:
    return OUTSIDE if len(tag) == 1 else f"{tag[0].upper()}-{tag[2:]}"


def are_words(tokens: Iterable[str]) -> bool:
    """Return whether the tokens are words, which leave their spaces to the reader. Characters spell them out."""
    return any(len(token) > 1 and token.isalpha() for token in tokens)


def join_tokens(tokens: Iterable[str], of_words: bool) -> tuple[str, list[Span]]:
    """Return the text, and where each token lies in it."""
    text = ""
    places = []
    for token in tokens:
        if of_words and re.fullmatch("[A-Za-z0-9]{2}", text[-1:] + token[:1]):
            text += " "
        places.append(Span(len(text), len(text) + len(token), ""))
        text += token
    return text, places


TOKEN_WITH_POSITION = re.compile(r".+[0-9]")
_FIELD = re.compile("[^ \t]+")
_HEADER = re.compile(r"(.*\s)?(tokens?|words?|chars?|text|字|词)\s(.*\s)?(\w*tags?|labels?|ner|标签)\s*", re.IGNORECASE)
# Tokens are longer than this on average only if they are sentences.
LONGEST_MEAN_TOKEN = 8
MOST_LEADING_COLUMNS = 4


class Sentence(NamedTuple):
    line: int
    text: str
    spans: list[Span]
    tokens: Sequence[tuple[int, Span]] = ()  # the line of each, and its place in the text


class Conll(NamedTuple):
    sentences: list[Sentence]
    scheme: str
    token_column: int
    has_other_columns: bool


class _Token(NamedTuple):
    line: int
    text: str
    tag: str


def _token_column(rows: Sequence[list[str]]) -> int:
    """Return the first column that is Chinese, or else the first that is no number, such as an index."""
    places = range(min(max(map(len, rows), default=0) - 1, MOST_LEADING_COLUMNS + 1))
    columns = [[row[at] for row in rows if at < len(row) - 1] for at in places]
    chinese = (at for at in places if any(map(HAN_RUN.search, columns[at])))
    return next(chinese, next((at for at in places if not all(map(str.isdecimal, columns[at]))), 0))


def _tagged_rows(lines: Iterable[str]) -> list[list[str]]:
    rows = (_FIELD.findall(line) for line in lines if not line.startswith("# "))
    return [row for row in rows if len(row) > 1 and TAG.fullmatch(row[-1])]


def looks_like_conll(top: Sequence[str]) -> bool:
    """Return whether the first lines are tokens and their tags.

    Classes may be named like tags, as L_1 is, but they stand beside sentences and do not run on as tags do.
    """
    rows = _tagged_rows(top)
    if 2 * len(rows) <= sum(not line.startswith("# ") for line in top):
        return False
    column = _token_column(rows)
    tokens = [row[column].rstrip("0123456789") for row in rows if column < len(row) - 1]
    mean_length = sum(map(len, tokens)) / max(len(tokens), 1)
    tags = [usual_tag(row[-1]) for row in rows]
    runs_on = any(tag[0] == "B" and after[0] in "IMEL" and tag[1:] == after[1:] for tag, after in pairwise(tags))
    if _HEADER.fullmatch(top[0][:200]):
        return mean_length < 2 and (runs_on or OUTSIDE in tags)
    return mean_length < LONGEST_MEAN_TOKEN and (runs_on or OUTSIDE in tags or mean_length <= 1)


def conll_table(file: TextFile) -> Table:
    rows = [
        Row(sentence.line, {"text": sentence.text, "entities": [span._asdict() for span in sentence.spans]})
        for sentence in read_conll(file).sentences
    ]
    return Table(file.path, ["text", "entities"], {"text": "text", "entities": "entities"}, rows, Format.CONLL)


def read_conll(file: TextFile) -> Conll:
    path = file.path
    top = _tagged_rows(file.top)
    column = _token_column(top)
    is_wide = 2 * sum(len(row) > 2 for row in top) > len(top)
    kinds = {(token.text, token.tag[0]) for block in _blocks(file, column) for token in block}
    if not kinds:
        raise TongyinError(f"{path} is empty.")
    spelling = {text: text for text, _ in kinds}
    if all(map(TOKEN_WITH_POSITION.fullmatch, spelling)) and any(map(HAN_RUN.match, spelling)):
        log.warning("%s: every token ends in a number, taken as its place in its word and left out.", path)
        spelling = {text: text[0] + text[1:].rstrip("0123456789") for text in spelling}
    scheme = _scheme({prefix for _, prefix in kinds})
    of_words = are_words(spelling.values())
    sentences = []
    irregular = []
    for block in _blocks(file, column):
        lines = [token.line for token in block]
        tags = [token.tag for token in block]
        text, places = join_tokens((spelling[token.text] for token in block), of_words)
        try:
            check_text(text)
        except TongyinError as error:
            raise error_at(path, lines[0], f"{error} A blank line ends a sentence.") from None
        found = list(chunks(tags))
        irregular += [lines[chunk.start] for chunk in found if not is_well_formed(chunk, tags, scheme)]
        spans = [Span(places[start].start, places[end - 1].end, label) for start, end, label in found]
        sentences.append(Sentence(lines[0], text, spans, list(zip(lines, places, strict=True)) if is_wide else ()))
    if irregular:
        message = "%s: %d runs of tags break the %s scheme (the first on line %d). Each was read as one entity."
        log.warning(message, path, len(irregular), scheme, irregular[0])
    return Conll(sentences, scheme, column, is_wide)


def _scheme(prefixes: set[str]) -> str:
    if "M" in prefixes:
        return "BMES"
    if prefixes & {"L", "U"}:
        return "BILOU"
    return "BIOES" if prefixes & {"E", "S"} else "BIO"


def _blocks(file: TextFile, column: int) -> Iterator[list[_Token]]:
    block: list[_Token] = []
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            if block:
                yield block
            block = []
            continue
        fields = _FIELD.findall(line)
        if len(fields) == column + 1 and re.match(rf"([^ \t]+[ \t]){{{column}}}[ \t]", line):
            fields.insert(column, " ")  # the token is itself a space
        is_tagged = len(fields) > column + 1 and TAG.fullmatch(fields[-1])
        is_comment = not block and not is_tagged and line.startswith("#") and len(fields) > 1
        is_header = not is_tagged and line == file.top[0] and _HEADER.fullmatch(line[:200])
        if is_comment or is_header or {"-DOCSTART-", "[unused1]"} & set(fields[: column + 1]):
            continue  # [unused1] is MarkBERT's word marker
        if not is_tagged:
            raise error_at(file.path, number, f"expected a token and then a tag such as O or B-PER, not {line[:60]!r}.")
        if len(block) > MAX_TEXT_CHARACTERS:
            problem = f"a sentence has over {MAX_TEXT_CHARACTERS:,} tokens. A blank line ends a sentence."
            raise error_at(file.path, block[0].line, problem)
        block.append(_Token(number, fields[column], usual_tag(fields[-1])))
    if block:
        yield block


def write_conll(out: Output, sentences: Iterable[Sentence], scheme: str) -> None:
    blocks = []
    for sentence in sentences:
        tags = tags_from_spans(sentence.spans, len(sentence.text), scheme)
        lines = (f"{character}\t{tag}\n" for character, tag in zip(sentence.text, tags, strict=True))
        blocks.append("".join(lines) + "\n")
    out.write_text("".join(blocks))


def write_respelt(out: Output, file: TextFile, conll: Conll, texts: Iterable[str]) -> None:
    """Copy `file` with all of its columns, and with `texts`, each as long as its sentence, for the tokens."""
    lines = list(file.lines())
    for sentence, text in zip(conll.sentences, texts, strict=True):
        for line, (start, end, _) in sentence.tokens:
            if text[start:end] != sentence.text[start:end]:
                written = lines[line - 1]
                at = list(_FIELD.finditer(written))[conll.token_column].start()
                lines[line - 1] = written[:at] + text[start:end] + written[at + end - start :]
    out.write_text("".join(line + "\n" for line in lines))
