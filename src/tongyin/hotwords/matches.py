"""What a lookup finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Match:
    """`score` is the chance that this entry was meant."""

    name: str
    id: str | None
    score: float
