"""Short requests that arrive while a model is busy are run together."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tongyin.serving import limits
from tongyin.serving.long_lane import LongLane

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
    """Runs `answer`, which gives one result for each input. A lone request never waits for company."""

    def __init__(self, answer: Callable[[list[Any]], Iterable[Any]], long_lane: LongLane, weight: int = 1) -> None:
        self._answer, self._long_lane, self._weight = answer, long_lane, weight
        self._jobs: deque[_Job] = deque()
        self._waiting = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def run(self, inputs: Inputs, characters: int) -> list[Any]:
        """If the caller is cancelled, its work is dropped."""
        cost = self._weight * characters
        if characters > limits.SHORT_CHARACTERS:
            return await self._long_lane.run(lambda: self._answer(inputs()), cost)
        limits.check_room(self._waiting, cost)
        self._jobs.append(job := _Job(inputs, cost, asyncio.get_running_loop().create_future()))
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
            while self._jobs and (room := room - self._jobs[0].cost) >= 0:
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
        """Only the request at fault hears of an error, since its message may quote a text or a hot word."""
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
