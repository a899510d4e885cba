"""Models by hub name, against a hub that the tests run."""

import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import HfApi, constants, hf_hub_download
from mock_hub import mock_hub
from safetensors.torch import load_file
from samples import write
from transformers import BertForPreTraining

import tongyin
from tongyin import TongyinError
from tongyin.storage import hub as client
from tongyin.storage.folders import find_model
from tongyin.storage.identity import digest_of_model

SAVED = Path(__file__).parents[1] / "saved/format-1"
TEXTS = ["明天会下雨吗", "导航到旺角"]


@pytest.fixture
def hub(tmp_path):
    with mock_hub(tmp_path / "cache") as running:
        yield running


def answers(model):
    return [result.to_dict() for result in tongyin.load(model).predict(TEXTS)]


def upload(hub, folder):
    HfApi(endpoint=hub.url, token="made-up").upload_folder(folder_path=folder, repo_id="me/model")


def test_an_uploaded_model_loads_by_name_and_so_does_the_next_upload(hub, plain_classifier, int8_classifier):
    for folder in (plain_classifier, int8_classifier):
        upload(hub, folder)
        assert answers("me/model") == answers(folder)
    assert hub.downloads.count("model.safetensors") == 1
    hub.requests.clear()
    find_model("me/model")
    assert len(hub.requests) == 1
    hub.outage = "hangs up"
    assert find_model("me/model").name == hub.commit("me/model")


@pytest.mark.parametrize("name", ["classifier", "tagger", "corrector", "export"])
def test_a_folder_without_checksums_is_fetched_whole(hub, name):
    hub.put("me/model", SAVED / name)
    find_model("me/model")
    assert sorted(hub.downloads) == sorted(hub.repositories["me/model"])


@pytest.mark.parametrize("cached", [["model.safetensors"], ["config.json", "model.safetensors", "vocab.txt"]])
def test_a_model_that_another_library_cached_in_part_is_completed(hub, classifier, cached):
    hub.put("me/model", classifier)
    for name in cached:
        hf_hub_download("me/model", name)
    assert {path.name for path in find_model("me/model").iterdir()} >= {"tongyin.json", "restorer.safetensors"}


def test_a_sharded_base_loads_and_a_lost_shard_is_fetched_again(hub, base, tmp_path):
    BertForPreTraining.from_pretrained(base).save_pretrained(tmp_path / "shards", max_shard_size="200KB")
    shutil.copy(base / "vocab.txt", tmp_path / "shards")
    hub.put("some/base", tmp_path / "shards")
    shards = sorted(find_model("some/base").glob("model-*.safetensors"))
    assert len(shards) > 1
    whole = digest_of_model(shards[0].parent)
    shards[-1].unlink()
    assert digest_of_model(shards[0].parent) != whole
    assert tongyin.fill("some/base", "明[MASK]") == tongyin.fill(base, "明[MASK]")


@pytest.mark.parametrize("weights", ["model.safetensors", "pytorch_model.bin"])
def test_only_what_loading_reads_is_fetched_and_only_once(hub, weights):
    needed = ["config.json", "sentencepiece.bpe.model", weights]
    others = ["pytorch_model.bin", "model.onnx", "tf_model.h5", "onnx/config.json", "step-2/model.safetensors"]
    hub.repositories["some/base"] = {name: b'{"name": "%s"}' % name.encode() for name in needed + others}
    folder = find_model("some/base")
    assert sorted(hub.downloads) == sorted(needed)
    hub.requests.clear()
    assert find_model("some/base") == folder
    assert not hub.requests


def test_a_model_in_a_folder_of_its_repository_loads(hub, base):
    hub.repositories["some/bases"] = {f"v2/Bert-Can/{path.name}": path.read_bytes() for path in base.iterdir()}
    hub.repositories["some/bases"] |= {"other/config.json": b"{}", "other/model.safetensors": b"unread"}
    for name in ("some/bases", "some/bases/v3"):
        with pytest.raises(TongyinError, match="Name one of its folders: some/bases/other, some/bases/v2/Bert-Can"):
            find_model(name)
    assert tongyin.fill("some/bases/v2/Bert-Can", "明[MASK]") == tongyin.fill(base, "明[MASK]")
    assert all(name.startswith("v2/") for name in hub.downloads)
    hub.requests.clear()
    assert find_model("some/bases/v2/Bert-Can").name == "Bert-Can"
    with pytest.raises(TongyinError, match="does not exist"):
        find_model("some/bases/../..")
    assert not hub.requests


def test_a_mirror_may_list_more_than_it_keeps(hub, base):
    hub.put("some/base", base)
    hub.listed_only = ["tokenizer.json"]
    assert (find_model("some/base") / "model.safetensors").exists()


def test_the_short_name_of_the_default_base_needs_no_second_download(hub, base):
    hub.put("google-bert/bert-base-chinese", base)
    assert find_model("bert-base-chinese") == find_model("google-bert/bert-base-chinese")
    assert load_file(find_model("bert-base-chinese") / "model.safetensors")


@pytest.mark.parametrize("partly_cached", [False, True])
@pytest.mark.parametrize(("outage", "cause"), [("hangs up", "RemoteProtocolError"), ("stalls", "ReadTimeout")])
def test_an_unreachable_hub_is_named_with_its_cause(hub, base, command, monkeypatch, outage, cause, partly_cached):
    hub.put("some/base", base)
    if partly_cached:
        hf_hub_download("some/base", "config.json")
    hub.outage = outage
    monkeypatch.setattr(client, "SECONDS_TO_ANSWER", 0.1 if outage == "stalls" else 10)
    message = command("correct", "你好", "--model", "some/base")[0]
    assert all(part in message for part in (hub.url, cause, "HF_ENDPOINT"))


def test_other_failures_are_told_apart(hub, tmp_path, monkeypatch):
    with pytest.raises(TongyinError, match=r"has no such model.*HF_TOKEN"):
        find_model("some/name")
    (tmp_path / "empty").mkdir()
    write(tmp_path / "empty/config.json", "{}")
    hub.put("some/empty", tmp_path / "empty")
    with pytest.raises(TongyinError, match=r"has no model\.safetensors"):
        find_model("some/empty")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TongyinError, match="HF_HUB_OFFLINE"):
        find_model("some/name")


def test_weights_that_need_torch_are_not_fetched_without_it(hub, monkeypatch):
    hub.repositories["some/base"] = dict.fromkeys(["config.json", "vocab.txt", "pytorch_model.bin"], b"{}")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(TongyinError, match="extra"):
        find_model("some/base")
    assert "pytorch_model.bin" not in hub.downloads


def test_a_mirror_serves_the_large_files_too(hub, base, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    hub.put("some/base", base)
    hub.points_to_xet = True
    find_model("some/base")
    assert "model.safetensors" in hub.downloads
    assert not constants.HF_HUB_DISABLE_XET  # the caller's own uploads and downloads may still use Xet
