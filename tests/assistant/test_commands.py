"""A model that was trained from templates."""

import json
import pickle
from dataclasses import replace
from datetime import datetime

import pytest
from fastapi.testclient import TestClient
from home import HOME, NAMES
from logged import LOGS, write_rows
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.exporting.agreement import template_sentences
from tongyin.inference.loading import load_parts
from tongyin.serving.routes import create_app
from tongyin.tasks.examples import Example

LIGHT = {"domain": "light"}


def commands(model, text, **options):
    return [(each.label, each.slots) for each in model.predict([text], **options)[0].commands]


@pytest.mark.parametrize(
    ("text", "label", "slots"),
    [
        ("打开客厅的灯", "on", {**LIGHT, "area": "客厅"}),
        ("打凯客听的登。", "on", {**LIGHT, "area": "客厅"}),
        ("劳驾，幫我關閉臥室的風扇吧", "off", {"area": "卧室", "name": "风扇"}),
        ("打开大门", "unlock", {"name": "大门"}),
        ("别忘了关灯", "off", LIGHT),
        ("温度调到二十六度半", "heat", {"temperature": 26.5}),
        ("空调改成26", "heat", {"temperature": 26}),
        ("温度调到二时六度", "heat", {"temperature": 26}),
        ("亮度调到50%", "light", {"level": 50}),
        ("亮度调到一半", "light", {"level": 50}),
        ("灯调到兰色", "light", {"color": "blue"}),
        ("半小时后提醒我不要迟到了", "remind", {"minutes": 30, "message": "不要迟到了"}),
        ("两小时后打开风扇", "later", {"hours": 2, "message": "打开风扇"}),
        ("5分钟后提醒我" + "早点回家吃饭" * 30, "remind", {"minutes": 5, "message": "早点回家吃饭" * 30}),
    ],
)
def test_a_request_gives_its_command_with_values(model, text, label, slots):
    (result,) = model.predict(text)
    assert (commands(model, text), result.label) == ([(label, slots)], label)
    assert all(text[each.start : each.end] == each.text and each.value == slots[each.label] for each in result.entities)


@pytest.mark.parametrize(
    "text",
    ["别开灯", "憋开灯", "不要再给我开灯", "灯不要关", "不要开灯也不要开风扇", "客厅的灯是谁打开的",
     "除了卧室，把灯都关了", "空调调高十度", "开灯了吗", "温度调到两百度", "温度调到四十度", "客厅的灯",
     "关闭大门", "明天的股票会涨吗", "", "。", "开" * 5000],
)  # fmt: skip
def test_nothing_is_done_that_was_not_asked_for(model, text):
    assert commands(model, text) == []


@pytest.mark.parametrize("joint", ["", "，", "然后", "，再"])
def test_each_of_two_commands_has_its_own_slots_and_place(model, joint):
    (result,) = model.predict(text := f"把客听空调调到二十六度{joint}关灯")
    assert commands(model, text) == [("heat", {"area": "客厅", "temperature": 26}), ("off", LIGHT)]
    assert (result.commands[0].start, result.commands[0].end, result.commands[1].end) == (0, 11, len(text))


def test_a_negation_binds_its_own_clause_and_a_verb_may_have_two_objects(model):
    for text in ("别开灯，打开风扇", "打开风扇别开灯"):
        assert commands(model, text) == [("on", {"name": "风扇"})]
    assert [slots["area"] for _, slots in commands(model, "打开客厅和厨房的灯")] == ["客厅", "厨房"]


def test_confidence_falls_with_each_doubt(model):
    sure, misheard, odd = (
        each.confidence for each in model.predict(["打开客厅的灯", "大凯可听的灯", "打开客厅的灯塔模型"])
    )
    assert sure > 0.9
    assert sure > misheard > odd


def test_a_room_settles_which_of_two_namesakes_is_meant(model):
    ids = [result.entities[-1].match for result in model.predict(["打开客厅的台灯", "打开卧室台灯", "打开台灯"])]
    assert [match and match.id for match in ids] == ["l1", "l2", None]
    assert model.predict("打开台灯")[0].confidence < 0.9


def test_a_users_names_go_on_top_of_the_list_or_in_its_place(model):
    own = [{"name": "加湿器", "id": "h1", "label": "name", "domain": "fan"}, {"name": " ", "id": "blank"}]
    assert commands(model, "打开卧室的家湿器", add_hotwords=own) == [("on", {"area": "卧室", "name": "加湿器"})]
    assert commands(model, "关闭加湿器", hotwords=own) == [("off", {"name": "加湿器"})]
    assert "加湿器" not in model.hotwords
    assert all(slots.get("name") != "风扇" for _, slots in commands(model, "关闭峰山", hotwords=own))


def test_a_long_list_is_searched_by_its_index(model):
    names = [
        {"name": f"{a}{b}{c}", "label": "name"} for a in "青白红蓝绿紫" for b in "云山河湖海林" for c in "扇炉箱锅盘钟"
    ]
    assert commands(model, "关闭青河路", hotwords=names) == [("off", {"name": "青河炉"})]


