"""The likeliest way to read a text as words, and what the word list says of a spelling."""

from collections import Counter
from functools import cache, cached_property
from math import log

from tongyin.io.cache import kept_table
from tongyin.phonetics.characters import get_character_sounds
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts, full_names, parts_of_speech, word_counts
from tongyin.text.script import is_han

LONGEST_WORD = 5
UNLISTED = -18.0  # the log probability of a character that is no word by itself
COMMON_WORD_COUNT = 20


class WordList:
    """Everything here is in simplified script."""

    def __init__(self, language: str) -> None:
        self._language, self.counts = get_language(language), word_counts(language)
        self.log_total = log(sum(self.counts.values()))

    def sound(self, word: str) -> tuple[str, ...]:
        blurred = _blurred_readings(self._language.code)
        return tuple(blurred.get(character, character) for character in word)

    def syllables(self, text: str) -> tuple[str, ...]:
        """The main reading of each character, with no tone, or "" where it has none."""
        readings = {character: self._language.main_reading(character) * is_han(character) for character in set(text)}
        return tuple(map(readings.__getitem__, text))

    def sounding_like(self, pair: str) -> list[str]:
        """Common words of two characters."""
        return _pairs_by_sound(self._language.code).get(self.sound(pair), [])


@kept_table
def _blurred_readings(code: str) -> dict[str, str]:
    language = get_language(code)
    return {c: language.blurred(language.main_reading(c)) or c for c in character_counts(code)}


@kept_table
def _pairs_by_sound(language: str) -> dict[tuple[str, ...], list[str]]:
    words, index = get_word_list(language), dict[tuple[str, ...], list[str]]()
    for word, count in words.counts.items():
        if len(word) == 2 and count >= COMMON_WORD_COUNT:
            index.setdefault(words.sound(word), []).append(word)
    return index


@cache
def get_word_list(language: str) -> WordList:
    return WordList(language)


class WordPaths:
    """The best split of a text into words, up to each position and from it."""

    def __init__(self, text: str, words: WordList) -> None:
        self._text, self._words, size = text, words, len(text)
        self._before, self._after = [0.0] * (size + 1), [0.0] * (size + 1)
        for end in range(1, size + 1):
            starts = range(max(end - LONGEST_WORD, 0), end)
            self._before[end] = max(self._before[start] + self._weight(text[start:end]) for start in starts)
        for start in reversed(range(size)):
            ends = range(start + 1, min(start + LONGEST_WORD, size) + 1)
            self._after[start] = max(self._weight(text[start:end]) + self._after[end] for end in ends)

    @property
    def log_probability(self) -> float:
        return self._after[0]

    @cached_property
    def words(self) -> list[str]:
        """For each character, its word in the best split."""
        words: list[str] = []
        while (start := len(words)) < len(self._text):
            ends = range(start + 1, min(start + LONGEST_WORD, len(self._text)) + 1)
            _, end = max((self._weight(self._text[start:end]) + self._after[end], end) for end in ends)
            words += [self._text[start:end]] * (end - start)
        return words

    def cost_of_cut(self, at: int) -> float:
        """In log probability, of having a word end here."""
        return self._after[0] - self._before[at] - self._after[at]

    def gain_of_phrase(self, start: int, end: int, log_probability: float) -> float:
        """Of reading `text[start:end]` as one phrase."""
        return self._before[start] + log_probability + self._after[end] - self._after[0]

    def gain(self, start: int, end: int, meant: str) -> tuple[float, int]:
        """In log probability, with `meant` in place of `text[start:end]`, and the length of the word that holds it."""
        text, counts = self._text, self._words.counts
        best = (self.gain_of_phrase(start, end, sum(map(self._weight, meant))), 1)
        room = LONGEST_WORD - len(meant)
        for first in range(max(start - room, 0), start + 1):
            head = text[first:start] + meant
            for last in range(end, min(end + room - (start - first), len(text)) + 1):
                if (word := head + text[end:last]) in counts:
                    best = max(best, (self.gain_of_phrase(first, last, self._weight(word)), len(word)))
        return best

    def _weight(self, word: str) -> float:
        if count := self._words.counts.get(word):
            return log(count) - self._words.log_total
        return UNLISTED if len(word) == 1 else -1e9


NO_PERSON = -40.0
# By length, the log probability from which a spelling may well be somebody's name: 章伟 has -13, and 深镇 has -22.
LIKELY_PERSON = {2: -16.0, 3: -19.5}
NAME_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz")  # jieba's


@cache
def surprisal(character: str, language: str) -> float:
    """The negative log probability of a character, given its syllable."""
    sounds = get_character_sounds(language)
    total = sounds.syllable_counts[sounds.number(sounds.language.main_reading(character))]
    return min(max(log(total / (character_counts(language)[character] + 1)), 0), 8)


@cache
def log_ratio_in_names(character: str) -> float:
    """The log of how often names use a character, for every thousand uses in all."""
    surnames, given = _name_characters()
    return log(1000 * (surnames[character] + given[character] + 1) / (character_counts("cmn")[character] + 100))


def log_probability_as_person(text: str) -> float:
    if not 2 <= len(text) <= 3:
        return NO_PERSON
    (surnames, given), people = _name_characters(), len(full_names())
    return log((surnames[text[0]] + 0.01) / people) + sum(log((given[c] + 0.3) / (2 * people)) for c in text[1:])


def is_likely_person(text: str) -> bool:
    return log_probability_as_person(text) >= LIKELY_PERSON.get(len(text), 0)


def is_ordinary_word(text: str) -> bool:
    return text in parts_of_speech() and parts_of_speech()[text] not in NAME_TAGS


@cache
def _name_characters() -> tuple[Counter[str], Counter[str]]:
    return Counter(name[0] for name in full_names()), Counter("".join(name[1:] for name in full_names()))
