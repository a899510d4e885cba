"""The edits that no score allows. In each text, brackets hold what is written and what would replace it."""

import re

import numpy as np
import pytest

from tongyin.corrector.document import Document
from tongyin.corrector.passages import KINDS, WRONG, Candidate, Passage
from tongyin.corrector.ranking import best_edits
from tongyin.phonetics.word_paths import get_word_list


def is_made(marked, others=(), is_one_text=True, **features):
    before, written, meant, after = re.split(r"[\[>\]]", marked)
    text = before + written + after
    everywhere = np.ones(len(text), dtype=bool)
    document = Document([text, *others], get_word_list("cmn"), is_one_text)
    passage = Passage(text, np.arange(len(text)), np.arange(len(text)), everywhere, everywhere, ~everywhere, document)
    candidate = Candidate(passage, WRONG, len(before), len(before + written), meant, features, score=1.0)
    return bool(best_edits([candidate], dict.fromkeys(KINDS, 0)))


@pytest.mark.parametrize(
    "marked",
    [
        "项目总投资约三[干>十]万元。", "全县共有四[干>万]多户居民。", "总投资约三[干>]万元", "他借了[吧>八]块钱",
        "共有[五>无]人受伤", "涨了三[点>]五倍", "重五百[克>斤]左右", "花了两[百多>多百]元", "排在第[是>十]的球队",
        "约有3[干>万]名学生", "走了五[>十]公里",
    ],
)  # fmt: skip
def test_no_edit_changes_an_amount(marked):
    assert not is_made(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "我们[以>一]起去",
        "我[一>已]经到了",
        "千方百[济>计]堵塞漏洞",
        "买的东[四>西]很贵",
        "老[白>百]姓都知道",
        "来了五[各>个]人",
    ],
)
def test_a_numeral_that_counts_nothing_is_mended(marked):
    assert is_made(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "我们班长叫郭富[成>城]。",
        "新来的会计叫林俊[洁>杰]。",
        "同事刘德[花>华]请假了",
        "我的同桌叫[章>张]伟。",
        "他叫马[芸>云]，是老师",
    ],
)
def test_a_name_is_respelt_only_as_its_document_spells_it(marked):
    other_spelling = re.sub(r"\[.*>|\]", "", marked)
    assert not is_made(marked)
    assert is_made(marked, [other_spelling])
    assert not is_made(marked, [other_spelling], is_one_text=False)


@pytest.mark.parametrize(
    "marked", ["老人走得很安[祥>详]", "今天我很高[心>兴]", "今天[杨>阳]光很好", "明天下午开会讨[伦>论]"]
)
def test_a_word_that_looks_like_a_name_is_mended(marked):
    assert is_made(marked)


def test_a_pronoun_is_swapped_only_for_one_that_fits_the_person_named():
    assert not is_made("[她>他]是第一个来的", pronoun=True, pronoun_fits=False)
    assert is_made("妈妈说[他>她]很忙", pronoun=True, pronoun_fits=True)
