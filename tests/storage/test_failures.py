"""Accidents lose nothing, and end in one message that says what to do."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from accidents import steps_taken, stop_at
from samples import INTENTS, write, write_intents

import tongyin
from tongyin import TongyinError
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace, workspace
from tongyin.training.engine import loop


class Killed(BaseException):
    pass


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_model(out, content, resume=False):
    with workspace(out, {"content": content}, resume) as space:
        if not space.is_done:
            write(space.checkpoint, content)
            write(space.model / "model.safetensors", content)
            Manifest(task=None, language="cmn", vocabulary_size=0).save(space.model)


def test_a_kill_before_any_rename_or_removal_loses_nothing(tmp_path):
    for moment in itertools.count():
        out = tmp_path / str(moment) / "model"
        calls = itertools.count()
        write_model(out, "old")
        write(out / "notes.txt", "mine")

        def mortal(function, moment=moment, calls=calls):
            def call(*arguments, **options):
                if next(calls) >= moment:  # the dead do not tidy up either
                    raise Killed
                return function(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for name in ("rename", "mkdir", "rmdir"):
                patch.setattr(os, name, mortal(getattr(os, name)))
            write_model(out, "new")
            break
        assert list(out.parent.rglob("model.safetensors"))
        write_model(out, "new", resume=out.with_name("model.partial").exists())
        assert (out / "model.safetensors").read_text() == "new"
        assert (out / "notes.txt").read_text() == "mine"
        assert [path.name for path in out.parent.iterdir()] == ["model"]
    assert moment > 8


def test_ctrl_c_keeps_every_step_and_the_files_may_move(train_tiny, intents, base, tmp_path):
    options = {"plain": True, "epochs": 1}
    with stop_at(4):
        train_tiny(intents, tmp_path / "out", **options)
    write(tmp_path / "out.partial/model/.1234-model.safetensors", "half written")
    moved = shutil.copyfile(intents, tmp_path / "moved.csv")
    with steps_taken() as steps:
        train_tiny(moved, tmp_path / "out", base=shutil.copytree(base, tmp_path / "base"), resume=True, **options)
    assert steps == [5, 6, 7]
    assert contents(tmp_path / "out") == contents(train_tiny(intents, **options))


def test_a_second_ctrl_c_stops_at_once(train_tiny, intents, tmp_path):
    with stop_at(2), steps_taken(lambda step: step == 2 and signal.raise_signal(signal.SIGINT)):
        train_tiny(intents, tmp_path / "out", plain=True)
    assert not any(tmp_path.iterdir())


def test_resuming_with_other_inputs_is_refused_by_name(train_tiny, intents, plain_classifier, tmp_path):
    out = tmp_path / "out"
    other = write_intents(tmp_path / "other.csv", INTENTS[1:])
    with stop_at(1):
        train_tiny(intents, out, plain=True)
    for data, options, message in (
        (other, {}, "different data"),
        (intents, {"epochs": 3}, "epochs 12, not 3"),
        (intents, {"base": plain_classifier}, "different base weights"),
    ):
        with pytest.raises(TongyinError, match=message):
            train_tiny(data, out, plain=True, resume=True, **options)


def test_resuming_a_finished_run_neither_trains_nor_replaces_it(base, corpus, tmp_path):
    options = {"base": base, "recipe": "bert", "steps": 2}
    first = tongyin.pretrain(corpus, tmp_path / "out", **options)
    with steps_taken() as steps:
        assert tongyin.pretrain(corpus, tmp_path / "out", resume=True, **options) == first
        before = weights_of(tmp_path / "out")
        with pytest.raises(TongyinError, match="no stopped run to resume"):
            tongyin.pretrain(corpus, tmp_path / "out", resume=True, **options | {"steps": 4})
    assert not steps
    assert weights_of(tmp_path / "out") == before


def weights_of(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_damaged_checkpoint_is_refused(train_tiny, intents, tmp_path):
    with stop_at(2):
        train_tiny(intents, tmp_path / "out", plain=True)
    checkpoint = Workspace.beside(tmp_path / "out").checkpoint
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-5000] + bytes(4000) + whole[-1000:])
    with pytest.raises(TongyinError, match="fails its checksum"):
        train_tiny(intents, tmp_path / "out", plain=True, resume=True)
    assert not (tmp_path / "out").exists()


def test_a_corpus_is_tokenised_once_though_the_first_step_fails(base, corpus, tmp_path, caplog):
    def run_out_of_memory(step):
        raise MemoryError

    options = {"base": base, "recipe": "bert", "steps": 2}
    with pytest.raises(MemoryError), steps_taken(run_out_of_memory):
        tongyin.pretrain(corpus, tmp_path / "out", **options)
    with caplog.at_level("INFO", logger="tongyin"):
        tongyin.pretrain(corpus, tmp_path / "out", batch_size=4, **options)
    assert "an earlier run tokenised" in caplog.text
    tongyin.pretrain(corpus, tmp_path / "unbroken", batch_size=4, **options)
    assert weights_of(tmp_path / "out") == weights_of(tmp_path / "unbroken")


def test_a_full_disk_keeps_the_last_checkpoint(command, base, intents, tmp_path, monkeypatch):
    save = loop.save_tensors
    saves = itertools.count(1)

    def save_until_full(tensors, path, metadata):
        if next(saves) == 3:
            write(path, "half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(tensors, path, metadata)

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(loop, "save_tensors", save_until_full)
    arguments = ["train", intents, "--out", tmp_path / "out", "--base", base, "--plain", "--epochs", 1]
    assert "Free some space" in command(*arguments)[0]
    with steps_taken() as steps:
        assert command(*arguments, "--resume")[0] == 0
    assert steps[0] == 3


def test_two_runs_cannot_write_one_folder(train_tiny, intents, tmp_path):
    def start_another(step):
        with pytest.raises(TongyinError, match="Another run is writing"):
            train_tiny(intents, tmp_path / "out", plain=True)

    with steps_taken(start_another) as steps:
        train_tiny(intents, tmp_path / "out", plain=True, epochs=1, batch_size=60)
    assert steps == [1]
    assert tongyin.load(tmp_path / "out").task == "classify"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("sink", ["closed pipe", "full disk"])
def test_output_that_cannot_be_written_leaves_no_traceback(base, tmp_path, sink):
    source, pipe = os.pipe()
    os.close(source)
    arguments = [sys.executable, "-m", "tongyin", "vocab", write(tmp_path / "a.txt", "曱甴"), "--base", base]
    with os.fdopen(pipe, "wb") as closed, Path("/dev/full").open("wb") as full:
        ended = subprocess.run(arguments, stdout=full if sink == "full disk" else closed, stderr=subprocess.PIPE)
    said = ended.stderr.decode().splitlines()[1:]
    assert [line.partition(".")[0] for line in said] == ["Error: No space left on device"] * (sink == "full disk")
