"""What the word list proposes where BERT has little to say: idioms, completed words, and repeats."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import log

from tongyin.corrector.document import Spelling, differing_part
from tongyin.corrector.language_model import ScoredPassage
from tongyin.corrector.passages import Passage
from tongyin.io.cache import kept_table
from tongyin.phonetics.word_paths import LONGEST_WORD, get_word_list
from tongyin.phonetics.words import parts_of_speech
from tongyin.text.script import traditional

IDIOM_LENGTH = 4
LEAST_IDIOM_COUNT = 5


def idiom_spellings(text: str) -> Iterator[Spelling]:
    """Find the idioms that were written as they sound, with at most two wrong characters."""
    words = get_word_list("cmn")
    sounds = words.syllables(text)
    for start in range(len(text) - IDIOM_LENGTH + 1):
        written = text[start : start + IDIOM_LENGTH]
        idiom = _idioms().get(sounds[start : start + IDIOM_LENGTH], written)
        if 0 < sum(map(str.__ne__, written, idiom)) <= 2:
            yield differing_part(start, written, idiom)


@kept_table
def _idioms() -> dict[tuple[str, ...], str]:
    """Return the commonest idiom of each sound."""
    words = get_word_list("cmn")
    idioms = [word for word, tag in parts_of_speech().items() if tag == "i" and len(word) == IDIOM_LENGTH]
    idioms = sorted(
        (idiom for idiom in idioms if words.counts[idiom] >= LEAST_IDIOM_COUNT), key=words.counts.__getitem__
    )
    sounds = words.syllables("".join(idioms))
    return {sounds[IDIOM_LENGTH * at : IDIOM_LENGTH * (at + 1)]: idiom for at, idiom in enumerate(idioms)}


LEAST_COUNT = 4  # rarer words are two thirds of the list
MOST_WORDS = 12  # for each remnant, the commonest
LEAST_GAIN = -1.0  # in log probability, of the text as a sequence of words

# From a word less one character to the word, that character's place and the word's log probability.
RemnantIndex = dict[str, list[tuple[str, int, float]]]


def completions(scored: ScoredPassage, gap: int, language: str) -> dict[str, float]:
    """Return the characters that would complete a word at the gap, each with its gain in log probability."""
    passage = scored.passage
    index = _remnant_index(language)
    found: dict[str, float] = {}
    for start in range(max(gap - LONGEST_WORD + 1, 0), gap + 1):
        for end in range(max(gap, start + 1), min(start + LONGEST_WORD, len(passage) + 1)):
            for word, place, log_probability in index.get(passage.plain[start:end], ()):
                gain = scored.paths.gain_of_phrase(start, end, log_probability)
                if gain <= LEAST_GAIN or not passage.is_open(start, end):
                    break
                if start + place == gap:
                    meant = (traditional(word) if passage.traditional[start] else word)[place]
                    found[meant] = max(gain, found.get(meant, gain))
    return found


@kept_table
def _remnant_index(language: str) -> RemnantIndex:
    words = get_word_list(language)
    index: RemnantIndex = defaultdict(list)
    common = (word for word, count in words.counts.items() if count >= LEAST_COUNT and 1 < len(word) <= LONGEST_WORD)
    for word in sorted(common, key=words.counts.__getitem__, reverse=True):
        log_probability = log(words.counts[word]) - words.log_total
        for place in range(len(word)):
            entries = index[word[:place] + word[place + 1 :]]
            if len(entries) < MOST_WORDS:
                entries.append((word, place, log_probability))
    return dict(index)


LONGEST_REPEAT = 4
# Verbs that are doubled to soften them, as in 研究研究, and what is doubled for stress, as in 很久很久.
_SOFTENED = (
    "研究|讨论|学习|考虑|商量|休息|介绍|了解|打听|活动|锻炼|收拾|整理|认识|熟悉|体验|感受|检查|放松|交流|参观|欣赏|"
    "打扫|分析|思考|准备|解释|比较|琢磨|溜达|高兴|热闹|暖和|凉快|沟通|请教|见识|打扮|教训|反省|切磋|调整|运动"
)
DOUBLED_ON_PURPOSE = re.compile(f"{_SOFTENED}|非常|特别|真的|许多|许久|谢谢|[很好一大].|.[着啊呀]|.一下|[哈呵嘿嘻啦]+")


def repeats_from(passage: Passage, at: int) -> Iterator[int]:
    """Yield where each second copy that starts at `at` ends."""
    text = passage.plain
    for size in range(1, LONGEST_REPEAT + 1):
        start = at - size
        end = at + size
        is_copy = text[start:at] == text[at:end] and passage.is_open(start, end)
        if is_copy and not DOUBLED_ON_PURPOSE.fullmatch(text, at, end):
            # 好的好的 and 对对对 are all that was said.
            has_more_before = passage.is_open(start - 1, end) and text[start - 1] != text[end - 1]
            if has_more_before or (passage.is_open(start, end + 1) and text[end] != text[at]):
                yield end


def is_in_repeated_word(text: str, at: int) -> bool:
    """Return whether a character is in a word that is said twice. There, a whole copy is extra or nothing is."""
    return any(
        text[start : start + size] == text[start + size : start + 2 * size]
        for size in range(2, LONGEST_REPEAT + 1)
        for start in range(max(at - 2 * size + 1, 0), at + 1)
    )
