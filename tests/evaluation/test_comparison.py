"""One model against another: the gate for a release, and figures and advice that can be trusted."""

import json

import pytest
from logged import HOTWORDS, LOGS
from samples import INTENTS, write_intents

import tongyin
from tongyin.evaluation.advice import scope_tradeoff
from tongyin.tasks.classify import Classification
from tongyin.tasks.examples import Example

MUSIC = sum(label == "music" for _, label in INTENTS)


@pytest.fixture(scope="module")
def spoilt(train_once, tmp_path_factory):
    """It calls all music weather."""
    rows = [(text, "weather" if label == "music" else label) for text, label in INTENTS]
    data = write_intents(tmp_path_factory.mktemp("data") / "spoilt.csv", rows)
    return train_once("spoilt", data, dev=data, plain=True)


def test_the_gate_fails_a_loss_and_lists_what_broke(command, plain_classifier, spoilt, intents, tmp_path):
    options = "--data", intents, "--noise", "0", "--fail-if-worse"
    status, out = command("evaluate", plain_classifier, spoilt, *options, "--report", tmp_path / "report.html")
    assert status == 3
    assert all(part in out for part in (f"broke {MUSIC}", "music → weather", "is worse than"))
    assert f"it broke {MUSIC} and mended 0" in (tmp_path / "report.html").read_text(encoding="utf-8")
    status, out = command("evaluate", spoilt, plain_classifier, *options, "--json")
    found = json.loads(out)
    assert (status, found["is_worse"], [each["is_mended"] for each in found["changes"]]) == (0, False, [True] * MUSIC)
    assert "is better than" in found["verdict"]
    assert "two models" in command("evaluate", spoilt, *options)[0]


def test_an_interval_has_a_width_even_if_every_row_is_right(plain_classifier):
    rows = [{"text": text, "label": label} for text, label in INTENTS[:3]]
    result = tongyin.evaluate(plain_classifier, rows, noise=0)
    accuracy = result.scores[0].metrics["accuracy"]
    assert (accuracy.value, accuracy.high, accuracy.low) == (1, 1, pytest.approx(0.44, abs=0.01))
    assert "3 examples are few" in result.warnings[0]


def test_lists_that_differ_are_pointed_out(assistant, tmp_path):
    models = {"bare": assistant, "listed": tongyin.export(assistant, tmp_path / "listed", hotwords=HOTWORDS).path}
    result = tongyin.evaluate(models, LOGS[:8], report=tmp_path / "report.html")
    assert result.hotwords == {"bare": 0, "listed": len(HOTWORDS)}
    assert "hot words differ" in result.warnings[-1]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("none for bare", "Right intents", "F1 by intent", "F1 by slot"))
    assert "hot words differ" not in tongyin.evaluate(models, LOGS[:8], hotwords=HOTWORDS).warnings[-1]


def test_a_time_is_never_advised_as_a_name(assistant):
    row = {
        "text": "呼叫下午是点半",
        "transcript": "呼叫下午四点半",
        "label": "call",
        "slots": {"contact": "下午四点半"},
    }
    assert tongyin.evaluate(assistant, [row] * 3, hotwords=HOTWORDS).missed_names == {}


def test_no_lower_threshold_beats_the_suggested_one():
    chances = {"a": [0.4, *[0.9] * 30], "out_of_scope": [0.1, 0.2]}
    rows = [(label, chance) for label, own in chances.items() for chance in own]
    examples = [Example("好", label=label) for label, _ in rows]
    results = [Classification("好", "a", 1, {}, in_scope=chance) for _, chance in rows]
    suggested = scope_tradeoff(examples, results, ["a"]).suggested
    assert (suggested.passed, suggested.turned_away) == (1, 1)


def test_the_report_says_when_it_shows_only_some_flips(plain_classifier, intents, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.evaluation.trials.SHOWN", 2)
    tongyin.evaluate(plain_classifier, intents, noise=[0, 1], report=tmp_path / "report.html")
    assert "2 of these" in (tmp_path / "report.html").read_text(encoding="utf-8")
