import re

import pytest
from samples import INTENTS, write, write_intents

import tongyin


def test_models_read_the_same_noise_and_gains_are_paired(plain_classifier, intents):
    result = tongyin.evaluate({"a": plain_classifier, "b": plain_classifier}, intents, noise=0.6)
    first, second = result.scores
    accuracy = first.metrics["accuracy"]
    assert accuracy.low < accuracy.value < accuracy.high
    assert first.metrics == second.metrics
    assert first.gain is None
    assert second.gain.value == 0
    assert -second.gain.low == second.gain.high < 0.2
    assert result.verdict == "The data cannot tell whether b or a is better."
    assert (result.changes, result.is_worse) == ([], False)
    assert first.changed == pytest.approx(0.6, abs=0.1)


def test_noise_that_a_model_trained_on_is_pointed_out(classifier, intents, tmp_path):
    assert "also used to train" in tongyin.evaluate(classifier, intents, noise=0.2).notes[0]
    listed = tongyin.evaluate(classifier, intents, noise=1, confusions=write(tmp_path / "list", "雨 鱼\n"))
    assert listed.notes == []
    assert listed.scores[0].changed == 5 / sum(len(text) for text, _ in INTENTS)


def test_the_report_is_self_contained_and_text_stays_text(plain_classifier, tmp_path):
    rows = [(f"{text}<b>", label) for text, label in INTENTS] + [("你好", "<script>")]
    data, report = write_intents(tmp_path / "test.csv", rows), tmp_path / "new" / "report.html"
    tongyin.evaluate({"<i>$x$": plain_classifier}, data, noise=[0, 0.9], report=report)
    page = report.read_text()
    assert all(part in page for part in ("<svg", "<mark>", "&lt;script&gt;", "&lt;b&gt;", "&lt;i&gt;$x$"))
    assert not re.search(r'<script|<b>|<i>|<link|src=|href="[^#]', page)


def test_an_entity_report_names_the_entities(tagger, tagged, tmp_path):
    result = tongyin.evaluate(tagger, tagged, noise=[0, 1], errors="insert", report=tmp_path / "report.html")
    assert result.scores[0].metrics["f1"].value == 1
    assert re.search(r">\w+ LOC</td>", (tmp_path / "report.html").read_text())


def test_models_and_data_must_fit_together(classifier, tagger, intents, tmp_path):
    with pytest.raises(tongyin.TongyinError, match="share a task"):
        tongyin.evaluate([classifier, tagger], intents)
    with pytest.raises(tongyin.TongyinError, match=r"line 2.*has no label '0'"):
        tongyin.evaluate(classifier, write_intents(tmp_path / "other.csv", [("下雨", "0")]))
