"""Commands from a network that logs have trained."""

import json
import shutil
from datetime import time
from pathlib import Path

import pytest
from home import commands
from samples import write
from tagging import tagged

import tongyin
from tongyin.assistant.confidence import chance, fit, fitted_weights
from tongyin.assistant.network_reader import NetworkReader
from tongyin.assistant.schema import NETWORK_WEIGHTS, Schema
from tongyin.assistant.shown_words import learn_words
from tongyin.assistant.wording import wording_for
from tongyin.backends.onnx_backend import OnnxBackend
from tongyin.backends.torch_backend import TorchBackend
from tongyin.inference.resolver import Resolver
from tongyin.tasks.clauses import clauses_of
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import LearntCommand, NetworkReading
from tongyin.text.spans import Span
from tongyin.training.finetune.requests import calibrate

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
# Nobody says the action here, and the part is also the device.
HEATING = [
    {"text": f"{part}加热", "commands": [{"label": "warm", "slots": {"action": "打开", "part": part, "device": part}}]}
    for part in ("座椅", "方向盘", "后视镜")
]
NOTHING = [{"text": text, "commands": []} for text in ("讲个笑话", "你叫什么")]


@pytest.fixture(scope="module")
def folder(train_once):
    rows = ROWS + HEATING * 2 + NOTHING
    return train_once("logged", rows * 4, dev=rows, epochs=20, batch_size=16)


@pytest.fixture(scope="module")
def model(folder):
    return tongyin.load(folder)


def test_a_reading_that_is_probably_wrong_is_only_suggested(model, monkeypatch):
    monkeypatch.setattr("tongyin.assistant.network_reader.chance", lambda weights, features: 0.2)
    (result,) = model.predict("打开空调")
    assert (result.commands, result.reason, result.suggestions[0].label) == ([], "unexplained", "on")


def song(text, title):
    start = text.index(title)
    return tongyin.Entity(start, start + len(title), title, "song", 1.0, title)


def reader_of(*titles):
    rows = [Example(f"播放{title}", label="play", spans=(Span(2, 2 + len(title), "song"),)) for title in titles]
    rows += [Example(text, label="play") for text in ("谁唱的", "让他唱")]
    shown = learn_words(rows, wording_for("cmn"))
    return NetworkReader(Schema(words=shown.words, neighbours=shown.neighbours, values=shown.values))


@pytest.mark.parametrize(
    ("text", "title", "unexplained"),
    [
        ("播放冰雨算了", "冰雨算了", ["算了"]),
        ("播放江南等等先别", "江南等等先别", ["别"]),
        ("播放冰雨，逗你的", "冰雨，逗你的", ["冰雨，逗你的"]),
        ("谁让他播放冰雨", "冰雨", ["谁让他播"]),
        ("播放不要说话", "不要说话", []),
        ("播放吻别", "吻别", []),
        ("播放那就算了", "那就算了", []),
    ],
)
def test_neither_a_new_title_nor_shown_words_hide_that_nothing_was_ordered(text, title, unexplained):
    reading = NetworkReading(text, "play", 1.0, {"play": 1.0}, [song(text, title)], [], doubt=0.0)
    result = reader_of("那就算了").interpret(reading, None)
    assert ([each.text for each in result.unexplained], bool(result.commands)) == (unexplained, not unexplained)


@pytest.mark.parametrize(("logged", "count"), [("晴天", 0), ("等我到家", 2)])
def test_a_clause_that_is_only_a_value_must_be_a_known_one(logged, count):
    text = "等我到家再播放冰雨"
    clauses = [LearntCommand(0, 4, "play", 1.0), LearntCommand(4, 9, "play", 1.0)]
    songs = [song(text, "等我到家"), song(text, "冰雨")]
    reading = NetworkReading(text, "play", 1.0, {"play": 1.0}, songs, clauses, doubt=0.0)
    assert len(reader_of(logged).interpret(reading, None).commands) == count


def test_rows_that_all_ask_for_something_do_not_teach_that_a_refusal_is_wrong(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "model")
    refused = [row | {"text": f"{row['text']}才怪"} for row in ROWS]
    calibrate(copy, Schema.load(copy), read_dataset(ROWS + refused).examples, seed=0)
    refusal = {"network_no_command": 1, "network_no_command_but_an_intent": 1}
    weights = Schema.load(copy).weights[NETWORK_WEIGHTS]
    assert chance(weights, refusal) == pytest.approx(chance(fitted_weights(), refusal))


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


