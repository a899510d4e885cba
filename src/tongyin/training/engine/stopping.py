"""Let a run reach a checkpoint when it is asked to stop."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

log = logging.getLogger(__name__)

_USUAL: dict[int, Any] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Ctrl-C or a termination is put in the list, and takes effect on leaving. A second one takes effect at once.

    A program that handles these signals itself is left to do so.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    taken = [number for number, usual in _USUAL.items() if in_main_thread and signal.getsignal(number) == usual]
    received: list[int] = []

    def restore() -> None:
        for number in taken:
            signal.signal(number, _USUAL[number])

    def defer(number: int, _: object) -> None:
        restore()
        received.append(number)
        log.warning("Stopping once a checkpoint is saved. Press Ctrl-C again to stop at once.")

    for number in taken:
        signal.signal(number, defer)
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])
