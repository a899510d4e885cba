"""Text like a model's training data, spun from the n-grams that its restorer holds. The data itself is not saved."""

from collections import defaultdict
from random import Random

import numpy as np

from tongyin.restoration.lexicon import LONGEST_NGRAM
from tongyin.restoration.restorer import Restorer
from tongyin.sound.words import word_counts

LENGTHS = (5, 18)
FLATTENING = 0.5  # or most texts would be about the commonest phrases


def own_ngrams(restorer: Restorer, language: str) -> dict[str, float]:
    """The phrases that came from the user's text and not from the word list, with their probabilities."""
    index, listed = restorer.index, word_counts(language)
    joined = "".join(map(chr, restorer.alphabet[index.characters].tolist()))
    rows = np.flatnonzero((np.diff(index.offsets) <= LONGEST_NGRAM) & (restorer.phrase_probabilities > 0))
    phrases = (
        (joined[index.offsets[row] : index.offsets[row + 1]], restorer.phrase_probabilities[row]) for row in rows
    )
    return {phrase: float(probability) for phrase, probability in phrases if phrase not in listed}


def practice_texts(ngrams: dict[str, float], count: int, random: Random) -> list[str]:
    """Each starts as one n-gram, and grows at both ends by those that overlap it."""
    before: dict[str, dict[str, float]] = defaultdict(dict)
    after: dict[str, dict[str, float]] = defaultdict(dict)
    for gram, probability in ngrams.items():
        if len(gram) == LONGEST_NGRAM:
            before[gram[1:]][gram[0]] = after[gram[:-1]][gram[-1]] = probability

    def draw(options: dict[str, float]) -> str:
        return random.choices(list(options), list(options.values()))[0] if options else ""

    texts, overlap = [], LONGEST_NGRAM - 1
    for text in random.choices(list(ngrams), [share**FLATTENING for share in ngrams.values()], k=count):
        length = random.randint(*LENGTHS)
        while len(text) < length:
            start, end = draw(before[text[:overlap]]), draw(after[text[-overlap:]])
            if not (start or end):
                break
            text = start + text + end
        texts.append(text)
    return texts
