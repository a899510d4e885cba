"""How Mandarin and Cantonese characters are read, and which syllables sound alike."""

import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from functools import cache, cached_property
from typing import Any

from tongyin.errors import require_choice
from tongyin.sound.words import character_counts, word_counts
from tongyin.text.script import is_han, simplified, traditional

LANGUAGES = ("cmn", "yue")
REPRESENTATIONS = ("syllable", "syllable+tone", "initial+final", "initial+final+tone")
# A reading that a character has in fewer of its uses than this is archaic or confined to one word.
EVERYDAY_SHARE = 0.02


def toneless(syllable: str) -> str:
    return syllable.rstrip("123456")


def _blanks(run: str) -> Any:
    return [""] * len(run)


class Language(ABC):
    code: str
    _initial: str
    _near_initials: tuple[tuple[str, str], ...]
    _near_endings: tuple[tuple[str, str], ...]

    @abstractmethod
    def readings(self, text: str) -> list[str]:
        """A syllable with its tone number for each character, read in context; "" where there is none."""

    @abstractmethod
    def listed_readings(self, character: str) -> list[str]:
        """Every toneless reading that the dictionary lists, the usual one first and archaic ones too."""

    def main_reading(self, character: str) -> str:
        return next(iter(self.listed_readings(character)), "")

    def sound_parts(self, character: str, representation: str) -> tuple[str, ...]:
        """The main reading as one unit, or as an initial, a final and a tone. Empty where there is no reading."""
        if not (syllable := self.main_reading(character)):
            return ()
        tone = (self.readings(character)[0][-1:],) if representation.endswith("tone") else ()
        return (
            ("".join((syllable, *tone)),) if representation.startswith("syllable") else (*self.split(syllable), *tone)
        )

    def everyday_readings(self, character: str) -> dict[str, float]:
        """The toneless readings in living use, each with its share of the character's uses."""
        return dict.fromkeys(self.listed_readings(character)[:1], 1.0)

    def split(self, syllable: str) -> tuple[str, str]:
        """Initial and final. A syllabic nasal, as in 嗯 or 唔, is all final."""
        initial = re.match(f"(?:{self._initial})(?=[aeiouvy]|(?<=h)(?:m|ng)$)", syllable)
        return (initial[0], syllable[initial.end() :]) if initial else ("", syllable)

    def near(self, syllable: str) -> set[str]:
        """Toneless syllables one common slip away. Some of them may not exist."""
        initial, final = self.split(syllable)
        found = set()
        for pair in self._near_initials:
            found |= {other + final for one, other in (pair, pair[::-1]) if initial == one}
        for pair in self._near_endings:
            found |= {syllable.removesuffix(one) + other for one, other in (pair, pair[::-1]) if final.endswith(one)}
        return found

    def blurred(self, syllable: str) -> str:
        """One spelling for a toneless syllable and those near it."""
        initial, final = self.split(syllable)
        final = next((final.removesuffix(a) + b for a, b in self._near_endings if final.endswith(a)), final)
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
        return [
            syllable if toneless(syllable) and is_han(c) else "" for c, syllable in zip(text, syllables, strict=True)
        ]

    def listed_readings(self, character: str) -> list[str]:
        from pypinyin.constants import PINYIN_DICT

        listed = PINYIN_DICT.get(ord(character), "") if is_han(character) else ""
        return list(dict.fromkeys(_without_tone_mark(reading) for reading in listed.split(",") if reading))

    def everyday_readings(self, character: str) -> dict[str, float]:
        others = self._other_readings.get(simplified(character), {})
        main = self.main_reading(character)
        return {main: max(1 - sum(others.values()), EVERYDAY_SHARE), **others} if main else {}

    @cached_property
    def _other_readings(self) -> dict[str, dict[str, float]]:
        from pypinyin.constants import PHRASES_DICT

        uses: Counter[tuple[str, str]] = Counter()
        for phrase, syllables in PHRASES_DICT.items():
            if count := word_counts(self.code).get(phrase):
                for character, (syllable, *_) in zip(phrase, syllables, strict=False):
                    uses[character, _without_tone_mark(syllable)] += count
        shares: dict[str, dict[str, float]] = defaultdict(dict)
        for (character, reading), count in uses.items():
            share = count / character_counts(self.code)[character]
            if share >= EVERYDAY_SHARE and reading != self.main_reading(character):
                shares[character][reading] = share
        return shares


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


@cache
def _without_tone_mark(syllable: str) -> str:
    from pypinyin.contrib.tone_convert import to_normal

    return to_normal(syllable)


@cache
def get_language(code: str) -> Language:
    require_choice("The language", code, LANGUAGES)
    return Mandarin() if code == "cmn" else Cantonese()
