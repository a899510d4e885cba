"""The service for Home Assistant, through the protocol's own client and a mock of Home Assistant's API."""

import asyncio
import json
import logging
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import get_args

import pytest
from home_assistant_intents import get_intents
from jinja2 import Template
from live_server import LiveServer, answer_on, wait_until
from wyoming.asr import Transcript
from wyoming.client import AsyncTcpClient
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.intent import Recognize

import tongyin
from benchmarks.speed.mock_home_assistant import TOKEN, MockHomeAssistant
from tongyin.serving import limits, opening
from tongyin.serving.home import api
from tongyin.serving.home.replies import Replies, Wording
from tongyin.serving.home.setup import HomeService
from tongyin.serving.routes import create_app
from tongyin.tasks.nlu import Reason

SENTENCES = """
language: zh-CN
intents:
  Brew:
    data:
      - sentences: ["{verb}咖啡"]
responses:
  intents:
    Brew:
      default: 马上就好
"""


@pytest.fixture(scope="module", autouse=True)
def no_waiting():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HASS_TOKEN", TOKEN)
        patch.setattr(opening, "WATCH_SECONDS", 0.02)
        for name in ("SETTLING_SECONDS", "FIRST_RETRY_SECONDS", "LONGEST_RETRY_SECONDS"):
            patch.setattr(api, name, 0.02)
        yield


def furnished():
    home = MockHomeAssistant()
    home.floors.append({"floor_id": "upper", "name": "二楼", "aliases": ["楼上"]})
    home.add_area("living", "客厅")
    home.add_area("bed", "卧室", "upper", ("睡房",))
    home.add_entity("light.desk", "台灯", "living")
    home.add_entity("light.bedside", "台灯", "bed")
    home.add_entity("fan.floor", "Floor fan", "living", ("落地扇", "长" * 100))
    home.add_entity("cover.garage", "车库门", device_class="garage")
    home.add_entity("cover.drapes", "布艺帘", "bed", device_class="curtain")
    home.add_entity("light.left", "壁灯", "bed")
    home.add_entity("light.right", "壁灯", "bed")
    home.add_entity("switch.tank", "鱼缸", "living", ("水泵",))
    home.add_entity("switch.fountain", "喷泉", "living", ("水泵",))
    home.add_entity("lock.back", "后门")
    home.add_entity("switch.boiler", "锅炉")
    home.add_entity("assist_satellite.bed", "Satellite")
    home.devices.append({"id": "part", "area_id": None, "parent_device_id": "speaker_bed"})
    home.entities["assist_satellite.bed"]["device_id"] = "part"
    del home.entities["lock.back"], home.exposed["switch.boiler"], home.exposed["assist_satellite.bed"]
    return home


class Speaker:
    def __init__(self, port, http):
        self.port = port
        self.http = http

    def send(self, event):
        async def exchange():
            async with AsyncTcpClient("127.0.0.1", self.port) as client:
                await client.write_event(event)
                events = [await client.read_event()]
                while events[0].type == "intents-start" and events[-1].type != "intents-stop":
                    events.append(await client.read_event())
                return events

        return asyncio.run(asyncio.wait_for(exchange(), 30))

    def say(self, text, **context):
        """Each intent as its name and its slots, or else the words that were said back."""
        events = self.send(Transcript(text, context=context).event())
        intents = [(event.data["name"], slots_of(event)) for event in events if event.type == "intent"]
        return intents or events[0].data["text"]

    def reply(self, text, **context):
        """As Home Assistant would render it."""
        (event,) = self.send(Transcript(text, context=context).event())
        return Template(event.data["text"]).render(slots=slots_of(event))


def slots_of(event):
    return {entity["name"]: entity["value"] for entity in event.data.get("entities", ())}


