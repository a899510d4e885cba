import csv
import io
import json
import os
import tracemalloc

import openpyxl
import pytest
from samples import write

from tongyin import TongyinError
from tongyin.corpus.documents import read_documents
from tongyin.io import files
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset, read_inputs
from tongyin.text.spans import Span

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
    write_table(Output(path), ["text", "label"], [{"text": text, "label": label} for text, label in ROWS])
    assert rows_of(path) == ROWS


def test_a_formula_is_written_as_text(tmp_path):
    for name in ("data.csv", "data.xlsx"):
        write_table(Output(tmp_path / name), ["text"], [{"text": "=1+1"}])
    assert (tmp_path / "data.csv").read_text() == "\ufefftext\n'=1+1\n"
    assert openpyxl.load_workbook(tmp_path / "data.xlsx").active["A2"].data_type == "s"


def test_a_legacy_encoding_is_named_and_never_guessed(tmp_path):
    path = write(tmp_path / "old.csv", table(), "gbk")
    assert rows_of(path, encoding="gbk") == ROWS
    with pytest.raises(TongyinError, match=r"old\.csv.*--encoding.*gb18030, big5hkscs, cp950"):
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
        ("a.conll", "北 O\n" * 100_002, "line 1: a sentence has over 100,000"),
        ("a.csv", "text,label\n,a\n,b\n好,a\n", "line 2: the text is missing"),
        ("a.csv", "source,target\n,再见\n", "line 2: the source is missing"),
        ("a.json", '[\n[{"text": "好"}]]', "line 2: this record is a list"),
        ("a.txt", "你好，再见\n下雨了\n", "no labels.*--task correct"),
        ("a.txt", "id\tlabel\trecord\n1\t再见\t在见\n", "--columns source=NAME,target=NAME"),
        ("a.zip", "PK\3\4\0", "unpack it"),
        ("a.xlsx", "text,label\n", "not a readable xlsx"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_refused_by_name_and_line(tmp_path, name, content, message):
    with pytest.raises(TongyinError, match=message) as refusal:
        read_dataset(write(tmp_path / name, content))
    assert name in str(refusal.value)


def test_every_line_of_a_text_file_is_an_input(tmp_path):
    path = write(tmp_path / "in.txt", "下雨了\r\n\n  \n甲\u2028乙")
    assert [example.text for example in read_inputs(path)] == ["下雨了", "", "  ", "甲\u2028乙"]


@pytest.mark.parametrize("text", ["\n甲\n乙\n\n\n", "甲\n乙\n\n" + "丙\n" * 3000])
def test_a_stray_blank_line_does_not_join_a_corpus_into_documents(tmp_path, text):
    assert list(read_documents([write(tmp_path / "a.txt", text)])) == [[line] for line in text.split()]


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


def test_five_star_reviews_need_no_header(tmp_path):
    path = write(tmp_path / "train.txt", '5\t\t好好食, "必試"\n\n1\t\t難食\t唔會再嚟\n')
    assert rows_of(path) == [('好好食, "必試"', "5"), ("難食\t唔會再嚟", "1")]


def test_a_folder_with_a_file_for_each_class(tmp_path):
    write(tmp_path / "train_map.txt", "去北京\n\n")
    write(tmp_path / "train_music_video.txt", "放首歌\n")
    write(tmp_path / "README.txt", "About the data")
    assert rows_of(tmp_path) == [("去北京", "map"), ("放首歌", "music_video")]
    write(tmp_path / "test.txt", "下雨吗\n")
    with pytest.raises(TongyinError, match="not its classes"):
        read_dataset(tmp_path)


def test_a_row_with_no_text_is_skipped_by_line(tmp_path, caplog):
    assert rows_of(write(tmp_path / "a.csv", table() + ",36\n")) == ROWS
    assert "line 5: the text is missing" in caplog.text


def test_commas_in_the_text_do_not_hide_a_column_between_tabs(tmp_path):
    with pytest.raises(TongyinError, match="line 1: 3 cells for 2 columns"):
        read_dataset(write(tmp_path / "a.txt", "你好，再见\t好\t0\n" * 3), columns="text,label")


def test_pairs_are_told_from_clean_text_and_markup(tmp_path):
    assert rows_of(write(tmp_path / "a.txt", "Source,Target\n在见,再见\n"), task="correct") == [("在见", "再见")]
    assert rows_of(write(tmp_path / "b.txt", "内容\n再见\n"), task="correct") == [("内容", "内容"), ("再见", "再见")]
    with pytest.raises(TongyinError, match="line 1: this looks like markup"):
        read_dataset(write(tmp_path / "c.sgml", "<TEXT>\n<P>在见</P>\n</TEXT>\n"), task="correct")


def test_an_empty_text_in_json_is_still_an_input(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"text": "好"}\n{"text": ""}\n{"text": null}\n')
    assert [example.text for example in read_inputs(path)] == ["好", ""]


def test_a_pipe_loses_no_rows(tmp_path):
    source, sink = os.pipe()
    os.write(sink, table().encode())
    os.close(sink)
    assert rows_of(f"/dev/fd/{source}") == ROWS
    os.close(source)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl"])
def test_a_table_of_inputs_is_never_held_whole(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write_table(Output(path), ["text"], [{"text": f"{'明天' * 100}{row}"} for row in range(2000)])
    tracemalloc.start()
    rows = sum(1 for _ in read_inputs(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 2000
    assert peak < path.stat().st_size / 3


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = write(tmp_path / "a.csv", table())
    os.truncate(path, 201_000_000)
    with pytest.raises(TongyinError, match=r"201 MB.*limit.*200 MB"):
        read_dataset(path)


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_a_cell_past_the_limit_is_named(tmp_path, name):
    content = table("text,label,note") + f'好,a,"{"长" * 131_073}"\n'
    with pytest.raises(TongyinError, match="line 5: a cell has more than 131,072"):
        read_dataset(write(tmp_path / name, content.replace(",", "\t") if name == "a.tsv" else content))


def test_the_limits_count_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_HELD_BYTES", 20_000)
    for name in ("a.csv.gz", "a.parquet"):
        write_table(Output(tmp_path / name), ["text", "label"], [{"text": "好" * 100, "label": "a"}] * 100)
        assert (tmp_path / name).stat().st_size < 20_000
        with pytest.raises(TongyinError, match="the limit for a file that is read whole"):
            read_dataset(tmp_path / name)


def test_a_json_array_may_be_longer_than_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_CHARACTERS", 50)
    records = [{"text": text, "label": label} for text, label in ROWS]
    assert rows_of(write(tmp_path / "a.json", json.dumps(records))) == ROWS
    with pytest.raises(TongyinError, match=r"a\.json, row 4: the label is missing"):
        read_dataset(write(tmp_path / "a.json", json.dumps([*records, {"text": "好"}])))


def test_json_rows_may_differ_in_their_keys(tmp_path):
    keys = [("text", "label"), ("Text", "LABEL"), ("sentence", "intent")]
    content = "".join(json.dumps(dict(zip(*pair, strict=True))) + "\n" for pair in zip(keys, ROWS, strict=True))
    assert rows_of(write(tmp_path / "a.jsonl", content)) == ROWS
    with pytest.raises(TongyinError, match="line 4: this row has no text; its keys are said"):
        list(read_inputs(write(tmp_path / "a.jsonl", content + '{"said": "好"}')))


def test_standard_input_is_read_in_its_format(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO('{"text": "好"}\n{"text": "坏"}\n'.encode())))
    assert [example.text for example in read_inputs("-")] == ["好", "坏"]


@pytest.mark.parametrize(
    "answer",
    [
        lambda label: {"label": label},
        lambda label: {"labels": [label, "other"]},
        lambda label: {"entities": [[0, 1, label]]},
        lambda label: {"label": "play music", "slots": [{"label": label, "value": "好"}]},
    ],
)
@pytest.mark.parametrize("slip", ["Play Music", "ｐlay music", "playmusic", "play\u3000music", "play music\u200b"])
def test_like_labels_are_pointed_out_in_every_task(caplog, answer, slip):
    read_dataset([{"text": "好", **answer(label)} for label in ("play music", slip)])
    (warning,) = caplog.messages
    assert f"row 1: {slip!r} and 'play music' (row 0)" in warning


@pytest.mark.parametrize("text", ["\t=1+1", "\r=1+1", " \t@SUM(1)"])
def test_a_formula_after_blank_space_is_written_as_text(tmp_path, text):
    path = tmp_path / "a.csv"
    write_table(Output(path), ["text"], [{"text": text}])
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1] == [f"'{text}"]
