"""What the report says: only advice that it has, the values that were scored, and where two models differ."""

import re

import pytest

import tongyin
from tongyin.evaluation.report import write_report
from tongyin.evaluation.results import Change, Estimate, Evaluation, Score
from tongyin.io.outputs import Output

TEMPLATES = {
    "language": "zh-CN",
    "intents": {
        "timer": {"data": [{"sentences": ["设置一个叫{title}的计时器"]}]},
        "cool": {"data": [{"sentences": ["冰箱调到{degrees}度"]}]},
        "open": {"data": [{"sentences": ["打开{kind}"], "slots": {"domain": "cover"}}]},
    },
    "lists": {
        "title": {"wildcard": True},
        "degrees": {"range": {"from": -30, "to": 30}},
        "kind": {"values": [{"in": "窗帘", "out": "curtain"}]},
    },
}


def words_of(page):
    return " ".join(re.sub("<[^>]*>|&nbsp;", " ", page.read_text(encoding="utf-8")).split())


def test_a_name_that_no_list_can_mend_gets_the_reason_and_no_advice(tmp_path):
    row = {"text": "设置一个叫主面的计时器", "transcript": "设置一个叫煮面的计时器", "label": "timer"}
    rows = [row | {"slots": {"title": "煮面"}}] * 10
    result = tongyin.evaluate({"m": tongyin.load(TEMPLATES)}, rows, report=tmp_path / "report.html")
    (name,) = result.missed_names["m"]
    assert (name.name, name.count, name.helps) == ("煮面", 10, False)
    page = words_of(tmp_path / "report.html")
    assert all(part in page for part in ("Listing it was tried, and mended no row", "takes free text"))
    assert "mended some rows" not in page


@pytest.mark.parametrize(
    ("text", "label", "slots", "answer"),
    [
        ("冰箱调到零下二十度", "cool", {"degrees": -20}, "cool: -20 degrees"),
        ("冰箱调到零下二十度", "cool", {"degrees": "零下二十"}, "cool: 零下二十 degrees"),
        ("打开窗帘", "open", {"kind": "curtain", "domain": "cover"}, "open: curtain kind, cover domain"),
    ],
)
def test_an_answer_shows_the_value_that_was_scored(text, label, slots, answer):
    other = TEMPLATES | {"intents": {label: {"data": [{"sentences": ["你好{title}"]}]}}}
    models = {"other": tongyin.load(other), "m": tongyin.load(TEMPLATES)}
    (change,) = tongyin.evaluate(models, [{"text": text, "label": label, "slots": slots}], noise=0).changes
    assert (change.is_mended, change.after) == (True, answer)
    assert "no command" in change.before


def test_a_wrong_value_is_shown_beside_its_words(tmp_path):
    row = {"text": "冰箱调到二十度", "transcript": "冰箱调到零下二十度", "label": "cool", "slots": {"degrees": -20}}
    tongyin.evaluate(tongyin.load(TEMPLATES), [row], report=tmp_path / "report.html")
    assert "✗ cool: 20 (二十) degrees" in words_of(tmp_path / "report.html")


def test_a_gain_under_noise_comes_first_with_its_size_and_with_rows_of_both_kinds(tmp_path):
    def score(model, noise, gain):
        interval = None if gain is None else Estimate(gain, gain - 0.02, gain + 0.02)
        return Score(model, noise, noise, {"accuracy": Estimate(0.5 + (gain or 0), 0.4, 0.7)}, interval, {})

    def changes(condition, is_mended, count, text):
        return [Change("new", condition, is_mended, line, text, "a", "b", "c") for line in range(count)]

    scores = [score("old", 0, None), score("new", 0, 0), score("old", 0.2, None), score("new", 0.2, 0.125)]
    rows = changes("No noise", False, 1, "平局") + changes("20% noise", False, 25, "坏了")
    evaluation = Evaluation(
        "classify", "data", 200, "accuracy", {}, [], scores, changes=rows + changes("20% noise", True, 50, "好了")
    )
    verdict = "new is better than old with 20% noise (by 12.5 points); elsewhere the data cannot tell."
    assert evaluation.verdict == verdict
    write_report(Output(tmp_path / "report.html"), evaluation, [])
    in_order = r"with 20% noise .*broke 25 and mended 50.*\+12.5 points.*坏了.*好了.*with no noise.*平局"
    assert re.search(in_order, words_of(tmp_path / "report.html"))
