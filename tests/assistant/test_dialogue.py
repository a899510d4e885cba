"""Follow-ups, which mean something only after an earlier result."""

import json

import pytest
from home import WHOLE_HOME

from tongyin import TongyinError

LAMPS = [{"name": "小夜灯", "id": room, "label": "name", "domain": "light", "area": room} for room in ("客厅", "卧室")]


def talk(model, *turns, **options):
    """Return the last result. Each is handed on through JSON, as it would be over HTTP."""
    result = None
    for text in turns:
        previous = result and json.loads(json.dumps(result.to_dict()))
        (result,) = model.predict(text, previous=previous, **options)
        assert all(text[each.start : each.end] == each.text for each in result.entities)
    return result


def briefly(result):
    own = ([each.label.removeprefix("Hass"), *sorted(map(str, each.slots.values()))] for each in result.commands)
    return "; ".join(map(" ".join, own))


@pytest.mark.parametrize(
    ("turns", "wanted"),
    [
        ("打开电视 把它关掉", "TurnOff 电视"),
        ("把客厅的灯调成红色 关掉它", "TurnOff light 客厅"),
        ("打开电视 把它关掉 再把它打开", "TurnOn 电视"),
        ("打开前门 把它锁上", "TurnOn 前门"),
        ("打开客厅的灯 卧室的呢", "TurnOn light 卧室"),
        ("打开客厅的灯 卧室的呢 那厨房呢", "TurnOn light 厨房"),
        ("客厅温度是多少 卧室呢", "ClimateGetTemperature 卧室"),
        ("关灯 厨房", "TurnOff light 厨房"),
        ("打开洗碗机 咖啡机", "TurnOn 咖啡机"),
        ("打开水阀 花园水阀", "TurnOn 花园水阀"),
        ("卧室温度调到两百度 二十六度", "ClimateSetTemperature 26 卧室"),
        ("打开小夜灯 卧室的", "TurnOn 卧室 小夜灯"),
        ("打开小夜灯然后关闭电视 是客厅", "TurnOn 客厅 小夜灯; TurnOff 电视"),
        ("打开车库门等等先别开 是的", "TurnOn 车库门"),
        ("打开书房的灯 对", "TurnOn light 厨房"),
        ("打开电视 打开空调", "TurnOn 空调"),
    ],
)
def test_a_follow_up_is_completed_by_the_last_turn(house, turns, wanted):
    assert briefly(talk(house, *turns.split(), hotwords=WHOLE_HOME + LAMPS)) == wanted


@pytest.mark.parametrize(
    "turns",
    [
        *("把它关掉", "卧室的呢", "卧室", "是", "打开电视 是", "打开电视 卧室", "打开电视 它", "打开电视 前门呢"),
        *("别打开电视 把它打开", "别打开电视 是", "打开电视 明天把它关掉", "打开电视 别把它关掉"),
        *("打开车库门等等先别开 不是", "打开车库门等等先别开 是吗", "打开车库门等等先别开 前门"),
        *("关灯 是", "打开小夜灯 是", "打开洗碗机 是", "广播一下打开车库门 把它关掉"),
    ],
)
def test_a_turn_that_the_last_one_does_not_complete_is_no_command(house, turns):
    assert talk(house, *turns.split(), hotwords=WHOLE_HOME + LAMPS).commands == []


def test_the_last_target_keeps_its_entry(house):
    result = talk(house, "打开卧室的小夜灯", "把它关掉", hotwords=WHOLE_HOME + LAMPS)
    assert [each.match.id for each in result.entities if each.label == "name"] == ["卧室"]
    assert (result.commands[0].start, result.commands[0].end) == (0, 4)


def test_a_part_of_the_day_settles_an_hour(phone):
    result = talk(phone, "明天三点提醒我开会", "下午", now="2027-03-10T09:00")
    assert result.commands[0].slots["time"].hour == 15


@pytest.mark.parametrize("options", [{"previous": {"text": "开灯"}}, {"previous": "开灯"}, {"context": ["area"]}])
def test_a_malformed_situation_is_refused(house, options):
    with pytest.raises(TongyinError, match="must be"):
        house.predict("是", **options)


@pytest.mark.parametrize("context", [None, {"area": "厨房"}])
@pytest.mark.parametrize(("first", "wanted"), [("打开小夜灯", "TurnOff 卧室 小夜灯"), ("开灯", "TurnOff light 卧室")])
def test_a_pronoun_keeps_the_room_that_the_last_command_took_from_its_context(house, first, wanted, context):
    (result,) = house.predict(first, context={"area": "卧室"}, add_hotwords=LAMPS)
    assert briefly(house.predict("把它关掉", previous=result, context=context, add_hotwords=LAMPS)[0]) == wanted
