"""The exports of annotation tools are read as they are."""

import csv
import json

import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.tasks.datasets import read_dataset, read_inputs

PLACE = {"start": 1, "end": 3, "text": "北京", "labels": ["LOC"]}
TAGGED = [("去北京", ((1, 3, "LOC"),)), ("你好", ())]
CLASSIFIED = [("去北京", "go"), ("你好", "hi")]


def saved(path, rows):
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, sorted({name for row in rows for name in row}), quoting=csv.QUOTE_NONNUMERIC)
            writer.writeheader()
            for row in rows:
                writer.writerow({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()})
        return path
    return write(path, json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))


def answers(path, field, **options):
    dataset = read_dataset(path, **options)
    return dataset.task.name, [(example.text, getattr(example, field)) for example in dataset.examples]


def task(text, *results, **annotation):
    annotations = [{"id": 1, "completed_by": 1, "result": list(results), **annotation}]
    return {"id": 1, "data": {"text": text, "source": "app"}, "annotations": annotations, "predictions": []}


def chosen(*choices):
    return {"from_name": "sentiment", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}


def marked(value):
    return {"from_name": "ner", "to_name": "text", "type": "labels", "value": value}


def flat(text, **answer):
    return {"text": text, "id": 1, **answer, "annotator": 1, "annotation_id": 1, "created_at": "", "lead_time": 2.5}


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a.jsonl", [{"id": 1, "text": "去北京", "label": [[1, 3, "LOC"]]}, {"id": 2, "text": "你好", "label": []}]),
        ("a.jsonl", [{"data": "去北京", "labels": [[1, 3, "LOC"]]}, {"data": "你好", "labels": []}]),
        ("a.jsonl", [{"text": "去北京", "entities": [{"id": 4, "label": "LOC", "start_offset": 1, "end_offset": 3}]},
                     {"text": "你好", "entities": [], "relations": []}]),
        ("a.json", [task("去北京", marked(PLACE), {"type": "relation"}), task("你好"), task("略", was_cancelled=True)]),
        ("a.json", [flat("去北京", label=[PLACE]), flat("你好"), {"text": "略", "id": 3}]),
        ("a.csv", [flat("去北京", ner=[PLACE]), flat("你好"), {"text": "略", "id": 3}]),
        ("a.jsonl", [{"tokens": ["去", "北京"], "ner_tags": ["O", "B-LOC"]}, {"tokens": ["你好"], "ner_tags": ["O"]}]),
        ("a.csv", [{"tokens": list("去北京"), "labels": ["O", "B-LOC", "I-LOC"]},
                   {"tokens": list("你好"), "labels": ["O", "O"]}]),
    ],
)  # fmt: skip
def test_entities_are_read_as_exported_and_follow_their_noise(tmp_path, name, rows):
    path = saved(tmp_path / name, rows)
    assert answers(path, "spans") == ("ner", TAGGED)
    assert [example.text for example in read_inputs(path)][:2] == ["去北京", "你好"]
    tongyin.noise(path, tmp_path / f"noisy-{name}", rate=1, errors="insert")
    noisy = read_dataset(tmp_path / f"noisy-{name}").examples[0]
    assert len(noisy.text) == 6 and noisy.text[noisy.spans[0].start] == "北"


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a.jsonl", [{"text": "去北京", "label": ["go"]}, {"text": "略", "label": []},
                     {"text": "你好", "label": ["hi"]}]),
        ("a.json", [task("去北京", chosen("go")), task("你好", chosen("hi")), {"id": 3, "data": {"text": "略"}}]),
        ("a.json", [flat("去北京", sentiment="go"), flat("你好", sentiment="hi")]),
        ("a.csv", [flat("去北京", sentiment="go"), flat("略"), flat("你好", sentiment="hi")]),
    ],
)  # fmt: skip
def test_single_classes_make_a_classifier(tmp_path, name, rows):
    assert answers(saved(tmp_path / name, rows), "label") == ("classify", CLASSIFIED)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("a.jsonl", [{"text": "去北京", "label": ["go", "hi"]}, {"text": "你好", "label": ["hi"]}]),
        ("a.csv", [{"text": "去北京", "label": "['go' 'hi']"}, {"text": "你好", "label": "['hi']"}]),
        ("a.csv", [{"id": 1, "text": "去北京", "label": "go#hi", "Comments": []}, {"text": "你好", "label": "hi"}]),
        ("a.json", [task("去北京", chosen("go", "hi")), task("你好", chosen("hi"))]),
        ("a.csv", [flat("去北京", topic={"choices": ["go", "hi"]}), flat("你好", topic="hi")]),
    ],
)
def test_lists_of_classes_are_several_labels(tmp_path, name, rows):
    assert answers(saved(tmp_path / name, rows), "labels")[1] == [("去北京", ("go", "hi")), ("你好", ("hi",))]