@contextmanager
def serving(sources=(), home=None, language=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        service = HomeService("home", sources, home and home.url, listener, None, "utf-8", {"language": language})
        with LiveServer(create_app({"home": service.opened.model}, companions=[service.run])) as http:
            yield Speaker(port, http)


@pytest.fixture(scope="module")
def home():
    with closing(furnished()) as home:
        yield home


@pytest.fixture(scope="module")
def speaker(home):
    with serving(home=home) as speaker:
        wait_until(lambda: "Home Assistant" not in speaker.say("你好"))
        yield speaker


def test_it_describes_itself_as_an_intent_service(speaker):
    (event,) = speaker.send(Describe().event())
    (program,) = Info.from_event(event).intent
    assert program.installed and program.models[0].languages == ["zh-CN"]


@pytest.mark.parametrize("context", [{"device_id": "speaker_bed"}, {"satellite_id": "assist_satellite.bed"}])
def test_the_speakers_room_fills_a_slot_and_settles_namesakes(speaker, context):
    room = {"preferred_area_id": "bed"}
    assert speaker.say("关灯", **context) == [("HassTurnOff", {"domain": "light", "area": "卧室", **room})]
    ((_, slots),) = speaker.say("打开抬灯", **context)
    assert slots["name"] == "light.bedside"


def test_aliases_and_floors_come_from_home_assistant_and_hidden_devices_do_not(speaker):
    assert speaker.say("打开睡房的灯") == [("HassTurnOn", {"domain": "light", "area": "卧室"})]
    assert speaker.say("打开楼上的灯") == [("HassTurnOn", {"domain": "light", "floor": "二楼"})]
    assert speaker.say("打开锅炉") == "没有找到锅炉。"


def test_a_reply_has_words_where_the_slots_have_ids(speaker):
    assert speaker.reply("打开落地善") == "落地扇已打开"
    assert speaker.reply("关闭卧室的窗帘") == "卧室窗帘已关闭"
    assert speaker.reply("把后门锁上") == "后门已上锁"


def test_a_name_cannot_add_to_the_template_that_home_assistant_renders():
    name = '"}) %}{{ 6 * 7 }}\\'
    replies = Replies("cmn", {"intents": {"On": {"default": "{{ slots.name }}已打开"}}})
    reply = replies.for_command(Wording("On", None, {"name": name}, None, ""))
    assert Template(reply).render(slots={}) == f"{name}已打开"


def test_several_commands_go_together_or_not_at_all(speaker):
    intents = speaker.say("打开客厅的台灯然后关闭卧室的台灯")
    assert [(name, slots["name"]) for name, slots in intents] == [
        ("HassTurnOn", "light.desk"),
        ("HassTurnOff", "light.bedside"),
    ]
    assert [slots["name"] for _, slots in speaker.say("打开卧室和客厅的台灯")] == ["light.bedside", "light.desk"]
    assert speaker.say("打开客厅的台灯然后打开卧室的风扇") == "卧室没有找到风扇。"
    assert speaker.say("关闭客厅的台灯然后打开客厅的台灯") == "这几件事有先后，请分开说。"


@pytest.mark.parametrize(
    ("text", "speech", "event_type"),
    [
        ("打开洗碗机", "没有找到洗碗机。", "not-recognized"),
        ("打开卧室的落地扇", "卧室没有找到落地扇。", "not-recognized"),
        ("别打开落地扇", "好的，不执行。", "not-recognized"),
        ("股票涨了多少", "抱歉，这个我还不会。", "not-recognized"),
        ("打开台灯" * 500, "这句话太长了，请分开说。", "not-recognized"),
        ("打开台灯", "哪个房间的台灯？", "handled"),
        ("打开水泵", "是客厅的鱼缸，还是客厅的喷泉？", "handled"),
        ("打开壁灯", "有好几个壁灯，我分不清，请给它们取不同的名字。", "not-recognized"),
        ("关灯", "哪个房间的灯？", "handled"),
        ("打开车库门等等先别开", "是要打开车库门吗？", "handled"),
        ("明天打开后门", "是要解锁后门吗？", "handled"),
    ],
    ids=lambda value: value[:12],
)
def test_a_refusal_says_why_and_a_question_keeps_the_microphone_open(speaker, text, speech, event_type):
    (event,) = speaker.send(Transcript(text).event())
    assert (event.data["text"], event.type) == (speech, event_type)
    assert event.data.get("continue_conversation", False) == (event_type == "handled")
    assert [event.type for event in speaker.send(Recognize(text).event())] == ["not-recognized"]


def test_a_turn_is_kept_for_its_own_conversation_and_used_once(speaker):
    speaker.say("打开车库门等等先别开", conversation_id="a")
    speaker.say("打开车库门等等先别开")
    assert isinstance(speaker.say("是", conversation_id="b"), str)
    assert isinstance(speaker.say("是"), str)
    ((name, slots),) = speaker.say("是", conversation_id="a")
    assert (name, slots["name"]) == ("HassTurnOn", "cover.garage")
    assert isinstance(speaker.say("是", conversation_id="a"), str)


def test_a_follow_up_keeps_the_namesake_that_was_chosen(speaker):
    speaker.say("打开台灯", conversation_id="c")
    for text, intent, lamp in [
        ("卧室的", "HassTurnOn", "light.bedside"),
        ("把它关掉", "HassTurnOff", "light.bedside"),
        ("客厅的呢", "HassTurnOff", "light.desk"),
    ]:
        ((name, slots),) = speaker.say(text, conversation_id="c")
        assert (name, slots["name"]) == (intent, lamp)


def test_an_old_turn_is_forgotten(home, monkeypatch):
    monkeypatch.setattr(limits, "TURN_SECONDS", 0)
    with serving(home=home) as speaker:
        wait_until(lambda: speaker.say("打开台灯", conversation_id="a") == "哪个房间的台灯？")
        assert isinstance(speaker.say("卧室的", conversation_id="a"), str)


def test_http_has_the_homes_names_and_takes_a_context_and_an_earlier_result(speaker):
    def predict(text, **fields):
        return answer_on(speaker.http.post("/predict", texts=[text], **fields))

    (first,) = predict("打开抬灯", context={"area": "卧室"})[1]["results"]
    (second,) = predict("把它关掉", context={"area": "卧室"}, previous=first)[1]["results"]
    assert first["entities"][0]["match"]["id"] == "light.bedside"
    assert [(each["label"], each["slots"]["name"]) for each in second["commands"]] == [("HassTurnOff", "台灯")]
    assert predict("是", previous={"text": 3})[0] == predict("关灯", context={"area": []})[0] == 422


def test_a_bad_request_gets_an_error_or_a_closed_connection(speaker, caplog):
    for data in ({}, {"text": 3}, {"text": "好" * 10_001}, {"text": "关灯", "context": []}):
        assert [event.type for event in speaker.send(Event("transcript", data))] == ["error"]
    too_large = json.dumps({"type": "transcript", "data_length": limits.BODY_BYTES + 1})
    for line in ("GET / HTTP/1.1", "[]", "{}", '{"type": "transcript", "data_length": "x"}', too_large):
        with socket.create_connection(("127.0.0.1", speaker.port), timeout=5) as connection:
            connection.sendall(line.encode() + b"\n")
            assert connection.recv(1) == b""
    assert speaker.reply("打开落地扇") == "落地扇已打开"
    assert not caplog.records


def test_speakers_at_once_each_get_their_own_room(speaker):
    rooms = ["living", "bed"] * 8
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda room: speaker.say("关灯", device_id=f"speaker_{room}"), rooms)
    assert [slots["area"] for ((_, slots),) in answers] == ["客厅", "卧室"] * 8


