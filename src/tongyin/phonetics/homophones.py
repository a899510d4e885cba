"""Characters and words that sound or look alike."""

from collections import defaultdict
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from pywubi import single_wubi
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from tongyin.io.cache import kept_table
from tongyin.phonetics.languages import Language, get_language, toneless
from tongyin.phonetics.words import character_counts, word_counts
from tongyin.text.script import is_han, simplified

# Recognisers and keyboards seldom produce anything rarer.
COMMON_CHARACTERS = 5000
COMMON_WORD_COUNT = 10


class Homophones:
    """Each method maps the alternatives, in simplified script, to how often they are used. Tones are ignored."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.by_syllable: dict[str, dict[str, float]] = defaultdict(dict)
        standard = character_counts("cmn")
        for character, count in character_counts(language.code).most_common(COMMON_CHARACTERS):
            # GB 2312 leaves out the debris of wrongly decoded text that jieba counts, but also Cantonese characters.
            if simplified(character) == character and (
                character.encode("gb2312", "ignore") or count > standard[character]
            ):
                for syllable, share in language.everyday_readings(character).items():
                    self.by_syllable[syllable][character] = count * share

    def exact(self, character: str) -> dict[str, float]:
        return self._sounding_like(self.language.everyday_readings(character), character)

    def near(self, character: str) -> dict[str, float]:
        readings = self.language.everyday_readings(character)
        syllables = {near: share for reading, share in readings.items() for near in sorted(self.language.near(reading))}
        exact = self.exact(character)
        return {
            other: count for other, count in self._sounding_like(syllables, character).items() if other not in exact
        }

    def words(self, word: str) -> dict[str, float]:
        word = simplified(word)
        if word not in word_counts(self.language.code):
            return {}
        return {other: count for other, count in self._words.get(self._sound(word), {}).items() if other != word}

    def _sounding_like(self, syllables: dict[str, float], character: str) -> dict[str, float]:
        found: dict[str, float] = defaultdict(float)
        for syllable, share in syllables.items():
            for other, count in self.by_syllable.get(syllable, {}).items():
                found[other] += share * count
        found.pop(simplified(character), None)
        return dict(found)

    def _sound(self, word: str) -> tuple[str, ...]:
        return tuple(self._main_readings.get(character, character) for character in word)

    @cached_property
    def _main_readings(self) -> dict[str, str]:
        return {c: self.language.main_reading(c) or c for c in character_counts(self.language.code)}

    @cached_property
    def _words(self) -> dict[tuple[str, ...], dict[str, float]]:
        index: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
        for word, count in word_counts(self.language.code).items():
            if 2 <= len(word) <= 3 and count >= COMMON_WORD_COUNT:
                index[self._sound(word)][word] = count
        return index


@cache
def get_homophones(language: str) -> Homophones:
    return Homophones(get_language(language))


# From the loosest likeness of sound to the closest.
SOUNDS = ("other_sound", "one_letter_off", "rare_reading", "near_sound", "same_syllable", "same_tone")
OTHER_SOUND, ONE_LETTER_OFF, RARE_READING, NEAR_SOUND, SAME_SYLLABLE, SAME_TONE = range(len(SOUNDS))

Places = dict[str, list[int]]


class Likeness(NamedTuple):
    """Of one character to each character of an alphabet."""

    sound: np.ndarray  # places in SOUNDS
    shape: np.ndarray  # from 0 to 1


@kept_table
def _readings_of_alphabet(alphabet: str, code: str) -> tuple[Places, Places, dict[str, str]]:
    """The places of each everyday syllable and of each listed one, and each character's reading with its tone."""
    language, everyday, listed = get_language(code), Places(), Places()
    for place, character in enumerate(alphabet):
        for syllable in language.everyday_readings(character):
            everyday.setdefault(syllable, []).append(place)
        for syllable in language.listed_readings(character):
            listed.setdefault(syllable, []).append(place)
    return everyday, listed, dict(zip(alphabet, language.readings(" ".join(alphabet))[::2], strict=True))


SHAPES_ONE_BY_ONE = 100  # comparing all at once takes as long as 300, so a short text is spared that


class Likenesses:
    def __init__(self, alphabet: str, language: Language) -> None:
        self._language, self._size = language, len(alphabet)
        everyday, listed, self._reading_of = _readings_of_alphabet(alphabet, language.code)
        self._everyday, self._listed = defaultdict(list, everyday), defaultdict(list, listed)
        self._toned: dict[str, list[int]] = defaultdict(list)
        for place, character in enumerate(alphabet):
            self._toned[self._reading_of[character]].append(place)
        self._alphabet, self._shapes = alphabet, _shape_codes(alphabet)
        self._shape_lengths = np.array(list(map(len, self._shapes)), dtype=np.float32)
        self._shape_distances = dict[str, np.ndarray]()
        self._blurred = {syllable: language.blurred(syllable) for syllable in self._everyday}
        self._sounding_like = cache(self._compare_syllable)
        self.of = lru_cache(maxsize=4000)(self._compare)

    def _compare_syllable(self, heard: str) -> np.ndarray:
        near, blurred = self._language.near(heard), self._language.blurred(heard)
        sound = np.zeros(self._size, dtype=np.uint8)
        for syllable, places in self._everyday.items():
            if syllable == heard:
                kind = SAME_SYLLABLE
            elif syllable in near or self._blurred[syllable] == blurred:
                kind = NEAR_SOUND
            elif OSA.distance(syllable, heard) == 1:
                kind = ONE_LETTER_OFF
            else:
                continue
            sound[places] = np.maximum(sound[places], kind)
        return sound

    def _compare(self, character: str) -> Likeness:
        language, sound = self._language, np.zeros(self._size, dtype=np.uint8)
        for syllable in language.everyday_readings(character):
            np.maximum(sound, self._sounding_like(syllable), out=sound)
        for syllable in language.listed_readings(character):
            places = self._listed.get(syllable, [])
            sound[places] = np.maximum(sound[places], RARE_READING)
        if toneless(toned := self._reading_of.get(character) or language.readings(character)[0]):
            sound[self._toned.get(toned, [])] = SAME_TONE
        if self.of.cache_info().misses == SHAPES_ONE_BY_ONE:
            table = process.cdist(self._shapes, self._shapes, scorer=Indel.distance, dtype=np.uint8)
            self._shape_distances = dict(zip(self._alphabet, table, strict=True))
        code, distances = _shape_code(character), self._shape_distances.get(character)
        if distances is None:
            distances = process.cdist([code], self._shapes, scorer=Indel.distance, dtype=np.uint8)[0]
        shared = 1 - distances / (self._shape_lengths + len(code))
        # Half of a code is shared by chance too often to mean anything.
        return Likeness(sound, (np.clip(shared - 0.4, 0, 0.4) / 0.4).astype(np.float16))


@kept_table
def _shape_codes(alphabet: str) -> list[str]:
    return list(map(_shape_code, alphabet))


def _shape_code(character: str) -> str:
    """Wubi spells a character by its components, so characters that look alike share most of their code."""
    return max(single_wubi(character, multicode=True), key=len) if is_han(character) else character
