"""Convert between entity spans and tags, and find web addresses and listed terms in a text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tongyin.text.script import HAN

# The tags of an entity's first, inner and last token, and of an entity of one token.
SCHEMES = {"BIO": "BIIB", "BIOES": "BIES", "BMES": "BMES", "BILOU": "BILU"}
OUTSIDE = "O"


class Span(NamedTuple):
    """The part `[start:end]` of a text or of its tokens, with a label."""

    start: int
    end: int
    label: str


class Tokens(NamedTuple):
    """A text's token ids, with the offsets in the text at which each token starts and ends."""

    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def tags_from_spans(spans: Sequence[Span], length: int, scheme: str) -> list[str]:
    """Return a tag for each of `length` tokens, in one of the `SCHEMES`."""
    first, inner, last, single = list(SCHEMES[scheme])
    tags = [OUTSIDE] * length
    for start, end, label in spans:
        prefixes = single if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def chunks(tags: Sequence[str]) -> Iterator[Span]:
    """Yield every run of tags that could be meant as an entity, whether it is well formed or not."""
    start = None
    for index, tag in enumerate([*tags, OUTSIDE]):
        if start is not None:
            label = tags[start][2:]
            is_closed = tags[index - 1][0] in "ESLU"
            if is_closed or tag[0] in "OBSU" or tag[2:] != label:
                yield Span(start, index, label)
                start = None
        if start is None and tag != OUTSIDE:
            start = index


def is_well_formed(chunk: Span, tags: Sequence[str], scheme: str) -> bool:
    length = chunk.end - chunk.start
    return list(tags[chunk.start : chunk.end]) == tags_from_spans([Span(0, length, chunk.label)], length, scheme)


def spans_from_tags(tags: Sequence[str], scheme: str) -> list[Span]:
    """Return the entities under strict scoring, which leaves out any run of tags that breaks the scheme."""
    return [chunk for chunk in chunks(tags) if is_well_formed(chunk, tags, scheme)]


# Chinese runs on with no space, so only a path or a query is taken to hold Chinese characters.
_PATH = r"[^\s，。；、！？（）“”《》<>\"]*+"
ADDRESS = re.compile(
    rf"(?:(?<![a-z])[a-z]{{2,8}}://|www\.)[a-z0-9.:@_-]*+(?:[/?#]{_PATH})?"
    rf"|(?<![a-z0-9.-])[a-z0-9.-]++(?:(?<=\.com|\.org|\.net)|(?<=\.cn|\.hk|\.tw|\.io))/{_PATH}"
    r"|(?<![a-z0-9._+-])[a-z0-9._+-]++@[a-z0-9-]++\.[a-z0-9.-]++"
    rf"|(?<![a-z0-9/])(?:[a-z]:\\|~/|/(?:home|users|usr|var|etc|opt|mnt|tmp|data)/){_PATH}",
    re.IGNORECASE,
)


# Recognisers put spaces between characters or words, and a cue may end within a term. A tab parts fields.
GAP = re.compile(rf"(?<=[{HAN}])(?:[ \u3000]*+\r?\n[ \u3000]*+|[ \u3000]++)(?=[{HAN}])")
_INSIDE_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]|(?<=\d)(?:\d|[.,:]\d)|(?<=\d[.,:])\d")


class Terms:
    """A list of terms to find in texts, even where spaces or a line break stand between their Chinese characters."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {GAP.sub("", term) for term in terms if term}
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[0]].add(len(term))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of the longest term at each place. A Latin word or a number matches only whole."""
        if not self._terms:
            return
        gaps = {at for gap in GAP.finditer(text) for at in range(*gap.span())}
        offsets = [at for at in range(len(text)) if at not in gaps]
        solid = GAP.sub("", text)
        for start, first in enumerate(solid):
            for length in self._lengths.get(first, ()):
                end = start + length
                is_term = end <= len(solid) and solid[start:end] in self._terms
                if is_term and not _INSIDE_WORD.match(solid, start) and not _INSIDE_WORD.match(solid, end):
                    yield offsets[start], offsets[end - 1] + 1
                    break
