"""Correcting a document loses nothing of the user's, and shows it to nobody new."""

import os
import stat
from base64 import b64encode

import pytest
from document_samples import known_edits, use_corrector
from samples import write

from tongyin import TongyinError, correct_file

TALK = "1\n00:00:01,000 --> 00:00:02,000\n今天天汽很好\n"


@pytest.fixture
def talk(tmp_path, monkeypatch):
    use_corrector(monkeypatch)
    return write(tmp_path / "talk.srt", TALK)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("saved", [f"\n\n{TALK}", TALK.replace("今", "明"), ""])
@pytest.mark.parametrize("out", ["talk.srt", "other.srt"])
def test_a_document_that_is_saved_during_the_run_stays_as_saved(talk, monkeypatch, saved, out):
    def save_meanwhile(text):
        write(talk, saved)
        return known_edits(text)

    use_corrector(monkeypatch, save_meanwhile)
    with pytest.raises(TongyinError, match="was changed while"):
        correct_file(talk, talk.with_name(out), review=talk.with_name("talk.html"))
    assert (list(talk.parent.iterdir()), talk.read_text("utf-8")) == ([talk], saved)


@pytest.mark.parametrize(("name", "content"), [("ch2.srt", TALK), ("index.html", "<html><title>Mine</title>")])
def test_a_review_page_replaces_no_other_file(talk, name, content):
    other = write(talk.with_name(name), content)
    with pytest.raises(TongyinError, match="is no review page"):
        correct_file(talk, review=other)
    assert other.read_text("utf-8") == content


def test_the_original_outlives_further_runs_in_place(talk):
    for _ in range(3):
        correct_file(talk, talk, review=talk.with_name("talk.html"))
    assert sorted(path.name for path in talk.parent.iterdir()) == ["talk.html", "talk.old.html", "talk.srt"]
    assert b64encode(TALK.encode()) in talk.with_name("talk.old.html").read_bytes()


def test_a_private_document_stays_private_in_every_copy(talk):
    talk.chmod(0o600)
    modes = set()
    out = talk.with_name("out.srt")
    page = talk.with_name("talk.html")
    correct_file(talk, out, review=page, on_correction=lambda _: modes.update(map(mode, talk.parent.iterdir())))
    assert modes | {mode(out), mode(page)} == {0o600}


def test_a_replaced_file_keeps_its_owner_and_a_link_its_target(talk):
    owner = (1234, 1234) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(talk, *owner)
    talk.chmod(0o640)
    link = talk.with_name("link.srt")
    link.symlink_to(talk)
    correct_file(link, link)
    assert link.is_symlink()
    assert "天气" in talk.read_text("utf-8")
    assert (talk.stat().st_uid, talk.stat().st_gid, mode(talk)) == (*owner, 0o640)


def test_an_impossible_path_gets_one_message(talk):
    loop = talk.with_name("loop.srt")
    loop.symlink_to("loop.srt")
    for path, out in ((talk, loop), (loop, talk), (talk, "长" * 5000), ("长" * 5000, talk)):
        with pytest.raises(TongyinError) as refusal:
            correct_file(path, out)
        assert len(str(refusal.value)) < 400
