"""Whether the words around a place call for a name, or fit the ordinary words that were heard there.

The fitted weights come from news, where a homophone of a listed name is seldom an everyday word. In requests it often
is: 余量 and 和医生 sound as 于亮 and 何医生 do.
"""

import re
from functools import lru_cache

from tongyin.hotwords.hypotheses import Hypothesis
from tongyin.sound.spelling_habits import NAME_TAGS
from tongyin.sound.word_paths import WordPaths, get_word_list
from tongyin.sound.words import parts_of_speech
from tongyin.text.script import simplified

SHORT_NAME = 3  # units; a longer name seldom sounds like several words by chance
LEAST_WORD_COUNT = 5
# jieba tags many everyday words as names, such as 阳光 and 美丽, so a name that is this common counts as a word.
COMMON_NAME_COUNT = 100
COMMON_CHARACTER_COUNT = 8000  # of a character that stands alone, as 和 and 找 do
NOUN_TAGS = ("n", "vn", "j", "ng")
_FUNCTION_TAGS = ("v", "p", "r", "d", "c", "y", "u")  # first letters

_ADDRESSES = re.compile(
    "(?:[发打转寄送交传递拨话信息]给|呼叫|拨打|拨通|联系|联络|告诉|转告|通知|提醒|邀请|[打传话寄][俾畀]"
    "|导航[到去至]|前往|我叫|他叫|她叫|名叫)(?:一下)?$"
)
_FRAMES = [  # what stands before the name, and what after
    (re.compile("[给帮俾畀]$"), re.compile("[打发回拨]|留言|转账")),
    (re.compile("[和跟与同约]$"), re.compile("开会|吃饭|食饭|见面|视频|聊|说|讲|一起|一齐|商量")),
    (re.compile(""), re.compile("先生|女士|小姐|同学|的(?:电话|手机|号码|微信|邮箱|生日)")),
]
# The last characters of words for people and offices, which can be rung up as well as any name: 经理, 同事, 公司.
_ENDS_A_ROLE = (
    "师生员长理家友事户司队人民者士官总板导学校院局部所店行方们己位客服察卫业东管记书任"
    "妈爸哥姐弟妹叔姨爷奶婆公宝亲子儿女"
)


def reads_as_words(hypothesis: Hypothesis) -> bool:
    """Whether what was heard in place of the name is one word, or a few short ones, that anyone may say."""
    heard, code = hypothesis.heard, hypothesis.heard.sounds.language.code
    if _is_everyday(hypothesis.written, code):
        return True
    words = word_paths(heard.plain, code).words[slice(*hypothesis.units)]
    is_cut = not all(word in hypothesis.written for word in words)  # which the fitted weights judge
    return len(hypothesis.said) <= SHORT_NAME and not is_cut and all(_is_everyday(word, code) for word in words)


def calls_for_name(hypothesis: Hypothesis) -> bool:
    """As 发给 does in 把文件发给理想, and does not in 发给经理 or 发给高薪员工."""
    heard, (start, end), written = hypothesis.heard, hypothesis.units, hypothesis.written
    paths = word_paths(heard.plain, heard.sounds.language.code)
    before = "" if heard.pauses[start] else heard.plain[max(start - 5, 0) : start]
    is_last = end == len(heard) or heard.pauses[end]
    if written[-1] in _ENDS_A_ROLE and paths.words[start] == written:
        return False
    if not is_last and any(left.search(before) and right.match(heard.plain, end) for left, right in _FRAMES):
        return True
    goes_on = not is_last and (paths.cost_of_cut(end) > 0.01 or parts_of_speech().get(paths.words[end]) in NOUN_TAGS)
    return bool(_ADDRESSES.search(before)) and not goes_on


def joins_two_nouns(text: str, start: int, end: int, language: str) -> bool:
    """Whether a span is a conjunction and its second noun, as 和医生 is in 妈妈和医生."""
    before, span = simplified(text[max(start - 5, 0) : start]), simplified(text[start:end])
    if not before or span[0] not in "和跟与同及或" or not _is_everyday(span[1:], language):
        return False
    return parts_of_speech().get(word_paths(before, language).words[-1], "").startswith(("n", "r"))


def _is_everyday(word: str, language: str) -> bool:
    count, tag = get_word_list(language).counts.get(word, 0), parts_of_speech().get(word, "")
    if len(word) == 1:
        return count >= COMMON_CHARACTER_COUNT and tag.startswith(_FUNCTION_TAGS)
    return count >= (COMMON_NAME_COUNT if tag in NAME_TAGS else LEAST_WORD_COUNT)


@lru_cache(maxsize=2000)
def word_paths(plain: str, language: str) -> WordPaths:
    return WordPaths(plain, get_word_list(language))