def test_a_long_request_keeps_no_other_speaker_waiting(speaker, monkeypatch):
    began = threading.Event()
    released = threading.Event()
    stream = tongyin.Model.stream

    def held_if_long(model, examples):
        if len(examples[0].text) > limits.SHORT_ASSISTANT_CHARACTERS:
            began.set()
            assert released.wait(10)
        return stream(model, examples)

    monkeypatch.setattr(tongyin.Model, "stream", held_if_long)
    with ThreadPoolExecutor(1) as pool:
        long_answer = pool.submit(speaker.say, "然后".join(["打开落地扇"] * 5))
        assert began.wait(10)
        assert speaker.reply("打开落地扇") == "落地扇已打开"
        released.set()
        assert len(long_answer.result()) == 5


def test_changes_are_followed_through_a_wrong_token_and_a_lost_connection(caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.INFO, "websockets.server")  # the mock's own
    caplog.handler.setLevel(logging.DEBUG)
    with closing(furnished()) as home:
        home.token = "another"
        with serving(home=home) as speaker:
            wait_until(lambda: "refused the token in HASS_TOKEN" in caplog.text)
            assert speaker.say("关闭所有的灯") == "还没有连上 Home Assistant，请稍后再试。"
            home.is_administrator = False
            home.token = TOKEN
            wait_until(lambda: "only for an administrator" in caplog.text)
            home.is_administrator = True
            wait_until(lambda: speaker.say("打开加湿器") == "没有找到加湿器。")

            home.add_entity("switch.humidifier", "加湿器")
            home.announce_change()
            wait_until(lambda: speaker.say("打开加湿器") == [("HassTurnOn", {"name": "switch.humidifier"})])

            del home.exposed["switch.humidifier"]
            home.drop_connections()
            wait_until(lambda: speaker.say("打开加湿器") == "没有找到加湿器。")
            assert "cannot be reached" in caplog.text

            home.close()
            assert speaker.reply("打开落地扇") == "落地扇已打开"
    assert TOKEN[:8] not in caplog.text and TOKEN[-8:] not in caplog.text


