"""One model for intent and slots, trained from logs."""

import json

import pytest
from logged import HOTWORDS, LOGS, write_rows

import tongyin


@pytest.fixture(scope="module")
def model(assistant):
    return tongyin.load(assistant)


def answer(result):
    return result.label, [(entity.label, entity.restored) for entity in result.entities]


def test_one_call_gives_the_intent_and_slots_with_ids(model):
    (result,) = model.predict("导航到红桥机场", hotwords=HOTWORDS)
    assert (model.task, model.labels) == ("nlu", ["call", "navigate", "weather"])
    assert list(result.to_dict()) == [
        "text",
        "label",
        "score",
        "scores",
        "entities",
        "in_scope",
        "commands",
        "confidence",
        "reason",
        "unexplained",
        "suggestions",
    ]
    (entity,) = result.entities
    assert (result.label, entity.start, entity.end, entity.restored) == ("navigate", 3, 7, "虹桥机场")
    assert entity.match.id == "p0"
    assert model.predict("明天会下雨吗")[0].entities == []


def test_a_word_that_the_recogniser_keeps_dropping_is_given_back(model):
    assert answer(model.predict("选一个")[0]) == ("navigate", [("rank", "第一个")])
    assert model.predict("选一个", hotwords=[{"name": "第一个", "id": "1"}])[0].entities[0].match.id == "1"


@pytest.mark.parametrize("written", ["我要去三号门。", "我 要 去 三 号 门", "我要去，三號門！", "我要去3号门"])
def test_a_recognisers_habits_change_nothing(model, written, fp32):
    (plain,), (result,) = model.predict("我要去三号门"), model.predict(written)
    assert (result.scores, result.in_scope) == (plain.scores, plain.in_scope)
    (entity,) = result.entities
    assert (entity.text, entity.score) == (written[entity.start : entity.end], plain.entities[0].score)
    assert entity.text.replace(" ", "") in ("三号门", "三號門", "3号门")


def test_a_list_of_one_is_the_text_alone(model):
    text = "打电话给章伟"
    rows = [{"text": text, "hypotheses": each} for each in ([], [text], [{"text": text, "score": -3.0}])]
    for row in [*rows, {"hypotheses": [text]}]:
        assert model.predict([row]) == model.predict(text)


def test_other_hypotheses_outvote_the_first_by_their_scores(model):
    def heard(score):
        others = [{"text": text, "score": score} for text in ("导航到虹桥机场", "我要去虹桥机场", "虹桥机场怎么走")]
        return model.predict([{"text": "有没有大风", "hypotheses": [{"text": "有没有大风", "score": 0}, *others]}])[0]

    assert (heard(-0.1).label, heard(-9).label) == ("navigate", "weather")
    assert heard(-0.1).text == "有没有大风"


def test_hypotheses_agree_on_a_name_at_the_texts_own_offsets(model):
    row = {"text": "呼叫王伟", "hypotheses": ["呼叫王伟", "打电话给张伟", "呼叫张伟", "呼叫章伟"]}
    ((alone,), (entity,)) = (result.entities for result in model.predict(["呼叫王伟", row], hotwords=HOTWORDS))
    assert alone.match is None
    assert (entity.start, entity.end, entity.text, entity.candidates[0].id) == (2, 4, "王伟", "c0")


def test_unfamiliar_and_empty_texts_are_out_of_scope(model):
    known = model.predict([row["text"] for row in LOGS])
    unknown = model.predict(["股票涨了多少", "讲个笑话", "把灯关掉", "一加一等于几", "红烧肉做法"])
    assert sum(result.in_scope > 0.5 for result in known) >= 0.95 * len(known)
    assert max(result.in_scope for result in unknown) < min(result.in_scope for result in known)
    assert min(result.in_scope for result in unknown) < 0.5
    assert not any(result.commands for result in unknown)
    assert model.predict("。")[0].in_scope == 0


def test_examples_of_what_is_out_of_scope_are_used(train_tiny):
    rows = [{"text": row["text"], "label": row["label"].replace("weather", "out_of_scope")} for row in LOGS]
    weather, call = tongyin.load(train_tiny(rows, plain=True)).predict(["明天会下雨吗", "呼叫张伟"])
    assert weather.in_scope < 0.2 < 0.5 < call.in_scope


def test_a_text_of_several_windows_has_one_label_and_ordered_entities(model):
    (result,) = model.predict("导航到虹桥机场" * 12)
    edges = [edge for entity in result.entities for edge in (entity.start, entity.end)]
    assert result.label == "navigate"
    assert edges == sorted(edges)
    assert edges[-1] > 64


def test_slots_that_cannot_be_placed_are_counted_and_shown(train_tiny, tmp_path, caplog):
    lost = {"text": "导航到", "transcript": "导航到虹桥机场", "label": "navigate", "slots": {"destination": "虹桥机场"}}
    partial = [{"text": "呼叫李名", "transcript": "呼叫李明"}, {"text": "", "transcript": "呼叫王芳", "label": "call"}]
    data = write_rows(tmp_path / "logs.jsonl", [lost, *partial, *LOGS[:8], *LOGS[24:32]])
    assert tongyin.load(train_tiny(data, epochs=1, plain=True)).training["unplaced_slots"] == 1
    assert "1 of 17 slots could not be placed" in caplog.text
    assert "logs.jsonl, line 1: '虹桥机场' (destination) in '导航到'" in caplog.text


def test_an_export_and_a_student_answer_alike(assistant, model, logs, tmp_path):
    texts = [row["text"] for row in LOGS[::5]]
    exported = tongyin.load(tongyin.export(assistant, tmp_path / "export", data=logs).path).predict(texts)
    student = tongyin.distill(assistant, logs, tmp_path / "student", layers=1, epochs=40).predict(texts)
    assert list(map(answer, exported)) == list(map(answer, model.predict(texts)))
    assert min(result.in_scope for result in exported) > 0.1
    assert list(map(answer, student)) == list(map(answer, exported))
    assert sorted(result.in_scope for result in student)[len(texts) // 2] > 0.5


def test_the_command_reads_hypotheses_and_hot_words(assistant, command, tmp_path):
    names = write_rows(tmp_path / "names.jsonl", HOTWORDS)
    rows = write_rows(tmp_path / "in.jsonl", [{"text": "呼叫章伟", "hypotheses": ["呼叫章伟", "呼叫张伟"]}])
    _, printed = command("predict", assistant, "--input", rows, "--hotwords", names, "--json")
    assert json.loads(printed)["entities"][0]["match"]["id"] == "c0"
    _, printed = command("predict", assistant, "呼叫章伟", "--hotwords", names)
    assert printed.split("\t")[1::2] == ["call", "章伟→张伟 (contact, 2-4, id c0)\n"]
