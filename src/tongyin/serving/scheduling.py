"""Short requests run in batches, and long ones take turns beside them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from threading import Condition, Event
from typing import Any

from tongyin.backends.backend import on_pause
from tongyin.serving import limits

SHORTEST_TURN = 0.01  # seconds


class LongLane:
    """Runs the long requests.

    Each has a thread, but they take turns, so that together they are one rival to the short requests.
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

    @property
    def waiting(self) -> int:
        return self._waiting

    async def run(self, work: Callable[[], Iterable[Any]], cost: int) -> list[Any]:
        """Run the work and return its results. If the caller is cancelled, the work ends at its next pause."""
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
        """Make the long requests pause between their turns, for as long as a short request is open."""
        self._short_requests += 1
        self._quiet.clear()
        try:
            yield
        finally:
            self._short_requests -= 1
            if not self._short_requests:
                self._quiet.set()

    def _in_turns(self, work: Callable[[], Iterable[Any]], dropped: Event) -> list[Any]:
        started = self._await_turn()
        results = []

        def pause() -> None:
            nonlocal started
            worked = time.monotonic() - started
            if worked >= SHORTEST_TURN:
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
        """Wait in line, and return the time. A plain lock would go straight back to the thread that let it go."""
        ticket = object()
        with self._line_moved:
            self._line.append(ticket)
            self._line_moved.wait_for(lambda: self._line[0] is ticket)
        return time.monotonic()

    def _end_turn(self) -> None:
        with self._line_moved:
            self._line.popleft()
            self._line_moved.notify_all()


BATCH_CHARACTERS = 4000

# Makes a request's inputs. It is called on a worker's thread, since indexing the request's hot words takes time.
Inputs = Callable[[], list[Any]]
_Outcome = list[Any] | Exception


@dataclass(eq=False)
class _Job:
    inputs: Inputs
    cost: int
    results: asyncio.Future[list[Any]]


class Batcher:
    """Runs waiting requests together through `answer`, which gives a result for each input. None waits for company."""

    def __init__(self, answer: Callable[[list[Any]], Iterable[Any]], long_lane: LongLane, weight: int = 1) -> None:
        self._answer = answer
        self._long_lane = long_lane
        self._weight = weight
        self._jobs: deque[_Job] = deque()
        self._waiting = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    @property
    def waiting(self) -> int:
        return self._waiting

    async def run(self, inputs: Inputs, characters: int, is_slow: bool = False) -> list[Any]:
        """Queue a request and return its results. If the caller is cancelled, its work is dropped.

        A slow request counts as long, whatever its size.
        """
        cost = self._weight * characters
        if is_slow or characters > limits.SHORT_CHARACTERS:
            return await self._long_lane.run(lambda: self._answer(inputs()), cost)
        limits.check_room(self._waiting, cost)
        job = _Job(inputs, cost, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._waiting += cost
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            with self._long_lane.giving_way():
                return await job.results
        except asyncio.CancelledError:
            if job in self._jobs:
                self._jobs.remove(job)
                self._waiting -= cost
            raise

    async def _work(self) -> None:
        while self._jobs:
            jobs = [self._jobs.popleft()]
            room = BATCH_CHARACTERS - jobs[0].cost
            while self._jobs and self._jobs[0].cost <= room:
                room -= self._jobs[0].cost
                jobs.append(self._jobs.popleft())
            self._waiting -= sum(job.cost for job in jobs)
            outcomes = await asyncio.wrap_future(self._thread.submit(self._outcomes, jobs))
            for job, outcome in zip(jobs, outcomes, strict=True):
                if job.results.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    job.results.set_exception(outcome)
                else:
                    job.results.set_result(outcome)

    def _outcomes(self, jobs: list[_Job]) -> list[_Outcome]:
        """Return each job's results or error. Only the one at fault hears of an error, which may quote its text."""
        inputs = [_attempt(job.inputs) for job in jobs]
        shared = _attempt(self._answer, [item for own in inputs if isinstance(own, list) for item in own])
        if isinstance(shared, Exception):
            return [_attempt(self._answer, own) if isinstance(own, list) else own for own in inputs]
        results = iter(shared)
        return [list(islice(results, len(own))) if isinstance(own, list) else own for own in inputs]


def _attempt(work: Callable[..., Iterable[Any]], *arguments: Any) -> _Outcome:
    try:
        return list(work(*arguments))
    except Exception as error:  # whatever it is, its caller must hear of it and the worker must go on
        return error
