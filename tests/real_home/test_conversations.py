"""Requests go into Home Assistant's conversation API, and the devices' states show what came of them."""

import pytest
from live_server import wait_until

CEILING = "light.ceiling_lights"
DESK = "light.living_room_rgbww_lights"
BEDSIDE = "light.bed_light"
FAN = "fan.living_room_fan"
GARAGE = "cover.garage_door"
BACK_DOOR = "lock.kitchen_door"


@pytest.fixture(autouse=True)
def lights_on(home):
    home.call("light.turn_on", CEILING, DESK, BEDSIDE)
    home.call("fan.turn_off", FAN)


def lights(home):
    states = home.states()
    return [states[light]["state"] for light in (CEILING, DESK, BEDSIDE)]


def device_states(home):
    return {entity_id: state for entity_id, state in home.states().items() if not entity_id.startswith("conversation.")}


def test_it_is_offered_as_an_agent_for_chinese(home):
    agents = home.ask("conversation/agent/list", language="zh-Hans", country="CN")["agents"]
    assert {"id": "conversation.tongyin", "name": "tongyin", "supported_languages": ["zh-CN"]} in agents


@pytest.mark.parametrize("text", ["关灯", "观灯"])
def test_lights_go_off_in_the_speakers_room_alone(home, text):
    assert home.say(text, "客厅")["speech"] == "客厅灯已关闭"
    assert lights(home) == ["off", "off", "on"]


def test_a_voice_assistant_can_have_it_as_its_agent(home):
    unused = [
        "stt_engine",
        "stt_language",
        "tts_engine",
        "tts_language",
        "tts_voice",
        "wake_word_entity",
        "wake_word_id",
    ]
    agent = {"conversation_engine": "conversation.tongyin", "conversation_language": "zh-CN"}
    pipeline = home.ask("assist_pipeline/pipeline/create", name="家", language="zh", **agent, **dict.fromkeys(unused))
    home.run_pipeline(pipeline["id"], "观灯", "卧室")
    assert lights(home) == ["on", "on", "off"]
    assert home.run_pipeline(pipeline["id"], "明天打开前门", "卧室")["continue_conversation"]


def test_with_no_room_it_asks_for_one_and_keeps_listening(home):
    question = home.say("关灯")
    assert (question["speech"], question["continue_conversation"]) == ("哪个房间的灯？", True)
    assert lights(home) == ["on", "on", "on"]
    home.say("卧室", after=question)
    assert lights(home) == ["on", "on", "off"]


def test_a_misheard_name_is_found_and_said_as_it_is_listed(home):
    assert home.say("打开落地善", "卧室")["speech"] == "落地扇已打开"
    assert home.state(FAN) == "on"


def test_the_speakers_room_settles_namesakes_or_else_a_question_does(home):
    home.say("关闭抬灯", "卧室")
    assert lights(home) == ["on", "on", "off"]
    home.call("light.turn_on", BEDSIDE)
    question = home.say("关闭台灯")
    assert (question["speech"], lights(home)) == ("哪个房间的台灯？", ["on", "on", "on"])
    home.say("客厅的", after=question)
    assert lights(home) == ["on", "off", "on"]


def test_a_door_is_locked_and_not_unlocked(home):
    assert home.state(BACK_DOOR) == "unlocked"
    assert home.say("把后门锁一下", "客厅")["speech"] == "后门已上锁"
    wait_until(lambda: home.state(BACK_DOOR) == "locked")


@pytest.mark.parametrize(
    "text", ["打开车库门等等先别开", "别关灯", "一会儿把吊灯关了", "打开洗碗机", "关闭吊灯，算了不用了"]
)
def test_a_request_that_is_withdrawn_or_unknown_changes_nothing(home, text):
    before = device_states(home)
    assert home.say(text, "客厅")["speech"]
    assert device_states(home) == before


def test_a_suggestion_waits_for_a_yes_in_its_own_conversation(home):
    question = home.say("打开车库门等等先别开", "客厅")
    assert question["speech"] == "是要打开车库门吗？"
    home.say("是", "客厅")
    assert home.state(GARAGE) == "closed"
    home.say("是", "客厅", after=question)
    assert home.state(GARAGE) != "closed"


def test_several_commands_are_carried_out_and_each_has_its_reply(home):
    speech = home.say("关闭钓灯然后打开落地扇", "卧室")["speech"]
    assert speech.splitlines() == ["吊灯已关闭", "落地扇已打开"]
    assert (home.state(CEILING), home.state(FAN)) == ("off", "on")


def test_a_follow_up_refers_to_the_last_target(home):
    first = home.say("打开客厅的台灯", "卧室")
    home.say("把它关掉", "卧室", after=first)
    assert lights(home) == ["on", "off", "on"]


def test_values_arrive_and_states_are_read_out(home):
    home.say("把卧室的温度调到二十六度")
    assert home.states()["climate.hvac"]["attributes"]["temperature"] == 26
    assert home.say("吊灯亮度调到百分之四十")["speech"] == "吊灯亮度已设置为40%"
    assert home.states()[CEILING]["attributes"]["brightness"] == 102
    assert home.say("吊灯开着吗")["speech"] == "是的"


def test_a_room_without_such_a_device_is_named_in_chinese(home):
    assert home.say("打开风扇", "卧室")["speech"] == "卧室没有找到风扇。"


def test_a_custom_sentence_reaches_its_script_with_the_devices_name(home):
    assert home.say("检查落地善")["speech"] == "落地扇没有问题"


def test_a_new_alias_works_and_a_hidden_device_stops_working_with_no_restart(home):
    home.ask("config/entity_registry/update", entity_id=CEILING, aliases=["吊灯", "水晶宫"])
    wait_until(lambda: home.say("关闭水晶宫")["speech"] == "吊灯已关闭")
    home.expose([CEILING], False)
    wait_until(lambda: home.say("打开水晶宫")["speech"] == "没有找到水晶宫。")
    assert home.state(CEILING) == "off"
    home.expose([CEILING], True)
    wait_until(lambda: home.say("打开吊灯")["speech"] == "吊灯已打开")


def test_a_wrong_token_is_named_and_not_quoted(serve):
    with serve("a-wrong-token") as log:
        wait_until(lambda: "refused the token" in log.read_text())
        assert "a-wrong-token" not in log.read_text()
