"""Read Mandarin and Cantonese characters as syllables, and tell which syllables sound alike."""

import json
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal
from unicodedata import normalize

from tongyin.defaults import LANGUAGES
from tongyin.errors import require_cantonese, require_choice
from tongyin.io.cache import kept_table
from tongyin.io.files import package_folder
from tongyin.phonetics.words import character_counts, word_counts
from tongyin.text.script import is_han, simplified, traditional


def _parsed(pairs: str) -> dict[str, str]:
    """Map the character that starts each word to the syllable that follows it."""
    return {pair[0]: pair[1:] for pair in pairs.split()}


# Surnames, places, the spoken forms of two numbers, and Latin letters as a recogniser hears them.
NAME_READINGS = {
    "cmn": _parsed(
        "单shan 曾zeng 区ou 仇qiu 查zha 解xie 朴piao 盖ge 乐yue 缪miao 翟zhai 覃qin 召shao 种chong 秘bi 繁po 尉yu "
        "俟qi 折she 员yun 句gou 能nai 黑he 行hang 长chang 重chong 藏zang 柏bo 茜xi 莘shen 晟cheng 蔚yu 阚kan 隗kui "
        "万mo 什shi 都du 调tiao 传zhuan 朝zhao 降xiang 率shuai 省xing 宿xiu 圈juan 祭zhai 谌shen 乜nie 珞luo 玟wen "
        "六lu 厦xia 番pan 蚌beng 铅yan 泌bi 浚xun 乘sheng 涡guo 枞zong 荥ying 犍qian 筠jun 峙shi 洞tong 堡bu 泊po "
        "陂pi 浒xu 涌chong 圩xu 咀zui 会kuai 阿e 大dai 牟mu 莞guan 台tai 费bi 氏zhi 兹ci 龟qiu 两er 幺yi "
        "bbi cxi ddi eyi gji iai jjie kkai oou ppi qqiu ra tti uyou vwei ywai"
    ),
    "yue": _parsed(
        "单sin 曾zang 区au 仇sau 查zaa 解haai 朴piu 盖gap 乐ngok 缪miu 翟zaak 覃cam 尉wat 行hong 长coeng 重cung "
        "涌cung 氹tam 厦haa 番pun 莞gun 车geoi 深sam 两ji 幺jat "
        "bbi csi ddi eji gzi iaai kkei oou ppi qkiu tti ujiu ywaai"
    ),
}


Representation = Literal["syllable", "syllable+tone", "initial+final", "initial+final+tone"]
# A reading that a character has in fewer of its uses than this is archaic or confined to one word.
EVERYDAY_SHARE = 0.02
NEUTRAL_TONE = 5
_TONE_MARKS = "\u0304\u0301\u030c\u0300"
WORDS_READ = 20_000  # the commonest Cantonese words, which are read to find out


def toneless(syllable: str) -> str:
    return syllable.rstrip("123456")


def _blanks(run: str) -> Any:
    return [""] * len(run)


class Language(ABC):
    """The readings of one spoken language, in pinyin for Mandarin and in Jyutping for Cantonese."""

    code: str
    _initial: str
    _near_initials: tuple[tuple[str, str], ...]
    _near_endings: tuple[tuple[str, str], ...]

    @abstractmethod
    def readings(self, text: str) -> list[str]:
        """Read a text in context, and return each character's syllable with its tone number, or "" if it has none."""

    @abstractmethod
    def listed_readings(self, character: str) -> list[str]:
        """Return every toneless reading that the dictionary lists, the usual one first and archaic ones too."""

    def main_reading(self, character: str) -> str:
        return next(iter(self.listed_readings(character)), "")

    def reading_alone(self, character: str) -> str:
        """Return a character's syllable with its tone number where it has no context, or "" if it has none."""
        return self.readings(character)[0]

    def sound_parts(self, character: str, representation: str) -> tuple[str, ...]:
        """Return the main reading in some `Representation`, or nothing if the character has no reading."""
        syllable = self.main_reading(character)
        if not syllable:
            return ()
        tone = (self.reading_alone(character)[-1:],) if representation.endswith("tone") else ()
        if representation.startswith("syllable"):
            return ("".join((syllable, *tone)),)
        return (*self.split(syllable), *tone)

    def everyday_readings(self, character: str) -> dict[str, float]:
        """Return the toneless readings that are in living use, each with its share of the character's uses."""
        main = self.main_reading(character)
        if not main:
            return {}
        shares = _shares_in_words(self.code).get(simplified(character), {})
        others = {reading: share for reading, share in shares.items() if reading != main}
        return {main: max(1 - sum(others.values()), EVERYDAY_SHARE), **others}

    @abstractmethod
    def read_words(self) -> Iterator[tuple[str, Iterable[str]]]:
        """Yield words of the word list, each with its toneless syllables."""

    def split(self, syllable: str) -> tuple[str, str]:
        """Split a syllable into its initial and its final. A syllabic nasal, as in 嗯 or 唔, is all final."""
        initial = re.match(f"(?:{self._initial})(?=[aeiouvy]|(?<=h)(?:m|ng)$)", syllable)
        return (initial[0], syllable[initial.end() :]) if initial else ("", syllable)

    def near(self, syllable: str) -> set[str]:
        """Return the toneless syllables that are one common slip away. Some of them may not exist."""
        initial, final = self.split(syllable)
        found = set()
        for pair in self._near_initials:
            found |= {other + final for one, other in (pair, pair[::-1]) if initial == one}
        for pair in self._near_endings:
            found |= {syllable.removesuffix(one) + other for one, other in (pair, pair[::-1]) if final.endswith(one)}
        return found

    def blurred(self, syllable: str) -> str:
        """Return the one spelling that a toneless syllable shares with those near it."""
        initial, final = self.split(syllable)
        for ending, merged in self._near_endings:
            if final.endswith(ending):
                final = final.removesuffix(ending) + merged
                break
        return dict(self._near_initials).get(initial, initial) + final


