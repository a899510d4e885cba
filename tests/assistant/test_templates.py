"""Reading templates, and giving them the meaning that they have in hassil."""

import json
from random import Random

import hassil
import pytest
import yaml
from hassil import expression as parsed
from home import HOME, WHOLE_HOME, commands
from home_assistant_intents import get_intents
from samples import write

import tongyin
from tongyin import Hotwords, TongyinError
from tongyin.assistant.grammar import Grammar
from tongyin.assistant.templates import read_templates
from tongyin.demo.baselines import slot_lists

GOOD = 'language: zh-CN\nintents:\n  good:\n    data:\n      - sentences:\n          - "开灯"\n'


def grammar_of(source):
    return Grammar(read_templates([source], "utf-8")[0], {}, frozenset())


def load(*blocks, hotwords=None, **more):
    """Each block is an intent, named by its place."""
    blocks = [{"sentences": [each]} if isinstance(each, str) else each for each in blocks]
    intents = {str(at): {"data": [block]} for at, block in enumerate(blocks)}
    return tongyin.load({"intents": intents, **more}, hotwords=hotwords)


def test_a_file_of_either_kind_and_a_folder_give_one_grammar(tmp_path):
    folder = tmp_path / "folder"
    folder.mkdir()
    write(folder / "_common.YML", yaml.safe_dump({key: part for key, part in HOME.items() if key != "intents"}))
    for at, (name, intent) in enumerate(HOME["intents"].items()):
        write(folder / f"{at}.yaml", yaml.safe_dump({"intents": {name: intent}}, allow_unicode=True))
    write(folder / "README.md", "Notes")
    files = write(tmp_path / "a.json", "\ufeff" + json.dumps(HOME, indent="\t")), folder
    assert [grammar_of(each).nodes for each in files] == [grammar_of(HOME).nodes] * 2


def test_words_and_times_in_yaml_stay_as_written(tmp_path):
    block = "{sentences: [开灯], slots: {state: off, at: 8:30, room: 010, level: 10, dim: true}}"
    templates, _ = read_templates(
        [write(tmp_path / "a.yaml", f"intents:\n  on:\n    data:\n      - {block}\n")], "utf-8"
    )
    slots = {"state": "off", "at": "8:30", "room": "010", "level": 10, "dim": True}
    assert templates.document["intents"]["on"]["data"][0]["slots"] == slots


@pytest.mark.parametrize(
    ("more", "line", "message"),
    [
        ('          - "(打开灯"', 7, "brackets do not match"),
        ('          - "打开)灯"', 7, "brackets do not match"),
        ('          - "<open>灯"', 7, "no rule <open>"),
        ('          - "打开{room}的灯"', 7, "no list {room}.*--hotwords"),
        ("          - [把]灯打开", 7, "needs quotes"),
        ('          - "<a>"\nexpansion_rules:\n  a: "开<a>"', 9, "uses itself"),
        ('          - "{n}度"\nlists:\n  n:\n    range: {from: 9, to: 1}', 9, "the list n needs"),
        ("  good:\n    data: []", 7, "good stands twice"),
        ("        require_context: {area: 客厅}", 7, "Write requires_context"),
        ('          - "（暂停｜停止）"', 7, "half width"),
        ('          - "{5..1:n}"', 7, "must count up"),
        ('          - "{1..5,0:n}"', 7, "steps of 1 or more"),
        ('          - "开()门"', 7, "no valid template"),
        ('          - ""', 3, "is empty"),
        ('          - "{n}"\nlists:\n  n:\n    values: [{in: 甲, context: [a]}]', 9, "must be a mapping"),
        ('          - "{n}"\nlists:\n  n: {wildcard: true, kind: colour}', 9, "must be one of number"),
        ("wording:\n  synonym: [甲|乙]", 8, "no list synonym"),
        ("  bad:\n    sentences: [关灯]", 7, "needs `data`"),
    ],
)
def test_a_fault_is_named_by_file_and_line_before_any_training(tmp_path, more, line, message):
    with pytest.raises(TongyinError, match=rf"^[^,]*a\.yaml, line {line}: (?!.*a\.yaml).*{message}"):
        tongyin.train(write(tmp_path / "a.yaml", f"{GOOD}{more}\n"), tmp_path / "out", base=tmp_path / "none")
    assert not (tmp_path / "out").exists()


