import asyncio
from threading import Event

import pytest

from tongyin.backends.backend import pause_point
from tongyin.serving import limits, scheduling
from tongyin.serving.scheduling import Batcher

LONG = limits.SHORT_CHARACTERS + 1


class HeldModel:
    """Answers in capitals, once it is let go."""

    def __init__(self):
        self.batches = []
        self.go = Event()

    def __call__(self, texts):
        self.batches.append("".join(texts))
        self.go.wait(30)
        if "!" in texts:
            raise ValueError("!")
        return [text.upper() for text in texts]


def behind_another(requests, leaving=None):
    """The outcomes of requests that arrive while the model is busy, and the batches that it then ran."""

    async def crowd():
        batcher = Batcher(model, scheduling.LongLane())
        first = asyncio.create_task(batcher.run(lambda: ["first"], 1))
        while not model.batches:
            await asyncio.sleep(0.001)
        tasks = [asyncio.create_task(batcher.run(inputs, 1)) for inputs in requests]
        await asyncio.sleep(0)
        if leaving is not None:
            tasks[leaving].cancel()
            await asyncio.sleep(0)
        model.go.set()
        await first
        return await asyncio.gather(*tasks, return_exceptions=True)

    model = HeldModel()
    return asyncio.run(crowd()), model.batches[1:]


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses(monkeypatch):
    monkeypatch.setattr(limits, "WAITING_CHARACTERS", 3)
    (*answered, refused), batches = behind_another([lambda: ["a", "b"], list, lambda: ["c"], lambda: ["d"]])
    assert (answered, batches) == ([["A", "B"], [], ["C"]], ["abc"])
    assert isinstance(refused, limits.BusyError)


def test_a_request_that_is_given_up_is_not_run():
    outcomes, batches = behind_another([lambda: ["a"], lambda: ["b"], lambda: ["c"]], leaving=1)
    assert (outcomes[::2], batches) == ([["A"], ["C"]], ["ac"])


@pytest.mark.parametrize("faulty", [lambda: ["!"], lambda: [int("!")]], ids=["in the model", "in its inputs"])
def test_a_fault_reaches_only_the_request_that_has_it(faulty):
    (before, fault, after), _ = behind_another([lambda: ["a"], faulty, lambda: ["c"]])
    assert (before, type(fault), after) == (["A"], ValueError, ["C"])


def test_long_requests_take_turns_so_that_the_smaller_ends_first(monkeypatch):
    monkeypatch.setattr(scheduling, "SHORTEST_TURN", 0)
    began = Event()
    smaller_ended = Event()

    def larger():
        began.set()
        for _ in range(3000):
            pause_point()
            if smaller_ended.wait(0.01):
                return ["gave way"]
        return ["held on"]

    def smaller():
        for _ in range(3):
            pause_point()
        smaller_ended.set()
        return ["done"]

    async def both():
        lane = scheduling.LongLane()
        first = asyncio.create_task(lane.run(larger, LONG))
        await asyncio.to_thread(began.wait)
        return await lane.run(smaller, LONG), await first

    assert asyncio.run(both()) == (["done"], ["gave way"])


def test_a_queue_full_of_long_requests_refuses_no_short_one():
    model = HeldModel()

    async def crowd():
        batcher = Batcher(lambda texts: texts if texts == ["short"] else model(texts), scheduling.LongLane())
        size = limits.WAITING_CHARACTERS
        count = limits.LONG_AT_ONCE + 1
        admitted = [asyncio.create_task(batcher.run(lambda: ["long"], size)) for _ in range(count)]
        await asyncio.sleep(0)
        with pytest.raises(limits.BusyError):
            await batcher.run(lambda: ["long"], LONG)
        assert await batcher.run(lambda: ["short"], 5) == ["short"]
        model.go.set()
        assert await asyncio.gather(*admitted) == [["LONG"]] * count

    asyncio.run(crowd())
