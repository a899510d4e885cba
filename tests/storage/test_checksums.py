"""A damaged folder is refused, and a folder that people have only added to is not."""

import shutil

import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.storage import checksums
from tongyin.storage.folders import find_model


def zero_a_stretch(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(min(4096, path.stat().st_size // 4)))


@pytest.mark.parametrize("model", ["classifier", "tagger", "int8_classifier"])
@pytest.mark.parametrize("accident", [zero_a_stretch, lambda path: path.unlink()], ids=["zeros", "lost"])
def test_damage_to_any_saved_file_is_refused_by_name(request, tmp_path, model, accident):
    saved = request.getfixturevalue(model)
    names = {path.name for path in saved.iterdir()} - {"tongyin.json", "checksums.json", "README.md"}
    assert {"restorer.safetensors", "vocab.txt"} < names
    for name in names:
        copy = shutil.copytree(saved, tmp_path / name)
        accident(copy / name)
        with pytest.raises(TongyinError, match=f"damaged.*{name}"):
            tongyin.load(copy)


@pytest.mark.parametrize("tick", [0, 60])
def test_damage_after_a_first_load_is_seen(plain_classifier, tmp_path, monkeypatch, tick):
    monkeypatch.setattr(checksums, "LONGEST_TICK_SECONDS", tick)
    copy = find_model(shutil.copytree(plain_classifier, tmp_path / "copy"))
    tongyin.load(copy)
    zero_a_stretch(copy / "model.safetensors")
    with pytest.raises(TongyinError, match="checksum"):
        find_model(copy)


def test_a_damaged_base_is_refused_and_so_is_a_step_kept_inside_it(base, corpus, intents, tmp_path):
    recipe = write(tmp_path / "a.toml", "keep_every = 1")
    out = tmp_path / "out"
    options = {"base": base, "recipe": recipe, "steps": 1, "resume": True}
    tongyin.pretrain(corpus, out, **options)
    for folder in (out / "step-1", out):
        zero_a_stretch(find_model(folder) / "model.safetensors")
        with pytest.raises(TongyinError, match="checksum"):
            tongyin.train(intents, tmp_path / "new", base=folder)
    assert find_model(tongyin.pretrain(corpus, out, **options).path) == out


def test_added_files_an_edited_card_and_windows_line_ends_are_no_damage(plain_classifier, tmp_path):
    copy = shutil.copytree(plain_classifier, tmp_path / "copy")
    write(copy / "README.md", "A card")
    checksums.write_checksums(copy)
    for name in ("README.md", ".gitattributes", "report.html"):
        write(copy / name, "mine")
    for name in ("vocab.txt", "config.json", "checksums.json"):
        (copy / name).write_bytes((copy / name).read_bytes().replace(b"\n", b"\r\n"))
    assert tongyin.load(copy).predict(["下雨吗"]) == tongyin.load(plain_classifier).predict(["下雨吗"])
