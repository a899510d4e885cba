"""Characters and words that sound alike, with their frequencies."""

from collections import defaultdict
from functools import cache, cached_property

from tongyin.sound.languages import Language, get_language
from tongyin.sound.words import character_counts, word_counts
from tongyin.text.script import simplified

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
