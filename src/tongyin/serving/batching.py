"""Requests that arrive while a model is busy are run together."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tongyin.inference.predictor import Model
from tongyin.tasks.examples import Example
from tongyin.tasks.registry import TASKS

# In characters, for each model. A corrector is given a tenth of both, as it spends ten times as long on each.
QUEUE_LIMIT = 100_000
BATCH_LIMIT = 4000


class BusyError(Exception):
    """The queue is full."""


@dataclass
class _Job:
    examples: list[Example]
    cost: int
    results: asyncio.Future[list[Any]]


class Batcher:
    """A lone request never waits for company."""

    def __init__(self, model: Model) -> None:
        self.model, self._weight = model, 10 if TASKS[model.task].edits_text else 1
        self._waiting: deque[_Job] = deque()
        self._queued = 0
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def predict(self, examples: list[Example]) -> list[Any]:
        cost = self._weight * sum(len(text) + 2 for example in examples for text in example.texts)
        if self._waiting and self._queued + cost > QUEUE_LIMIT:
            raise BusyError
        job = _Job(examples, cost, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._queued += cost
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await job.results

    async def _work(self) -> None:
        while self._waiting:
            jobs = [self._waiting.popleft()]
            room = BATCH_LIMIT - jobs[0].cost
            while self._waiting and (room := room - self._waiting[0].cost) >= 0:
                jobs.append(self._waiting.popleft())
            self._queued -= sum(job.cost for job in jobs)
            await self._run(jobs)

    async def _run(self, jobs: list[_Job]) -> None:
        pending = self.model.stream([example for job in jobs for example in job.examples])
        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, list, pending)
        except Exception as error:  # whatever it is, its callers must hear of it and the worker must go on
            for job in jobs:
                if not job.results.done():
                    job.results.set_exception(error)
            return
        for job in jobs:
            own, results = results[: len(job.examples)], results[len(job.examples) :]
            if not job.results.done():
                job.results.set_result(own)
