"""What a lookup finds."""

from dataclasses import asdict, dataclass, field
from typing import Any

from tongyin.text.spans import Span

DEFAULT_THRESHOLD = 0.5
DEFAULT_TOP = 5


@dataclass(frozen=True)
class Match:
    """`score` is the chance that this entry was meant."""

    name: str
    id: str | None
    score: float


@dataclass(frozen=True)
class Lookup:
    """`match` is the first of the `candidates` if it is sure enough, and None if the name is probably not listed."""

    text: str
    match: Match | None
    candidates: list[Match]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Mention:
    """A listed name at `text[start:end]`. `spelling` is the name or alias that was said, and `label` is the entry's.

    `changes` respell the text as listed. Each span's label is what should stand there; spaces and the script stay.
    """

    start: int
    end: int
    match: Match
    spelling: str
    label: str | None
    changes: list[Span] = field(default_factory=list, hash=False)
