"""A corrector's fitted numbers, what it learnt from a user's text, and the file that saves both."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from tongyin.corrector.passages import KINDS, WRONG
from tongyin.corrector.scorer import Scorer
from tongyin.storage.corrector_migrations import migrated_corrector
from tongyin.storage.manifest import CORRECTOR_FILE, Manifest

SOURCES = ("typed", "speech")
STEPS = ("pruner", "ranker")
DEFAULTS = Path(__file__).with_name("weights.json")
THRESHOLDS = {
    "typed": dict.fromkeys(KINDS, 0.6),
    # A repeat or a broken phrase was most often really said.
    "speech": dict.fromkeys(KINDS, 0.9) | {WRONG: 0.55},
}
LEAST_SUSPICION = {"wrong": -7.5, "missing": -5, "extra": -5.5, "swapped": -4}
WORTH_REREADING = {"wrong": 0.02, "missing": 0.05, "extra": 0.12, "swapped": 0.1}
EVERYWHERE = -99  # log odds that every place reaches


@dataclass(frozen=True, kw_only=True)
class Weights:
    """A corrector's pruner, ranker and thresholds. Each field has an entry for each kind of error."""

    least_suspicion: dict[str, float]  # the detector's log odds from which a place has candidates
    pruner: dict[str, Scorer]
    worth_rereading: dict[str, float]  # the pruner's score from which a place is kept. Those of its candidates add up
    ranker: dict[str, Scorer]
    thresholds: dict[str, float]  # the ranker's score from which an edit is made

    @classmethod
    def default(cls, source: str, language: str, has_detector: bool = True) -> "Weights":
        """Return the weights of an untrained corrector.

        One pruner and one ranker serve every source and language, which are among their features.
        """
        constants = setting_features(source, language, has_detector)
        steps = {
            step: {kind: Scorer(**saved).given(constants) for kind, saved in scorers.items()}
            for step, scorers in _fitted().items()
        }
        return cls(
            least_suspicion=LEAST_SUSPICION if has_detector else LEAST_SUSPICION | {WRONG: EVERYWHERE},
            pruner=steps["pruner"],
            worth_rereading=WORTH_REREADING,
            ranker=steps["ranker"],
            thresholds=THRESHOLDS[source],
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Weights":
        steps: dict[str, Any] = {step: {kind: Scorer(**own) for kind, own in saved[step].items()} for step in STEPS}
        return cls(**saved | steps)


def setting_features(source: str, language: str, has_detector: bool) -> dict[str, float]:
    return {"speech": source == "speech", "cantonese": language == "yue", "no_detector": not has_detector}


@cache
def _fitted() -> dict[str, Any]:
    return json.loads(DEFAULTS.read_bytes())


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
        manifest = Manifest.load(folder)
        assert manifest is not None
        source = manifest.training.get("source", SOURCES[0])
        content = migrated_corrector(
            json.loads((folder / CORRECTOR_FILE).read_bytes()),
            manifest,
            lambda: asdict(Weights.default(source, manifest.language)),
        )
        weights = content["weights"] and Weights.from_dict(content["weights"])
        return cls(weights, set(content["phrases"]), content["hotwords"], content["slips"])
