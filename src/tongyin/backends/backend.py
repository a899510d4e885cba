"""What runs a network, and where its work may be paused.

The passes themselves stay as they are, so an answer is the same whether or not it was paused.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Protocol

import numpy as np

from tongyin.nn.windows import Window


class Backend(Protocol):
    positions: int

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        """Return a row of logits for each position that is read, window by window."""

    def outputs(self, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
        """Return the logits, and the last layer's hidden states at the same positions, from one pass."""


# Whoever runs the work sets this callback. It may block, and it may raise to end the work.
on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)


def pause_point() -> None:
    on_pause.get()()
