"""Edits that the word list decides, since BERT has read too little of them: set phrases and Cantonese stand-ins.

A stand-in is a standard character that is written for the Cantonese one that it sounds like, as 左 for 咗.
"""

import re
from copy import copy
from functools import cache
from typing import NamedTuple

from tongyin.corrector.weights import probability
from tongyin.io.cache import kept_table
from tongyin.phonetics.word_paths import WordList, WordPaths, get_word_list
from tongyin.phonetics.words import parts_of_speech, word_counts
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN, simplified, traditional, traditional_places

REACH = 6  # characters on each side
MOST_LOG_ODDS = 3.5  # a word list cannot be surer than this
SURE = 0.9
SURE_OF_PHRASE = {1: 0.93, 2: 0.85}  # by the number of wrong characters
LEAST_IDIOM_COUNT, FAR_RARER, COMMON_WORD = 10, 10, 100  # counts in the word list, and a ratio of two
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


def stand_in_edits(text: str) -> list[Edit]:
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
    """The Cantonese list was counted from text with stand-ins in it, so for those the Mandarin list is believed."""
    words, standard = copy(get_word_list("yue")), word_counts("cmn")
    has_stand_in = re.compile("[左既野距吾]|[我你佢人]地$").search
    counts = ((word, standard.get(word, 0) if has_stand_in(word) else count) for word, count in words.counts.items())
    words.counts = {word: count for word, count in counts if count}
    return words


def set_phrase_edits(text: str) -> list[Edit]:
    """Idioms of four characters that were written as they sound, and Whisper's 什幺."""
    plain, words, idioms = simplified(text), get_word_list("cmn"), _idioms()
    found = [(each.end() - 1, "么", SURE_OF_PHRASE[1]) for each in _WHISPERS_ME.finditer(plain)]
    sounds, done = words.syllables(plain), 0
    for at in range(len(plain) - 3):
        if at < done or not (idiom := idioms.get(sounds[at : at + 4])):
            continue
        wrong = [place for place in range(4) if plain[at + place] != idiom[place]]
        done = at + 4 if not wrong else done
        if 0 < len(wrong) <= 2 and _is_misspelt(plain, at, idiom, words):
            found += [(at + place, idiom[place], SURE_OF_PHRASE[len(wrong)]) for place in wrong]
            done = at + 4
    if not found:
        return []
    are_traditional = traditional_places(text)
    return [
        Edit(at, at + 1, text[at], traditional(meant) if are_traditional[at] else meant, score)
        for at, meant, score in found
    ]


def _is_misspelt(text: str, at: int, idiom: str, words: WordList) -> bool:
    """What was written is far rarer than the idiom, and reads far worse as words."""
    written, first = text[at : at + 4], max(at - REACH, 0)
    if FAR_RARER * words.counts.get(written, 0) > words.counts[idiom] or f"“{written}”" in text[first : at + 5]:
        return False
    paths = WordPaths(text[first : at + 4 + REACH], words)
    is_whole = all(word in written for word in paths.words[at - first :][:4])
    is_two_words = written not in words.counts and all(
        words.counts.get(half, 0) >= COMMON_WORD for half in (written[:2], written[2:])
    )
    return is_whole and not is_two_words and paths.gain(at - first, at - first + 4, idiom)[0] > 0


@kept_table
def _idioms() -> dict[tuple[str, ...], str]:
    words = get_word_list("cmn")
    idioms = sorted(
        (word for word, tag in parts_of_speech().items() if tag == "i" and len(word) == 4), key=words.counts.__getitem__
    )
    sounds = words.syllables("".join(idioms))
    return {
        sounds[4 * at : 4 * at + 4]: idiom
        for at, idiom in enumerate(idioms)
        if words.counts[idiom] >= LEAST_IDIOM_COUNT
    }
