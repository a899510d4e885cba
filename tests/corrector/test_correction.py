import json
import os
import pty
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.ranking import Reading
from tongyin.corrector.scorer import Scorer
from tongyin.corrector.weights import Weights
from tongyin.inference.loading import open_corrector
from tongyin.tasks.correct import CorrectionTally, Edit, correction_of, differences, with_changes
from tongyin.tasks.examples import Example
from tongyin.text.script import HAN_RUN
from tongyin.training.corrector.weight_fitting import Case, changing_at_most, fitted, refitted

SLIP = "开会讨乱", "开会讨论"


@pytest.fixture(scope="module")
def model(corrector):
    return tongyin.load(corrector)


@pytest.fixture(scope="module")
def reckless(base):
    """Random weights and no threshold: it edits wherever it may."""
    return tongyin.Model(*open_corrector(base, threshold=0, keep=["天汽", "汽很"]))


def edits(model, text):
    return [(e.start, e.end, e.original, e.replacement) for e in model.predict(text)[0].edits]


def test_an_edit_points_into_the_callers_text(model):
    assert edits(model, "明天 下午 开会讨伦") == [(9, 10, "伦", "论")]
    assert model.restore("🎉明天 下午 开会讨伦") == ["🎉明天 下午 开会讨论"]


def test_what_was_learnt_carries_over_to_other_sentences(train_once, tmp_path):
    slips = {"讨论": "讨伦", "天气很好": "天汽很好", "去图书馆": "去图馆", "开会": "开会"}
    openings = [
        day + hour + who for day in ("今天", "明天") for hour in ("", "下午") for who in ("", "我", "我们", "她说")
    ]
    pairs = [(opening + slips[meant], opening + meant) for opening in openings for meant in slips]
    unseen = pairs[20::9]
    rows = "".join(f"{written}\t{meant}\n" for written, meant in pairs if (written, meant) not in unseen)
    path = write(tmp_path / "pairs.tsv", "source\ttarget\n" + rows)
    model = tongyin.load(train_once("general corrector", path, dev=path, epochs=12))
    written, meant = map(list, zip(*unseen, strict=True))
    assert model.restore(written) == model.restore(meant) == meant


def test_right_text_and_empty_lines_pass_through(model):
    texts = ["她说“再等等……”——然后走了", "", "  ", "USB 3.0", "今天天气很好"]
    assert [(result.corrected, result.edits) for result in model.predict(texts)] == [(text, []) for text in texts]


def test_missing_and_extra_characters(model):
    assert edits(model, "我去图馆") == [(3, 3, "", "书")]
    assert model.restore("今天天气很很好") == ["今天天气很好"]


def test_a_text_longer_than_the_window_is_corrected_throughout(model):
    assert model.restore("明天下午开会讨伦。" * 12) == ["明天下午开会讨论。" * 12]


@given(st.text("今天汽很好讨伦图馆三四國們 a1，。“…🎉𠮶\u200b\ufe00[]\n", max_size=60))
def test_edits_give_the_corrected_text_and_touch_only_chinese(reckless, text):
    (result,) = reckless.predict(text)
    rebuilt = text
    for edit in reversed(result.edits):
        assert text[edit.start : edit.end] == edit.original != edit.replacement
        assert 0 <= edit.score <= 1
        rebuilt = rebuilt[: edit.start] + edit.replacement + rebuilt[edit.end :]
    assert rebuilt == result.corrected
    assert HAN_RUN.sub("", rebuilt) == HAN_RUN.sub("", text)


def test_an_interjection_is_not_suspected_of_being_extra(base):
    _, corrector = corrector_parts(base, threshold=0)
    (passages,) = corrector.passages(["我们啊去的学校呢"])
    candidates = Reading(list(passages), corrector.generator, corrector.config.weights).candidates()
    assert {candidate.written for candidate in candidates if candidate.kind == "extra"} == set("我们去的学校")


def test_kept_terms_are_never_touched(base, reckless):
    texts = [f"{before}天汽汽很{after}" for before in "今明这每" for after in ("好", "大", "冷")]
    assert all("天汽汽很" in text for text in reckless.restore(texts))
    assert not all("天汽汽很" in text for text in tongyin.Model(*open_corrector(base, threshold=0)).restore(texts))