def test_only_the_columns_that_requests_need_are_saved(templated):
    saved = json.loads((templated / "names.json").read_bytes())["hotwords"]
    assert saved == [{key: value for key, value in row.items() if key != "phone"} for row in NAMES]


def test_another_hypothesis_may_hold_the_command_but_never_another_number(model):
    assert (
        commands(model, {"text": "打开喝停的人", "hypotheses": ["打开喝停的人", "打开客厅的灯"]})[0][1]["area"]
        == "客厅"
    )
    assert commands(model, {"text": "温度调到四十度", "hypotheses": ["温度调到四十度", "温度调到十四度"]}) == []


@pytest.mark.parametrize(
    ("text", "slot", "answer"),
    [
        ("二十六度吧", "temperature", [("heat", {"temperature": 26})]),
        ("红色", "color", [("light", {"color": "red"})]),
        ("关灯", "temperature", [("off", LIGHT)]),
        ("不要红色", "color", []),
    ],
)
def test_a_bare_answer_fills_the_slot_that_was_asked_for(model, text, slot, answer):
    assert commands(model, text, expect=slot) == answer


def test_an_export_the_server_and_the_command_answer_alike(templated, model, command, tmp_path):
    fast, texts = tongyin.export(templated, tmp_path / "fast", int8=True).path, ["打开客听的灯关闭加湿器"]
    own = write(tmp_path / "own.csv", "name,label,domain\n加湿器,name,fan\n")
    wanted = model.predict(texts, add_hotwords=own)[0].to_dict()["commands"]
    assert len(wanted) == 2
    assert json.loads(command("predict", fast, *texts, "--add-hotwords", own, "--json")[1])["commands"] == wanted
    with TestClient(create_app({"fast": pickle.loads(pickle.dumps(tongyin.load(fast)))})) as client:
        answer = client.post("/predict", json={"texts": texts, "add_hotwords": tongyin.Hotwords(own).rows()})
        assert answer.json()["results"][0]["commands"] == wanted
        for bad in ({"expect": "colour"}, {"now": "soon"}):
            assert client.post("/predict", json={"texts": texts, **bad}).status_code == 422


def test_an_export_is_compared_on_sentences_of_its_templates(templated, model):
    sentences = template_sentences(load_parts(templated)[1], None)
    results = model.predict([each.text for each in sentences])
    assert sum(bool(result.commands) for result in results) > 0.8 * len(results) > 50


def test_evaluation_takes_values_as_well_as_words(model):
    rows = [
        {"text": "温度调到二十六度", "label": "heat", "slots": {"temperature": 26}},
        {"text": "温度调到二十六度", "label": "heat", "slots": {"temperature": "二十六"}},
        {"text": "打开客厅的灯", "label": "on", "slots": {"area": "客厅", "domain": "light"}},
        {"text": "别开灯", "label": "on", "slots": {}},
    ]
    assert tongyin.evaluate(model, rows, noise=0).scores[0].metrics["command_accuracy"].value == 0.75


def test_templates_logs_and_slot_types_train_together(train_tiny, tmp_path):
    alarm = write(tmp_path / "a.yaml", 'intents:\n  alarm:\n    data:\n      - sentences: ["{when}叫我起床"]\n')
    sources = [alarm, write_rows(tmp_path / "logs.jsonl", LOGS * 4)]
    both = tongyin.load(train_tiny(sources, slot_types="when=datetime", epochs=3, batch_size=16))
    (result,) = both.predict("明天早上7:30叫我起床", now="2027-03-10T09:00")
    assert result.commands[0].slots == {"when": datetime(2027, 3, 11, 7, 30)}
    assert result.to_dict()["commands"][0]["slots"] == {"when": "2027-03-11T07:30:00"}
    assert commands(both, "十点", expect="when", now="2027-03-10T09:00") == [
        ("alarm", {"when": datetime(2027, 3, 10, 10)})
    ]
    assert commands(both, "导航到虹桥机场") == [("navigate", {"destination": "虹桥机场"})]
    with pytest.raises(TongyinError, match="names wen, but the slots are"):
        train_tiny(HOME, hotwords=NAMES, slot_types={"wen": "time"})


def test_cantonese_templates_need_no_slots(train_tiny):
    intents = {"on": {"data": [{"sentences": ["開[咗]盞燈"]}]}, "off": {"data": [{"sentences": ["熄[咗]盞燈"]}]}}
    model = tongyin.load(train_tiny({"language": "zh-HK", "intents": intents}, epochs=1, batch_size=64))
    assert model.language == "yue"
    assert [commands(model, text) for text in ("唔該色咗盞登", "唔好開盞燈")] == [[("off", {})], []]


def test_a_request_with_a_vague_value_is_not_turned_away_with_confidence(templated):
    labeller = load_parts(templated)[1]
    schema = replace(labeller.schema, kinds={"minutes": "number"})

    def confidence(text, in_scope):
        heard = replace(next(labeller.by_network([Example(text)])), label="remind", entities=[], in_scope=in_scope)
        result = replace(labeller, schema=schema).command_reader(Example(text)).interpret(heard)
        assert result.commands == []
        return result.confidence

    assert confidence("过会儿叫醒他", in_scope=0.95) <= 0.5
    assert confidence("过会儿叫醒他", in_scope=0.05) > 0.9
