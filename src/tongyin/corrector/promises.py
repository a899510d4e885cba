"""What no score overrules: the language model changes no amount, and no person's name or pronoun without evidence.

It finds a round number, a famous name or 他 likelier than any other, which is no sign of an error.
"""

import re

from tongyin.corrector.alphabet import NUMERALS
from tongyin.corrector.passages import OTHER, Candidate
from tongyin.corrector.ranking_features import Side, sides_of
from tongyin.phonetics.word_paths import WordPaths, get_word_list, log_probability_as_person
from tongyin.phonetics.words import parts_of_speech

# A passage has OTHER for a token of several characters, as a number of several digits is.
_NUMBER = re.compile(rf"[{NUMERALS}\d{OTHER}壹贰叁肆伍陆柒捌玖拾佰仟]+")
_QUANTITY_TAGS = ("m", "q", "t")  # the first letters of jieba's
_ALSO_AFTER_NUMBERS = "块只把对折分度所本起死伤胜负平比到至"  # jieba tags these otherwise
_PERSON_TAGS = ("nr", "nrfg", "nrt")
COMMON_WORD_COUNT = 100  # jieba tags many everyday words as names, such as 阳光 and 美丽
LEAST_AS_PERSON = -27  # the log probability of a spelling, below which it has no surname


def breaks_a_promise(candidate: Candidate) -> bool:
    written, meant = sides_of(candidate)
    if changes_an_amount(written, meant):
        return True
    if candidate.features.get("pronoun"):
        return not candidate.features["pronoun_fits"]
    name = respelt_person(written, meant)
    if not name or candidate.features.get("known_slip"):
        return False
    document = candidate.passage.document
    return not (document and document.is_one_text and document.uses(name))


def changes_an_amount(written: Side, meant: Side) -> bool:
    """Return whether the edit makes, unmakes or alters a number, or takes away the unit that follows one."""
    if _NUMBER.findall(written.text) != _NUMBER.findall(meant.text):
        return _touches_an_amount(written) or _touches_an_amount(meant)
    follows_number = bool(_NUMBER.match(written.before[-1:])) and not written.before.endswith("一")
    return follows_number and _is_unit(written.middle) and (_is_unit(meant.middle) or not meant.middle)


def _touches_an_amount(side: Side) -> bool:
    """Return whether an edit is in or beside a number.

    A lone 一 is mostly an article, and the numerals of 百姓 and 千方百计 count nothing.
    """
    words = WordPaths(side.text, get_word_list("cmn")).words
    for number in _NUMBER.finditer(side.text):
        start, end = number.span()
        if end < side.span.start or start > side.span.stop:
            continue
        if number[0] == "一" or all(map(_is_no_quantity, words[start:end])):
            continue
        is_lone_numeral = len(number[0]) == 1 and number[0].isalpha()
        if not is_lone_numeral or side.text.endswith(("第", "之"), 0, start) or _may_be_counted(side.text[end:]):
            return True
    return False


def _may_be_counted(rest: str) -> bool:
    """Return whether the text after a numeral starts with a unit or a noun, or ends the clause."""
    starts = (rest[:1], rest[:2])
    is_noun = any(parts_of_speech().get(word, "").startswith("n") for word in starts)
    return not rest[:1].isalpha() or rest[0] in _ALSO_AFTER_NUMBERS or is_noun or any(map(_is_unit, starts))


def _is_no_quantity(word: str) -> bool:
    return len(word) > 1 and not parts_of_speech().get(word, "m").startswith(_QUANTITY_TAGS)


def _is_unit(word: str) -> bool:
    return parts_of_speech().get(word, "").startswith(_QUANTITY_TAGS)


def respelt_person(written: Side, meant: Side) -> str:
    """Return the new spelling, if the edit makes a person's name, or changes one into anything but a word."""
    new, is_person = _word_at(meant)
    if is_person:
        return new
    old, was_person = _word_at(written)
    if not was_person or len(written.middle) != len(meant.middle):
        return ""
    is_word = len(new) > 1 and new in get_word_list("cmn").counts
    return "" if is_word else old.replace(written.middle, meant.middle)


def _word_at(side: Side) -> tuple[str, bool]:
    """Return the word that the place starts in, and whether it is a person's name. The tagger finds unlisted ones."""
    import rjieba  # it takes 32 MB, which an assistant or a classifier should not pay

    end = 0
    for word, tag in rjieba.tag(side.text):
        end += len(word)
        if end > len(side.before):
            has_surname = log_probability_as_person(word[-3:]) > LEAST_AS_PERSON or len(word) > 3
            return word, tag in _PERSON_TAGS and has_surname and not (len(word) != 3 and _is_common(word))
    return "", False


def _is_common(word: str) -> bool:
    return get_word_list("cmn").counts.get(word, 0) >= COMMON_WORD_COUNT