def test_a_kept_term_is_not_respelt(corrector):
    assert tongyin.Model(*open_corrector(corrector)).restore(["明天下午开会讨伦"]) == ["明天下午开会讨论"]
    assert tongyin.Model(*open_corrector(corrector, keep=["讨伦"])).restore(["明天下午开会讨伦"]) == [
        "明天下午开会讨伦"
    ]


def test_a_higher_threshold_gives_a_subset(corrector):
    texts = ["明天下午开会讨伦", "今天天汽很好", "我去图馆", "今天天气很很好"]
    usual = [edit for result in tongyin.correct(texts, model=corrector) for edit in result.edits]
    best = max(edit.score for edit in usual)
    strict = [edit for result in tongyin.correct(texts, model=corrector, threshold=best) for edit in result.edits]
    assert strict == [edit for edit in usual if edit.score == best] != usual


def test_hot_words_attract_what_sounds_like_them_in_the_script_of_the_text(base):
    texts = ["请找章三风", "請找章三風", "请找张三丰", "这个方向"]
    results = tongyin.correct(texts, model=base, hotwords=["张三丰", "芳香"], threshold=0.9)
    assert [result.corrected for result in results] == ["请找张三丰", "請找張三丰", "请找张三丰", "这个方向"]
    assert [(edit.start, edit.original) for edit in results[0].edits] == [(2, "章"), (4, "风")]


def test_traditional_text_stays_traditional(model):
    assert model.restore("明天下午開會討倫") == ["明天下午開會討論"]


def test_a_model_with_no_language_model_head_says_so(classifier, base, tmp_path):
    from transformers import BertModel

    BertModel.from_pretrained(base).save_pretrained(tmp_path)
    write(tmp_path / "vocab.txt", (base / "vocab.txt").read_text())
    for folder in (classifier, tmp_path):
        with pytest.raises(TongyinError, match="no language-model head"):
            tongyin.correct("你好", model=folder)


def test_the_command_streams_a_file(command, corrector, tmp_path):
    texts = write(tmp_path / "in.txt", "开会讨伦\n\n今天天汽很好\n")
    keep = write(tmp_path / "keep.txt", "天汽\n")
    arguments = "correct", "--input", texts, "--model", corrector, "--keep", keep
    assert command(*arguments) == (0, "开会讨论\n\n今天天汽很好\n")
    first = json.loads(command(*arguments, "--json")[1].splitlines()[0])
    assert list(first) == ["text", "corrected", "edits"]
    assert list(first["edits"][0]) == ["start", "end", "original", "replacement", "score", "alternatives"]


def test_a_terminal_shows_edits_in_colour(corrector):
    reader, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "tongyin", "correct", "开会讨伦", "--model", corrector]
    subprocess.run(arguments, stdout=terminal, check=True, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""})
    assert re.search(r"\x1b\[[\d;]*31m\[伦\].*\x1b\[[\d;]*32m论", os.read(reader, 1000).decode())


def test_training_on_clean_text_makes_its_own_errors(train_tiny, tmp_path):
    text = write(tmp_path / "clean.txt", "明天下午开会讨论\n今天天气很好\n" * 16)
    (result,) = tongyin.correct("今天天汽很好", model=train_tiny(text, task="correct", epochs=30), threshold=0.6)
    assert result.corrected == "今天天气很好"
    with pytest.raises(TongyinError, match="no errors"):
        train_tiny(text, task="correct", plain=True)


def test_by_default_training_leaves_bert_alone_and_learns_the_slips(base, tmp_path):
    openings = [day + who for day in ("今天", "明天", "下午", "") for who in ("", "我", "我们", "她说", "去图书馆")]
    rows = [{"source": opening + text, "target": opening + "开会讨论"} for opening in openings for text in SLIP]
    trained = tongyin.train(rows, tmp_path / "model", base=base)
    assert trained.restore([f"今天下午{text}" for text in SLIP]) == ["今天下午开会讨论"] * 2
    assert tongyin.correct("今天下午开会讨乱", model=base)[0].corrected != "今天下午开会讨论"
    saved, original = (load_file(folder / "model.safetensors") for folder in (tmp_path / "model", base))
    assert all((saved[name] == original[name]).all() for name in original if "encoder" in name)
    assert "epochs" not in trained.training


