"""Tokens and their tags, as CoNLL files and `ner_tags` columns both have them."""

import re
from collections.abc import Iterable

from tongyin.text.spans import OUTSIDE, Span

TAG = re.compile(r"O|[BIMESLU][-_]\S+", re.IGNORECASE)


def usual_tag(tag: str) -> str:
    return OUTSIDE if len(tag) == 1 else f"{tag[0].upper()}-{tag[2:]}"


def are_words(tokens: Iterable[str]) -> bool:
    """Data in characters spells its spaces out; data in words leaves them to the reader."""
    return any(len(token) > 1 and token.isalpha() for token in tokens)


def join_tokens(tokens: Iterable[str], of_words: bool) -> tuple[str, list[Span]]:
    """The text, and where each token lies in it."""
    text, places = "", []
    for token in tokens:
        if of_words and re.fullmatch("[A-Za-z0-9]{2}", text[-1:] + token[:1]):
            text += " "
        places.append(Span(len(text), len(text) + len(token), ""))
        text += token
    return text, places
