"""How widely a corrector searches, how much each feature counts, and the file that saves both."""

import json
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import log, tanh
from pathlib import Path
from typing import Any

from tongyin.corrector.passages import KINDS, WRONG, Candidate
from tongyin.storage.manifest import CORRECTOR_FILE
from tongyin.storage.migrations import migrated_corrector


@dataclass(frozen=True, kw_only=True)
class Search:
    """Weights hold only under the search that they were fitted with. The defaults suit a model with no detector."""

    # A replacement is a candidate above these log odds: alone, where it makes a word, and for two characters at once.
    least_odds: float = -13
    least_odds_in_word: float = -19
    least_odds_of_word: float = -28
    # By kind of error, the detector's log odds from which a place is tried.
    least_suspicion: dict[str, float] = field(
        default_factory=lambda: {"wrong": -99, "missing": -5, "extra": -5.5, "swapped": -4}
    )
    # By kind, the score at which a place is read again, masked. The scores of its candidates add up.
    worth_masking: dict[str, float] = field(default_factory=lambda: dict.fromkeys(KINDS, 0.008))
    masked_context: int = 24  # tokens on each side
    worth_weighing: dict[str, float] = field(
        default_factory=lambda: {"wrong": 0.08, "missing": 0.12, "extra": 0.25, "swapped": 0.25}
    )
    trial_context: int = 4


WIDE_SEARCH = Search()
# The detector points to so few places that many passages need no second reading.
QUICK_SEARCH = Search(
    least_suspicion=WIDE_SEARCH.least_suspicion | {"wrong": -6.5},
    worth_masking={"wrong": 0.07, "missing": 0.05, "extra": 0.12, "swapped": 0.1},
)
# The trees tell faint signs of an error from none, so with them more places are worth a look.
SEARCH_WITH_TREES = Search(
    least_suspicion=QUICK_SEARCH.least_suspicion | {"wrong": -7.5},
    worth_masking=QUICK_SEARCH.worth_masking | {"wrong": 0.015},
    worth_weighing=QUICK_SEARCH.worth_weighing | {"wrong": 0.02},
)


SOURCES = ("typed", "speech")
STEPS = ("written", "masked", "weighed")
DEFAULTS = Path(__file__).with_name("weights.toml")
DEFAULT_TREES = Path(__file__).with_name("trees.json")
LINEAR_ODDS = "linear_odds"
# Labelled sets take accepted spellings for errors, and leave wrong particles unmarked, so these are not fitted.
BY_HAND = {"variant": -3.0, "to_adverbial_fits": 1.7, "to_complement_fits": 1.7}

Tree = float | list[Any]  # log odds, or a feature, a bound, and the trees for values up to it and above it


@dataclass(frozen=True)
class Weights:
    tables: dict[str, dict[str, dict[str, float]]]  # by step, kind and feature
    threshold: float
    search: Search = field(default_factory=Search)
    # In place of `threshold`. The model is seldom as sure of a missing or an extra character as of a wrong one.
    kind_thresholds: dict[str, float] = field(default_factory=dict)
    # They add to the last step's log odds for a wrong character, and read the detector's signs.
    trees: list[Tree] = field(default_factory=list)

    @classmethod
    def default(cls, source: str, language: str, search: Search | None = None) -> "Weights":
        """Sources share the tables of the first two steps, which only choose where to look."""
        saved, name = tomllib.loads(DEFAULTS.read_text(encoding="utf-8")), source if language == "cmn" else language
        tables = {"written": saved["written"], "masked": saved["masked"], "weighed": saved[name]}
        trees = [] if search or language != "cmn" else json.loads(DEFAULT_TREES.read_bytes()).get(name, [])
        search = search or (SEARCH_WITH_TREES if language == "cmn" else QUICK_SEARCH)
        return cls(tables, saved["threshold"][name], search, saved["threshold"]["by_kind"].get(name, {}), trees)

    def threshold_for(self, kind: str) -> float:
        return self.kind_thresholds.get(kind, self.threshold)

    def scored(self, candidates: list[Candidate], step: str) -> list[Candidate]:
        for candidate in candidates:
            table, features = self.tables[step][candidate.kind], candidate.features
            odds = linear_odds(table, features)
            if self.trees and step == STEPS[-1] and candidate.kind == WRONG and not any(map(features.get, BY_HAND)):
                features = features | {LINEAR_ODDS: odds}
                odds += sum([leaf_of(tree, features) for tree in self.trees])
            candidate.score = probability(odds)
        return candidates


def linear_odds(table: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum([table.get(name, 0) * x for name, x in features.items() if x])


def leaf_of(tree: Tree, features: Mapping[str, float]) -> float:
    while isinstance(tree, list):
        tree = tree[2] if features.get(tree[0], 0) <= tree[1] else tree[3]
    return tree


def probability(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2


def log_odds(probability: float) -> float:
    return log((probability + 1e-6) / (1 - probability + 1e-6))


@dataclass(frozen=True)
class CorrectorConfig:
    weights: Weights | None  # None for a plain model, which writes its likeliest character at each position
    phrases: Collection[str] = ()  # the n-grams of the training text
    hotwords: Sequence[Any] = ()  # as `Hotwords.rows` gives them
    slips: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what training pairs meant by what they wrote

    def save(self, folder: Path) -> None:
        content = asdict(replace(self, phrases=sorted(self.phrases)))
        (folder / CORRECTOR_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "CorrectorConfig":
        content = migrated_corrector(json.loads((folder / CORRECTOR_FILE).read_text(encoding="utf-8")))
        saved = content["weights"]
        weights = saved and Weights(**saved | {"search": Search(**saved["search"])})
        return cls(weights, set(content["phrases"]), content["hotwords"], content["slips"])
