"""Find listed terms in a text, in time that does not depend on how many there are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tongyin.text.script import HAN

# Recognisers put spaces between characters or words, and a cue may end within a term. A tab parts fields.
GAP = re.compile(rf"(?<=[{HAN}])(?:[ \u3000]*+\r?\n[ \u3000]*+|[ \u3000]++)(?=[{HAN}])")
_INSIDE_WORD = re.compile(r"(?<=[A-Za-z])[A-Za-z]|(?<=\d)(?:\d|[.,:]\d)|(?<=\d[.,:])\d")


class Terms:
    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {GAP.sub("", term) for term in terms if term}
        lengths = defaultdict(set)
        for term in self._terms:
            lengths[term[0]].add(len(term))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        """The longest term that starts at each place. A Latin word or a number matches only as a whole."""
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
