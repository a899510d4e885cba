"""Early exits, the int8 graph that a trained folder runs by default, and what is kept between runs."""

import pickle
import shutil
import subprocess
import sys

import pytest
from samples import INTENTS, write_intents

import tongyin
from tongyin.backends.onnx_backend import OnnxBackend
from tongyin.inference.loading import load_parts
from tongyin.io import cache
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.training import fast_path

OPENINGS = ("", "请", "帮我", "我想", "你好", "现在", "好的", "那么", "快", "请你")
ROWS = [(opening + text, label) for opening in OPENINGS for text, label in dict(INTENTS).items()]
TEXTS = [*(text for text, _ in ROWS[::7]), "股票涨了多少", "大盘行情", "", "明天会下雨吗" * 20]


@pytest.fixture(scope="module")
def with_exit(train_once, tmp_path_factory):
    data = write_intents(tmp_path_factory.mktemp("data") / "intents.csv", ROWS)
    return train_once("with_exit", data, dev=data, epochs=4)


def exits_of(folder, texts, backend=None):
    labeller = load_parts(folder, backend=backend)[1]
    return [answer.exit for answer in labeller.answers(labeller.encoder.encode(list(map(Example, texts))))]


def test_clear_texts_leave_early_and_strange_or_long_ones_go_on(with_exit):
    exits = exits_of(with_exit, TEXTS)
    assert exits.count(1) > len(TEXTS) / 2
    assert exits[-4:] == [None] * 4
    early, whole = (tongyin.load(with_exit, early_exit=asked).predict(TEXTS) for asked in (True, False))
    assert [each.label for each in early] == [each.label for each in whole]
    assert early[-4:] == whole[-4:]
    assert [ours != theirs for ours, theirs in zip(early, whole, strict=True)] == list(map(bool, exits))


@pytest.mark.parametrize("backend", ["int8", "onnx", "torch"])
def test_an_answer_does_not_depend_on_its_batch(with_exit, backend, fp32):
    model = tongyin.load(with_exit, backend=backend)
    for together, (alone,) in zip(model.predict(TEXTS), map(model.predict, TEXTS), strict=True):
        assert (alone.scores, alone.in_scope) == (
            pytest.approx(together.scores, abs=1e-3),
            pytest.approx(together.in_scope, abs=1e-3),
        )


def test_torch_an_export_and_a_pickle_leave_at_the_same_exits(with_exit, tmp_path, fp32):
    export = tongyin.export(with_exit, tmp_path / "export").path
    assert exits_of(export, TEXTS) == exits_of(with_exit, TEXTS, "torch")
    model = tongyin.load(export)
    shutil.rmtree(export)
    wanted = [pytest.approx(each.scores, abs=1e-4) for each in tongyin.load(with_exit).predict(TEXTS)]
    assert [each.scores for each in pickle.loads(pickle.dumps(model)).predict(TEXTS)] == wanted


def test_an_exit_that_would_spoil_answers_is_not_kept(with_exit, tmp_path, monkeypatch):
    folder = shutil.copytree(with_exit, tmp_path / "model")
    fast_path.replace(Manifest.load(folder), exits=[]).save(folder)
    imitation = fast_path._imitation
    monkeypatch.setattr(fast_path, "_imitation", lambda states, logits: imitation(states, logits[:, [1, 2, 0]]) * 9)
    examples = [Example(text, label=label) for text, label in ROWS]
    fast_path.add_exits(folder, examples, examples)
    assert Manifest.load(folder).exits == []


def test_a_trained_folder_answers_without_importing_torch(with_exit):
    program = (
        "import sys, tongyin; print(tongyin.load(sys.argv[1]).predict('明天会下雨吗')[0].label, 'torch' in sys.modules)"
    )
    program = f"import os; os.environ['CUDA_VISIBLE_DEVICES'] = ''; {program}"
    assert subprocess.check_output([sys.executable, "-c", program, with_exit], text=True) == "weather False\n"


def test_int8_is_not_the_default_where_it_disagrees_or_may_be_out_of_date(
    with_exit, intents, train_tiny, tmp_path, monkeypatch
):
    edited = shutil.copytree(with_exit, tmp_path / "edited")
    (edited / "checksums.json").unlink()
    monkeypatch.setattr(fast_path.Tally, "score", lambda *_: 0.5)
    monkeypatch.setattr("tongyin.backends.onnx_graph.WEIGHT_LEVELS", 0.4)  # every weight rounds to zero
    rough = train_tiny(intents, dev=intents, plain=True)
    assert not list(rough.glob("*.onnx"))
    assert not any(isinstance(load_parts(folder)[1].backend, OnnxBackend) for folder in (edited, rough))
    assert exits_of(edited, TEXTS, "int8") == [None] * len(TEXTS)


def test_a_kept_graph_is_built_again_if_it_is_damaged_or_its_model_changes(tmp_path):
    (weights := tmp_path / "weights").write_text("1")
    built = []

    def graph():
        return cache.kept_graph(tmp_path, None, lambda: built.append(1) or weights.read_bytes())

    assert (graph(), graph(), len(built)) == (b"1", b"1", 1)
    for path in cache.cache_folder("graphs").iterdir():
        path.write_bytes(path.read_bytes()[:-1] + b"x")
    assert graph() == b"1"
    weights.write_text("22")
    assert (graph(), len(built)) == (b"22", 3)
