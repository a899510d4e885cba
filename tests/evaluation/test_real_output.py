import re

from logged import HOTWORDS, LOGS

import tongyin

SAID = "呼叫张芳"
NEW_NAME = {"text": "呼叫章方", "transcript": SAID, "label": "call", "slots": {"contact": "张芳"}}


def test_transcripts_stand_beside_recogniser_output_and_the_missing_names_are_listed(assistant, tmp_path):
    rows = [*LOGS[:40:2], *[NEW_NAME] * 4]
    result = tongyin.evaluate({"m": assistant}, rows, hotwords=HOTWORDS, report=tmp_path / "report.html")
    ((said,), (heard,)) = result.transcript_scores, result.scores
    assert result.metric == "command_accuracy"
    assert list(heard.metrics) == ["command_accuracy", "request_accuracy", "accuracy", "value_f1"]
    assert (said.metrics["request_accuracy"].value, heard.metrics["request_accuracy"].value) == (1, 20 / 24)
    (name,) = result.missed_names["m"]
    assert (name.name, name.count, name.heard, name.listed, name.helps) == ("张芳", 4, ["章方"], False, True)
    assert [(each.said, each.heard, each.count) for each in result.confusions["m"]] == [("张芳", "章方", 4)]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search("Transcripts.*Recogniser output.*Names that cost most.*张芳.*章方", page, re.DOTALL)

    mended = tongyin.evaluate(assistant, rows, hotwords=[*HOTWORDS, "张芳"])
    assert (mended.scores[0].metrics["value_f1"].value, mended.missed_names) == (1, {})
    assert list(mended.to_pandas()["text"]) == ["Transcripts", "Recogniser output"]


def test_rows_count_only_for_what_they_say(assistant):
    rows = [{"text": "呼叫张伟", "slots": {"contact": "张伟"}}, {"text": "导航到虹桥机场", "label": "navigate"}]
    rows += [{"text": "我要去人民广场", "label": "navigate", "slots": {"destination": "人民广场"}}, {"text": "呼叫"}]
    assert {each.value for each in tongyin.evaluate(assistant, rows, noise=0).scores[0].metrics.values()} == {1}


def test_the_scope_threshold_passes_known_requests_and_counts_the_others(assistant, tmp_path):
    others = [{"text": text, "label": "stock"} for text in ("股票涨了多少", "大盘行情", "买进一百股")]
    others[0]["label"] = "out_of_scope"
    result = tongyin.evaluate({"m": assistant}, LOGS + others, report=tmp_path / "report.html")
    scope = result.scope["m"]
    assert (result.examples, scope.inside, scope.outside) == (len(LOGS) + 2, len(LOGS), 3)
    assert scope.suggested.passed >= 0.95
    assert scope.suggested.turned_away >= 2 / 3
    assert [point.passed for point in scope.points] == sorted((point.passed for point in scope.points), reverse=True)
    assert "suggested</th>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_correctors_report_speaks_of_edits(corrector, tmp_path):
    tongyin.evaluate(corrector, [{"source": "今天天气很好", "target": "今天天器很好"}], report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "气 → 器" in page
    assert "entities" not in page
