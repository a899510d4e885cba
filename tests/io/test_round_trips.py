"""What is written reads back equal, in every format."""

import csv
import gzip
import json
import os
from random import Random

import pyarrow.parquet
import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.io.outputs import Output
from tongyin.io.reading import read_table
from tongyin.io.tables.table import cell_text, nested
from tongyin.io.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset, read_inputs

SUFFIXES = [".csv", ".tsv", ".txt", ".jsonl", ".parquet", ".xlsx", ".csv.gz", ".jsonl.bz2", ".tsv.xz"]
PIECES = [
    *"\t\n\r,;|，\"' =+-@#\\0好𠮶🎉\ufeff\u2028\x0b\x1f\x85",
    *("\r\n", ", ", '""', "text", "label", "内容", "_x000D_", "_x005F_", "007", "1e3", "sep=;", "[1]", "B-LOC"),
]


def cell(random):
    return "".join(random.choices(PIECES, k=random.randrange(5)))


def tagged_row(random):
    before = cell(random)
    name = "北" + cell(random) + "京"
    after = cell(random)
    entity = {"id": random.randrange(9), "start": len(before), "end": len(before + name), "label": "LOC", "text": name}
    return {"note": cell(random), "text": before + name + after, "entities": [entity]}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_cells_read_back_equal(tmp_path, suffix):
    random = Random(0)
    path = tmp_path / f"a{suffix}"
    for _ in range(10 if suffix == ".xlsx" else 40):
        header = random.sample(["text", "label", "note"], 3) if random.random() < 0.8 else ["text"]
        rows = [{name: cell(random) for name in header} for _ in range(random.randint(1, 8))]
        rows = [row for row in rows if "".join(row.values()).strip()] or [dict.fromkeys(header, "好")]
        write_table(Output(path), header, rows)
        table = read_table(path)
        assert [{name: cell_text(row.values.get(name)) for name in table.header} for row in table.rows] == rows


@pytest.mark.parametrize("suffix", SUFFIXES[:7])
def test_no_noise_keeps_every_cell_and_entity(tmp_path, suffix):
    random = Random(1)
    source = tmp_path / f"a{suffix}"
    copy = tmp_path / f"b{suffix}"
    rows = [tagged_row(random) for _ in range(60)]
    write_table(Output(source), list(rows[0]), rows)
    tongyin.noise(source, copy, rate=0)
    copied = [row.values for row in read_table(copy).rows]
    assert [{**row, "note": row["note"] or "", "entities": nested(row["entities"])} for row in copied] == rows
    tongyin.noise(source, copy, rate=0.5, errors="homophone,drop,insert")
    assert [len(example.spans) for example in read_dataset(copy).examples] == [1] * 60  # each checked by its quotation


def test_a_csv_opens_as_chinese_in_excel(tmp_path):
    tongyin.confusions([{"source": "在见", "target": "再见"}], tmp_path / "list.csv")
    assert (tmp_path / "list.csv").read_bytes() == "\ufeffright,wrong,weight\n再,在,1\n".encode()


def test_noise_keeps_columns_of_one_name_and_of_none(tmp_path):
    content = ",text,note,note,label,\n0,是,是,甲,是,乙\n"
    tongyin.noise(write(tmp_path / "a.csv", content), tmp_path / "b.csv", rate=1, confusions={"是": {"市": 1}})
    assert (tmp_path / "b.csv").read_text(encoding="utf-8-sig") == content.replace("0,是", "0,市")


def test_noise_keeps_all_of_a_log_but_its_text(tmp_path):
    rows = [
        {"text": "是", "transcript": "是", "slots": [{"label": "是", "value": "是"}], "hypotheses": ["是"]},
        {"text": "是", "label": "是", "entities": None, "id": 2**70},
    ]
    tongyin.noise(rows, tmp_path / "b.jsonl", rate=1, confusions={"是": {"市": 1}})
    assert [row.values for row in read_table(tmp_path / "b.jsonl").rows] == [{**row, "text": "市"} for row in rows]


