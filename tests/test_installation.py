"""The default install is enough for what it promises, and a missing extra comes with the line that installs it."""

import json
import re
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

from tongyin import installation
from tongyin.phonetics import words
from tongyin.phonetics.words import full_names, word_counts

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
OPTIONAL = (
    "accelerate fastapi jieba jinja2 matplotlib mwparserfromhell onnx openpyxl pandas pyarrow pycantonese scipy "
    "sklearn tensorboardX ToJyutping tokenizers torch transformers uvicorn"
)


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        (None, '"tongyin[serve]==1.2"'),
        ({"url": "{here}", "dir_info": {}}, '"{path}[serve]"'),
        ({"url": "{here}", "dir_info": {"editable": True}}, '--editable "{path}[serve]"'),
        ({"url": "{here}/deleted.whl", "archive_info": {}}, '"tongyin[serve]==1.2"'),
        ({"url": "https://example.com/t.whl", "archive_info": {}}, '"tongyin[serve] @ https://example.com/t.whl"'),
        ({"url": "{here}", "vcs_info": {"vcs": "git", "commit_id": "abc"}}, '"tongyin[serve] @ git+{here}@abc"'),
    ],
)
def test_the_install_line_names_the_source_of_this_copy(tmp_path, monkeypatch, origin, requirement):
    folder = tmp_path / "my 项目"
    folder.mkdir()
    places = {"here": folder.as_uri(), "path": folder}
    (folder / "METADATA").write_text("Name: tongyin\nVersion: 1.2\n")
    if origin:
        (folder / "direct_url.json").write_text(json.dumps(origin | {"url": origin["url"].format(**places)}))
    monkeypatch.setattr(installation, "distribution", lambda _: PathDistribution(folder))
    assert installation.install_line("serve").endswith(f"pip install {requirement.format(**places)}")


@pytest.mark.parametrize(("package", "extra"), [("torch", "train"), ("fastapi", "serve")])
def test_a_missing_extra_is_named(command, plain_classifier, monkeypatch, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    message = command(*(["serve", plain_classifier] if extra == "serve" else ["fill", plain_classifier, "[MASK]"]))[0]
    assert "pip install" in message and f"[{extra}]" in message


def test_every_extra_that_a_message_names_exists():
    sources = (path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    named = {extra for source in sources for extra in re.findall(r'require_extra\(\s*"(\w+)"', source)}
    assert {"train", "cantonese"} <= named <= EXTRAS.keys()


def test_correcting_exports_and_training_a_classifier_need_no_extra(base, int8_classifier, intents, tmp_path):
    program = f"""import sys
sys.modules.update(dict.fromkeys({OPTIONAL.split()}))
from tongyin.cli import main
def status(*arguments):
    try:
        main(arguments)
    except SystemExit as ended:
        return ended.code
assert not (said := status("correct", "你好", "--model", sys.argv[1])), said
assert not (said := status("predict", sys.argv[2], "你好")), said
assert not (said := status("train", sys.argv[3], "--base", sys.argv[1], "--out", sys.argv[4] + "/model")), said
assert not (said := status("export", sys.argv[4] + "/model", "--out", sys.argv[4] + "/export")), said
assert not (said := status("audit", sys.argv[4] + "/model", sys.argv[3])), said
assert not (said := status("corpus", sys.argv[3], "--out", sys.argv[4] + "/corpus.txt")), said
assert "[corpus]" in (said := status("corpus", sys.argv[4] + "/dump.xml", "--out", sys.argv[4] + "/a.txt")), said
assert "[cantonese]" in (said := status("correct", "你好", "--model", sys.argv[1], "--language", "yue")), said
"""
    (tmp_path / "dump.xml").write_text("<mediawiki></mediawiki>")
    subprocess.run([sys.executable, "-c", program, base, int8_classifier, intents, tmp_path], check=True)


def test_the_word_counts_are_those_that_saved_models_were_fitted_with():
    assert (len(word_counts("cmn")), sum(word_counts("cmn").values()), len(full_names())) == (348974, 60101750, 60771)


def test_cantonese_counts_are_kept_on_disk_and_counted_again_if_damaged(tmp_path, monkeypatch):
    counted = [Counter({"嘅": 2, "啲": 1}), Counter({"咗": 1})]
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(words, "_count_cantonese_words", counted.pop)
    assert words._cantonese_words() == words._cantonese_words() == {"咗": 1}
    next(tmp_path.rglob("*.json")).write_text("{")
    assert words._cantonese_words() == {"嘅": 2, "啲": 1}
