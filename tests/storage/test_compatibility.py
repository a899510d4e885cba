"""Files that earlier versions saved still open, and answer as they did. `saved/make.py` wrote them."""

import json
import shutil
from pathlib import Path

import pytest
from accidents import steps_taken

import tongyin
from tongyin.phonetics.confusions import read_confusions
from tongyin.storage.migrations import FORMAT_VERSION


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def expected(request, tmp_path, monkeypatch, fp32):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[1] / f"saved/format-{request.param}", tmp_path / "saved"))
    return json.loads(Path("expected.json").read_text(encoding="utf-8"))


def assert_holds(now, then):
    """A later version may add fields, and another processor rounds differently."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for one, other in zip(now, then, strict=True):
            assert_holds(one, other)
    else:
        assert now == (pytest.approx(then, abs=0.02) if isinstance(then, float) else then)


def test_every_model_answers_as_it_did(expected):
    names = expected.keys() - {"fill", "train", "pretrain"}
    assert names >= {"classifier", "tagger", "corrector", "export"}
    if json.loads(Path("corrector/tongyin.json").read_bytes())["format_version"] <= 3:
        names.remove("corrector")  # its three steps are now two, and test_old_correctors.py has its answers
    for name in names:
        results = tongyin.load(name).predict([result["text"] for result in expected[name]])
        assert_holds([result.to_dict() for result in results], expected[name])


def test_a_saved_frozen_model_runs_in_int8_as_its_export_does():
    saved = Path(__file__).parents[1] / "saved/format-4"
    texts = ["明天会下鱼吗", "播放音乐", "选一个"]
    ours, exported = (tongyin.load(saved / name).predict(texts) for name in ("frozen", "frozen-export"))
    assert_holds([result.to_dict() for result in ours], [result.to_dict() for result in exported])


def test_a_saved_model_of_commands_keeps_its_shared_and_implied_slots():
    (result,) = tongyin.load(Path(__file__).parents[1] / "saved/format-4/commands").predict("播放音乐")
    (command,) = result.commands + result.suggestions
    assert (command.label, command.slots) == ("play", {"kind": "音乐", "app": "音乐", "order": "随机"})


def test_a_pretrained_base_answers_as_it_did_and_trains(expected):
    assert_holds(tongyin.fill("pretrained", "明[MASK]"), expected["fill"])
    assert tongyin.train("intents.csv", "new", base="pretrained", plain=True, epochs=1).task == "classify"


@pytest.mark.parametrize(("command", "left"), [("train", [209, 210]), ("pretrain", [5, 6])])
def test_a_stopped_run_goes_on(expected, command, left):
    with steps_taken() as steps:
        getattr(tongyin, command)("intents.csv", command, resume=True, **expected[command])
    assert steps == left
    assert Path(command, "model.safetensors").exists()


def test_a_list_of_confusions_is_read(expected):
    assert "伦" in read_confusions("confusions.tsv").weights["论"]
