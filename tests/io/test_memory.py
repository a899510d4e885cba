"""Data in memory gives what the same rows give in a file."""

from dataclasses import replace

import datasets
import numpy as np
import pandas as pd
import pyarrow
import pytest

import tongyin
from tongyin import TongyinError
from tongyin.io.files import is_table_in_memory
from tongyin.phonetics.confusions import read_confusions
from tongyin.tasks.datasets import read_dataset, read_inputs

ROWS = [
    {"id": 1, "Text": "天气预报", "label": "01"},
    {"id": None, "Text": None, "label": None},
    {"id": 3, "Text": "放首歌", "label": "1"},
]
FORMS = [
    list,
    iter,
    pd.DataFrame,
    lambda rows: pd.DataFrame(rows).convert_dtypes(),
    lambda rows: pd.DataFrame(rows).to_dict("list"),
    pyarrow.Table.from_pylist,
    datasets.Dataset.from_list,
    lambda rows: datasets.Dataset.from_list(rows).to_iterable_dataset(),
]


def examples_of(data, **options):
    return [replace(example, line=0) for example in read_dataset(data, **options).examples]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_a_csv_does(tmp_path, form):
    pd.DataFrame(ROWS).to_csv(tmp_path / "a.csv")
    assert examples_of(form(ROWS)) == examples_of(tmp_path / "a.csv")
    assert [example.text for example in read_inputs(form(ROWS))] == ["天气预报", "", "放首歌"]


@pytest.mark.parametrize(
    "answers",
    [
        {"label": np.array([0, 1])},
        {"label": [True, False]},
        {"label": pd.Categorical(["b", "a"])},
        {"labels": [np.array(["a", "b"]), np.array(["a"])]},
        {"entities": [[(1, 3, "LOC")], []]},
    ],
)
def test_the_cells_of_pandas_read_as_it_writes_them(tmp_path, answers):
    frame = pd.DataFrame({"text": ["去北京", "你好"], **answers})
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert examples_of(frame) == examples_of(tmp_path / "a.csv")


def test_class_names_are_kept_in_a_dataset_and_in_its_parquet(tmp_path):
    rows = {"tokens": [["你", "好"], ["去", "北", "京"]], "ner_tags": [[0, 0], [0, 1, 2]], "label": [1, 0]}
    data = datasets.Dataset.from_dict(rows).cast_column("label", datasets.ClassLabel(names=["go", "hi"]))
    data = data.cast_column("ner_tags", datasets.Sequence(datasets.ClassLabel(names=["O", "B-LOC", "I-LOC"])))
    data = data.select([1, 0])
    data.to_parquet(tmp_path / "a.parquet")
    for source in (data, data.with_format("numpy"), tmp_path / "a.parquet"):
        found = [(example.text, example.label, example.spans) for example in examples_of(source)]
        assert found == [("去北京", "go", ((1, 3, "LOC"),)), ("你好", "hi", ())]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([{"text": "好", "label": "a"}, {"text": "坏"}], "the list, row 1: the label is missing"),
        (pd.DataFrame({"text": ["好", "坏"], "label": ["a", None]}, index=[7, 42]), "the DataFrame, row 42: the label"),
        ([{"text": "好\ud800", "label": "a"}], "row 0: .*surrogate"),
        ([("好", "a")], "row 0: this is"),
        (pd.DataFrame({"said": ["好"], "label": ["a"]}), "no text column; its columns are said, label"),
        (pd.DataFrame([["好", "坏", "a"]], columns=["text", "text", "label"]), "two columns are called text"),
        ({"text": ["好", "坏"], "label": ["a"]}, "text has 2, label has 1"),
        (datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS)), r"data\['train'\]"),
        ([], "no rows"),
        (None, "Data is a path"),
    ],
)
def test_bad_data_is_refused_with_the_rows_index(data, message):
    with pytest.raises(TongyinError, match=message):
        read_dataset(data)


def test_columns_can_be_named():
    expected = examples_of([{"text": "好", "label": "a"}])
    assert examples_of([("好", "a")], columns="text,label") == expected
    assert examples_of(pd.DataFrame([("a", "好")]), columns="label,text") == expected
    assert examples_of([{"said": "好", "kind": "a"}], columns="text=said,label=kind") == expected


def test_a_column_of_texts_is_no_table():
    assert all(is_table_in_memory(form(ROWS)) for form in FORMS if form is not iter)
    texts = ["好", "坏"]
    assert not any(map(is_table_in_memory, [texts, pd.Series(texts), np.array(texts), "好", ROWS[0], []]))


def test_noise_confusions_and_corpora_take_data_in_memory(tmp_path):
    pairs = pd.DataFrame({"text": ["在见了", "你好"], "transcript": ["再见了", None]})
    mined = tongyin.confusions([pairs, pairs], tmp_path / "list.csv")
    assert mined == read_confusions([{"wrong": "在", "right": "再", "count": 2}]).weights == {"再": {"在": 2}}
    tongyin.noise(pd.Series(["再见"]), tmp_path / "noisy.txt", rate=1, confusions=mined)
    tongyin.build_corpus([pairs, tmp_path / "noisy.txt"], tmp_path / "corpus.txt")
    assert (tmp_path / "corpus.txt").read_text(encoding="utf-8").split() == ["在见了", "你好", "在见"]
