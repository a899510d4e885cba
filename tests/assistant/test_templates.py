"""Reading templates, and matching them with no network."""

import json
from itertools import islice
from random import Random

import hassil
import pytest
import yaml
from home import HOME, NAMES
from samples import write

import tongyin
from tongyin import Hotwords, TongyinError
from tongyin.assistant.grammar import Grammar
from tongyin.assistant.parsing import Chart, Parser
from tongyin.assistant.sampling import Sampler
from tongyin.assistant.templates import read_templates
from tongyin.assistant.utterance import Utterance

GOOD = 'language: zh-CN\nintents:\n  good:\n    data:\n      - sentences:\n          - "开灯"\n'


def grammar_of(source):
    return Grammar(read_templates([source], "utf-8")[0], {})


def best_parse(parser, text):
    chart = Chart(parser, Utterance.of(text, "cmn"), Hotwords(NAMES).matcher())
    return chart.parse(int(chart.costs.argmin()))


def test_a_file_of_either_kind_and_a_folder_give_one_grammar(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    write(folder / "_common.YML", yaml.safe_dump({key: part for key, part in HOME.items() if key != "intents"}))
    for at, (name, intent) in enumerate(HOME["intents"].items()):
        write(folder / f"{at}.yaml", yaml.safe_dump({"intents": {name: intent}}, allow_unicode=True))
    write(folder / "README.md", "Notes")
    files = write(tmp_path / "a.json", "\ufeff" + json.dumps(HOME, indent="\t")), folder
    assert [grammar_of(each).templates for each in files] == [grammar_of(HOME).templates] * 2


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
        ("  bad:\n    sentences: [关灯]", 7, "needs `data`"),
    ],
)
def test_a_fault_is_named_by_file_and_line_before_any_training(tmp_path, more, line, message):
    with pytest.raises(TongyinError, match=rf"^[^,]*a\.yaml, line {line}: (?!.*a\.yaml).*{message}"):
        tongyin.train(write(tmp_path / "a.yaml", f"{GOOD}{more}\n"), tmp_path / "out", base=tmp_path / "none")
    assert not (tmp_path / "out").exists()


def test_every_sentence_that_hassil_lists_is_matched_without_an_error():
    parser, intents = Parser(grammar_of(HOME)), hassil.Intents.from_dict(HOME)
    lists = {"area": hassil.TextSlotList.from_strings(["客厅"]), "name": hassil.TextSlotList.from_strings([])}
    listed = list(hassil.sample_intents(intents, lists, intent_names={"on", "off", "heat", "light"}))
    assert len(listed) > 500
    for intent, text in islice(listed, 0, None, 7):
        parse = best_parse(parser, text)
        assert (parse.template.intent, parse.omitted, parse.misheard, all(parse.states)) == (intent, 0, 0, True)


def test_a_grammar_of_countless_sentences_is_as_small_as_its_text():
    rules = {f"r{depth}": f"[<r{depth + 1}>][<r{depth + 1}>]" for depth in range(25)} | {"r25": "(很|好)"}
    places = ";".join(f"{letter}区" for letter in "甲乙丙丁戊己庚辛壬癸")
    grammar = grammar_of(
        {"intents": {"a": {"data": [{"sentences": ["开<r0>灯", f"去({places})"]}]}}, "expansion_rules": rules}
    )
    assert len(grammar.nodes) < 200
    assert len(Sampler(grammar, [], Random(0)).sentence(grammar.templates[0]).text) < 400
    parser, shuffled = Parser(grammar), "去" + "".join(f"{letter}区" for letter in "癸乙甲丁丙己戊壬辛庚")
    assert [best_parse(parser, text).cost for text in ("开很好好很灯", shuffled)] == pytest.approx([0, 0], abs=1e-3)
    assert best_parse(parser, shuffled.replace("甲", "乙")).omitted
