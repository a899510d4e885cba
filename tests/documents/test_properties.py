"""Any document differs only inside its edits, and any input ends in a result or in our own error."""

import csv
import html
import io
import json
import random
import re
import tracemalloc
import zipfile

import openpyxl
import pytest
from document_samples import DOCUMENTS, corrector_with, use_corrector, workbook_cells, write_workbook
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import write

from tongyin import TongyinError
from tongyin.corrector.rules import read_rules
from tongyin.documents.correcting import correct_file

TEXTS = st.lists(
    st.lists(st.sampled_from([*"天汽伦🎉𠮶a1 ，\",;'\\&<*`[|\u2028", "图馆", "很很好"]), max_size=8).map(
        lambda pieces: "字" + "".join(pieces) + "尾"
    ),
    min_size=1,
    max_size=20,
)
few = settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])


def table(texts, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([["id", "text", "label"], *(["007", t, "伦"] for t in texts)])
    return file.getvalue()


def transcript(texts):
    return {"text": "".join(texts), "segments": [{"text": text, "words": [{"word": text}]} for text in texts]}


def in_markdown(text):
    return re.sub(r"[\\&<*`\[|]", r"\\\g<0>", text)


WRITERS = {
    "a.txt": lambda texts: "\r\n".join(texts),
    "a.md": lambda texts: "".join(f"> - **{in_markdown(text)}** [伦](伦) `伦`\n\n" for text in texts),
    "a.srt": lambda texts: "".join(f"1\r\n0:00:01,000 --> 0:00:02,000\r\n{text}\r\n\r\n" for text in texts),
    "a.vtt": lambda texts: (
        "WEBVTT\n" + "".join(f"\n伦\n0:01.000 --> 0:02.000\n<v 伦>{html.escape(t)}\n" for t in texts)
    ),
    "a.json": lambda texts: json.dumps(transcript(texts)),
    "a.jsonl": lambda texts: "".join(
        json.dumps({"伦": "伦", "text": text}, ensure_ascii=False) + "\n" for text in texts
    ),
    "a.csv": table,
    "a.tsv": lambda texts: table(texts, delimiter="\t", quoting=csv.QUOTE_ALL),
}


def mended(texts):
    return corrector_with().restore(texts)


@few
@pytest.mark.parametrize("name", WRITERS)
@given(texts=TEXTS)
def test_the_result_is_the_document_of_the_corrected_texts(corrected, name, texts):
    assert corrected(name, "\ufeff" + WRITERS[name](texts)) == "\ufeff" + WRITERS[name](mended(texts))


@few
@given(texts=TEXTS)
def test_a_workbook_differs_only_in_its_text_cells(corrected, tmp_path, texts):
    book = openpyxl.Workbook()
    path = tmp_path / "a.xlsx"
    for row in [("text", "label"), *zip(texts, texts, strict=True)]:
        book.active.append(row)
    book.save(path)
    correct_file(path, path)
    assert workbook_cells(path)["Sheet"][1:] == list(map(list, zip(mended(texts), texts, strict=True)))


def damaged(data, chance):
    pieces = [*(bytes([byte]) for byte in b'\n\r\t "\\[]{}<>`|,:-0\x00\xff'), "\ufeff".encode(), b"-->", b"\\ud800"]
    for _ in range(chance.randint(1, 4)):
        starts = [at for at, byte in enumerate(data + b" ") if not 0x80 <= byte < 0xC0]
        at = chance.randrange(len(starts))
        start = starts[at]
        end = starts[min(at + chance.choice([0, 0, 1, 5, 40]), len(starts) - 1)]
        data = data[:start] + chance.choice([*pieces, b"", data[start:end] * 3]) + data[end:]
    return data


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_damaged_document_is_refused_or_differs_only_in_its_edits(corrected, name):
    chance = random.Random(name)
    read = 0
    for _ in range(40):
        data = damaged(DOCUMENTS[name].encode(), chance)
        try:
            result = corrected(name, data).decode()
        except TongyinError:
            continue
        read += 1
        assert re.sub("[气论]", lambda right: {"气": "汽", "论": "伦"}[right[0]], result) == data.decode()
    assert read


def test_a_damaged_workbook_or_list_of_rules_is_read_or_refused(corrected, tmp_path):
    chance = random.Random(0)
    outcomes = set()
    with zipfile.ZipFile(write_workbook(tmp_path / "book.xlsx")) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(60):
        victim = chance.choice([name for name in members if re.search("sheet|Strings|workbook|rels", name)])
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, data in members.items():
                archive.writestr(name, damaged(data, chance) if name == victim else data)
        (tmp_path / "rules").write_bytes(damaged('wrong,right\n帐号,账号\n"甲,乙",丙\n'.encode(), chance))
        for kind, read in enumerate(
            [lambda: corrected("a.xlsx", file.getvalue()), lambda: read_rules(tmp_path / "rules")]
        ):
            try:
                outcomes.add((kind, read() is not None))
            except TongyinError:
                outcomes.add((kind, False))
    assert len(outcomes) == 4


@pytest.mark.parametrize("name", ["a.txt", "a.srt", "a.jsonl", "a.csv"])
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name):
    use_corrector(monkeypatch)

    def peak(lines):
        path = tmp_path / name
        write(path, WRITERS[name](["天汽" + "好" * 2000] * lines))
        tracemalloc.start()
        try:
            assert correct_file(path, path).edits == lines
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    smaller = peak(110)
    assert peak(220) - smaller < 110 * 2000 / 2  # to hold the added text would take two bytes a character
