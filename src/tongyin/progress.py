"""Progress with a time estimate, on standard error."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

log = logging.getLogger("tongyin")

SECONDS_BETWEEN_LINES = 30


@cache
def console() -> Console:
    """Return the one console that bars and messages share, so that a message never tears a bar."""
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress(title: str, already_done: float = 0.0) -> Iterator[Callable[[float, str], None]]:
    """Yield `update(share_done, note)`. A terminal shows a bar; a log gets a line now and then."""
    started = time.monotonic()
    next_line = started + SECONDS_BETWEEN_LINES / 3
    live = console().is_terminal and log.getEffectiveLevel() <= logging.WARNING
    columns = TextColumn(title, markup=False), BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    bar = Progress(*columns, console=console(), transient=True, refresh_per_second=1, redirect_stdout=False)
    task = bar.add_task("", total=1.0)

    def update(done: float, note: str) -> None:
        nonlocal next_line
        now = time.monotonic()
        left = (now - started) * max(1 - done, 0) / max(done - already_done, 1e-9)
        status = f"{note}, about {clock(left)} left"
        if live:
            bar.update(task, completed=done, description=status)
        elif now >= next_line:
            next_line = now + SECONDS_BETWEEN_LINES
            log.info("%s %3.0f%%: %s", title, 100 * done, status)

    if live:
        with bar:
            yield update
    else:
        yield update
