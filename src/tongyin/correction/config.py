"""What a trained corrector saves beside its network."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from tongyin.correction.search import Search
from tongyin.correction.weights import Weights
from tongyin.storage.layout import CORRECTOR_FILE
from tongyin.storage.migrations import migrated_corrector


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
