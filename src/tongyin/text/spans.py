"""Labelled spans, and the tags that spell them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

# The tags of an entity's first, inner and last token, and of an entity of one token.
SCHEMES = {"BIO": "BIIB", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU"}
OUTSIDE = "O"


class Span(NamedTuple):
    start: int
    end: int
    label: str


class Tokens(NamedTuple):
    """A text's token ids, and where in the text each lies."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def tags_from_spans(spans: Sequence[Span], length: int, scheme: str) -> list[str]:
    first, inner, last, single = list(SCHEMES[scheme])
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        prefixes = single if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def chunks(tags: Sequence[str]) -> Iterator[Span]:
    """Every run of tags that could be meant as an entity, well formed or not."""
    start = None
    for index, tag in enumerate([*tags, OUTSIDE]):
        if start is not None and (tag[0] in "OBSU" or tag[2:] != tags[start][2:] or tags[index - 1][0] in "ESLU"):
            yield Span(start, index, tags[start][2:])
            start = None
        if start is None and tag != OUTSIDE:
            start = index


def is_well_formed(chunk: Span, tags: Sequence[str], scheme: str) -> bool:
    length = chunk.end - chunk.start
    return list(tags[chunk.start : chunk.end]) == tags_from_spans([Span(0, length, chunk.label)], length, scheme)


def spans_from_tags(tags: Sequence[str], scheme: str) -> list[Span]:
    """The entities under strict scoring: a run that breaks the scheme is none."""
    return [chunk for chunk in chunks(tags) if is_well_formed(chunk, tags, scheme)]
