from contextlib import suppress
from itertools import pairwise

import openpyxl
import pytest
from document_samples import corrector_with
from hypothesis import given
from hypothesis import strategies as st
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.corrector.rules import read_rules
from tongyin.phonetics.confusions import read_confusions

RULES = {"帐号": "账号", "登陆": "登录"}


def apply(rules, text, keep=()):
    return corrector_with(rules=rules, keep=keep).predict(text)[0]


@pytest.mark.parametrize(
    "content",
    [
        *(f"帐号{mark}账号\n登陆{mark}登录" for mark in [*"\t,; ，=→：", " -> ", "=>", " --> ", ": "]),
        "\ufeff# 备注\r\n\r\nWrong,Right\r\n帐号,账号\r\n,\r\n登陆,登录\r\n",
        '术语表\n正确,错误,备注\n账号,帐号,"见手册, 第一章"\n登录,登陆,',
        "帐号,账号 # 常见\n登陆,登录",
        "wrong,right\n帐号,账号 # 常见\n# 旧,新\n登陆,登录",
        "wrong -> right\n帐号 -> 账号\n登陆 -> 登录",
        "标准写法,常见误写\n账号,帐号\n登录,登陆",
        '{"帐号": "账号",\n "登陆": "登录"}',
        '{"right": "账号", "wrong": "帐号"}\n{"wrong": "登陆", "right": "登录"}',
    ],
)  # fmt: skip
def test_rules_as_people_write_them(tmp_path, content):
    assert read_rules(write(tmp_path / "rules.txt", content)) == RULES


@pytest.mark.parametrize("content", ["帐号,账号", "帐号\t账号\n登陆\t登录", "帐,账", "帐 账\n在 再", "帐号 账号 3"])
def test_no_file_is_both_rules_and_confusions(tmp_path, content):
    path = write(tmp_path / "list.txt", content)
    read = []
    for reader in (read_rules, read_confusions):
        with suppress(TongyinError):
            read.append(reader(path))
    assert len(read) == 1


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
        ("帐号,账号\n嗯,<delete>", "line 2: 嗯 →  changes the length"),
        ("帐号,账号\n不能,", "line 2: 不能 has no replacement"),
        ("一千,1,000", "line 1: this has more than two sides"),
        ("苹果十五 iPhone 15", "line 1: this has more than two sides"),
        ("一千 1,000", "line 1: it is unclear"),
        ("两点十五 2:15", "line 1: it is unclear"),
        ("帐号<=账号", "line 1: it is unclear"),
        ("帐号,账号#常见", "line 1: it is unclear"),
        ("规范词,误写\n账号,帐号", "line 1: this may be a header"),
        (r"(\d+)赫兹 = \1Hz", "line 1: .* regular expression"),
    ],
)
def test_a_doubtful_rule_is_refused_by_its_line(tmp_path, content, message):
    with pytest.raises(TongyinError, match=message):
        read_rules(write(tmp_path / "rules.txt", content), keep_length=True)


def test_quotes_and_the_word_delete_settle_a_rule(tmp_path):
    path = write(tmp_path / "rules.txt", '嗯,<delete>\n一千,"1,000"\n井号,"a #b"\nC sharp,C#')
    assert read_rules(path) == {"嗯": "", "一千": "1,000", "井号": "a #b", "C sharp": "C#"}


@pytest.mark.parametrize("text", ["3.5", "0.3", "3:10", "3,000", "13", "登\t陆", "登\n\n陆"])
def test_a_rule_does_not_fire_within_a_number_or_across_fields(text):
    assert apply({"3": "三", **RULES}, f"3个，{text}").corrected == f"三个，{text}"


@pytest.mark.parametrize(("start", "expected"), [("00:00:02", "录"), ("00:10:02", "陆")])
def test_a_rule_does_not_fire_across_a_long_silence(corrected, start, expected):
    cues = f"1\n00:00:01,000 --> 00:00:02,000\n请先登\n\n2\n{start},000 --> {start},900\n陆地上\n"
    assert corrected("a.srt", cues, rules=RULES) == cues.replace("陆", expected)


def test_the_corrector_leaves_what_a_rule_wrote():
    result = apply({"周杰轮": "周杰伦", "嗯": ""}, "嗯周杰轮说天汽好")
    assert result.corrected == "周杰伦说天气好"
    assert [(e.start, e.end, e.score) for e in result.edits] == [(0, 1, 1), (1, 4, 1), (6, 7, 0.9)]


def test_rules_work_in_python_and_leave_addresses_alone(base):
    (result,) = tongyin.correct("帐号见 https://example.com/帐号", model=base, rules=RULES, threshold=1)
    assert result.corrected == "账号见 https://example.com/帐号"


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
