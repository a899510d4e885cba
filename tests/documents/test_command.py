import gzip
import io
import json
import stat

import pandas
import pytest
from document_samples import (
    DOCUMENTS,
    SRT,
    WHISPER,
    corrector_parts_with,
    cues,
    use_corrector,
    workbook_cells,
    write_workbook,
)
from samples import write

from tongyin import TongyinError
from tongyin.corrector.corrector import Corrector
from tongyin.documents import review, stretches
from tongyin.documents.correcting import correct_file


@pytest.fixture
def piped(command, monkeypatch):
    use_corrector(monkeypatch)

    def run(data, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return command("correct", "--input", "-", *arguments)

    return run


def test_a_model_corrects_a_file_in_place(command, corrector, tmp_path):
    cue = "\ufeff" + cues("<i>明天下午开会</i>", "讨伦", ending="\r\n")
    path = write(tmp_path / "talk.srt", cue)
    link = tmp_path / "link.srt"
    path.chmod(0o640)
    link.symlink_to(path)
    status, printed = command("correct", "--model", corrector, "--input", link, "--out", link, "--json")
    assert (status, json.loads(printed)["corrected"]) == (0, "明天下午开会\n讨论")
    assert path.read_bytes().decode() == cue.replace("伦", "论")
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_keep_length_and_rules_with_a_model(command, corrector, tmp_path):
    path = write(tmp_path / "a.txt", "我去图馆\n今天天汽很好")
    rules = write(tmp_path / "rules.txt", "今天,明天")
    run = ["correct", "--model", corrector, "--input", path, "--out", "-"]
    assert command(*run) == (0, "我去图书馆\n今天天气很好")
    assert list(map(len, command(*run, "--keep-length")[1].splitlines())) == [4, 6]
    assert command("correct", "--model", corrector, "--rules", rules, "今天下午开会讨伦") == (0, "明天下午开会讨论\n")


def test_without_out_only_the_texts_are_printed(command, corrector, tmp_path):
    path = write(tmp_path / "a.csv", "id,text\n007,今天天汽很好\n")
    assert command("correct", "--model", corrector, "--input", path) == (0, "今天天气很好\n")


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.srt", "a.vtt", "a.json", "a.jsonl", "a.csv", "a.tsv"])
def test_a_pipe_gives_the_document_back(piped, name):
    document = DOCUMENTS[name].replace("\n", "\r\n")
    assert piped(document.encode(), "--out", "-") == (0, document.replace("汽", "气"))


def test_a_pipe_of_bytes_and_a_named_format(piped, tmp_path):
    assert piped(gzip.compress(SRT.encode()), "--out", "-") == (0, SRT.replace("汽", "气"))
    assert piped("`伦`汽".encode(), "--out", "-", "--format", "markdown") == (0, "`伦`气")
    assert piped(write_workbook(tmp_path / "a.xlsx").read_bytes(), "--out", tmp_path / "b.xlsx")[0] == 0
    assert workbook_cells(tmp_path / "b.xlsx")["二"][1] == ["去图书馆"]
    status, printed = piped(b'{"text": "a"}\n{"text": "b"}\n{', "--out", "-")
    assert (status.startswith("Error: standard input, line 3"), printed) == (True, "")


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.srt", "a.jsonl", "a.csv"])
def test_an_empty_file_stays_empty(corrected, name):
    assert corrected(name, "") == ""


@pytest.mark.parametrize("cause", [KeyboardInterrupt, BrokenPipeError])
def test_a_run_that_stops_leaves_the_input_as_it_was(tmp_path, monkeypatch, cause):
    seen = []

    def stop_at_the_third(correction):
        seen.append(correction)
        if len(seen) == 3:
            raise cause

    use_corrector(monkeypatch)
    path = write(tmp_path / "a.txt", "天汽\n" * 5)
    with pytest.raises(cause):
        correct_file(path, path, review=tmp_path / "page.html", on_correction=stop_at_the_third)
    assert (list(tmp_path.iterdir()), path.read_text(encoding="utf-8")) == ([path], "天汽\n" * 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "rules.txt", "--rules", "rules.txt"], "also an input"),
        (["--review", "a.srt"], "also an input"),
        (["--out", "b.srt", "--review", "b.srt"], "both name"),
        (["--out", "b.vtt"], "does not convert"),
        (["--out", "-", "--json"], "--json prints"),
        (["--out", "b.srt", "天汽"], "need a document"),
        (["--out", "b.srt", "--format", "pdf"], "must be one of"),
        (["--out", "b.srt", "--encoding", "hz"], "shifts between states"),
        (["--format", "srt", "天汽"], "need a document"),
    ],
)
def test_options_that_would_lose_work_are_refused(command, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    written = {write(tmp_path / "a.srt", SRT), write(tmp_path / "rules.txt", "甲,乙")}
    assert message in command("correct", "--input", "a.srt", *arguments)[0]
    assert set(tmp_path.iterdir()) == written


def test_a_document_too_large_for_a_page_is_refused_first(tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MAX_REVIEWED_BYTES", 10)
    with pytest.raises(TongyinError, match="leave out --review"):
        correct_file(write(tmp_path / "a.srt", SRT), review=tmp_path / "page.html", model="not loaded")


@pytest.fixture
def printed(command, tmp_path, monkeypatch):
    use_corrector(monkeypatch)

    def run(name, content, *arguments):
        status, text = command("correct", "--input", write(tmp_path / name, content), *arguments)
        assert status == 0
        return text

    return run


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.srt", "a.vtt", "a.ass", "a.lrc"])
def test_the_printed_lines_are_those_of_the_written_file(printed, name):
    document = DOCUMENTS[name].replace("很好", "很很好，图馆")
    written = printed(name, document, "--out", "-")
    assert printed(name, document).rstrip("\n") == written.rstrip("\n") != document.rstrip("\n")
    results = list(map(json.loads, printed(name, document, "--json").splitlines()))
    assert [result["text"] for result in results] == document.rstrip("\n").split("\n")
    assert all(r["text"][e["start"] : e["end"]] == e["original"] for r in results for e in r["edits"])


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_corrector_is_asked_the_same_for_every_output(printed, monkeypatch, tmp_path, name):
    asked = []
    correct_document = Corrector.correct_document

    def noting(self, texts, margins, is_one_text, *others):
        asked.append((texts, margins, is_one_text))
        return correct_document(self, texts, margins, is_one_text, *others)

    monkeypatch.setattr(Corrector, "correct_document", noting)
    for arguments in ([], ["--out", "-"], ["--review", tmp_path / "a.html"]):
        printed(name, DOCUMENTS[name], *arguments)
    assert asked == [asked[0]] * 3


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.csv", "id,text\n1,天汽\n2,\n3,=SUM(A1)\n4,去图馆吧", "天气\n\n=SUM(A1)\n去图书馆吧\n"),
        ("a.jsonl", '{"text": "天汽"}\n{"id": 1, "text": null}\n{"text": 7}', "天气\n\n7\n"),
        ("a.json", json.dumps(WHISPER), "今天天\n气 很好\n"),
        ("a.conll", "天 O\n汽 O\n\n好 O\n", "天气\n好\n"),
        ("a.jsonl", '{"tokens": ["天", "汽"], "ner_tags": ["O", "O"]}', "天气\n"),
        ("a.html", "<p>天汽</p>", "<p>天气</p>\n"),
    ],
)
def test_each_row_is_printed_on_a_line_of_its_own(printed, monkeypatch, name, content, wanted):
    monkeypatch.setattr(stretches, "LONGEST_PIECE", 3)
    assert printed(name, content) == wanted


