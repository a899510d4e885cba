"""What runs a network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from tongyin.encoding.windows import Window


class Backend(Protocol):
    positions: int

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        """A row for each position that is read, window by window."""

    def outputs(self, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
        """The logits, and the last layer's hidden states at the same positions, from one pass."""
