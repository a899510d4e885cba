"""How much likelier a text becomes, as a sequence of listed words, when a part of it is respelt."""

from collections import defaultdict
from functools import cache, cached_property
from math import log

from tongyin.sound.languages import get_language
from tongyin.sound.words import character_counts, word_counts

LONGEST_WORD = 5
UNLISTED = -18.0  # the log probability of a character that is no word by itself
COMMON_WORD_COUNT = 20


class WordList:
    """Everything here is in simplified script."""

    def __init__(self, language: str) -> None:
        self._language, self.counts = get_language(language), word_counts(language)
        self.log_total = log(sum(self.counts.values()))

    def sound(self, word: str) -> tuple[str, ...]:
        return tuple(self._blurred.get(character, character) for character in word)

    def sounding_like(self, pair: str) -> list[str]:
        """Common words of two characters."""
        return self._pairs.get(self.sound(pair), [])

    @cached_property
    def _blurred(self) -> dict[str, str]:
        language = self._language
        return {c: language.blurred(language.main_reading(c)) or c for c in character_counts(language.code)}

    @cached_property
    def _pairs(self) -> dict[tuple[str, ...], list[str]]:
        index = defaultdict(list)
        for word, count in self.counts.items():
            if len(word) == 2 and count >= COMMON_WORD_COUNT:
                index[self.sound(word)].append(word)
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