def test_parquet_is_printed_though_it_cannot_be_written(command, tmp_path, monkeypatch):
    use_corrector(monkeypatch)
    pandas.DataFrame({"text": ["天汽", ""]}).to_parquet(tmp_path / "a.parquet")
    assert command("correct", "--input", tmp_path / "a.parquet") == (0, "天气\n\n")


@pytest.mark.parametrize(
    ("name", "content", "arguments", "source"),
    [
        ("a.json", json.dumps(WHISPER), [], "speech"),
        ("a.json", json.dumps(WHISPER), ["--out", "-"], "speech"),
        ("a.json", json.dumps(WHISPER), ["--source", "typed"], "typed"),
        ("a.json", '[{"key": "a", "text": "天汽", "timestamp": [[0, 1], [1, 2]]}]', [], "speech"),
        ("a.json", '{"text": "天汽", "result": [{"word": "天汽", "start": 0, "end": 1}]}', [], "speech"),
        ("a.tsv", "start\tend\ttext\n0\t900\t天汽", [], "speech"),
        ("a.jsonl", '{"text": "天汽", "tokens": [{"text": "天汽", "start": 0, "end": 2}]}', [], "typed"),
        ("a.jsonl", '{"text": "天汽", "timestamp": "2024-03-01"}', [], "typed"),
        ("a.srt", SRT, [], "typed"),
    ],
)
def test_a_recognisers_format_means_speech(printed, monkeypatch, name, content, arguments, source):
    sources = []

    def opening(_, **options):
        sources.append(options["source"])
        return corrector_parts_with(**options)

    monkeypatch.setattr("tongyin.documents.correcting.open_corrector", opening)
    printed(name, content, *arguments)
    assert sources == [source]
