"""A training step away from the CPU. Fake tensors hold no values, but refuse to mix devices as a GPU does."""

from contextlib import nullcontext

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

import tongyin
from tongyin.nn.hardware import Hardware
from tongyin.training.engine.loop import Loop
from tongyin.training.pretrain.recipe_run import RecipeRun


class Stepped(Exception):
    """Nothing after the step can run, since it would read values."""


class Operations(TorchDispatchMode):
    """It notes each operation's name, and whether each copy from the host would block."""

    def __init__(self):
        super().__init__()
        self.names = []
        self.copies_block = []

    def __torch_dispatch__(self, operation, _, arguments=(), options=None):
        options = options or {}
        self.names.append(str(operation).split(".")[1])
        if self.names[-1] == "_to_copy" and arguments[0].is_cpu and options.get("device") == torch.device("meta"):
            self.copies_block.append(not options.get("non_blocking"))
        return operation(*arguments, **options)


@pytest.fixture(autouse=True)
def one_step_elsewhere(monkeypatch):
    operations = Operations()

    def run(loop, _title, losses, *_):
        with FakeTensorMode(allow_non_fake_inputs=True), operations:
            outcome = loop._step(losses, 1.0)
        assert outcome.gradient_norm.device.type == "meta"
        raise Stepped

    adamw = torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda groups, **_: adamw(groups))  # meta has no fused kernel
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setattr(Hardware, "detect", lambda: Hardware(torch.device("meta")))
    monkeypatch.setattr(Hardware, "tokens_per_pass", 640)
    monkeypatch.setattr(Hardware, "__str__", lambda _: "meta")
    monkeypatch.setattr("tongyin.training.pretrain.recipe_run.default_workers", lambda _: 0)
    monkeypatch.setattr(RecipeRun, "_held_out", lambda *_: {})
    monkeypatch.setattr(Loop, "run", run)
    return operations


@pytest.mark.parametrize("recipe", ["bert", "denoise", "pmbert", "markbert", "cantonese+markbert+pmbert"])
def test_a_recipe_leaves_no_tensor_on_the_cpu(base, corpus, tmp_path, recipe):
    with pytest.raises(Stepped):
        tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, batch_size=4)


@pytest.mark.parametrize("task", ["classify", "ner", "nlu", "correct"])
def test_fine_tuning_leaves_no_tensor_on_the_cpu(base, tmp_path, task):
    rows = [
        {"text": "明天会下雨吗", "label": "weather", "slots": {"day": "明天"}},
        {"text": "放一首歌", "label": "music"},
    ]
    rows = [{"source": "明天会下鱼吗", "target": "明天会下雨吗"}] if task == "correct" else rows
    with pytest.raises(Stepped):
        tongyin.train(rows * 10, tmp_path / "out", base=base, task=task, epochs=3)


def test_a_tensor_that_is_left_on_the_cpu_is_caught(base, intents, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.training.finetune.objective.to_device", lambda step, _: step)
    with pytest.raises(RuntimeError, match=r"two different devices|same device"):
        tongyin.train(intents, tmp_path / "out", base=base, plain=True)


def test_a_fine_tuning_step_arrives_in_a_copy_for_each_type(base, intents, tmp_path, one_step_elsewhere):
    with pytest.raises(Stepped):
        tongyin.train(intents, tmp_path / "out", base=base, epochs=3)
    assert one_step_elsewhere.copies_block == [False] * 3


def test_a_pretraining_step_does_too_and_can_be_deterministic(base, corpus, tmp_path, one_step_elsewhere):
    with pytest.raises(Stepped):
        tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe="markbert+pmbert", batch_size=200)
    assert one_step_elsewhere.copies_block == [False] * 3
    # nll_loss2d_forward has no deterministic kernel on a GPU.
    assert {name for name in one_step_elsewhere.names if "nll" in name} == {"nll_loss_forward", "nll_loss_backward"}


@pytest.mark.parametrize("callers_choice", [True, False])
def test_attention_is_kept_off_cudnn_and_the_callers_choice_stays(base, corpus, tmp_path, monkeypatch, callers_choice):
    attend = torch.nn.functional.scaled_dot_product_attention
    was_allowed = []

    def watched(*arguments):
        was_allowed.append(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", watched)
    chosen = [SDPBackend.MATH, SDPBackend.CUDNN_ATTENTION] if callers_choice else [SDPBackend.MATH]
    with sdpa_kernel(chosen):
        with pytest.raises(Stepped):
            tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe="bert", batch_size=16)
        assert torch.backends.cuda.cudnn_sdp_enabled() == callers_choice
        assert not torch.backends.cuda.flash_sdp_enabled()
    assert was_allowed == [False, False]  # one group in each of the two layers
