import os
import signal

import pytest
import torch
from accidents import steps_taken

from tongyin.model.hardware import Hardware
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.engine.stopping import deferred_stop, exit_on_termination


@pytest.fixture
def terminable():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGTERM, before)


def new_loop(network, folder, seed=0):
    return Loop(network, lambda _: 0.1, Hardware(torch.device("cpu"), False), seed, folder / "checkpoint")


def test_no_two_seeds_or_steps_share_their_dropout(tmp_path):
    network, draws = torch.nn.Linear(1, 1), []

    def losses(_):
        draws.append(tuple(torch.rand(4).tolist()))
        yield {"loss": network.weight.sum()}

    for seed in (*range(6), 2**31, 2**32 - 1):
        list(new_loop(network, tmp_path, seed).run("", losses, Schedule(steps=5)))
    assert len(set(draws)) == 40


def test_a_first_process_that_is_terminated_publishes_nothing(train_tiny, intents, tmp_path, monkeypatch, terminable):
    monkeypatch.setattr(signal, "raise_signal", lambda _: None)  # as the kernel does for process 1
    with pytest.raises(SystemExit) as ended, steps_taken(lambda at: at == 9 and os.kill(os.getpid(), signal.SIGTERM)):
        train_tiny(intents, tmp_path / "out", plain=True, epochs=2)
    assert ended.value.code == 143
    assert not (tmp_path / "out").exists()
    with steps_taken() as steps:
        train_tiny(intents, tmp_path / "out", plain=True, epochs=2, resume=True)
    assert steps[0] == 10


def test_a_first_process_hears_a_termination_outside_the_loop_too(monkeypatch, terminable):
    monkeypatch.setattr(os, "getpid", lambda: 1)
    exit_on_termination()
    assert callable(signal.getsignal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"), deferred_stop() as received:
        signal.raise_signal(signal.SIGTERM)
    assert received == [signal.SIGTERM]
