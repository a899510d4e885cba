"""Segment a text under a unigram model of words, and judge how likely a spelling is as a word or a person's name."""

from collections import Counter
from functools import cache, cached_property
from math import log

from tongyin.io.cache import kept_table
from tongyin.phonetics.characters import get_character_sounds
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts, full_names, parts_of_speech, word_counts

LONGEST_WORD = 5
UNLISTED = -18.0  # the log probability of a character that is no word by itself
COMMON_WORD_COUNT = 20


class WordList:
    """The word counts of one language, and its words by sound. All of it is in simplified script."""

    def __init__(self, language: str) -> None:
        self._language = get_language(language)
        self.counts = word_counts(language)
        self.log_total = log(sum(self.counts.values()))

    def sound(self, word: str) -> tuple[str, ...]:
        """Return a key that is equal for words that sound the same or nearly so."""
        blurred = _blurred_readings(self._language.code)
        return tuple(blurred.get(character, character) for character in word)

    def syllables(self, text: str) -> tuple[str, ...]:
        """Return the main reading of each character, with no tone, or "" where it has none."""
        readings = {character: self._language.main_reading(character) for character in set(text)}
        return tuple(map(readings.__getitem__, text))

    def sounding_like(self, pair: str) -> list[str]:
        """Return the common words of two characters that sound like this pair."""
        return _pairs_by_sound(self._language.code).get(self.sound(pair), [])


@kept_table
def _blurred_readings(code: str) -> dict[str, str]:
    language = get_language(code)
    characters = character_counts(code)
    return {character: language.blurred(language.main_reading(character)) or character for character in characters}


@kept_table
def _pairs_by_sound(language: str) -> dict[tuple[str, ...], list[str]]:
    words = get_word_list(language)
    index: dict[tuple[str, ...], list[str]] = {}
    for word, count in words.counts.items():
        if len(word) == 2 and count >= COMMON_WORD_COUNT:
            index.setdefault(words.sound(word), []).append(word)
    return index


@cache
def get_word_list(language: str) -> WordList:
    return WordList(language)


class WordPaths:
    """Holds the log probability of the best segmentation of a text up to each position, and from it to the end."""

    def __init__(self, text: str, words: WordList) -> None:
        self._text = text
        self._words = words
        size = len(text)
        self._before = [0.0] * (size + 1)
        self._after = [0.0] * (size + 1)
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
        """Return, for each character, the word that holds it in the best segmentation."""
        words: list[str] = []
        while len(words) < len(self._text):
            start = len(words)
            ends = range(start + 1, min(start + LONGEST_WORD, len(self._text)) + 1)
            _, end = max((self._weight(self._text[start:end]) + self._after[end], end) for end in ends)
            words += [self._text[start:end]] * (end - start)
        return words

    def cost_of_cut(self, at: int) -> float:
        """Return how much log probability is lost if a word must end at this position."""
        return self._after[0] - self._before[at] - self._after[at]

    def gain_of_phrase(self, start: int, end: int, log_probability: float) -> float:
        """Return how much log probability is gained by reading `text[start:end]` as one phrase."""
        return self._before[start] + log_probability + self._after[end] - self._after[0]

    def gain(self, start: int, end: int, meant: str) -> tuple[float, int]:
        """Return the log probability gained by writing `meant` for `text[start:end]`, and the length of its word."""
        text = self._text
        counts = self._words.counts
        best = (self.gain_of_phrase(start, end, sum(map(self._weight, meant))), 1)
        room = LONGEST_WORD - len(meant)
        for first in range(max(start - room, 0), start + 1):
            head = text[first:start] + meant
            for last in range(end, min(end + room - (start - first), len(text)) + 1):
                word = head + text[end:last]
                if word in counts:
                    best = max(best, (self.gain_of_phrase(first, last, self._weight(word)), len(word)))
        return best

    def _weight(self, word: str) -> float:
        count = self._words.counts.get(word)
        if count:
            return log(count) - self._words.log_total
        return UNLISTED if len(word) == 1 else -1e9


NO_PERSON = -40.0
# By length, the log probability from which a spelling may well be somebody's name: 章伟 has -13, and 深镇 has -22.
LIKELY_PERSON = {2: -16.0, 3: -19.5}
NAME_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz")  # jieba's


@cache
def surprisal(character: str, language: str) -> float:
    """Return the negative log probability of a character, given its syllable."""
    sounds = get_character_sounds(language)
    total = sounds.syllable_counts[sounds.number(sounds.language.main_reading(character))]
    return min(max(log(total / (character_counts(language)[character] + 1)), 0), 8)


@cache
def log_ratio_in_names(character: str) -> float:
    """Return the log of how often names use a character, for every thousand of its uses in all."""
    surnames, given = _name_characters()
    return log(1000 * (surnames[character] + given[character] + 1) / (character_counts("cmn")[character] + 100))


def log_probability_as_person(text: str) -> float:
    """Return the log probability of a spelling as a surname followed by a given name."""
    if not 2 <= len(text) <= 3:
        return NO_PERSON
    surnames, given = _name_characters()
    people = len(full_names())
    as_surname = log((surnames[text[0]] + 0.01) / people)
    as_given_name = sum(log((given[character] + 0.3) / (2 * people)) for character in text[1:])
    return as_surname + as_given_name


def is_likely_person(text: str) -> bool:
    return log_probability_as_person(text) >= LIKELY_PERSON.get(len(text), 0)


def is_ordinary_word(text: str) -> bool:
    return text in parts_of_speech() and parts_of_speech()[text] not in NAME_TAGS


@cache
def _name_characters() -> tuple[Counter[str], Counter[str]]:
    """Count the characters of surnames, and those of given names."""
    surnames = Counter(name[0] for name in full_names())
    given = Counter("".join(name[1:] for name in full_names()))
    return surnames, given
