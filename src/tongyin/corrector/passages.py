"""A text as passages that the model reads one at a time, and the candidate edits of a passage."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tongyin.corrector.document import Document
from tongyin.nn.tokens import Tokenizer
from tongyin.text.script import HAN_RUN, is_han, simplified, traditional_places

LONGEST_PASSAGE = 120
OTHER = "_"  # stands for a token of several characters
SPACED_RUN = 2.5  # where runs of Chinese are shorter than this on average, spaces part words, and not clauses
_SENTENCE_END = re.compile("[。！？!?；;]")
_CLAUSE_END = re.compile("[，,：:、]")


@dataclass(eq=False)
class Passage:
    """A stretch of text that the network reads in one window. Each array has an entry for each token."""

    characters: str
    ids: np.ndarray
    offsets: np.ndarray  # into the whole text
    editable: np.ndarray
    joined: np.ndarray  # to the token before, with no pause or line break between them
    traditional: np.ndarray
    document: Document | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def plain(self) -> str:
        return simplified(self.characters)

    @cached_property
    def _runs(self) -> list[int]:
        """Editable tokens that are joined share a number. The others have -1."""
        continues = self.joined & self.editable & np.roll(self.editable, 1)
        return np.where(self.editable, np.cumsum(~continues), -1).tolist()

    def is_open(self, start: int, end: int) -> bool:
        """Return whether these tokens may change, and nothing parts them."""
        return 0 <= start < end <= len(self) and self._runs[start] == self._runs[end - 1] >= 0

    def ends_clause(self, at: int) -> bool:
        """Return whether the token is punctuation that directly follows one that may change."""
        mark = 0 < at < len(self) and self.characters[at] != OTHER and unicodedata.category(self.characters[at]) == "Po"
        return bool(mark and self.joined[at] and self.editable[at - 1])

    def edited(self, start: int, end: int, meant: str, ids: Sequence[int]) -> "Passage":
        """Return the passage after an edit.

        What was edited is not edited again, and no later edit reaches across it.
        """

        def splice(values: np.ndarray, new: Sequence[int]) -> np.ndarray:
            return np.concatenate([values[:start], np.array(new, dtype=values.dtype), values[end:]])

        joined = splice(self.joined, [False] * len(meant))
        joined[start + len(meant) : start + len(meant) + 1] = False
        return Passage(
            self.characters[:start] + meant + self.characters[end:],
            splice(self.ids, ids),
            splice(self.offsets, [self.offsets[start]] * len(meant)),
            splice(self.editable, [False] * len(meant)),
            joined,
            splice(self.traditional, [self.traditional[start]] * len(meant)),
            self.document,
        )


def passages_of(text: str, tokenizer: Tokenizer, longest: int, kept: np.ndarray) -> Iterator[Passage]:
    """Cut a text into passages of at most `longest` tokens.

    `kept` marks the characters of `text` that must not change.
    """
    ids, starts, ends = tokenizer.tokenize(text)
    characters = "".join(text[start] if end - start == 1 else OTHER for start, end in zip(starts, ends, strict=True))
    # A character with a variation selector or an accent on it is a piece of its own, which an edit would tear.
    marked = np.array([not "\ufe00" <= text[end : end + 1] <= "\ufe0f" for end in ends], dtype=bool)
    editable = np.array(list(map(is_han, characters)), dtype=bool) & (ids != tokenizer.unknown_id) & marked
    editable &= ~kept[starts]
    gaps = [text[end:start] for end, start in zip([0, *ends], starts, strict=False)]
    no_pause = ("", " ") if _is_spaced(text) else ("",)
    joined = np.array([gap in no_pause for gap in gaps], dtype=bool)
    traditional = traditional_places(text)[starts]
    start = 0
    while start < len(ids):
        ahead = slice(start, start + longest + 1)
        part = slice(start, start + _length_of_first(characters[ahead], gaps[ahead], longest))
        if editable[part].any():
            yield Passage(characters[part], ids[part], starts[part], editable[part], joined[part], traditional[part])
        start = part.stop


def _is_spaced(text: str) -> bool:
    runs = HAN_RUN.findall(text)
    return len(runs) > 2 and sum(map(len, runs)) < SPACED_RUN * len(runs)


def _length_of_first(characters: str, gaps: list[str], longest: int) -> int:
    """Cut after a sentence if possible, or else after a line, a clause or a space."""
    if len(characters) <= longest:
        return len(characters)
    reach = range(longest // 3 + 1, longest + 1)
    cuts = (
        [at for at in reach if _SENTENCE_END.match(characters[at - 1])],
        [at for at in reach if "\n" in gaps[at]],
        [at for at in reach if _CLAUSE_END.match(characters[at - 1])],
        [at for at in reach if gaps[at]],
    )
    return next((found[-1] for found in cuts if found), longest)


KINDS = WRONG, MISSING, EXTRA, SWAPPED = "wrong", "missing", "extra", "swapped"
# The features of a candidate that the list of idioms or the document proposed.
IDIOM = "set_phrase"
DOCUMENT_SPELLING = "document_spelling"


@dataclass(eq=False)
class Candidate:
    """A proposed edit, which puts `meant` in place of the tokens from `start` to `end`."""

    passage: Passage
    kind: str
    start: int
    end: int
    meant: str
    features: dict[str, float] = field(default_factory=dict)
    score: float = 0.0
    alternatives: dict[str, float] = field(default_factory=dict)

    @property
    def written(self) -> str:
        return self.passage.characters[self.start : self.end]

    @cached_property
    def plain_meant(self) -> str:
        return simplified(self.meant)

    @property
    def is_listed(self) -> bool:
        return IDIOM in self.features or DOCUMENT_SPELLING in self.features

    def distance(self, other: "Candidate") -> int:
        """Return the number of tokens between two candidates, which is negative where they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


def by_passage(candidates: Iterable[Candidate]) -> dict[Passage, list[Candidate]]:
    """Group the candidates, with the likeliest of each passage first."""
    groups = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        groups[candidate.passage].append(candidate)
    return groups
