"""A training step away from the CPU. Fake tensors hold no values, but refuse to mix devices as a GPU does."""

from contextlib import nullcontext

import pytest
import torch
from torch._subclasses import FakeTensorMode

import tongyin
from tongyin.nn.encoder import pack
from tongyin.nn.hardware import Hardware
from tongyin.training.engine.loop import Loop
from tongyin.training.pretrain.recipe_run import RecipeRun


class Stepped(Exception):
    """Nothing after the step can run, since it would read values."""


@pytest.fixture(autouse=True)
def one_step_elsewhere(monkeypatch):
    def run(loop, _title, losses, *_):
        with FakeTensorMode(allow_non_fake_inputs=True):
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
    on_cpu = lambda windows, _: pack(windows, torch.device("cpu"))  # noqa: E731
    monkeypatch.setattr("tongyin.training.finetune.objective.pack", on_cpu)
    with pytest.raises(RuntimeError, match=r"two different devices|same device"):
        tongyin.train(intents, tmp_path / "out", base=base)
