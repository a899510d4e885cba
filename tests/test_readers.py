import json

import openpyxl
import pytest
from samples import write

from tongyin import TongyinError
from tongyin.corpus.documents import read_documents
from tongyin.tasks.datasets import read_dataset, read_inputs
from tongyin.text.spans import Span
from tongyin.text.table_writing import write_table

ROWS = [("天气预报", "01"), ("放首歌", "1"), ("=1+1", "36")]


def rows_of(path, **options):
    return [(example.text, example.label) for example in read_dataset(path, **options).examples]


def table(header="text,label", separator=",", end="\n"):
    return end.join([header, *map(separator.join, ROWS)]) + end


@pytest.mark.parametrize(
    "content",
    [
        table(),
        "\ufeff" + table(end="\r\n"),
        table("text;label", ";"),
        table("Text\tLABEL", "\t"),
        table("文本,标签"),
        table("text, label", ", "),
        table(end="\n,\n\n"),
        "Intents, March\n\n" + table(),
        "sep=;\n" + table("text;label", ";"),
        "".join(json.dumps({"sentence": text, "label": label}) + "\n" for text, label in ROWS),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    assert rows_of(write(tmp_path / "data.csv", content)) == ROWS


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"])
def test_every_format_round_trips(tmp_path, suffix):
    path = tmp_path / f"data{suffix}"
    write_table(path, ["text", "label"], [{"text": text, "label": label} for text, label in ROWS])
    assert rows_of(path) == ROWS


def test_a_formula_is_written_as_text(tmp_path):
    for name in ("data.csv", "data.xlsx"):
        write_table(tmp_path / name, ["text"], [{"text": "=1+1"}])
    assert (tmp_path / "data.csv").read_text() == "text\n'=1+1\n"
    assert openpyxl.load_workbook(tmp_path / "data.xlsx").active["A2"].data_type == "s"


def test_a_legacy_encoding_is_named_and_never_guessed(tmp_path):
    path = write(tmp_path / "old.csv", table(), "gbk")
    assert rows_of(path, encoding="gbk") == ROWS
    with pytest.raises(TongyinError, match=r"old\.csv.*--encoding"):
        read_dataset(path)


def test_columns_can_be_named(tmp_path):
    headless = write(tmp_path / "a.tsv", "".join(f"{text}\t{label}\n" for text, label in ROWS))
    with pytest.raises(TongyinError, match="--columns text,label"):
        read_dataset(headless)
    assert rows_of(headless, columns="text,label") == ROWS
    assert rows_of(write(tmp_path / "b.csv", table("said,kind")), columns="text=said,label=kind") == ROWS


@pytest.mark.parametrize(
    "tags",
    ["B-LOC I-LOC B-LOC I-LOC O B-PER", "B-LOC E-LOC B-LOC E-LOC O S-PER", "b-LOC e-LOC b-LOC e-LOC o s-PER"],
)
@pytest.mark.parametrize("line", ["{} {}\n", "{}\t{}\r\n", "{}0\t{}\n", "{} NN {}\n"])
def test_conll_schemes_and_layouts(tmp_path, tags, line):
    path = write(tmp_path / "data.txt", "".join(map(line.format, "广州深圳和王", tags.split())))
    (example,) = read_dataset(path).examples
    assert example.text == "广州深圳和王"
    assert example.spans == (Span(0, 2, "LOC"), Span(2, 4, "LOC"), Span(5, 6, "PER"))


def test_bmes(tmp_path):
    path = write(tmp_path / "data.bmes", "新 B-NT\n华 M-NT\n社 E-NT\n\n京 S-NS\n")
    assert [example.spans for example in read_dataset(path).examples] == [((0, 3, "NT"),), ((0, 1, "NS"),)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv is empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,kind\n你好,x\n", "no label column"),
        ("a.csv", "text,label\n你好,a\n再见,\n", "line 3: the label is missing"),
        ("a.csv", "text,label\n你,好,a\n", "line 2: 3 cells"),
        ("a.csv", 'text,label\n"你好,a\n再见,b\n', "line 2: a quote"),
        ("a.jsonl", '{"text": "好", "label": "a"}\n{"text"\n', "line 2"),
        (
            "a.jsonl",
            '{"text": "北京", "entities": [{"start": 0, "end": 3, "label": "L"}]}',
            "line 1: the entity at 0-3",
        ),
        ("a.jsonl", '{"text": "北京市", "entities": [[0, 2, "L"], [1, 3, "L"]]}', "overlap"),
        ("a.conll", "北 B-LOC\n京\n", "line 2: expected a token"),
    ],
)
def test_bad_files_are_refused_by_name_and_line(tmp_path, name, content, message):
    with pytest.raises(TongyinError, match=message) as refusal:
        read_dataset(write(tmp_path / name, content))
    assert name in str(refusal.value)


def test_every_line_of_a_text_file_is_an_input(tmp_path):
    path = write(tmp_path / "in.txt", "下雨了\r\n\n  \n甲\u2028乙")
    assert [example.text for example in read_inputs(path)] == ["下雨了", "", "  ", "甲\u2028乙"]


def test_a_corpus_folder_keeps_its_documents_apart(tmp_path):
    write(tmp_path / "a.txt", "一\n二\n\n三\n")
    write(tmp_path / "b", '{"title": "题", "text": "四\\n五"}\n')
    write(tmp_path / "c.csv", "label,review\n1,六\n")
    write(tmp_path / "d.txt", "七\n八\n")
    write(tmp_path / "README.txt", "About the data")
    assert list(read_documents([tmp_path])) == [["一", "二"], ["三"], ["四", "五"], ["六"], ["七"], ["八"]]


def test_labels_that_differ_only_in_form_stay_apart_with_a_warning(tmp_path, caplog):
    path = write(tmp_path / "a.csv", "text,label\n下雨吗,weather\n放首歌,music\n天气预报,Ｗeather.\n")
    assert len(read_dataset(path).labels()) == 3
    (warning,) = caplog.messages
    assert "line 4: 'Ｗeather.' and 'weather' (line 2)" in warning
