import pandas as pd
import pytest
from logged import LOGS, write_rows

import tongyin
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Hypothesis, Slot

GOOD = LOGS[0]


def content(dataset):
    return [(e.text, e.transcript, e.label, e.slots, e.hypotheses) for e in dataset.examples]


@pytest.mark.parametrize(
    ("fields", "task"),
    [
        ({"label": "call", "slots": GOOD["slots"]}, "nlu"),
        ({"label": "call", "entities": [[0, 1, "a"]]}, "nlu"),
        ({"slots": {"contact": "张伟"}}, "ner"),
        ({"label": "call", "transcript": "你好"}, "classify"),
        ({"labels": ["a"]}, "multilabel"),
        ({"label": ["a", "b"]}, "multilabel"),
        ({"label": "['a', 'b']"}, "multilabel"),
        ({"labels": "a|b"}, "multilabel"),
        ({"labels": 0}, "classify"),
    ],
)
def test_the_task_follows_from_the_fields(tmp_path, fields, task):
    assert read_dataset(write_rows(tmp_path / "a.jsonl", [{"text": "呼叫张伟", **fields}])).task.name == task


def test_logs_read_alike_from_every_format(tmp_path):
    rows = [*LOGS, GOOD | {"hypotheses": [{"text": "打电话给章伟", "score": -1.5}]}]
    expected = content(read_dataset(write_rows(tmp_path / "a.jsonl", rows)))
    frame = pd.DataFrame(rows)
    assert expected[-1][3:] == ((Slot("contact", "张伟"),), (Hypothesis("打电话给章伟", -1.5),))
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (tmp_path / "a.csv", tmp_path / "a.parquet", frame, rows):
        assert content(read_dataset(source)) == expected


def test_missing_slots_are_unknown_unless_the_label_never_has_any(tmp_path):
    rows = [GOOD, {"text": "呼叫李明", "label": "call"}, {"text": "下雨吗", "label": "weather"}, {"text": "你好"}]
    examples = read_dataset(write_rows(tmp_path / "a.jsonl", rows)).examples
    assert [example.knows_entities for example in examples] == [True, False, True, False]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"slots": "张伟"}, "slots must be a list"),
        ({"slots": [{"label": "contact"}]}, "slots must be a list"),
        ({"slots": [{"label": "contact", "value": ""}]}, "both a label and a value"),
        ({"hypotheses": "你好"}, "hypotheses must be a list"),
        ({"hypotheses": [{"text": "你好", "score": "high"}]}, "hypotheses must be a list"),
        ({"hypotheses": [{"text": "你好", "score": -1}, "您好"]}, "every hypothesis has a score"),
        ({"hypotheses": ["你好"] * 101}, "the limit is 100"),
        ({"label": ["a", "b"]}, "several labels"),
        ({"transcript": ["a"]}, "several values"),
    ],
)
def test_a_malformed_row_is_named_before_training(tmp_path, fields, message):
    data = write_rows(tmp_path / "a.jsonl", [GOOD, GOOD, GOOD | fields])
    with pytest.raises(tongyin.TongyinError, match=f"a.jsonl, line 3: .*{message}"):
        tongyin.train(data, tmp_path / "out", base=tmp_path / "none")
