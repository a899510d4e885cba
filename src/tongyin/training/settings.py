"""The settings of a fine-tuning run, and how they follow from the size of the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from tongyin.tasks.examples import Example

# Added weights start from nothing, so they need to move faster than pretrained ones.
NEW_WEIGHTS_RATE = 1e-3
# Lower layers hold what is general, and move this much less than the layer above.
LAYER_DECAY = 0.9
LEAST_STEPS = 300
CORRECTOR_TOKENS = 300_000
CORRECTOR_RATE = 5e-5  # a corrector lives on what the base knows, so it must forget less


@dataclass(frozen=True, kw_only=True)
class Settings:
    epochs: int
    batch_size: int
    learning_rate: float

    @classmethod
    def choose(
        cls,
        data: Sequence[Example],
        epochs: int | None,
        batch_size: int | None,
        learning_rate: float | None,
        corrects: bool = False,
    ) -> "Settings":
        """Batches that are worth an optimiser step, and more epochs where there would be too few steps."""
        examples, tokens = len(data), sum(len(side) + 1 for example in data for side in example.texts)
        batch_size = batch_size or max(2, min(max(300 * examples // tokens, examples // 200, 8), 32, examples // 25))
        if corrects:  # each epoch brings new errors and masks, so more of them go on helping
            epochs = epochs or min(max(round(CORRECTOR_TOKENS / tokens), 1), 12)
            learning_rate = learning_rate or CORRECTOR_RATE
        epochs = epochs or min(max(3, round(LEAST_STEPS / ceil(examples / batch_size))), 10)
        return cls(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate or 1e-4)

    def rate_of(self, name: str, layers: int) -> float:
        if name.startswith(("classifier", "pooler")):
            return NEW_WEIGHTS_RATE
        if name.startswith("bert.embeddings"):
            return self.learning_rate * LAYER_DECAY**layers
        layer = re.search(r"\.layer\.(\d+)", name)
        return self.learning_rate * (LAYER_DECAY ** (layers - 1 - int(layer[1])) if layer else 1)
