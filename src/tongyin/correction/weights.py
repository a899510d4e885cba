"""How much each piece of evidence counts: a logistic regression for each step and each kind of doubt."""

import tomllib
from dataclasses import dataclass
from math import tanh
from pathlib import Path

from tongyin.correction.passages import Doubt

SOURCES = ("typed", "speech")
STEPS = ("written", "masked", "weighed")
KINDS = ("wrong", "missing", "extra")
DEFAULTS = Path(__file__).with_name("weights.toml")


@dataclass(frozen=True)
class Weights:
    tables: dict[str, dict[str, dict[str, float]]]  # by step, kind and name of the evidence
    threshold: float

    @classmethod
    def default(cls, source: str, language: str) -> "Weights":
        """Sources differ only in the last step. The first two just choose where to look."""
        saved, name = tomllib.loads(DEFAULTS.read_text(encoding="utf-8")), source if language == "cmn" else language
        tables = {"written": saved["written"], "masked": saved["masked"], "weighed": saved[name]}
        return cls(tables, saved["threshold"][name])

    def scored(self, doubts: list[Doubt], step: str) -> list[Doubt]:
        for doubt in doubts:
            table = self.tables[step][doubt.kind]
            doubt.score = probability(sum(table.get(name, 0) * value for name, value in doubt.evidence.items()))
        return doubts


def probability(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2
