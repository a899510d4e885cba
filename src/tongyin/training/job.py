"""Everything that one run of `train` works from, checked and loaded."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tongyin.encoding.tokens import Tokenizer
from tongyin.hotwords.index import Hotwords
from tongyin.noising.confusions import Confusions
from tongyin.restoration.lexicon import NgramCounts
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example
from tongyin.text.normalising import Normaliser
from tongyin.training.settings import Settings
from tongyin.training.template_data import TemplateData


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    data: Dataset
    dev: Sequence[Example]
    base: Path
    tokenizer: Tokenizer
    language: str
    settings: Settings
    seed: int
    plain: bool = False  # ordinary fine-tuning, with none of what makes a model robust
    normaliser: Normaliser | None = None
    corpus: NgramCounts = field(default_factory=NgramCounts)
    hotwords: Hotwords | None = None
    confusions: Confusions | None = None
    templates: TemplateData | None = None  # its sentences come last in `data` and in `dev`
    slot_types: dict[str, str] = field(default_factory=dict)
    markers: str = "none"
    marker_positions: str | None = None  # "own" or "shared", in place of what suits the base
    layers: int | None = None  # of the base's, the most that are kept
    source: str = "typed"
    base_name: str | None = None  # on the hub; a local path would mean nothing on a model card

    @property
    def context_keys(self) -> set[str]:
        """The columns of the hot words that a request can be held against."""
        slots = {slot.label for example in self.data.examples for slot in example.values}
        return slots | (self.templates.grammar.context_keys if self.templates else set())

    def record(self) -> dict[str, Any]:
        """For the manifest."""
        base = {"base": self.base_name} if self.base_name else {}
        layers = {"layers": self.layers} if self.layers else {}
        return {**base, **layers, "examples": len(self.data.examples), "seed": self.seed, **asdict(self.settings)}