def draw(expression, intents, lists, random):
    """Return one sentence of a template."""
    if isinstance(expression, parsed.TextChunk):
        return expression.text
    if isinstance(expression, parsed.Alternative):
        return draw(random.choice(expression.items), intents, lists, random)
    if isinstance(expression, parsed.Group):
        return "".join(draw(item, intents, lists, random) for item in expression.items)
    if isinstance(expression, parsed.RuleReference):
        return draw(intents.expansion_rules[expression.rule_name].expression, intents, lists, random)
    values = lists[expression.list_name]
    if isinstance(values, hassil.RangeSlotList):
        return f"{random.choice(list(values.get_numbers())):g}"
    if isinstance(values, hassil.TextSlotList):
        return draw(random.choice(values.values).text_in, intents, lists, random)
    return random.choice(("吃饭了", "披萨", "花园"))


@pytest.mark.parametrize("language", ["zh-CN", "zh-HK"])
def test_a_sentence_of_home_assistants_gets_hassils_whole_result(language):
    document = get_intents(language)
    model = tongyin.load(document, hotwords=WHOLE_HOME)
    intents = hassil.Intents.from_dict(document)
    names = slot_lists(Hotwords(WHOLE_HOME))
    random = Random(0)
    compared = 0
    for block in (block for intent in intents.intents.values() for block in intent.data):
        domains = block.requires_context.get("domain")
        fitting = [each for each in names["name"].values if not domains or each.context["domain"] in domains]
        lists = intents.slot_lists | names | {"name": hassil.TextSlotList("name", fitting)}
        text = draw(random.choice(block.sentences).expression, intents, lists, random)
        wanted = hassil.recognize_best(text, intents, names, intent_context={"area": "书房"}, best_slot_name="name")
        if wanted:  # hassil cannot match a few of its own sentences, in which a number touches a letter
            (result,) = model.predict(text, context={"area": "书房"})
            assert len(result.commands) == 1, result
            (given,) = result.commands
            slots = {name: entity.value for name, entity in wanted.entities.items()}
            assert (given.label, given.slots) == (wanted.intent.name, slots), text
            assert (given.response, given.metadata) == (wanted.response, wanted.intent_metadata), text
            compared += 1
    assert compared > 150


def test_the_speakers_room_fills_its_slot_and_nothing_is_done_without_it(house):
    assert commands(house, "关灯", context={"area": "卧室"}) == [("HassTurnOff", {"domain": "light", "area": "卧室"})]
    assert commands(house, "关闭所有的灯", context={"area": "卧室"}) == [("HassTurnOff", {"domain": "light"})]
    for result in house.predict(["关灯", "关闭这里的灯"]):
        assert (result.commands, result.reason, result.suggestions[0].label) == ([], "needs_context", "HassTurnOff")


def test_a_required_key_that_nobody_has_fails_and_is_named(caplog):
    model = tongyin.load(get_intents("zh-CN"), hotwords=[{"name": "夜灯", "label": "name"}])
    assert "require `domain`" in caplog.text
    assert [(each.commands, each.suggestions) for each in model.predict("关上夜灯")] == [([], [])]


def test_a_gated_block_holds_only_in_its_context():
    model = load({"sentences": ["确认"], "requires_context": {"state": "confirm_unlock"}})
    contexts = [None, {"state": "other"}, {"state": "confirm_unlock"}, {"state": {"value": "confirm_unlock"}}]
    assert [len(commands(model, "确认", context=each)) for each in contexts] == [0, 0, 1, 1]
    assert model.predict("确认")[0].suggestions == []


def test_responses_and_captures_tell_commands_apart(house):
    assert [each.commands[0].response for each in house.predict(["所有灯都开着吗", "有灯开着吗"])] == ["all", "any"]
    (command,) = load("{verb:@said}门", lists={"verb": {"values": ["开", "关"]}}).predict("关门")[0].commands
    assert (command.slots, command.captures) == ({}, {"said": "关"})