def test_a_fine_tuned_corrector_is_cautious_where_few_rows_could_show_its_harm(corrector):
    assert open_corrector(corrector)[1].config.weights.thresholds["missing"] == 0.95


def test_a_plain_corrector_writes_its_likeliest_character(train_tiny, pairs):
    assert tongyin.load(train_tiny(pairs, plain=True)).restore("明天下午开会讨伦") == ["明天下午开会讨论"]


def test_evaluate_scores_a_corrector_against_its_base(base, corrector, pairs, tmp_path):
    result = tongyin.evaluate({"base": base, "trained": corrector}, pairs, report=tmp_path / "report.html")
    assert (result.metric, result.rates) == ("sentence_f1", [0])
    assert result.score("trained").gain.low > 0.5
    assert "Lenient sentence F1" in (tmp_path / "report.html").read_text()


def test_the_strict_and_the_lenient_metric():
    rows = [("以经", "已经", "已经"), ("在见", "再见", "载见"), ("你好", "你好", "你好"), ("图馆", "图书馆", "图馆")]

    def scores(rows, *metrics):
        pairs = [Example(source, label=gold) for source, gold, _ in rows]
        tally = CorrectionTally.of(pairs, [differences(source, predicted) for source, _, predicted in rows])
        return [tally.score(metric) for metric in metrics]

    assert scores(rows[:2], "sentence_precision", "sentence_recall", "lenient_sentence_f1") == [0.5, 0.5, 2 / 3]
    assert scores(rows, "character_f1", "character_error_rate_before", "character_error_rate") == [0.4, 3 / 9, 2 / 9]
    assert scores([*rows, ("再见", "再见", "在见")], "right_sentences_changed") == [0.5]


@given(st.text("图书馆", max_size=8), st.text("图书馆", max_size=8))
def test_differences_turn_the_source_into_the_target(source, target):
    assert with_changes(source, differences(source, target)) == target


def test_scores_that_are_too_high_on_held_out_rows_are_lowered_and_nothing_else_changes():
    weights = Weights.default("typed", "cmn")
    before = weights.ranker["wrong"] = Scorer({"base": 1, "gain": 1}, {"base": [0], "gain": [1]}, [1])
    half_right = [Case("wrong", {"base": 1, "gain": at % 3}, at % 2 == 0) for at in range(600)]
    after = refitted(weights, "ranker", half_right, 1, only=["base"]).ranker["wrong"]
    assert after.linear["base"] == pytest.approx(-2, abs=0.05)
    assert after.linear | {"base": 0} == before.linear | {"base": 0}
    assert after.hidden == before.hidden


def test_hidden_units_learn_what_no_sum_of_features_can():
    rows = [{"base": 1, "one": 100 * one, "other": other} for one in (0, 1) for other in (0, 1)]
    wanted = [False, True, True, False]
    cases = [Case("wrong", row, right, 200) for row, right in zip(rows, wanted, strict=True)]
    assert (fitted(Scorer({}), cases, 1, new_units=8).log_odds(rows) > 0).tolist() == wanted
    assert fitted(Scorer({}), cases, 1).log_odds(rows) == pytest.approx(0, abs=0.01)


def test_a_feature_that_all_candidates_share_is_folded_into_the_bias():
    scorer = Scorer({"base": 1, "speech": -2, "gain": 3}, {"base": [0.5], "speech": [1], "gain": [-1]}, [2])
    folded = scorer.given({"speech": 1})
    assert folded.log_odds([{"base": 1, "gain": 1}]) == scorer.log_odds([{"base": 1, "gain": 1, "speech": 1}]) == 3


def test_the_thresholds_rise_until_few_enough_right_sentences_change():
    weights = Weights.default("typed", "cmn")
    results = [correction_of("天气", [Edit(1, 2, "气", "汽", score)]) for score in (0.93, 0.85, 0.8)]
    raised = changing_at_most(1, weights, results)
    assert set(raised.thresholds.values()) == {0.86}
    assert changing_at_most(3, weights, results) == weights