class Mandarin(Language):
    code = "cmn"
    _initial = "[zcs]h|[bpmfdtnlgkhjqxrzcsyw]"
    _near_initials = (("z", "zh"), ("c", "ch"), ("s", "sh"), ("n", "l"), ("f", "h"), ("r", "l"))
    _near_endings = (("en", "eng"), ("in", "ing"), ("an", "ang"))

    def readings(self, text: str) -> list[str]:
        from pypinyin import Style, lazy_pinyin

        # pypinyin's phrases are simplified, and it joins a run of other text into one item unless told how long it is.
        syllables = lazy_pinyin(simplified(text), Style.TONE3, errors=_blanks, neutral_tone_with_five=True)
        found = zip(text, syllables, strict=True)
        return [syllable if toneless(syllable) and is_han(character) else "" for character, syllable in found]

    def reading_alone(self, character: str) -> str:
        """Return what `readings` gives for one character, without loading the 55 MB of pypinyin's phrases."""
        listed = _pinyin_by_code_point().get(str(ord(simplified(character))), "") if is_han(character) else ""
        marked = listed.partition(",")[0]
        tones = [_TONE_MARKS.index(mark) + 1 for mark in normalize("NFD", marked) if mark in _TONE_MARKS]
        return marked and f"{_without_tone_mark(marked)}{tones[0] if tones else NEUTRAL_TONE}"

    def listed_readings(self, character: str) -> list[str]:
        listed = _pinyin_by_code_point().get(str(ord(character)), "") if is_han(character) else ""
        return list(dict.fromkeys(_without_tone_mark(reading) for reading in listed.split(",") if reading))

    def read_words(self) -> Iterator[tuple[str, Iterable[str]]]:
        from pypinyin.constants import PHRASES_DICT

        words = word_counts(self.code)
        for phrase, syllables in PHRASES_DICT.items():
            if phrase in words:
                yield phrase, [_without_tone_mark(options[0]) for options in syllables]


class Cantonese(Language):
    code = "yue"
    _initial = "ng|[gk]w|[bpmfdtnlgkhwzcsj]"
    _near_initials = (("n", "l"), ("ng", ""), ("gw", "g"), ("kw", "k"))
    _near_endings = (("n", "ng"), ("t", "k"))

    def readings(self, text: str) -> list[str]:
        import ToJyutping

        # The word list is traditional. Characters valid in both scripts stay: conversion would turn 郁 into 鬱.
        spelling = "".join(
            written if written.encode("big5", "ignore") else converted
            for written, converted in zip(text, traditional(text), strict=True)
        )
        found = ToJyutping.get_jyutping_list(spelling)
        return [syllable.split()[0] if syllable and is_han(character) else "" for character, syllable in found]

    def listed_readings(self, character: str) -> list[str]:
        import ToJyutping

        listed = ToJyutping.get_jyutping_candidates(character)[0][1] if is_han(character) else []
        return list(dict.fromkeys(toneless(reading.split()[0]) for reading in listed))

    def near(self, syllable: str) -> set[str]:
        # 唔 and 五 have merged for most speakers.
        return {"m", "ng"} - {syllable} if syllable in ("m", "ng") else super().near(syllable)

    def blurred(self, syllable: str) -> str:
        return "m" if syllable in ("m", "ng") else super().blurred(syllable)

    def read_words(self) -> Iterator[tuple[str, Iterable[str]]]:
        words = [word for word, _ in Counter(word_counts(self.code)).most_common(WORDS_READ)]
        syllables = iter(self.readings(" ".join(words) + " "))
        for word in words:
            yield word, [toneless(next(syllables)) for _ in f"{word} "]


@cache
def _pinyin_by_code_point() -> dict[str, str]:
    """Read pypinyin's table of characters from its file.

    Importing pypinyin would load its phrases too, which takes a quarter of a prediction's start-up.
    """
    return dict(json.loads((package_folder("pypinyin") / "pinyin_dict.json").read_bytes()))


@cache
def _without_tone_mark(syllable: str) -> str:
    untoned = re.sub(f"[{_TONE_MARKS}]", "", normalize("NFD", syllable))
    return normalize("NFC", untoned).replace("ü", "v")


@cache
def get_language(code: str) -> Language:
    require_choice("The language", code, LANGUAGES)
    if code == "cmn":
        return Mandarin()
    require_cantonese()
    return Cantonese()


@kept_table
def _shares_in_words(language: str) -> dict[str, dict[str, float]]:
    """Return, for each character, the share of its uses that each everyday reading has."""
    uses: Counter[tuple[str, str]] = Counter()
    for word, syllables in get_language(language).read_words():
        for use in zip(word, syllables, strict=False):
            uses[use] += word_counts(language)[word]
    shares: dict[str, dict[str, float]] = {}
    for (character, reading), count in uses.items():
        if not reading:
            continue
        share = count / character_counts(language)[character]
        if share >= EVERYDAY_SHARE:
            shares.setdefault(character, {})[reading] = share
    return shares