def test_noise_keeps_the_other_columns_of_conll(tmp_path):
    content = "# 是\n1\t是\t是\tB-X\n2\t好\tADJ\tO\n\n"
    tongyin.noise(write(tmp_path / "a.conll", content), tmp_path / "b.conll", rate=1, confusions={"是": {"市": 1}})
    assert (tmp_path / "b.conll").read_text(encoding="utf-8") == content.replace("1\t是", "1\t市")


@pytest.mark.parametrize("header", ["text\tlabel", "文本\t标签", "Title\n\ntext\tlabel"])
@pytest.mark.parametrize("columns", [None, "text,label"])
def test_a_table_saved_as_txt_keeps_its_header_and_labels(tmp_path, header, columns):
    source = write(tmp_path / "a.txt", f"{header}\r\n天气\t天气\r\n")
    tongyin.noise(source, tmp_path / "b.txt", rate=1, columns=columns)
    names, cells = csv.reader((tmp_path / "b.txt").read_text(encoding="utf-8").splitlines(), delimiter="\t")
    assert names == header.splitlines()[-1].split("\t") and cells[0] != cells[1] == "天气"
    with pytest.raises(TongyinError, match=r"looks like a table.*--columns"):
        tongyin.noise(write(tmp_path / "c.txt", "下雨\t天气\n唱歌\t音乐\n"), tmp_path / "d.txt")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,label\n你好,a\n"), ("a.jsonl", '{"text": "你好"}\n'), ("a.json", '[{"text": "你好"}]'),
     ("a.txt", "你好\n"), ("a.conll", "你 O\n好 O\n")],
)  # fmt: skip
def test_a_compressed_file_is_as_the_plain_one(tmp_path, name, content):
    packed, noisy, corpus = (tmp_path / f"{stem}.gz" for stem in (name, f"noisy-{name}", "corpus.jsonl"))
    packed.write_bytes(gzip.compress(content.encode()))
    tongyin.noise(packed, noisy, rate=0)
    assert [example.text for example in read_inputs(noisy)] == ["你好"]
    tongyin.build_corpus(packed, corpus)
    assert json.loads(gzip.decompress(corpus.read_bytes())) == {"text": "你好"}


@pytest.mark.parametrize(
    ("note", "suffix", "message"),
    [
        *(("\ud800", suffix, "surrogate") for suffix in (".csv", ".jsonl", ".parquet", ".xlsx")),
        (2**70, ".parquet", "Parquet cannot hold note"),
        ("长" * 140_000, ".csv", "row 1, note is too long"),
    ],
    ids=lambda value: ascii(value)[:12],
)
def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(tmp_path, note, suffix, message):
    out = write(tmp_path / f"b{suffix}", "old")
    with pytest.raises(TongyinError, match=message):
        tongyin.noise([{"text": "好", "note": note}], out)
    assert out.read_text() == "old" and len(list(tmp_path.iterdir())) == 1


def test_binary_text_in_parquet_is_text_or_is_refused(tmp_path):
    texts = ["你好".encode(), "你好".encode("gbk")]
    pyarrow.parquet.write_table(pyarrow.table({"text": texts}), tmp_path / "a.parquet")
    inputs = iter(read_inputs(tmp_path / "a.parquet"))
    assert next(inputs).text == "你好"
    with pytest.raises(TongyinError, match="row 2: text holds bytes that are not UTF-8"):
        next(inputs)


def test_an_output_keeps_its_link_and_its_mode_and_never_replaces_a_linked_input(tmp_path):
    target = write(tmp_path / "target.txt", "old")
    target.chmod(0o600)
    link = tmp_path / "link.txt"
    link.symlink_to(target)
    Output(link).write_text("新")
    assert link.is_symlink() and target.read_text(encoding="utf-8") == "新" and target.stat().st_mode & 0o777 == 0o600
    os.link(target, tmp_path / "same.txt")
    with pytest.raises(TongyinError, match="also an input"):
        tongyin.noise(target, tmp_path / "same.txt")
