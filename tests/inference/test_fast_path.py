"""The int8 graph that a trained folder runs by default, an older model's early exits, and what is kept between runs."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import INTENTS, weights, write_intents

import tongyin
from tongyin.inference.loading import load_parts
from tongyin.io import cache
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example

SAVED = Path(__file__).parents[1] / "saved/format-3"
TEXTS = [*("请" + text for text, _ in INTENTS[::4]), "股票涨了多少", "大盘行情", "", "明天会下雨吗" * 20]


@pytest.mark.parametrize("name", ["early", "early-export"])
def test_a_model_that_was_saved_with_exits_still_uses_them(name):
    labeller = load_parts(SAVED / name)[1]
    exits = [answer.exit for answer in labeller.answers(labeller.encoder.encode(list(map(Example, TEXTS))))]
    assert exits.count(1) > len(TEXTS) / 3
    assert exits[-4:] == [None] * 4
    early, whole = (tongyin.load(SAVED / name, early_exit=asked).predict(TEXTS) for asked in (True, False))
    assert [each.label for each in early] == [each.label for each in whole]
    assert [ours != theirs for ours, theirs in zip(early, whole, strict=True)] == list(map(bool, exits))


@pytest.mark.parametrize("backend", ["int8", "onnx", "torch"])
def test_an_answer_does_not_depend_on_its_batch(classifier, frozen_classifier, backend, fp32):
    for folder in (classifier, frozen_classifier):
        model = pickle.loads(pickle.dumps(tongyin.load(folder, backend=backend)))
        for together, (alone,) in zip(model.predict(TEXTS), map(model.predict, TEXTS), strict=True):
            assert alone.scores == pytest.approx(together.scores, abs=1e-3)
            assert alone.in_scope == pytest.approx(together.in_scope, abs=1e-3)


def test_a_machine_with_nvidia_smi_gives_the_same_answers_without_importing_torch(classifier, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    program = "import sys, tongyin; print(tongyin.load(sys.argv[1]).predict('下雨')[0].score, 'torch' in sys.modules)"
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output([sys.executable, "-c", program, classifier], text=True, env=environment)
    assert printed == f"{tongyin.load(classifier, backend='int8').predict('下雨')[0].score} False\n"


def test_a_fine_tuned_folder_holds_its_weights_once_and_in_fp16(classifier):
    assert Manifest.load(classifier).int8
    assert not list(classifier.glob("*.onnx"))
    assert {tensor.numpy().dtype for tensor in weights(classifier).values()} == {np.dtype("float16")}


def runs_as(folder, backend):
    return tongyin.load(folder).predict(TEXTS) == tongyin.load(folder, backend=backend).predict(TEXTS)


def test_int8_is_the_default_only_where_it_agrees_on_texts_that_training_never_saw(train_tiny, tmp_path, monkeypatch):
    unseen = [(f"请问后天{text}", label) for text, label in INTENTS[::5]]
    data = write_intents(tmp_path / "train.csv")
    dev = write_intents(tmp_path / "dev.csv", unseen)
    agreeing = train_tiny(data, dev=dev, plain=True)
    assert runs_as(agreeing, "int8")
    assert not runs_as(agreeing, "onnx")
    texts = [text for text, _ in unseen]
    quick, exact = (tongyin.load(agreeing, backend=backend).predict(texts) for backend in ("int8", "torch"))
    assert [result.label for result in quick] == [result.label for result in exact]

    monkeypatch.setattr("tongyin.backends.int8.WEIGHT_LEVELS", 0.4)  # every weight rounds to zero
    assert runs_as(train_tiny(data, dev=dev, plain=True), "onnx")


def test_fp32_is_the_default_where_the_weights_may_have_changed(classifier, tmp_path):
    edited = shutil.copytree(classifier, tmp_path / "edited")
    (edited / "checksums.json").unlink()
    assert runs_as(edited, "onnx")


def test_a_kept_graph_is_built_again_if_it_is_damaged_or_its_model_changes(tmp_path):
    weights = tmp_path / "weights"
    weights.write_text("1")
    built = []

    def graph():
        return cache.kept_graph(tmp_path, None, lambda: built.append(1) or weights.read_bytes())

    assert (graph(), graph(), len(built)) == (b"1", b"1", 1)
    for path in cache.cache_folder("graphs").iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert graph() == b"1"
    weights.write_text("22")
    assert (graph(), len(built)) == (b"22", 3)
