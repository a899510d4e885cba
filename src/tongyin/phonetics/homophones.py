"""Find the characters and words that sound or look alike."""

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
    """Finds the common characters and words that sound like a given one, whatever their tones.

    Each method maps the alternatives, in simplified script, to how often they are used.
    """

    def __init__(self, language: Language) -> None:
        self.language = language
        self.by_syllable: dict[str, dict[str, float]] = defaultdict(dict)
        standard = character_counts("cmn")
        for character, count in character_counts(language.code).most_common(COMMON_CHARACTERS):
            # GB 2312 leaves out the debris of wrongly decoded text that jieba counts, but also Cantonese characters.
            is_in_use = character.encode("gb2312", "ignore") or count > standard[character]
            if is_in_use and simplified(character) == character:
                for syllable, share in language.everyday_readings(character).items():
                    self.by_syllable[syllable][character] = count * share

    def exact(self, character: str) -> dict[str, float]:
        """Return the other characters that share a syllable with this one."""
        return self._sounding_like(self.language.everyday_readings(character), character)

    def near(self, character: str) -> dict[str, float]:
        """Return the characters whose syllable is one common slip away, such as z for zh."""
        syllables: dict[str, float] = {}
        for reading, share in self.language.everyday_readings(character).items():
            syllables |= dict.fromkeys(sorted(self.language.near(reading)), share)
        alike = self._sounding_like(syllables, character)
        exact = self.exact(character)
        return {other: count for other, count in alike.items() if other not in exact}

    def words(self, word: str) -> dict[str, float]:
        """Return the other words that have the same syllables, or nothing if this is not a word."""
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
        characters = character_counts(self.language.code)
        return {character: self.language.main_reading(character) or character for character in characters}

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
    """How much one character sounds and looks like each character of an alphabet."""

    sound: np.ndarray  # places in SOUNDS
    shape: np.ndarray  # from 0 to 1


@kept_table
def _readings_of_alphabet(alphabet: str, code: str) -> tuple[Places, Places, dict[str, str]]:
    """Index an alphabet by everyday syllable and by listed syllable, and give each character's reading with a tone."""
    language = get_language(code)
    everyday: Places = {}
    listed: Places = {}
    for place, character in enumerate(alphabet):
        for syllable in language.everyday_readings(character):
            everyday.setdefault(syllable, []).append(place)
        for syllable in language.listed_readings(character):
            listed.setdefault(syllable, []).append(place)
    toned = language.readings(" ".join(alphabet))[::2]  # the spaces keep neighbours from being read as words
    return everyday, listed, dict(zip(alphabet, toned, strict=True))


SHAPES_ONE_BY_ONE = 100  # comparing all at once takes as long as 300, so a short text is spared that


class Likenesses:
    """Compares characters with a fixed alphabet. `of(character)` returns the character's `Likeness`."""

    def __init__(self, alphabet: str, language: Language) -> None:
        self._language = language
        self._alphabet = alphabet
        self._size = len(alphabet)
        everyday, listed, self._reading_of = _readings_of_alphabet(alphabet, language.code)
        self._everyday = defaultdict(list, everyday)
        self._listed = defaultdict(list, listed)
        self._toned: dict[str, list[int]] = defaultdict(list)
        for place, character in enumerate(alphabet):
            self._toned[self._reading_of[character]].append(place)
        self._shapes = _shape_codes(alphabet)
        self._shape_lengths = np.array(list(map(len, self._shapes)), dtype=np.float32)
        self._shape_distances = dict[str, np.ndarray]()
        self._blurred = {syllable: language.blurred(syllable) for syllable in self._everyday}
        self._sounding_like = cache(self._compare_syllable)
        self.of = lru_cache(maxsize=4000)(self._compare)

    def _compare_syllable(self, heard: str) -> np.ndarray:
        near = self._language.near(heard)
        blurred = self._language.blurred(heard)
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
        return Likeness(self._compare_sound(character), self._compare_shape(character))

    def _compare_sound(self, character: str) -> np.ndarray:
        language = self._language
        sound = np.zeros(self._size, dtype=np.uint8)
        for syllable in language.everyday_readings(character):
            np.maximum(sound, self._sounding_like(syllable), out=sound)
        for syllable in language.listed_readings(character):
            places = self._listed.get(syllable, [])
            sound[places] = np.maximum(sound[places], RARE_READING)
        toned = self._reading_of.get(character) or language.readings(character)[0]
        if toneless(toned):
            sound[self._toned.get(toned, [])] = SAME_TONE
        return sound

    def _compare_shape(self, character: str) -> np.ndarray:
        if self.of.cache_info().misses == SHAPES_ONE_BY_ONE:
            table = process.cdist(self._shapes, self._shapes, scorer=Indel.distance, dtype=np.uint8)
            self._shape_distances = dict(zip(self._alphabet, table, strict=True))
        code = _shape_code(character)
        distances = self._shape_distances.get(character)
        if distances is None:
            distances = process.cdist([code], self._shapes, scorer=Indel.distance, dtype=np.uint8)[0]
        shared = 1 - distances / (self._shape_lengths + len(code))
        # Half of a code is shared by chance too often to mean anything.
        return (np.clip(shared - 0.4, 0, 0.4) / 0.4).astype(np.float16)


@kept_table
def _shape_codes(alphabet: str) -> list[str]:
    return list(map(_shape_code, alphabet))


def _shape_code(character: str) -> str:
    """Return a character's Wubi code, which spells its components, so that look-alikes share most of their code."""
    return max(single_wubi(character, multicode=True), key=len) if is_han(character) else character
