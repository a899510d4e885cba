import os
import pickle
import shutil
from functools import partial
from multiprocessing import get_context

import numpy as np
import onnx
import pytest
import torch
from transformers import BertConfig, BertForMaskedLM

import tongyin
from tongyin import TongyinError
from tongyin.backends.onnx_backend import OnnxBackend, open_session
from tongyin.backends.opening import LabelHead, LanguageHead, open_backend
from tongyin.nn import cpus
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Windower
from tongyin.storage.manifest import Manifest

WINDOWS = Windower(32, 2, 3).for_tokens(Choices.certain(np.arange(10, 80)))
PRETRAINED = Manifest(task=None, language="cmn", vocabulary_size=0)


def language_model(folder, backend=None):
    return open_backend(folder, PRETRAINED, Tokenizer.load(folder), LanguageHead(np.arange(10, 50)), backend)


def resaved(base, folder, change=lambda model: None, **options):
    model = BertForMaskedLM.from_pretrained(base)
    with torch.no_grad():
        change(model)
    model.save_pretrained(folder, **options)
    shutil.copy(base / "vocab.txt", folder)
    return model


def test_a_trained_model_gives_the_same_logits_and_states_in_both(plain_classifier, fp32):
    parts = plain_classifier, Manifest.load(plain_classifier), Tokenizer.load(plain_classifier), LabelHead(3, False)
    in_onnx, in_torch = (open_backend(*parts, name) for name in ("onnx", "torch"))
    assert isinstance(in_onnx, OnnxBackend)
    for ours, theirs in zip(in_onnx.outputs(WINDOWS), in_torch.outputs(WINDOWS), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-4)


def test_a_window_in_which_nothing_is_read_gives_no_rows(base):
    assert language_model(base).logits(Windower(32, 2, 3).for_tokens(Choices.certain(np.arange(0)))).shape == (0, 40)


def test_the_argument_outranks_the_environment(base, int8_classifier, monkeypatch):
    assert isinstance(language_model(base), OnnxBackend)
    monkeypatch.setenv("TONGYIN_DEVICE", "cpu")
    assert not isinstance(language_model(base), OnnxBackend)
    assert isinstance(language_model(base, "onnx"), OnnxBackend)
    with pytest.raises(TongyinError, match="torch cannot run"):
        tongyin.load(int8_classifier, backend="torch")


def test_the_onnx_package_accepts_what_is_written_without_it(int8_classifier):
    onnx.checker.check_model(int8_classifier / "model.onnx")


@pytest.mark.parametrize("name", ["onnx", "torch"])
def test_a_back_end_and_its_pickle_do_not_depend_on_the_files(base, name, tmp_path):
    folder = shutil.copytree(base, tmp_path / "base")
    backend = language_model(folder, name)
    before = backend.logits(WINDOWS)
    with (folder / "model.safetensors").open("r+b") as file:
        file.write(bytes((base / "model.safetensors").stat().st_size))
    for each in (backend, pickle.loads(pickle.dumps(backend))):
        assert (each.logits(WINDOWS) == before).all()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_answers_after_its_parent_has_used_threads(base, monkeypatch, request, fp32):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    backends = [language_model(base, name) for name in ("onnx", "torch")]

    def answers():
        torch.ones(1_000_000).sum()  # large enough for threads
        return np.stack([backend.logits(WINDOWS) for backend in backends])

    wanted = answers()
    worker = get_context("fork").Process(target=lambda: np.testing.assert_allclose(answers(), wanted, atol=1e-4))
    worker.start()
    worker.join(30)
    worker.kill()
    assert worker.exitcode == 0


def test_shards_and_torchs_own_format_give_the_same_int8_graph(base, tmp_path):
    model = resaved(base, tmp_path, max_shard_size="100KB")
    wanted = language_model(base).logits(WINDOWS)
    assert (language_model(tmp_path).logits(WINDOWS) == wanted).all()
    for path in tmp_path.glob("model*"):
        path.unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    assert (language_model(tmp_path).logits(WINDOWS) == wanted).all()


@pytest.mark.parametrize("name", ["onnx", "torch"])
def test_a_random_head_on_a_trained_encoder_is_refused(base, name, tmp_path):
    resaved(base, tmp_path, lambda model: model.bert.embeddings.LayerNorm.bias.normal_())
    with pytest.raises(TongyinError, match="random starting weights"):
        language_model(tmp_path, name)


def test_telemetry_is_off_and_threads_are_limited(int8_classifier, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    session = open_session((int8_classifier / "model.onnx").read_bytes())
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert session.get_session_options().intra_op_num_threads == 3


@pytest.mark.parametrize(
    ("files", "allowed", "threads"),
    [
        ({"cpu.max": "max 100000"}, 64, None),
        ({"cpu.max": "max 100000"}, 6, 6),
        ({"cpu.max": "150000 100000"}, 64, 2),
        ({"pod/cpu.max": "400000 100000", "pod/app/cpu.max": "max 100000"}, 64, 4),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 8, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64, None),
    ],
)
def test_threads_follow_the_quota_and_the_affinity(files, allowed, threads, tmp_path, monkeypatch):
    for name, content in (files | {"own": "0::/pod/app\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(cpus, "CGROUPS", tmp_path)
    monkeypatch.setattr(cpus, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(allowed), raising=False)
    assert cpus.thread_limit() == threads


def test_an_untied_output_layer_has_its_own_bias_in_both(base, tmp_path, fp32):
    model = BertForMaskedLM(BertConfig.from_pretrained(base, tie_word_embeddings=False))
    with torch.no_grad():
        model.cls.predictions.decoder.bias[20] = model.cls.predictions.bias[30] = 9.0
    model.save_pretrained(tmp_path)
    shutil.copy(base / "vocab.txt", tmp_path)
    for backend in ("onnx", "torch"):
        assert set(language_model(tmp_path, backend).logits(WINDOWS).argmax(axis=1)) == {20 - 10}
