"""Stand-ins, which the word list mends, since BERT has read too little of them.

A stand-in is a standard character that is written for the Cantonese one that it sounds like, as 左 for 咗.
Mandarin has one: the 幺 that Whisper writes in 什么.
"""

import re
from copy import copy
from functools import cache
from typing import NamedTuple

from tongyin.corrector.scorer import probability
from tongyin.phonetics.word_paths import WordList, WordPaths, get_word_list
from tongyin.phonetics.words import word_counts
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN, simplified, traditional, traditional_places

REACH = 6  # characters on each side
MOST_LOG_ODDS = 3.5  # a word list cannot be surer than this
SURE = 0.9
STAND_IN_THRESHOLD = 0.75
_WHISPERS_ME = re.compile("(?:什|怎|[这那多])幺(?![幺妹儿叔爸姑婶鸡蛾零一二三四五六七八九\\d])")
_CLAUSE = re.compile(rf"[{HAN}](?: ?[{HAN}])*")


class StandIn(NamedTuple):
    written: str
    meant: str
    before: str  # look-arounds, in simplified script, for where the grammar allows `meant`
    after: str
    prior: float = 0  # log odds, to which the word list's gain is added


STAND_INS = (
    StandIn("距", "佢", "", "(?![离今])", -1),
    StandIn("左", "咗", "(?<=.)(?<![向往靠转朝在喺系响嘅的最极偏个右同和至望我你妳佢])", "(?![右手面方侧转翼派邻])"),
    StandIn("地", "哋", "(?<=[我你妳佢人])", "", 1),
    StandIn("既", "嘅", "(?<=.)", "(?!然|定|得|.*[又也亦且])"),
    StandIn("野", "嘢", "(?<=.)", ""),
    StandIn("黎", "嚟", "(?<![姓阿巴])", "(?!明|先生|小姐|太|生)"),
    StandIn("吾", "唔", "", "(?=.)", -1),
    StandIn("果", "嗰", "", "(?=[个啲度阵时边日晚次间条只件位])", -1),
    StandIn("甘", "咁", "(?<![姓阿])", "(?=.)", -2),
    StandIn("尼", "呢", "", "(?=[个啲度排次件])", -1),
)


def stand_in_edits(text: str, language: str) -> list[Edit]:
    return _cantonese_edits(text) if language == "yue" else _mandarin_edits(text)


def _mandarin_edits(text: str) -> list[Edit]:
    places = [found.end() - 1 for found in _WHISPERS_ME.finditer(simplified(text))]
    if not places:
        return []
    are_traditional = traditional_places(text)
    score = probability(MOST_LOG_ODDS)
    return [Edit(at, at + 1, text[at], traditional("么") if are_traditional[at] else "么", score) for at in places]


def _cantonese_edits(text: str) -> list[Edit]:
    edits = []
    for clause in _CLAUSE.finditer(text):
        offsets = [at for at in range(*clause.span()) if text[at] != " "]
        plain = simplified(clause[0].replace(" ", ""))
        for written, meant, before, after, prior in STAND_INS:
            for at in (found.start() for found in re.finditer(before + written + after, plain)):
                first = max(at - REACH, 0)
                paths = WordPaths(plain[first : at + REACH + 1], _words())
                gain, _ = paths.gain(at - first, at - first + 1, simplified(meant))
                score = probability(min(prior + gain, MOST_LOG_ODDS))
                edits.append(Edit(offsets[at], offsets[at] + 1, text[offsets[at]], meant, score))
                if score > SURE:  # later rules see it, as 地 needs in 距地
                    plain = plain[:at] + simplified(meant) + plain[at + 1 :]
    return edits


@cache
def _words() -> WordList:
    """Return the word list to judge stand-ins by.

    The Cantonese list was counted from text with stand-ins in it, so for those the Mandarin list is believed.
    """
    words = copy(get_word_list("yue"))
    standard = word_counts("cmn")
    has_stand_in = re.compile("[左既野距吾]|[我你佢人]地$").search
    counts = ((word, standard.get(word, 0) if has_stand_in(word) else count) for word, count in words.counts.items())
    words.counts = {word: count for word, count in counts if count}
    return words
