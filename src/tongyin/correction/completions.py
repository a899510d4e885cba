"""Listed words that a text holds but for one character. BERT reads over most gaps, so the word list must find them."""

from collections import defaultdict
from functools import cache
from math import log

from tongyin.correction.reading import Reading
from tongyin.sound.word_paths import LONGEST_WORD, get_word_list
from tongyin.text.script import traditional

LEAST_COUNT = 4  # rarer words are two thirds of the list
MOST_WORDS = 12  # for each remnant, the commonest
LEAST_GAIN = -1.0  # in log probability, of the text as a sequence of words

# From a word less one character to the word, that character's place and the word's log probability.
RemnantIndex = dict[str, list[tuple[str, int, float]]]


def completions(reading: Reading, gap: int, index: RemnantIndex) -> dict[str, float]:
    """The characters that would complete a word at the gap, and how much likelier each makes the text."""
    passage, found = reading.passage, dict[str, float]()
    for start in range(max(gap - LONGEST_WORD + 1, 0), gap + 1):
        for end in range(max(gap, start + 1), min(start + LONGEST_WORD, len(passage) + 1)):
            for word, place, log_probability in index.get(passage.plain[start:end], ()):
                gain = reading.paths.gain_of_phrase(start, end, log_probability)
                if gain <= LEAST_GAIN or not passage.is_open(start, end):
                    break
                if start + place == gap:
                    meant = (traditional(word) if passage.traditional[start] else word)[place]
                    found[meant] = max(gain, found.get(meant, gain))
    return found


@cache
def remnant_index(language: str) -> RemnantIndex:
    words, index = get_word_list(language), defaultdict[str, list[tuple[str, int, float]]](list)
    common = (word for word, count in words.counts.items() if count >= LEAST_COUNT and 1 < len(word) <= LONGEST_WORD)
    for word in sorted(common, key=words.counts.__getitem__, reverse=True):
        log_probability = log(words.counts[word]) - words.log_total
        for place in range(len(word)):
            if len(entries := index[word[:place] + word[place + 1 :]]) < MOST_WORDS:
                entries.append((word, place, log_probability))
    return dict(index)
