"""`--tidy`: take out stutters and fillers, which were really said and so are no errors."""

import re
from collections.abc import Iterator

from tongyin.corrector.word_lookup import DOUBLED_ON_PURPOSE
from tongyin.phonetics.word_paths import WordPaths, get_word_list
from tongyin.phonetics.words import parts_of_speech
from tongyin.tasks.correct import Edit
from tongyin.text.normalising import NUMERALS
from tongyin.text.script import HAN, simplified

FILLER_SCORE = 0.95
STUTTER_SCORE = 0.9
CONTEXT = 6  # characters on each side that decide how a place is split into words

_PAUSE = "[，,、… ]"
# 嗯 alone is an answer, so a filler goes only where speech follows it. 啊 and 额 are fillers only between pauses.
_FILLER = re.compile(
    rf"(?:[嗯呃]++(?![逆哼])|(?<![\w”）])[啊额呐诶]++(?={_PAUSE})){_PAUSE}*+(?=\w)|(?<=[{HAN}])呃++(?![逆\w])"
)
_REPEAT = re.compile(rf"(?=(?P<copies>(?P<word>[{HAN}]{{1,4}}?)(?:{_PAUSE}?(?P=word)){{0,20}}{_PAUSE}?)(?P=word))")
_STUTTERED_CHARACTERS = "我你您他她它佢这那就在是但把被要和跟从给会有没不很也都还又可所因如"
# Other verbs are doubled to soften them, as in 研究研究.
_NEVER_SOFTENED = re.compile("觉得|认为|知道|可以|应该|需要|可能|喜欢|希望|没有|不是|就是|还有|能够|属于|包括|.是")
_GRAMMAR_TAGS = ("r", "d", "c", "p", "t")  # the first letters of jieba's


def tidying_edits(text: str, language: str) -> list[Edit]:
    """Return the edits that delete fillers and stutters.

    Of a stutter, the last copy stays, since a word may go on from it: 我我们.
    """
    plain = simplified(text)
    edits = []
    done = 0
    fillers = ((*found.span(), FILLER_SCORE) for found in _FILLER.finditer(plain))
    for start, end, score in sorted([*fillers, *_stutters(plain, language)]):
        if start >= done:
            edits.append(Edit(start, end, text[start:end], "", score))
            done = end
    return edits


def _stutters(text: str, language: str) -> Iterator[tuple[int, int, float]]:
    for found in _REPEAT.finditer(text):
        word = found["word"]
        start, end = found.span("copies")
        first = max(start - CONTEXT, 0)
        split = WordPaths(text[first : start + len(word) + CONTEXT], get_word_list(language)).words[start - first :]
        # In 现在在 and 但是是, the first copy ends another word.
        is_whole = all(each in 2 * word for each in split[: len(word)])
        if is_whole and _is_stuttered(word, has_pause=bool(re.search(_PAUSE, found["copies"]))):
            yield start, end, STUTTER_SCORE


def _is_stuttered(word: str, has_pause: bool) -> bool:
    if len(word) == 1:
        return word in _STUTTERED_CHARACTERS and not (has_pause and word in "是不有没要会在")
    if DOUBLED_ON_PURPOSE.fullmatch(word) or word[0] in NUMERALS or word[-1] in "的了" or len(set(word)) == 1:
        return False
    tag = parts_of_speech().get(word, "")
    if tag.startswith(_GRAMMAR_TAGS) or word[0] in "我你他她这那":
        return True
    return not has_pause and (bool(_NEVER_SOFTENED.fullmatch(word)) or tag.startswith("n"))
