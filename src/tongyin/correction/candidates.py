"""Candidate edits of a passage, and choosing among them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tongyin.correction.passages import Passage

KINDS = WRONG, MISSING, EXTRA, SWAPPED = "wrong", "missing", "extra", "swapped"


@dataclass(eq=False)
class Candidate:
    """That `meant` should stand in place of the tokens from `start` to `end`."""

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

    def distance(self, other: "Candidate") -> int:
        """The number of tokens between the two; negative where they overlap."""
        return max(self.start, other.start) - min(self.end, other.end)


def by_passage(candidates: Iterable[Candidate]) -> dict[Passage, list[Candidate]]:
    """The likeliest first."""
    groups = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        groups[candidate.passage].append(candidate)
    return groups


def best_apart(candidates: list[Candidate], thresholds: Mapping[str, float], spacing: int) -> list[Candidate]:
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if candidate.score >= thresholds[candidate.kind] and all(
            candidate.distance(other) >= spacing for other in chosen
        ):
            chosen.append(candidate)
    return chosen


def alternatives_to(chosen: Candidate, candidates: list[Candidate], most: int) -> dict[str, float]:
    """Other replacements for the same characters. They share the probability that the chosen one leaves."""
    rivals = [c for c in candidates if c is not chosen and (c.start, c.end) == (chosen.start, chosen.end)]
    rivals.sort(key=lambda rival: -rival.score)
    share = min((1 - chosen.score) / max(sum(rival.score for rival in rivals), 1e-9), 1)
    return {rival.meant: share * rival.score for rival in rivals[:most]}
