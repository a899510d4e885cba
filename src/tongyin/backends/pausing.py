"""Where long work may be paused or dropped: before each pass through the network.

The passes themselves stay as they are, so an answer is the same whether or not it was paused.
"""

from collections.abc import Callable
from contextvars import ContextVar

# Set by whoever runs the work. It may block, and it may raise to end the work.
on_pause: ContextVar[Callable[[], None]] = ContextVar("on_pause", default=lambda: None)


def pause_point() -> None:
    on_pause.get()()
