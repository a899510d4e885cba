"""A command is given only when every syllable is accounted for."""

from datetime import date, datetime
from random import Random

import pytest
from home import WHOLE_HOME, commands
from home_assistant_intents import get_intents
from hypothesis import given, settings
from hypothesis import strategies as st

import tongyin
from tongyin.phonetics.words import parts_of_speech, word_counts
from tongyin.text.normalising import as_quantity

HERE = {"context": {"area": "走廊"}, "now": "2027-03-10T09:00"}


def briefly(model, text, **options):
    """Each command as its intent and its values, in sorted order."""
    given = commands(model, text, **HERE | options)
    return [" ".join([label.removeprefix("Hass"), *sorted(map(str, slots.values()))]) for label, slots in given]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("把后门锁一下", "TurnOn 后门"),
        ("把前门锁了", "TurnOn 前门"),
        ("声音太大了", "SetVolumeRelative down 走廊"),
        ("降低音量", "SetVolumeRelative down 走廊"),
        ("客厅的灯开没开", "GetState light on 客厅"),
        ("你能把这个灯关了吗", "TurnOff light 走廊"),
        ("卧室的灯帮我打开吧", "TurnOn light 卧室"),
        ("把厨房打扫一下", "VacuumCleanArea 厨房"),
        ("启动静音", "MediaPlayerMute 走廊"),
        ("启动扫地机器人", "VacuumStart 小白扫地机器人"),
        ("打开打开电视", "TurnOn 电视"),
        ("把空调调到二十六度，啊不，二十四度", "ClimateSetTemperature 24 走廊"),
        ("打开卧室的灯，不对，是厨房", "TurnOn light 厨房"),
        ("定个五分钟不对十分钟的计时器", "StartTimer 10"),
        ("十分钟后关灯，不对，二十分钟", "StartTimer 20 关灯"),
        ("十分钟后管灯", "StartTimer 10 关灯"),
        ("十分钟后关灯然后关空调", "StartTimer 10 关灯然后关空调"),
        ("定一个1.5小时的计时器", "StartTimer 1 30"),
        ("设置三分半的计时器", "StartTimer 3 30"),
        ("把电视音量提高到80", "SetVolume 80 电视"),
        ("调高音量到九成", "SetVolume 90 走廊"),
        ("把音量调低两成", "SetVolumeRelative -20 走廊"),
        ("将亮度设置到五成", "LightSet 50 light 走廊"),
        ("音量调到二十吧", "SetVolume 20 走廊"),
        ("打开客厅和厨房的灯", "TurnOn light 客厅; TurnOn light 厨房"),
        ("把客厅、卧室还有厨房的灯关掉", "TurnOff light 客厅; TurnOff light 卧室; TurnOff light 厨房"),
        ("把电视和空调都关了", "TurnOff 电视; TurnOff 空调"),
        ("打开电视、灯", "TurnOn 电视; TurnOn light 走廊"),
        ("关灯关电视", "TurnOff light 走廊; TurnOff 电视"),
    ],
)
def test_free_wording_is_explained(house, text, wanted):
    assert "; ".join(briefly(house, text)) == wanted


@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        ("out_of_scope", "暖和 灯光柔和 这个非常不同"),
        ("unexplained", "打开车库门等等先别开 打开电视，算了不用了 打开电视，算了 一会儿把落地扇关了 请回复"),
        ("unexplained", "下午把空调调到二十六度 把灯都关了，卧室的留着 我把电视关了 停止打扫厨房 一点关灯"),
        ("unexplained", "明天打开电视，不对，打开空调 打开车库门，不是后门 打开了车库门"),
        ("unexplained", "打开车库门吗 车库门打开了 他打开车库门 打开车库门再见"),
        ("negated", "别开灯 灯不要关 不要打开电视和空调 关闭所有的灯，别关卧室的灯"),
        ("unknown_name", "打开灯D 关闭二楼书房的灯 给我打开地下室的灯 把空调灯关上 打开洗碗机"),
        ("unknown_name", "打开吊灯 打开壁灯 打开两个灯 关一个灯"),
        ("ambiguous_name", "打开水阀"),
        ("bad_value", "卧室的灯亮度调到-50% 卧室温度调到二十几度 卧室温度调到二十多度 温度调到两百度"),
        ("too_long", "开灯，" * 13 + " " + "打开卧室的灯，" * 13 + " " + "开" * 5000),
    ],
)
def test_what_is_left_over_is_no_command_and_has_its_reason(house, reason, texts):
    results = house.predict(texts.split(), **HERE)
    assert {each.text: (each.commands, each.reason) for each in results} == dict.fromkeys(texts.split(), ([], reason))


