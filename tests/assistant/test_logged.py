"""Commands from a model whose logs label neither negations nor pairs."""

from datetime import time

import pytest
from tagging import tagged

import tongyin
from tongyin.assistant.confidence import chance, fit
from tongyin.assistant.logged.phrasing import Phrasing, count_trigrams, marks_of
from tongyin.assistant.logged.utterance import Utterance
from tongyin.inference.resolver import Resolver
from tongyin.text.spans import Span

FRAMES = {
    ("on", "device"): (["打开{}", "开启{}"], ["空调", "电视", "台灯", "风扇"]),
    ("off", "device"): (["关闭{}", "关掉{}"], ["空调", "电视", "台灯", "风扇"]),
    ("heat", "temperature"): (["温度调到{}度", "调到{}度"], ["十八", "二十", "二十六", "十"]),
    ("alarm", "time"): (["{}叫我起床", "闹钟设到{}"], ["八点", "七点半", "六点", "下午三点"]),
    ("stop", "song"): (["别放{}", "不要放{}"], ["晴天", "小星星", "童话", "月光"]),
}
ROWS = [
    {"text": frame.format(value), "label": label, "slots": {slot: value}}
    for (label, slot), (frames, values) in FRAMES.items()
    for frame in frames
    for value in values
]


@pytest.fixture(scope="module")
def model(train_once):
    return tongyin.load(train_once("logged", ROWS * 3, dev=ROWS))


def commands(model, text, **options):
    return [(each.label, each.slots) for each in model.predict(text, **options)[0].commands]


def test_a_slots_kind_is_learnt_from_its_values(model):
    assert commands(model, "温度调到26度") == [("heat", {"temperature": 26})]
    assert commands(model, "闹钟设到8:00") == [("alarm", {"time": time(8)})]
    assert commands(model, "九点半吧", expect="time") == [("alarm", {"time": time(9, 30)})]


def test_a_negation_is_no_command_unless_the_intent_is_put_so(model):
    assert [commands(model, text) for text in ("别打开空调", "不要关闭电视")] == [[], []]
    assert commands(model, "别放晴天") == [("stop", {"song": "晴天"})]


@pytest.mark.parametrize("joint", ["", "，", "然后"])
def test_two_commands_are_parted(model, joint):
    assert commands(model, f"打开空调{joint}关闭电视") == [("on", {"device": "空调"}), ("off", {"device": "电视"})]


@pytest.mark.parametrize("joint", ["然后", "顺便", "，再"])
def test_a_connecting_word_parts_two_commands_that_fill_no_slot_differently(model, joint):
    assert commands(model, f"打开空调{joint}开启空调") == [("on", {"device": "空调"})] * 2
    assert len(commands(model, "打开空调，开启空调")) < 2


def test_a_request_is_not_cut_where_none_could_end_or_begin(model):
    assert commands(model, "不要打开空调吧") == commands(model, "请不要打开电视") == []
    assert commands(model, "别打开空调关闭电视") == [("off", {"device": "电视"})]
    phrasing = Phrasing(count_trigrams(marks_of(Utterance.of(row["text"], "cmn"), ()) for row in ROWS))
    whole, first, second = (
        marks_of(Utterance.of(text, "cmn"), ()) for text in ("打开空调关闭电视", "打开空调", "关闭电视")
    )
    assert phrasing.cost(first) + phrasing.cost(second) < phrasing.cost(whole)
    assert phrasing.cost(first[:2]) + phrasing.cost(first[2:]) > phrasing.cost(first)


def test_a_change_by_some_amount_is_not_surely_a_setting(model):
    (result,) = model.predict("温度调高十度")
    assert not result.commands or result.confidence < 0.5


def test_a_tagged_room_settles_a_tie():
    lamps = tongyin.Hotwords([{"name": "台灯", "id": room, "label": "PER", "loc": room} for room in ("客厅", "卧室")])
    entities = Resolver.fit("cmn").resolve(tagged("卧室的台灯", Span(0, 2, "LOC"), Span(3, 5, "PER")), lamps)
    assert entities[1].match.id == "卧室"


def test_the_fit_follows_many_rows_and_never_makes_a_doubt_a_merit():
    rows = [{"doubt": 0, "noise": at % 2} for at in range(1000)] + [{"doubt": 1, "noise": 0}] * 1000
    are_right = [at % 10 > 0 for at in range(1000)] + [at % 10 < 3 for at in range(1000)]
    weights = fit({"base": 0.0, "doubt": -0.1, "noise": -1.0}, rows, are_right, 1.0)
    assert [chance(weights, {"doubt": doubt}) for doubt in (0, 1)] == pytest.approx([0.9, 0.3], abs=0.02)
    assert weights["noise"] == 0
