"""Templates as a model."""

import json
import pickle
from datetime import datetime

import hassil
import pytest
from fastapi.testclient import TestClient
from hassil.sample import sample_intents
from home import HOME, NAMES, commands
from logged import LOGS, write_rows
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.serving.routes import create_app

LIGHT = {"domain": "light"}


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


def test_every_sentence_of_the_templates_gives_its_command(model):
    words = {"area": ["卧室"], "name": ["风扇"], "degrees": ["26"], "level": ["50"]}
    lists = {name: hassil.TextSlotList.from_strings(values) for name, values in words.items()}
    names = [{"name": "卧室", "label": "area"}, {"name": "风扇", "label": "name", "domain": "fan"}]
    intents = hassil.Intents.from_dict(HOME)
    sentences = list(sample_intents(intents, lists, intent_names={"on", "off", "heat", "light"}))
    assert len(sentences) > 80
    results = model.predict([text for _, text in sentences], hotwords=names)
    given = [([command.label for command in result.commands], result.text) for result in results]
    assert given == [([intent], text) for intent, text in sentences]


@pytest.mark.parametrize("joint", ["", "，", "然后", "，再"])
def test_each_of_two_commands_has_its_own_slots_and_place(model, joint):
    text = f"把客听空调调到二十六度{joint}关灯"
    (result,) = model.predict(text)
    assert commands(model, text) == [("heat", {"area": "客厅", "temperature": 26}), ("off", LIGHT)]
    assert (result.commands[0].start, result.commands[0].end, result.commands[1].end) == (0, 11, len(text))


def test_a_negation_binds_its_own_clause_and_a_verb_may_have_two_objects(model):
    for text in ("别开灯，打开风扇", "打开风扇别开灯"):
        assert commands(model, text) == [("on", {"name": "风扇"})]
    assert [slots["area"] for _, slots in commands(model, "打开客厅和厨房的灯")] == ["客厅", "厨房"]


def test_confidence_falls_with_each_doubt(model):
    sure, misheard = model.predict(["打开客厅的灯", "打开客听的登"])
    assert sure.confidence > 0.9
    assert misheard.commands
    assert sure.confidence > misheard.confidence


def test_a_room_settles_which_of_two_namesakes_is_meant(model):
    ids = [result.entities[-1].match for result in model.predict(["打开客厅的台灯", "打开卧室台灯", "打开台灯"])]
    assert [match and match.id for match in ids] == ["l1", "l2", None]
    (unsure,) = model.predict("打开台灯")
    assert (unsure.commands, unsure.reason) == ([], "ambiguous_name")
    assert [each.slots["area"] for each in unsure.suggestions] == ["客厅", "卧室"]
    assert commands(model, "打开台灯", context={"area": "卧室"}) == [("on", {"name": "台灯", "area": "卧室"})]
    assert model.predict("打开厨房的台灯")[0].reason == "unknown_name"


def test_namesakes_of_two_kinds_are_asked_about_though_each_has_its_own_template(model):
    names = [{"name": "大门", "id": "l3", "label": "name", "domain": "light", "area": "厨房"}]
    (unsure,) = model.predict("打开大门", add_hotwords=names)
    assert (unsure.reason, {each.label for each in unsure.suggestions}) == ("ambiguous_name", {"on", "unlock"})
    assert commands(model, "打开大门", add_hotwords=names, context={"area": "厨房"}) == [("on", {"name": "大门"})]


def test_the_last_of_many_namesakes_is_found(model):
    rooms = [f"{first}{second}房" for first in "红黄蓝绿紫黑白" for second in "山海云"]
    names = [{"name": room, "label": "area"} for room in rooms]
    names += [{"name": "台灯", "id": room, "label": "name", "domain": "light", "area": room} for room in rooms]
    assert model.predict(f"打开{rooms[-1]}的台灯", hotwords=names)[0].entities[-1].match.id == rooms[-1]


def test_a_users_names_go_on_top_of_the_list_or_in_its_place(model):
    own = [{"name": "加湿器", "id": "h1", "label": "name", "domain": "fan"}, {"name": " ", "id": "blank"}]
    assert commands(model, "打开卧室的家湿器", add_hotwords=own) == [("on", {"area": "卧室", "name": "加湿器"})]
    assert commands(model, "关闭加湿器", hotwords=own) == [("off", {"name": "加湿器"})]
    assert "加湿器" not in model.hotwords
    assert all(slots.get("name") != "风扇" for _, slots in commands(model, "关闭峰山", hotwords=own))


def test_a_long_list_is_searched_by_its_index(model, monkeypatch):
    monkeypatch.setattr("tongyin.assistant.name_table.SHORT_LIST", 100)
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
        ("30秒", "minutes", []),
    ],
)
def test_a_bare_answer_fills_the_slot_that_was_asked_for(model, text, slot, answer):
    assert commands(model, text, expect=slot) == answer


def test_an_answer_invents_no_intent(model):
    (result,) = model.predict("卧室", expect="area")
    assert (result.commands, result.reason, [each.value for each in result.entities]) == ([], None, ["卧室"])


def test_an_export_the_server_and_the_command_answer_alike(templated, model, command, tmp_path):
    fast = tongyin.export(templated, tmp_path / "fast", int8=True).path
    texts = ["打开客听的灯关闭加湿器"]
    own = write(tmp_path / "own.csv", "name,label,domain\n加湿器,name,fan\n")
    wanted = model.predict(texts, add_hotwords=own)[0].to_dict()["commands"]
    assert len(wanted) == 2
    assert json.loads(command("predict", fast, *texts, "--add-hotwords", own, "--json")[1])["commands"] == wanted
    with TestClient(create_app({"fast": pickle.loads(pickle.dumps(tongyin.load(fast)))})) as client:
        answer = client.post("/predict", json={"texts": texts, "add_hotwords": tongyin.Hotwords(own).rows()})
        assert answer.json()["results"][0]["commands"] == wanted
        for bad in ({"expect": "colour"}, {"now": "soon"}):
            assert client.post("/predict", json={"texts": texts, **bad}).status_code == 422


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


def test_cantonese_templates_need_no_slots():
    intents = {"on": {"data": [{"sentences": ["開[咗]盞燈"]}]}, "off": {"data": [{"sentences": ["熄[咗]盞燈"]}]}}
    model = tongyin.load({"language": "zh-HK", "intents": intents})
    assert model.language == "yue"
    assert [commands(model, text) for text in ("唔該色咗盞登", "唔好開盞燈")] == [[("off", {})], []]


def test_templates_go_wherever_a_model_does(command, tmp_path):
    block = {"sentences": ["关灯"], "requires_context": {"area": {"slot": True}}}
    file = write(tmp_path / "a.json", json.dumps({"intents": {"off": {"data": [block]}}}))
    printed = json.loads(command("predict", file, "管灯", "--context", "area=卧室", "--json")[1])
    assert printed["commands"][0]["slots"] == {"area": "卧室"}
    rows = [{"text": "关灯", "label": "off", "slots": {"area": "卧室"}}]
    scores = [tongyin.evaluate(file, rows, noise=0, context=each).scores[0] for each in (None, {"area": "卧室"})]
    assert [each.metrics["command_accuracy"].value for each in scores] == [0, 1]


def test_a_folder_of_templates_holds_no_network(templated):
    assert {path.suffix for path in templated.iterdir()} == {".json", ".md"}
