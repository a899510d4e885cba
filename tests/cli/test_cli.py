import json
import os
import subprocess
import sys

import pytest
from samples import write

import tongyin


def test_predict_prints_one_line_for_each_text(command, classifier, tagger, tmp_path):
    texts = write(tmp_path / "in.txt", "他住在北京\n\n甲\u2028乙\n", "gb18030")
    for model, keys in ((classifier, ["text", "label", "score", "scores", "in_scope"]), (tagger, ["text", "entities"])):
        status, out = command("predict", model, "--input", texts, "--encoding", "gb18030", "--json")
        lines = [json.loads(line) for line in out.splitlines()]
        assert (status, list(lines[0])) == (0, keys)
        assert [line["text"] for line in lines] == ["他住在北京", "", "甲\u2028乙"]
    assert command("predict", tagger, "他住在深镇") == (0, "他住在深镇\t深镇→深圳 (LOC, 3-5)\n")


def test_evaluate_prints_json(command, plain_classifier, intents):
    status, out = command("evaluate", plain_classifier, "--data", intents, "--noise", "0,0.2", "--json")
    assert (status, [score["noise"] for score in json.loads(out)["scores"]]) == (0, [0, 0.2])


def test_text_takes_several_files(command, monkeypatch):
    calls = []
    monkeypatch.setattr(tongyin, "train", lambda data, out, **options: calls.append((data, out, options["text"])))
    command("train", "data.csv", "--text", "a", "b", "c", "--out", "model")
    command("train", "--text", "a", "data.csv", "--out", "model")
    assert calls == [(["data.csv"], "model", ["a", "b", "c"]), (["data.csv"], "model", ["a"])]


def test_mined_confusions_feed_the_noise_command(command, tmp_path):
    pairs = write(tmp_path / "p.tsv", "source\ttarget\n在见\t再见\n")
    text = write(tmp_path / "in.txt", "再说\n")
    command("confusions", pairs, "--out", tmp_path / "list.tsv")
    command("noise", text, "--out", tmp_path / "out.txt", "--rate", 1, "--confusions", tmp_path / "list.tsv")
    assert (tmp_path / "out.txt").read_text() == "在说\n"


def test_pretrain_prints_its_steps(command, base, intents, tmp_path):
    status, out = command("pretrain", intents, "--out", tmp_path / "out", "--base", base, "--steps", 2)
    assert (status, json.loads(out)["steps"]) == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing.csv --out model", "missing.csv does not exist"),
        ("train missing.csv --out model --epochs 0", "epochs must be above 0"),
        ("predict ./nowhere 你好", "does not exist"),
        ("predict model", "either texts or --input"),
        ("evaluate model --data a.csv --noise 20", "from 0 to 1"),
        ("evaluate model --data a.csv --noise high", "--noise takes"),
        ("pretrain a.txt --out model --recipe other", "markbert, packed, pmbert"),
        ("pretrain a.txt --out model --steps 1 --epochs 1", "only one of"),
    ],
)
def test_a_mistake_gives_one_message(command, monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, out = command(*arguments.split())
    assert message in status
    assert out == ""
    assert not any(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    program = "import sys, tongyin.cli; print({'torch', 'numpy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_every_public_name_resolves():
    assert [getattr(tongyin, name).__name__ for name in tongyin.__all__] == tongyin.__all__


def test_the_demo_gives_its_baselines_the_same_names(command, tmp_path):
    status, out = command("demo", "--out", tmp_path)
    assert status == 0
    assert all(word in out for word in ("hassil", "Recogniser output", "Wholly right", "call(contact=邵律师)"))
    report = (tmp_path / "report.html").read_text()
    assert "<svg" in report
    assert report.count("34 for ") == 3


def test_with_a_base_the_demo_also_learns_from_logs(command, tmp_path, base, monkeypatch):
    monkeypatch.setattr("tongyin.training.job.LEAST_STEPS", 1)
    monkeypatch.setattr("tongyin.demo.find_spec", lambda name: None)
    status, out = command("demo", "--out", tmp_path, "--base", base)
    assert (status, "with logs" in out) == (0, True)
    assert (tmp_path / "with-logs/model.safetensors").exists()


def test_output_is_utf8_whatever_the_locale(tmp_path):
    source = write(tmp_path / "语料.txt", "今天天气很好。\n")
    arguments = [sys.executable, "-m", "tongyin", "corpus", source.name, "--out", "out.txt"]
    printed = subprocess.check_output(arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert source.name in printed.decode()