@pytest.mark.parametrize(
    "text", ["空调调为抽湿", "空调调到湿度", "打开天窗", "打开", "告诉我打开车库门", "放大门", "记得买牛奶，算了不用了"]
)
def test_a_few_syllables_make_no_command(house, text):
    assert briefly(house, text) == []


def test_what_was_understood_is_suggested_beside_what_was_not(house):
    (result,) = house.predict("打开车库门等等先别开")
    (suggestion,) = result.suggestions
    assert (suggestion.label, suggestion.slots, suggestion.start, suggestion.end) == (
        "HassTurnOn",
        {"name": "车库门"},
        0,
        5,
    )
    assert result.to_dict()["unexplained"] == [{"start": 5, "end": 10, "text": "等等先别开"}]
    assert house.predict("卧室温度调到二十几度")[0].suggestions == []


def test_twelve_commands_are_the_most(house):
    assert len(briefly(house, "打开卧室的灯，" * 12)) == len(briefly(house, "打开卧室的灯关闭厨房的灯" * 6)) == 12


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("取消明天七点的闹钟", [("cancel_alarm", {"time": datetime(2027, 3, 11, 7)})]),
        ("告诉妈妈我不来了", [("message", {"contact": "妈妈", "message": "我不来了"})]),
        ("下下下周二天气怎么样", [("weather", {"date": date(2027, 3, 30)})]),
        ("名天会下鱼吗", [("weather", {"date": date(2027, 3, 11)})]),
        ("明天早上七碘叫我起床", [("alarm", {"time": datetime(2027, 3, 11, 7)})]),
        *((text, []) for text in ("没必要给妈妈打电话", "虹桥机场不去了", "我没给妈妈打电话", "妈妈打电话给我了")),
        *((text, []) for text in ("我在虹桥机场", "给妈妈打钱", "农历八月十五会下雨吗", "每周五下午三点提醒我开会")),
        *((text, []) for text in ("周末会下雨吗", "妈妈回复了", "打给秦老师", "导航到北京西站")),
    ],
)
def test_the_demos_requests(phone, text, wanted):
    assert commands(phone, text, **HERE) == wanted


def test_an_hour_that_may_be_of_the_night_is_asked_about(phone):
    (result,) = phone.predict("明天三点提醒我开会", **HERE)
    assert (result.commands, [each.slots["time"].hour for each in result.suggestions]) == ([], [15, 3])


def test_a_word_that_changes_the_verb_or_the_unit_is_not_passed_over():
    sentences = {
        "book": "订{city}的机票",
        "pay": "给张伟转{1..999:n}[元]",
        "how": "怎么重置密码",
        "add": "加{1..9:n}份",
    }
    intents = {name: {"data": [{"sentences": [text]}]} for name, text in sentences.items()}
    model = tongyin.load({"intents": intents, "lists": {"city": {"values": ["北京"]}}})
    texts = ["退订北京的机票", "给张伟转五百美元", "减两份", "怎么重置密码", "把北京的机票订了"]
    assert [[label for label, _ in commands(model, text)] for text in texts] == [[], [], [], ["how"], ["book"]]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("唔該幫我熄咗客廳盞燈佢", "TurnOff light 客厅"),
        ("客廳啲燈開返", "TurnOn light 客厅"),
        ("開客廳同埋廚房嘅燈", "TurnOn light 客厅; TurnOn light 厨房"),
        ("開客廳嘅燈，唔啱，係廚房", "TurnOn light 厨房"),
        ("而家幾點呀", "GetCurrentTime"),
        ("唔好開客廳嘅燈", ""),
        ("聽日開客廳嘅燈", ""),
        ("開客廳嘅燈，算喇唔使", ""),
    ],
)
def test_cantonese_has_its_own_wording(cantonese_house, text, wanted):
    assert "; ".join(briefly(cantonese_house, text)) == wanted


