"""What may happen to a run."""

import signal
from contextlib import contextmanager

import pytest

from tongyin.training.engine.loop import Loop


@contextmanager
def steps_taken(after=lambda step: None):
    """The numbers of the steps that are taken within."""
    take = Loop._step
    steps = []

    def counted(loop, *arguments):
        losses = take(loop, *arguments)
        steps.append(loop.state.step + 1)
        after(steps[-1])
        return losses

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Loop, "_step", counted)
        yield steps


@contextmanager
def stop_at(last):
    """Press Ctrl-C during a step."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            steps_taken(lambda at: at == last and signal.raise_signal(signal.SIGINT)),
        ):
            yield
    finally:
        signal.signal(signal.SIGINT, before)
