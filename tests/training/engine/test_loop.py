import multiprocessing
import os
import signal

import pytest
import torch
from accidents import steps_taken, stop_at
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import tongyin
from tongyin import TongyinError
from tongyin.nn.hardware import Hardware
from tongyin.training.engine.launch import deferred_stop, exit_on_termination
from tongyin.training.engine.loop import Loop, Schedule
from tongyin.training.engine.prefetch import prefetched


@pytest.fixture
def terminable():
    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGTERM, before)


def new_loop(network, folder, seed=0, precision="fp32"):
    return Loop(network, lambda _: 0.1, Hardware(torch.device("cpu"), precision), seed, folder / "checkpoint")


def test_no_two_seeds_or_steps_share_their_dropout(tmp_path):
    network = torch.nn.Linear(1, 1)
    draws = []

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


def test_fine_tuning_with_workers_and_a_stop_equals_an_unbroken_run_without(train_tiny, intents, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.training.finetune.objective.STEPS_PREPARED_AT_ONCE", 3)
    monkeypatch.setattr("tongyin.training.finetune.objective.CHARACTERS_TO_SPARE", 0)
    options = {"dev": intents, "epochs": 3}
    unbroken = train_tiny(intents, **options)
    monkeypatch.setattr("tongyin.training.finetune.objective.default_workers", lambda _: 2)
    with stop_at(12):
        train_tiny(intents, tmp_path / "out", **options)
    assert not multiprocessing.active_children()
    workers = []
    with steps_taken(lambda _: workers.append(len(multiprocessing.active_children()))):
        resumed = train_tiny(intents, tmp_path / "out", resume=True, **options)
    assert set(workers) == {2}
    assert not multiprocessing.active_children()
    assert (resumed / "model.safetensors").read_bytes() == (unbroken / "model.safetensors").read_bytes()


def test_workers_stop_when_one_fails_though_its_error_is_kept():
    with pytest.raises(ZeroDivisionError) as kept, prefetched(lambda step: 1 / (3 - step), range(50), 2) as batches:
        list(batches)
    assert kept.tb is not None
    assert not multiprocessing.active_children()


def test_a_first_process_hears_a_termination_outside_the_loop_too(monkeypatch, terminable):
    monkeypatch.setattr(os, "getpid", lambda: 1)
    exit_on_termination()
    assert callable(signal.getsignal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"), deferred_stop() as received:
        signal.raise_signal(signal.SIGTERM)
    assert received == [signal.SIGTERM]


def test_gradients_are_clipped_and_divergence_spares_the_checkpoint(tmp_path, monkeypatch):
    network = torch.nn.Linear(2, 1, bias=False)
    norms = []
    monkeypatch.setattr("tongyin.training.engine.loop.SECONDS_BETWEEN_CHECKPOINTS", 0)
    loop = new_loop(network, tmp_path)
    loop._optimiser.register_step_pre_hook(lambda *_: norms.append(network.weight.grad.norm().item()))

    def losses(step):
        yield {"loss": network.weight.sum() * [100, 0.5, torch.nan][step]}

    with pytest.raises(TongyinError, match="diverged at step 3"):
        list(loop.run("", losses, Schedule(steps=5)))
    assert norms[:2] == pytest.approx([1, 0.5 * 2**0.5])
    assert new_loop(network, tmp_path).state.step == 2
    assert network.weight.isfinite().all()


def test_fp16_keeps_small_gradients_and_passes_over_an_overflow(tmp_path, monkeypatch):
    network = torch.nn.Linear(1, 1, bias=False)
    gradients = []
    monkeypatch.setattr("tongyin.training.engine.loop.SECONDS_BETWEEN_CHECKPOINTS", 0)
    loop = new_loop(network, tmp_path, precision="fp16")
    start = network.weight.item()
    loop._optimiser.register_step_pre_hook(lambda *_: gradients.append(network.weight.grad.item()))

    def losses(step):  # fp16 holds neither the first gradient once it is scaled, nor the second unless it is
        yield {"loss": network(torch.ones(1)).float().sum() * [10, 1e-8, torch.nan][step]}

    steps = loop.run("", losses, Schedule(steps=5))
    next(steps)
    assert network.weight.item() == start
    next(steps)
    assert gradients[-1] == pytest.approx(1e-8, rel=0.01)
    with pytest.raises(TongyinError, match="diverged at step 3"):
        next(steps)
    assert new_loop(network, tmp_path, precision="fp16")._scaler.get_scale() == 2**15


@pytest.mark.parametrize("recipe", ["markbert+pmbert", "denoise"])
def test_a_pretraining_step_reads_nothing_back_from_the_device(base, corpus, tmp_path, monkeypatch, recipe):
    """On a GPU, each of these operations would make the host wait."""
    take = Loop._step
    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, _, arguments=(), options=None):
            is_by_mask = "index" in str(operation) and any(
                getattr(each, "dtype", None) == torch.bool for each in tree_leaves(arguments[1:2])
            )
            seen.add("by mask" if is_by_mask else str(operation).split(".")[1])
            return operation(*arguments, **options or {})

    def watched(*arguments):
        with Watch():
            return take(*arguments)

    monkeypatch.setattr(Loop, "_step", watched)
    tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, steps=2)
    assert "_fused_adamw_" in seen
    assert not seen & {"_local_scalar_dense", "nonzero", "masked_select", "by mask"}