@pytest.fixture(scope="module")
def cantonese_house():
    return tongyin.load(get_intents("zh-HK"), hotwords=WHOLE_HOME)


_PIECES = "打开 关 把 灯 客厅 和 不对 ， 别 1.5 - % 半 小时 后 计时器 的 二十 几 它 然后 A \x00 😀 、 一下 吗 调到 ℃ ２"


@settings(max_examples=150)
@given(st.lists(st.sampled_from(_PIECES.split()) | st.text(max_size=2), max_size=9).map("".join))
def test_no_text_raises_and_offsets_are_the_callers(house, phone, text):
    for model in (house, phone):
        (result,) = model.predict(text, **HERE)
        assert bool(result.commands) != bool(result.reason)
        assert all(text[each.start : each.end] == each.text for each in (*result.entities, *result.unexplained))
        model.predict(text, previous=result, **HERE)


def test_a_content_word_anywhere_in_a_sentence_undoes_its_command(house):
    counts = word_counts("cmn")
    tagged = parts_of_speech().items()
    words = [word for word, tag in tagged if tag in ("n", "v", "a", "t") and len(word) > 1 and counts[word] > 300]
    known = house._templates.wording.uses.keys() | house._templates.tree.words
    words = [word for word in words if word not in known and word not in house.hotwords]
    sentences = ["打开 客厅 的 灯", "关 灯", "把 前门 锁上", "把 空调 调到 26 度", "打开 车库门", "音量 调高", "暂停"]
    random = Random(0)
    standing = []
    for _ in range(400):
        pieces = random.choice(sentences).split()
        before = briefly(house, "".join(pieces))
        pieces.insert(random.randint(0, len(pieces)), random.choice(words))
        if before[0] in briefly(house, "".join(pieces)):
            standing.append("".join(pieces))
    assert standing == []


@given(st.integers(0, 1200), st.sampled_from(["", ".5", ".25"]), st.sampled_from(["", "-"]), st.booleans())
def test_a_commands_numbers_are_those_that_were_said(house, whole, fraction, sign, in_digits):
    said = f"{sign}{whole}{fraction}" if in_digits else as_quantity(str(whole))
    number = float(said) if in_digits else whole
    for text, slot in ((f"温度调到{said}度", "temperature"), (f"音量调到{said}%", "volume_level")):
        given = [slots[slot] for _, slots in commands(house, text, **HERE)]
        assert given in ([], [number])
        assert given or not (0 <= number <= 100 and number == whole and in_digits and not sign)
    for _, slots in commands(house, f"设置{said}分钟的计时器", **HERE):
        assert 3600 * slots.get("hours", 0) + 60 * slots.get("minutes", 0) + slots.get("seconds", 0) == 60 * number


@pytest.mark.parametrize(
    ("text", "unexplained"),
    [("播放晴天算了", ["算了"]), ("播放晴天不用了", ["不用了"]), ("播放吻别", []), ("把算了加到清单", [])],
)
def test_free_text_does_not_swallow_the_words_that_take_a_request_back(text, unexplained):
    intents = {"play": {"data": [{"sentences": ["播放{item}", "把{item}加到清单"]}]}}
    (result,) = tongyin.load({"intents": intents, "lists": {"item": {"wildcard": True}}}).predict(text)
    assert [each.text for each in result.unexplained] == unexplained
    assert (len(result.commands), len(result.suggestions)) == (not unexplained, bool(unexplained))
