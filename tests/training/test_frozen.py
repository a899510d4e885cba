"""A head on frozen layers, and the choice between that and fine-tuning."""

import json
import logging
import shutil
import sys
from functools import partial

import numpy as np
import pytest
import torch
from accidents import steps_taken, stop_at
from other_bases import write_base
from safetensors.numpy import load_file
from samples import FILLER, INTENTS, write_intents
from transformers import AutoModel, pipeline

import tongyin
from tongyin import TongyinError
from tongyin.backends.frozen import FrozenLayers
from tongyin.exporting import agreement
from tongyin.inference.loading import load_parts
from tongyin.nn.architectures import read_config
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Windower
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.training import choosing, frozen_fitting
from tongyin.training.linear_head import RidgeFit

TEXTS = ["后天会下鱼吗", "放一首哥", "用usb播放音乐", "好"]
UNSEEN = [{"text": f"后天{text}", "label": label} for text, label in INTENTS[::5]]


def network_logits(folder, backend=None):
    labeller = load_parts(folder, backend=backend)[1]
    encoded = labeller.encoder.encode([Example(text) for text in [*TEXTS, FILLER]])
    return labeller.backend.logits([window for item in encoded for window in item.windows])


@pytest.fixture(autouse=True)
def few_texts_compared(monkeypatch):
    monkeypatch.setattr(agreement, "TEXTS", 8)


def test_it_holds_only_int8_layers_and_withstands_noise(frozen_classifier):
    assert {path.name for path in frozen_classifier.glob("*.safetensors")} == {
        f"{name}.safetensors" for name in ("int8", "restorer", "syllables", "scope")
    }
    arrays = load_file(frozen_classifier / "int8.safetensors")
    assert {array.dtype for name, array in arrays.items() if ".layer." in name and array.ndim == 2} == {
        np.dtype("int8")
    }
    clean, noisy = tongyin.evaluate(frozen_classifier, UNSEEN, noise=[0, 0.3]).scores
    assert clean.metrics["accuracy"].value == 1
    assert noisy.metrics["accuracy"].value > 0.8
    known, foreign = tongyin.load(frozen_classifier).predict(["明天会下雨吗", "股票涨了多少"])
    assert known.in_scope > 0.5 > foreign.in_scope
    assert "Kept the frozen model" in (frozen_classifier / "README.md").read_text(encoding="utf-8")


def test_its_states_are_the_mean_of_those_that_transformers_computes(base):
    tokenizer = Tokenizer.load(base)
    windower = Windower(32, tokenizer.cls_id, tokenizer.sep_id)
    windows = [windower.for_text(Choices.certain(np.arange(20, 20 + length)))[0] for length in (9, 1, 25)]
    layers = FrozenLayers(base, read_config(base), tokenizer)
    reference = AutoModel.from_pretrained(base)
    for depth in (1, 2):
        (states,) = layers.stage(range(depth)).run(windows, ["states"])
        for window, (state,) in zip(windows, states, strict=True):
            hidden = reference(torch.tensor(window.choices.ids.T), output_hidden_states=True).hidden_states[depth]
            mean = hidden[0].mean(dim=0).detach().numpy()
            assert state == pytest.approx((mean - mean.mean()) / mean.std(), abs=0.15)


def test_the_depth_is_the_last_that_gained(base, intents, tmp_path, monkeypatch):
    monkeypatch.setattr(frozen_fitting, "LEAST_DEPTH", 1)
    for scores, depth in [((0.8, 0.801), 1), ((0.8, 0.9), 2)]:
        fits = iter(RidgeFit(score, 1.0) for score in (*scores, 0))
        monkeypatch.setattr(frozen_fitting, "best_ridge", lambda *_, own=fits: next(own))
        tongyin.train(intents, tmp_path / "model", base=base)
        names = load_file(tmp_path / "model/int8.safetensors")
        assert {name.split(".")[3] for name in names if ".layer." in name} == set(map(str, range(depth)))


def test_several_labels_in_cantonese(base, tmp_path):
    single = INTENTS[::5]
    rows = [{"text": text, "labels": [label]} for text, label in INTENTS]
    rows += [{"text": one + other, "labels": [a, b]} for one, a in single for other, b in single if a < b]
    model = tongyin.train(rows, tmp_path / "model", base=base, dev=rows[::3], language="yue")
    assert Manifest.load(tmp_path / "model").frozen
    both, one = model.predict(["播放音樂會下雨嗎", "設置鬧鐘"])
    assert (sorted(both.labels), one.labels) == (["music", "weather"], ["alarm"])


