"""Writing a folder again harms no input, no loaded model and no file of the user's, and leaves nothing stale."""

import shutil
from pathlib import Path

import pytest
from samples import write

import tongyin
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import workspace

TEXTS = ["明天会下雨吗", "导航到旺角"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_model(out, **files):
    with workspace(out, {}, resume=False) as space:
        Manifest(task=None, language="cmn", vocabulary_size=0).save(space.model)
        for name, text in files.items():
            write(space.model / name.replace("_", "."), text)


def texts(folder):
    return {name: content.decode() for name, content in contents(folder).items() if not name.endswith(".json")}


@pytest.mark.parametrize(
    "arguments",
    [
        "vocab data.csv --base out/step-2",
        "vocab data.csv --base out",
        "vocab out/data.csv --base base",
        "pretrain data.csv --base out/step-2",
        "pretrain data.csv --base link",
        "pretrain data.csv --base out.partial/model",
        "pretrain out/step-2/data.csv --base base",
        "pretrain data.csv --base base --recipe markbert --synonyms out/data.csv",
        "train data.csv --base out/step-2",
        "train data.csv --base base --dev out/data.csv",
        "train data.csv --base base --text out/step-2",
    ],
)
def test_an_output_that_holds_an_input_is_refused(command, plain_classifier, intents, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for folder in ("base", "out", "out/step-2", "out.partial/model"):
        shutil.copy(intents, Path(shutil.copytree(plain_classifier, folder), "data.csv"))
    shutil.copy(intents, "data.csv")
    Path("link").symlink_to("out/step-2")
    before = contents(tmp_path)
    assert " holds the " in command(*arguments.split(), "--out", "out")[0]
    assert contents(tmp_path) == before


def test_nothing_of_the_old_model_stays_and_all_of_the_users_does(tmp_path):
    out = tmp_path / "out"
    write_model(out, README_md="old card", merges_txt="old")
    write(out / "notes.txt", "mine")
    write_model(out, new_bin="new")
    assert texts(out) == {"notes.txt": "mine", "new.bin": "new"}


def test_an_edited_card_is_kept_under_another_name(tmp_path):
    out = tmp_path / "out"
    write_model(out)
    write(out / "README.md", "my notes")
    write_model(out)
    assert texts(out) == {"README.md": "my notes"}
    write_model(out, README_md="card")
    write(out / "README.md", "card, edited")
    write_model(out)
    assert texts(out) == {"README.old.md": "my notes", "README.old1.md": "card, edited"}


@pytest.mark.parametrize("has_checksums", [True, False])
def test_an_export_over_another_leaves_no_stale_card(plain_classifier, tmp_path, has_checksums):
    out = tongyin.export(plain_classifier, tmp_path / "out", format="transformers").path
    card = (out / "README.md").read_bytes()
    if not has_checksums:
        (out / "checksums.json").unlink()
    after = contents(tongyin.export(plain_classifier, out).path)
    assert card not in after.values()
    assert not after.keys() & {"config.json", "model.safetensors", "README.old.md"}


@pytest.mark.parametrize("name", ["classifier", "tagger", "int8_classifier"])
def test_a_loaded_model_answers_as_before_when_its_files_are_overwritten(request, tmp_path, name):
    saved = request.getfixturevalue(name)
    copy = shutil.copytree(saved, tmp_path / "copy")
    model = tongyin.load(copy)
    for path in copy.iterdir():
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
    assert model.predict(TEXTS) == tongyin.load(saved).predict(TEXTS)


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("plain_classifier", "names.json"),
        ("plain_classifier", "tensorboard/notes.txt"),
        ("int8_classifier", "config.json"),
    ],
)
def test_a_users_file_stays_though_another_model_has_one_of_its_name(request, tmp_path, name, own):
    out = shutil.copytree(request.getfixturevalue(name), tmp_path / "out")
    (out / own).parent.mkdir(exist_ok=True)
    write(out / own, "mine")
    assert tongyin.load(out).predict(TEXTS)
    write_model(out, weights="new")
    assert (out / own).read_text() == "mine"


def test_a_model_is_as_private_as_its_data_and_as_the_model_before(train_tiny, intents, tmp_path):
    private = shutil.copyfile(intents, tmp_path / "private.csv")
    private.chmod(0o600)
    out = train_tiny(private, tmp_path / "out", plain=True, epochs=1)
    assert out.stat().st_mode & 0o777 == 0o700
    out.chmod(0o750)
    write_model(out, weights="new")
    assert out.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    "arguments",
    [
        "evaluate model --data test.csv --report model/model.safetensors",
        "evaluate model --data test.csv --report train.csv",
        "lookup --hotwords names.txt --save model/model.safetensors",
        "noise test.csv --out model/config.json",
        "confusions pairs.csv --out train.csv",
    ],
)
def test_an_output_replaces_no_file_of_another_kind(
    command, plain_classifier, intents, pairs, tmp_path, monkeypatch, arguments
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(plain_classifier, "model")
    for source, name in ((intents, "train.csv"), (intents, "test.csv"), (pairs, "pairs.csv")):
        shutil.copyfile(source, name)
    write(tmp_path / "names.txt", "旺角\n")
    before = contents(tmp_path)
    assert "Name another file" in command(*arguments.split())[0]
    assert contents(tmp_path) == before
