"""Everything that one run of `train` works from, checked and loaded."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tongyin.encoding.tokens import Tokenizer
from tongyin.hotwords.index import Hotwords
from tongyin.noising.confusions import Confusions
from tongyin.restoration.lexicon import NgramCounts
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example
from tongyin.text.normalising import Normaliser
from tongyin.training.settings import Settings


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
    markers: str = "none"
    source: str = "typed"
