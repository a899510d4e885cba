"""How much each feature counts: a logistic regression for each step and each kind of candidate."""

import tomllib
from dataclasses import dataclass, field
from math import log, tanh
from pathlib import Path

from tongyin.correction.candidates import Candidate
from tongyin.correction.search import QUICK_SEARCH, SPEECH_SEARCH, Search

SOURCES = ("typed", "speech")
STEPS = ("written", "masked", "weighed")
DEFAULTS = Path(__file__).with_name("weights.toml")


@dataclass(frozen=True)
class Weights:
    tables: dict[str, dict[str, dict[str, float]]]  # by step, kind and feature
    threshold: float
    search: Search = field(default_factory=Search)
    # In place of `threshold`. The model is seldom as sure of a missing or an extra character as of a wrong one.
    kind_thresholds: dict[str, float] = field(default_factory=dict)

    @classmethod
    def default(cls, source: str, language: str, search: Search | None = None) -> "Weights":
        """Sources share the tables of the first two steps, which only choose where to look."""
        saved, name = tomllib.loads(DEFAULTS.read_text(encoding="utf-8")), source if language == "cmn" else language
        tables = {"written": saved["written"], "masked": saved["masked"], "weighed": saved[name]}
        search = search or (SPEECH_SEARCH if name == "speech" else QUICK_SEARCH)
        return cls(tables, saved["threshold"][name], search, saved["threshold"]["by_kind"].get(name, {}))

    def scored(self, candidates: list[Candidate], step: str) -> list[Candidate]:
        for candidate in candidates:
            table = self.tables[step][candidate.kind]
            candidate.score = probability(sum([table.get(name, 0) * x for name, x in candidate.features.items() if x]))
        return candidates


def probability(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2


def log_odds(probability: float) -> float:
    return log((probability + 1e-6) / (1 - probability + 1e-6))
