"""How this process was started, and how it stops when it is asked to. Nothing here needs torch."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

log = logging.getLogger(__name__)


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def is_first_process() -> bool:
    return process_count() == 1 or int(os.environ.get("RANK", 0)) == 0


def _exit(number: int, _: object = None) -> NoReturn:
    sys.exit(128 + number)


_USUAL: dict[int, tuple[object, ...]] = {
    signal.SIGINT: (signal.default_int_handler,),
    signal.SIGTERM: (signal.SIG_DFL, _exit),
}


def exit_on_termination() -> None:
    """Handle SIGTERM, if this is process 1.

    A container's first process is sent only the signals that it handles, so it would not hear `docker stop`.
    """
    if os.getpid() == 1 and signal.SIGTERM in _usual_handlers():
        signal.signal(signal.SIGTERM, _exit)


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Collect Ctrl-C or a termination in the list, and let it take effect on leaving.

    A second one takes effect at once. A program that handles these signals itself is left to do so.
    """
    taken = _usual_handlers()
    received: list[int] = []

    def restore() -> None:
        for number, handler in taken.items():
            signal.signal(number, handler)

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
        _exit(received[0])  # a first process outlives the signal, and must not go on as if it had finished


def _usual_handlers() -> dict[int, Any]:
    if threading.current_thread() is not threading.main_thread():
        return {}
    handlers = {number: signal.getsignal(number) for number in _USUAL}
    return {number: handler for number, handler in handlers.items() if handler in _USUAL[number]}