def test_changed_templates_are_loaded_and_broken_ones_are_not(tmp_path, caplog):
    file = tmp_path / "coffee.yaml"
    file.write_text(SENTENCES.replace("{verb}", "煮"), encoding="utf-8")
    with serving([tmp_path]) as speaker:
        assert speaker.reply("煮咖啡") == "马上就好"
        file.write_text(SENTENCES.replace("{verb}", "(冲泡"), encoding="utf-8")
        wait_until(lambda: "coffee.yaml, line 6" in caplog.text)
        assert speaker.say("煮咖啡") == [("Brew", {})]

        file.write_text(SENTENCES.replace("{verb}", "冲泡"), encoding="utf-8")
        wait_until(lambda: speaker.say("冲泡咖啡") == [("Brew", {})])

        replies = tmp_path / "replies.yaml"
        replies.write_text("responses:\n  refusals:\n    out_of_scop: 不会", encoding="utf-8")
        wait_until(lambda: "responses.refusals.out_of_scop is no refusal" in caplog.text)
        replies.write_text("responses:\n  refusals:\n    out_of_scope: 不会", encoding="utf-8")
        wait_until(lambda: speaker.say("股票涨了多少") == "不会")


def test_the_manuals_replies_work_in_home_assistants_folder_of_custom_sentences(home, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/home-assistant.md").read_text(encoding="utf-8")
    folder = tmp_path / "custom_sentences"
    (folder / "en").mkdir(parents=True)
    (folder / "en" / "other.yaml").write_text("intents: [not for us]")
    with serving([folder], home) as speaker:
        wait_until(lambda: speaker.say("打开洗碗机") == "没有找到洗碗机。")
        (folder / "zh-CN").mkdir()
        (folder / "zh-CN" / "replies.yaml").write_text(re.search("```yaml(.*?)```", manual, re.S)[1], encoding="utf-8")
        wait_until(lambda: speaker.say("打开洗碗机") == "家里没有洗碗机哦。")
        assert speaker.reply("打开落地扇") == "好嘞，落地扇开了"


def test_a_cantonese_home_is_answered_in_cantonese():
    with closing(MockHomeAssistant()) as home:
        home.add_area("living", "客廳")
        home.add_area("bed", "睡房")
        home.add_entity("light.desk", "枱燈", "living")
        home.add_entity("light.bedside", "枱燈", "bed")
        with serving(home=home, language="yue") as speaker:
            wait_until(lambda: speaker.say("打開枱燈", conversation_id="a") == "邊間房嘅枱燈？")
            ((_, slots),) = speaker.say("睡房", conversation_id="a")
            assert slots["name"] == "light.bedside"
            assert speaker.say("聽日打開客廳嘅燈", conversation_id="a") == "係咪要開客廳嘅燈？"
            assert speaker.say("係", conversation_id="a") == [("HassTurnOn", {"domain": "light", "area": "客廳"})]


@pytest.mark.parametrize(("language", "locale"), [("cmn", "zh-CN"), ("yue", "zh-HK")])
def test_every_reason_and_every_built_in_intent_has_words(language, locale):
    replies = Replies(language, None)
    assert len({replies.refusal(reason) for reason in get_args(Reason)}) == len(get_args(Reason))
    intents = get_intents(locale)["intents"].keys() - {"HassNevermind", "HassRespond"}
    slots = {"name": "电视", "volume_step": -5}
    questions = {replies.confirmation([Wording(intent, None, slots, None, "untold")], "") for intent in intents}
    assert len(questions) == len(intents) and "untold" not in "".join(questions)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "at least one model"),
        (["--home-assistant", "homeassistant.local:8123"], "an address such as"),
        (["--home-assistant", f"http://127.0.0.1:1/?token={TOKEN}"], "The token goes in HASS_TOKEN"),
        (["--home-assistant", "http://127.0.0.1:1", "--hotwords", "names.csv"], "aliases there"),
        (["--home-assistant", "http://127.0.0.1:1", "--language", "en"], "cmn, yue"),
        (["--home-assistant", "http://127.0.0.1:1", "--wyoming", 70000], "--wyoming"),
        (["--home-assistant", "http://127.0.0.1:1", "gone_sentences"], "gone_sentences"),
    ],
)
def test_a_mistake_in_the_command_is_named(command, arguments, message):
    said = command("serve", "--port", 0, *arguments)[0]
    assert message in said and TOKEN not in said


def test_a_missing_token_and_a_model_without_commands_are_named(command, int8_classifier, monkeypatch):
    assert "gives no commands" in command("serve", int8_classifier, "--port", 0, "--wyoming", 0)[0]
    monkeypatch.delenv("HASS_TOKEN")
    assert "Set HASS_TOKEN" in command("serve", "--port", 0, "--home-assistant", "http://127.0.0.1:1")[0]