@pytest.mark.parametrize("kind", ["bert", "bare", "pretrained", "xlm-roberta", "electra", "distilbert"])
def test_every_base_and_back_end_gives_the_same_logits(kind, base, vocabulary, corpus, intents, tmp_path, fp32):
    folder = base if kind == "bert" else tmp_path / "base"
    if kind == "bare":
        AutoModel.from_pretrained(base).save_pretrained(folder)
        shutil.copy(base / "vocab.txt", folder)
    elif kind == "pretrained":
        tongyin.pretrain(corpus, folder, base=base, recipe="markbert+pmbert", steps=3, learning_rate=0.01)
    elif kind != "bert":
        write_base(kind, vocabulary, folder)
    tongyin.train(intents, tmp_path / "model", base=folder)
    assert Manifest.load(tmp_path / "model").markers == (
        Manifest.load(folder).markers if kind == "pretrained" else "none"
    )
    exact = network_logits(tmp_path / "model", "onnx")
    assert network_logits(tmp_path / "model", "torch") == pytest.approx(exact, abs=0.03)
    assert np.abs(network_logits(tmp_path / "model", "int8") - exact).mean() < 0.1 * exact.std()


def test_both_exports(frozen_classifier, tmp_path):
    original = tongyin.load(frozen_classifier)
    tongyin.export(frozen_classifier, tmp_path / "onnx")
    assert tongyin.load(tmp_path / "onnx").predict(TEXTS) == original.predict(TEXTS)
    tongyin.export(frozen_classifier, tmp_path / "plain", format="transformers", steps=3)
    answers = pipeline("text-classification", str(tmp_path / "plain"))([text for text, _ in INTENTS])
    assert np.mean([answer["label"] == label for answer, (_, label) in zip(answers, INTENTS, strict=True)]) > 0.8


@pytest.mark.parametrize("options", [{}, {"epochs": 1}])
def test_it_can_be_a_base_itself(frozen_classifier, intents, tmp_path, options):
    model = tongyin.train(intents, tmp_path / "model", base=frozen_classifier, **options)
    assert model.predict("后天会下雨吗")[0].label == "weather"
    assert Manifest.load(tmp_path / "model").frozen == (not options)


def test_no_fine_tune_is_refused_where_it_cannot_hold(command, base, intents, tagged, tmp_path):
    train = partial(command, "train", "--base", base, "--out", tmp_path / "model", "--no-fine-tune")
    assert "always fine-tuned" in train(tagged)[0]
    assert "--no-fine-tune turns off" in train(intents, "--epochs", 2)[0]
    pairs = [{"text": "请问", "text_pair": text, "label": label} for text, label in INTENTS]
    with pytest.raises(TongyinError, match="pairs is always fine-tuned"):
        tongyin.train(pairs, tmp_path / "model", base=base, fine_tune=False)


@pytest.fixture
def hard_task(base, intents, tmp_path, monkeypatch, caplog):
    """The frozen model misses a third of this dev data, and the training data counts as large."""
    monkeypatch.setattr(choosing, "LEAST_EXAMPLES", 10)
    caplog.set_level(logging.INFO, "tongyin")
    dev = write_intents(tmp_path / "dev.csv", [(text, label.replace("alarm", "music")) for text, label in INTENTS[::3]])
    return partial(tongyin.train, intents, tmp_path / "model", base=base, dev=dev)


def test_an_easy_task_is_not_fine_tuned_unless_that_is_asked_for(hard_task, intents, tmp_path):
    with steps_taken() as steps:
        assert "seldom adds a point" in hard_task(dev=intents).training["choice"]
        assert "--no-fine-tune" in hard_task(fine_tune=False).training["choice"]
    assert not steps
    hard_task(dev=intents, fine_tune=True)
    assert not Manifest.load(tmp_path / "model").frozen
    assert not (tmp_path / "model/int8.safetensors").exists()


def test_many_examples_with_a_poor_score_are_not_fine_tuned(hard_task, monkeypatch):
    monkeypatch.setattr(choosing, "POOR", 0.8)
    monkeypatch.setattr(choosing, "MANY_EXAMPLES", 10)
    with steps_taken() as steps:
        assert "so many examples" in hard_task().training["choice"]
    assert not steps


@pytest.mark.parametrize(("score", "kept"), [(0.99, "fine-tuned"), (0.1, "frozen")])
def test_a_hard_task_is_fine_tuned_and_the_dev_data_chooses(hard_task, tmp_path, monkeypatch, caplog, score, kept):
    real = choosing._dev_scores
    monkeypatch.setattr(choosing, "_dev_scores", lambda manifest: real(manifest) if manifest.frozen else {"": score})
    with stop_at(5):
        hard_task()
    monkeypatch.setattr(choosing, "FrozenFitting", None)  # a resumed run does not fit it again
    with steps_taken() as steps:
        hard_task(resume=True)
    assert steps[0] == 6
    assert f"Kept the {kept} model, since on the dev data" in caplog.text
    assert json.loads((tmp_path / "model/tongyin.json").read_bytes())["frozen"] == (kept == "frozen")
    assert (tmp_path / "model/model.safetensors").exists() == (kept == "fine-tuned")


def test_without_torch_one_line_says_what_it_might_gain(hard_task, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "torch is not installed" in hard_task().training["choice"]
    assert "might gain" in caplog.text and "[train]" in caplog.text


def test_a_large_set_is_sampled(base, intents, tmp_path, monkeypatch):
    monkeypatch.setattr(frozen_fitting, "MOST_ROWS", 30)
    model = tongyin.train(intents, tmp_path / "model", base=base)
    assert 30 <= model.training["examples"] <= 33
    assert model.labels == ["alarm", "music", "weather"]