def test_custom_sentences_go_on_top_as_in_home_assistant():
    custom = {
        "lists": {"color": {"values": [{"in": "金色", "out": "gold"}]}},
        "intents": {"Empty": {"data": []}, "Mine": {"data": [{"sentences": ["打开{name}"]}]}},
    }
    model = tongyin.load(
        [get_intents("zh-CN"), custom], hotwords=[row for row in WHOLE_HOME if row["label"] != "floor"]
    )
    assert [commands(model, f"卧室调到{word}")[0][1]["color"] for word in ("金色", "红色")] == ["gold", "red"]
    assert commands(model, "打开电视") == [("Mine", {"name": "电视"})]


def test_the_sources_of_the_intents_project_name_the_package_that_loads(tmp_path):
    (tmp_path / "sentences/zh-CN/HassTurnOn").mkdir(parents=True)
    write(tmp_path / "sentences/zh-CN/HassTurnOn/name_only.yaml", "language: zh-CN\ndata:\n  - sentences: [开灯]\n")
    with pytest.raises(TongyinError, match="home-assistant-intents"):
        tongyin.load(tmp_path)


def test_a_value_with_no_out_is_spelt_as_in_its_list():
    assert commands(load("灯调成{c}", lists={"c": {"values": ["红[色]"]}}), "灯调成洪色") == [("0", {"c": "红色"})]


@pytest.mark.parametrize("value", ["CCTV5", "CCTV5+", "C", "C#", "C++"])
def test_a_symbol_tells_values_apart(value):
    model = load("我要看{c}", lists={"c": {"values": ["CCTV5", "CCTV5+", "C", "C#", "C++"]}})
    assert commands(model, f"我要看{value}") == [("0", {"c": value})]


def test_digits_ranges_and_keywords_are_as_in_hassil():
    assert [len(commands(load("打开(1|2)0号灯"), f"打开{number}号灯")) for number in (10, 20, 30)] == [1, 1, 0]
    stepped = load("调到{n}", lists={"n": {"range": {"from": 0, "to": 20, "step": 10, "fractions": "halves"}}})
    assert [len(commands(stepped, f"调到{number}")) for number in (10, 10.5, 11, 11.5)] == [1, 1, 0, 0]
    keyed = load({"sentences": ["(play|start) music"], "required_keywords": ["play"]})
    assert [len(commands(keyed, text)) for text in ("play music", "start music")] == [1, 0]


def test_a_date_may_name_a_slot(tmp_path):
    text = GOOD + "        slots: {2027-03-10: 1}\n"
    assert commands(tongyin.load(write(tmp_path / "a.yaml", text)), "开灯") == [("good", {"2027-03-10": 1})]


def test_a_user_extends_the_wording():
    own = {"synonyms": ["浇|淋"], "openers": ["小管家"], "paraphrases": [{"said": "花渴了", "means": "浇花"}]}
    texts = ("小管家淋花", "花渴了")
    assert [commands(load("浇花", wording=own), text) for text in texts] == [[("0", {})]] * 2
    assert [commands(load("浇花"), text) for text in texts] == [[]] * 2


def test_a_grammar_of_countless_sentences_is_as_small_as_its_text():
    rules = {f"r{depth}": f"[<r{depth + 1}>][<r{depth + 1}>]" for depth in range(25)} | {"r25": "(很|好)"}
    places = ";".join(f"{letter}区" for letter in "甲乙丙丁戊己庚辛壬癸")
    document = {"intents": {"a": {"data": [{"sentences": ["开<r0>灯", f"去({places})"]}]}}, "expansion_rules": rules}
    assert len(grammar_of(document).nodes) < 200
    model = tongyin.load(document)
    shuffled = "去" + "".join(f"{letter}区" for letter in "癸乙甲丁丙己戊壬辛庚")
    texts = ("开很好好很灯", shuffled, shuffled.replace("癸", "辛"))
    assert [len(commands(model, text)) for text in texts] == [1, 1, 0]
