"""Long requests run beside the short ones, a pass through the network at a time."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Condition, Event
from typing import Any

from tongyin.backends.pausing import on_pause
from tongyin.serving import limits

SHORTEST_TURN = 0.01  # seconds


class LongLane:
    """Each request has a thread, but they take turns, so that together they are one rival to the short requests.

    No text is cut and no pass is changed, so an answer is what the library gives for the same request.
    """

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(limits.LONG_AT_ONCE)
        self._places = asyncio.Semaphore(limits.LONG_AT_ONCE)
        self._waiting = 0
        self._line: deque[object] = deque()
        self._line_moved = Condition()
        self._short_requests = 0
        self._quiet = Event()
        self._quiet.set()

    async def run(self, work: Callable[[], Iterable[Any]], cost: int) -> list[Any]:
        """If the caller is cancelled, the work ends at its next pause."""
        limits.check_room(self._waiting, cost)
        self._waiting += cost
        try:
            await self._places.acquire()
        finally:
            self._waiting -= cost
        dropped = Event()
        try:
            return await asyncio.wrap_future(self._threads.submit(self._in_turns, work, dropped))
        finally:
            dropped.set()
            self._places.release()

    @contextmanager
    def giving_way(self) -> Iterator[None]:
        """For as long as a short request is open."""
        self._short_requests += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._short_requests -= 1
            if not self._short_requests:
                self._quiet.set()

    def _in_turns(self, work: Callable[[], Iterable[Any]], dropped: Event) -> list[Any]:
        started, results = self._await_turn(), []

        def pause() -> None:
            nonlocal started
            if (worked := time.monotonic() - started) >= SHORTEST_TURN:
                self._quiet.wait(worked)  # at most as long as it worked, so that a busy server still finishes it
                self._end_turn()
                started = self._await_turn()
            if dropped.is_set():
                raise CancelledError

        on_pause.set(pause)
        try:
            pause()
            for result in work():
                results.append(result)
                pause()
            return results
        finally:
            self._end_turn()

    def _await_turn(self) -> float:
        """Returns when the turn began. A plain lock would go straight back to the thread that let it go."""
        with self._line_moved:
            self._line.append(ticket := object())
            self._line_moved.wait_for(lambda: self._line[0] is ticket)
        return time.monotonic()

    def _end_turn(self) -> None:
        with self._line_moved:
            self._line.popleft()
            self._line_moved.notify_all()
