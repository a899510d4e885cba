"""A text as passages that the model reads one at a time, and the candidates about them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tongyin.encoding.tokens import Tokenizer
from tongyin.tasks.correct import kind_of
from tongyin.text.script import is_han, is_traditional, simplified
from tongyin.text.spans import Span

LONGEST_PASSAGE = 120
OTHER = "_"  # stands for a token of several characters
_CUTS = (re.compile("[。！？!?；;]"), re.compile("[，,：:、]"))


@dataclass(eq=False)
class Passage:
    """Each field has an entry for each token."""

    characters: str
    ids: np.ndarray
    offsets: np.ndarray  # into the whole text
    editable: np.ndarray
    traditional: bool

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def plain(self) -> str:
        return simplified(self.characters)

    def is_open(self, start: int, end: int) -> bool:
        """Whether these tokens may change, and nothing lies between them."""
        inside = 0 <= start < end <= len(self) and self.editable[start:end].all()
        return bool(inside and self.offsets[end - 1] - self.offsets[start] == end - 1 - start)

    def edited(self, start: int, end: int, meant: str, ids: Sequence[int]) -> "Passage":
        """What was edited is not edited again."""

        def splice(values: np.ndarray, new: Sequence[int]) -> np.ndarray:
            return np.concatenate([values[:start], np.array(new, dtype=values.dtype), values[end:]])

        return Passage(
            self.characters[:start] + meant + self.characters[end:],
            splice(self.ids, ids),
            splice(self.offsets, [self.offsets[start]] * len(meant)),
            splice(self.editable, [False] * len(meant)),
            self.traditional,
        )


@dataclass(eq=False)
class Candidate:
    """That `meant` should stand in place of the tokens from `start` to `end`."""

    passage: Passage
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
    def kind(self) -> str:
        return kind_of(Span(self.start, self.end, self.meant))

    def distance(self, other: "Candidate") -> int:
        """The number of tokens between the two; negative where they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


Doubt = Candidate  # until correction/hotwords.py has moved


def passages_of(text: str, tokenizer: Tokenizer, longest: int, kept: np.ndarray) -> Iterator[Passage]:
    """`kept` marks the characters of `text` that must not change."""
    ids, starts, ends = tokenizer.tokenize(text)
    characters = "".join(text[start] if end - start == 1 else OTHER for start, end in zip(starts, ends, strict=True))
    # A character with a variation selector or an accent on it is a piece of its own, which an edit would tear.
    marked = np.array([not "\ufe00" <= text[end : end + 1] <= "\ufe0f" for end in ends], dtype=bool)
    editable = np.array(list(map(is_han, characters)), dtype=bool) & (ids != tokenizer.unknown_id) & marked
    editable &= ~kept[starts]
    in_traditional, start = is_traditional(text), 0
    while start < len(ids):
        end = start + _length_of_first(characters[start : start + longest + 1], longest)
        if editable[start:end].any():
            yield Passage(characters[start:end], ids[start:end], starts[start:end], editable[start:end], in_traditional)
        start = end


def _length_of_first(characters: str, longest: int) -> int:
    """Cut after a sentence if possible, or else after a clause."""
    if len(characters) <= longest:
        return len(characters)
    ends = ([found.end() for found in cut.finditer(characters, longest // 3, longest)] for cut in _CUTS)
    return next((found[-1] for found in ends if found), longest)