def test_three_commands_run_the_network_once(model, monkeypatch):
    calls = []
    for backend in (OnnxBackend, TorchBackend):
        original = backend.outputs
        monkeypatch.setattr(backend, "outputs", lambda *given, run=original: calls.append(given) or run(*given))
    (result,) = model.predict(text := "打开空调然后关闭电视然后温度调到十八度")
    assert [text[each.start : each.end] for each in result.commands] == ["打开空调", "关闭电视", "温度调到十八度"]
    assert [len(windows) for _, windows in calls] == [1]


def test_a_value_may_be_implied_and_two_slots_may_share_words(model):
    assert commands(model, "座椅加热") == [("warm", {"action": "打开", "part": "座椅", "device": "座椅"})]
    assert (commands(model, "讲个笑话"), model.predict("讲个笑话")[0].reason) == ([], "out_of_scope")


@pytest.mark.parametrize(
    "text", ["请不要打开电视", "打开空调算了", "一会儿打开空调", "打开空调等等先别开", "温度调高十度"]
)
def test_words_that_the_logs_have_not_shown_give_no_command(model, text):
    assert commands(model, text) == []


def test_such_words_are_named_beside_a_suggestion(model):
    (result,) = model.predict("打开空调才怪")
    assert (result.reason, [each.text for each in result.unexplained]) == ("unexplained", ["才怪"])
    assert result.suggestions[0].label == "on"
    assert commands(model, "请打开空调") == [("on", {"device": "空调"})]


def test_evaluation_scores_whole_lists_and_shows_the_cut(model, tmp_path):
    on, off = ({"label": label, "slots": {"device": name}} for label, name in (("on", "空调"), ("off", "电视")))
    lists = [[on, off], [off, on], [on]]
    rows = [{"text": "打开空调然后关闭电视", "commands": each} for each in lists] + NOTHING[:1]
    metrics = tongyin.evaluate(model, rows, noise=0, report=tmp_path / "a.html").scores[0].metrics
    assert (metrics["command_accuracy"].value, metrics["count_accuracy"].value) == (0.5, 0.75)
    assert "打开空调 → on: 空调 device ‖ 关闭电视 → off" in (tmp_path / "a.html").read_text()


def test_audit_and_noise_read_commands(model, tmp_path):
    wrong = {"text": "打开空调关闭电视", "commands": [{"label": "on", "slots": {"device": "空调"}}]}
    rows = [*HEATING, wrong, {"text": "关掉台灯"}]
    unlabelled, worst, *_ = tongyin.audit(model, rows, tmp_path / "review.csv")
    assert (unlabelled.text, worst.text, worst.suggested) == ("关掉台灯", wrong["text"], "on, off")
    tongyin.noise(tmp_path / "review.csv", tmp_path / "noisy.jsonl", rate=0.5)
    before, after = (read_dataset(tmp_path / name).examples for name in ("review.csv", "noisy.jsonl"))
    assert [each.commands for each in before] == [each.commands for each in after]
    assert [each.label for each in after] == ["", "on", "warm", "warm", "warm"]


@pytest.mark.parametrize("clauses", [["关闭空调", "打开所有窗户"], ["关闭空调吧", "，请打开所有窗户"]])
def test_a_clause_is_found_from_its_values(clauses):
    values = [{"action": "关闭", "object": "空调"}, {"action": "打开", "object": "窗户", "place": "所有"}]
    row = {"text": "".join(clauses), "commands": [{"label": "body", "slots": own} for own in values]}
    (example,) = read_dataset([row]).examples
    assert [each.text for each in clauses_of(example, example.text, (), "cmn")] == clauses


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("打开", "must be a list"),
        ([{"slots": {}}], "needs a label"),
        ([{"label": "on", "device": "空调"}], "no 'device'"),
        ([{"label": "on", "slots": "空调"}], "slots must be"),
    ],
)
def test_a_bad_row_is_named_before_training(tmp_path, cell, message):
    lines = (json.dumps(row) for row in (HEATING[0], {"text": "打开空调", "commands": cell}))
    with pytest.raises(tongyin.TongyinError, match=f"line 2: .*{message}"):
        tongyin.train(write(tmp_path / "a.jsonl", "\n".join(lines)), tmp_path / "out", base=tmp_path / "none")


@pytest.mark.parametrize("saved", [2, 3])
def test_an_assistant_that_was_saved_before_still_gives_commands(saved):
    old = tongyin.load(Path(__file__).parents[1] / f"saved/format-{saved}/assistant")
    assert commands(old, "呼叫张伟") == [("call", {"contact": "张伟"})]
    assert [label for label, _ in commands(old, "呼叫张伟然后导航到虹桥机场")] == ["call", "navigate"]
    assert commands(old, "别呼叫张伟") == commands(old, "呼叫张伟算了") == []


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
