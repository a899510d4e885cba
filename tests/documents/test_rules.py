from itertools import pairwise

import openpyxl
import pytest
from document_samples import correct_known
from hypothesis import given
from hypothesis import strategies as st
from samples import write

from tongyin import TongyinError
from tongyin.documents.rule_files import read_rules
from tongyin.documents.rules import Rules

RULES = {"帐号": "账号", "登陆": "登录"}


def apply(rules, text, keep=()):
    return next(Rules(rules, keep).stream([text], correct_known))


@pytest.mark.parametrize(
    "content",
    [
        *(f"帐号{mark}账号\n登陆{mark}登录" for mark in ["\t", ",", ";", " ", "，", "=", " -> ", "=>", "→"]),
        "\ufeff# 备注\r\n\r\nWrong,Right\r\n帐号,账号\r\n,\r\n登陆,登录\r\n",
        '术语表\n正确,错误,备注\n账号,帐号,"见手册, 第一章"\n登录,登陆,',
        "帐号 账号 100\n登陆 登录 5",
        '{"帐号": "账号",\n "登陆": "登录"}',
        '{"right": "账号", "wrong": "帐号"}\n{"wrong": "登陆", "right": "登录"}',
    ],
)  # fmt: skip
def test_rules_as_people_write_them(tmp_path, content):
    assert read_rules(write(tmp_path / "rules.txt", content)) == RULES


def test_rules_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [("source", "target"), *RULES.items()]:
        book.active.append(row)
    book.save(tmp_path / "rules.xlsx")
    assert read_rules(tmp_path / "rules.xlsx") == RULES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("帐号,账号\n登陆,登录\n嗯", "line 3: this has one side only"),
        ("帐号,账号\n帐号,账户", "line 2: 帐号 already becomes"),
        ("帐号,账号,账户", "line 1: this has more than two sides"),
        ("正确,听成\n账号,帐号", "line 1: this may be a header"),
        (",账号", "line 1: a rule has nothing to replace"),
        ("帐号,账号\nfrom,to", "line 1: this looks like a rule"),
        ("帐号,账号\n嗯,", "line 2: 嗯 →  changes the length"),
    ],
)
def test_a_doubtful_rule_is_refused_by_its_line(tmp_path, content, message):
    with pytest.raises(TongyinError, match=message):
        read_rules(write(tmp_path / "rules.txt", content), keep_length=True)


def test_a_rule_with_no_replacement_deletes_and_is_pointed_out(tmp_path, caplog):
    assert read_rules(write(tmp_path / "rules.txt", "嗯,\n帐号,账号")) == {"嗯": "", "帐号": "账号"}
    assert "no replacement for 嗯" in caplog.text


def test_the_corrector_leaves_what_a_rule_wrote():
    result = apply({"周杰轮": "周杰伦", "嗯": ""}, "嗯周杰轮说天汽好")
    assert result.corrected == "周杰伦说天气好"
    assert [(e.start, e.end, e.score) for e in result.edits] == [(0, 1, 1), (1, 4, 1), (6, 7, 0.9)]


def test_the_longest_term_wins_and_rules_do_not_chain():
    assert apply({"甲": "乙", "乙": "丙", "甲乙": "丁"}, "甲乙乙甲").corrected == "丁丙乙"
    assert apply(RULES, "登陆诺曼底，登陆网站", keep=["登陆诺曼底", "登陆"]).corrected == "登陆诺曼底，登录网站"
    assert apply({"汽车": "汽车"}, "汽车天汽").corrected == "汽车天气"


def test_terms_match_across_spaces_and_latin_words_only_whole():
    assert apply(RULES, "帐 号\n登\n陆 汽 车", keep=["汽车"]).corrected == "账 号\n登\n录 汽 车"
    assert apply({"ai": "AI"}, "用ai写said").corrected == "用AI写said"


WORDS = st.text("甲乙汽图馆很 a", max_size=3)


@given(st.dictionaries(WORDS.filter(str.strip), WORDS, max_size=4), st.text("甲乙汽图馆很 a", max_size=20))
def test_edits_slice_the_text_and_never_overlap(rules, text):
    edits = apply(rules, text).edits
    assert all(text[edit.start : edit.end] == edit.original for edit in edits)
    assert all(one.end <= other.start for one, other in pairwise(edits))
