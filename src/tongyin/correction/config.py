"""What a trained corrector saves beside its network."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from tongyin.correction.weights import Weights
from tongyin.storage.layout import CORRECTOR_FILE


@dataclass(frozen=True)
class CorrectorConfig:
    """What training adds to a corrector, besides the network."""

    weights: Weights | None  # None for a plain model, which writes its likeliest character at each position
    phrases: Collection[str] = ()
    hotwords: Sequence[str] = ()

    def save(self, folder: Path) -> None:
        weights = self.weights and {"tables": self.weights.tables, "threshold": self.weights.threshold}
        content = {"weights": weights, "phrases": sorted(self.phrases), "hotwords": self.hotwords}
        (folder / CORRECTOR_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "CorrectorConfig":
        content = json.loads((folder / CORRECTOR_FILE).read_text(encoding="utf-8"))
        return cls(content["weights"] and Weights(**content["weights"]), set(content["phrases"]), content["hotwords"])