@pytest.mark.parametrize(
    "rows",
    [
        [task("去北京", chosen("go"), marked(PLACE)), task("你好", chosen("hi"))],
        [{"text": "去北京", "cats": ["go"], "entities": [[1, 3, "LOC"]]},
         {"text": "你好", "cats": ["hi"], "entities": []}],
    ],
)  # fmt: skip
def test_intents_and_entities_are_read_together(tmp_path, rows):
    path = saved(tmp_path / "a.json", rows)
    assert (answers(path, "label"), answers(path, "spans")) == (("nlu", CLASSIFIED), ("nlu", TAGGED))


def test_offsets_are_checked_against_what_they_quote(tmp_path):
    in_a_browser = {**PLACE, "start": 3, "end": 5}
    path = saved(tmp_path / "a.json", [task("🎉去北京", marked(in_a_browser))])
    assert answers(path, "spans")[1] == [("🎉去北京", ((2, 4, "LOC"),))]
    with pytest.raises(TongyinError, match="row 2: the entity at 1-3 covers '去北', not '北京'"):
        read_dataset(saved(path, [task("去北京", marked(PLACE)), task("我去北京", marked(PLACE))]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([flat("好", mood="a", topic="b")], "--columns label=NAME"),
        ([{"text": "好", "label": "a"}, {"text": "坏", "label": ["a", "b"]}], "line 2: label holds several values"),
        ([{"text": "好", "label": {"a": 1}}, {"text": "坏", "label": {"b": 1}}], "line 1: .* which is no class"),
        ([{"tokens": ["北", "京"], "ner_tags": [1, 2]}], "line 1: ner_tags holds '1'.*ClassLabel"),
        ([{"tokens": ["北", "京"], "ner_tags": ["O"]}], "line 1: .* each of the 2 tokens"),
        ([{"data": {"text": "好"}, "annotations": [3]}], "line 1: this is not a task"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, rows, message):
    with pytest.raises(TongyinError, match=message):
        read_dataset(saved(tmp_path / "a.jsonl", rows))


RASA = """version: "3.1"
nlu:
- intent: yes
  examples: |
    - 好的
- synonym: 北京
  examples: |
    - 帝都
- intent: go
  examples: |
    - 去[北京](city)
    - 从[沪](city:上海)到[帝都]{"entity": "city", "value": "北京", "role": "to"}
- intent: 01
  examples:
  - text: |
      [虹桥][{"entity": "poi"}]机场[1]
    metadata: {sentiment: neutral}
"""


def test_rasa_gives_intents_and_entities(tmp_path, caplog):
    dataset = read_dataset(write(tmp_path / "nlu.yml", RASA))
    assert dataset.task.name == "nlu"
    assert [(e.line, e.text, e.label, e.spans) for e in dataset.examples] == [
        (5, "好的", "yes", ()),
        (11, "去北京", "go", ((1, 3, "city"),)),
        (12, "从沪到帝都", "go", ((1, 2, "city"), (3, 5, "city"))),
        (15, "虹桥机场[1]", "01", ((0, 2, "poi"),)),
    ]
    assert "line 12: an entity's role" in caplog.text


@pytest.mark.parametrize("broken", ["- 去[北京](city", '- 去[北京]{"role": "to"}', "去北京"])
def test_a_broken_rasa_example_is_named(tmp_path, broken):
    with pytest.raises(TongyinError, match=r"nlu\.yml, line 11"):
        read_dataset(write(tmp_path / "nlu.yml", RASA.replace("- 去[北京](city)", broken)))


@pytest.mark.parametrize("span", [[4, 6], [3, 5]])
def test_offsets_after_an_emoji_are_read_as_the_file_counts_them(tmp_path, span):
    path = saved(tmp_path / "a.jsonl", [{"text": "😀我在北京上班", "label": [[*span, "LOC"]]}])
    assert answers(path, "spans")[1] == [("😀我在北京上班", ((3, 5, "LOC"),))]


def test_offsets_that_fit_either_way_are_settled_by_a_quotation(tmp_path):
    rows = [{"text": "😀1，2，3", "label": [[3, 5, "A"]]}]
    with pytest.raises(TongyinError, match=r"line 1.*emoji.*Quote one"):
        answers(saved(tmp_path / "a.jsonl", rows), "spans")
    rows.append({"text": "😀去北京", "label": [{"start": 3, "end": 5, "label": "A", "text": "北京"}]})
    assert [spans for _, spans in answers(saved(tmp_path / "a.jsonl", rows), "spans")[1]] == [((2, 4, "A"),)] * 2
