"""MarkBERT's swaps: a word gives way to one that sounds the same, or to a synonym."""

from functools import lru_cache

import numpy as np

from tongyin.encoding.tokens import Tokenizer
from tongyin.formats.synonyms import Synonyms
from tongyin.sound.homophones import get_homophones
from tongyin.text.script import is_han, simplified, traditional
from tongyin.training.pretrain.recipe import Detection

NORMAL, BY_SOUND, BY_SYNONYM = range(3)


class WordSwapper:
    def __init__(self, detection: Detection, tokenizer: Tokenizer, language: str, synonyms: Synonyms | None) -> None:
        self._tokenizer, self._homophones, self._synonyms = tokenizer, get_homophones(language), synonyms
        self._kinds = [BY_SOUND] * detection.by_sound + [BY_SYNONYM] * (detection.by_synonym and synonyms is not None)
        self._substitutes = lru_cache(maxsize=50_000)(self._find_substitutes)

    def swaps(
        self, words: list[np.ndarray], budget: float, random: np.random.Generator
    ) -> list[tuple[int, int, np.ndarray]]:
        """Swaps of `budget` tokens on average. Each is the word's place, the kind, and new ids of the same number."""
        swaps, kind = [], random.choice(self._kinds)
        for place in random.permutation(len(words)).tolist():
            # The kind is drawn first and waits for a word that has it, since far more words have synonyms.
            substitutes, chances = self._substitutes(tuple(words[place].tolist()), kind)
            if not substitutes:
                continue
            if random.random() < budget / len(words[place]):
                swaps.append((place, int(kind), substitutes[random.choice(len(chances), p=chances)]))
            budget, kind = budget - len(words[place]), random.choice(self._kinds)
            if budget <= 0:
                break
        return swaps

    def can_swap(self, word: np.ndarray) -> bool:
        return any(self._substitutes(tuple(word.tolist()), kind)[0] for kind in self._kinds)

    def _find_substitutes(self, ids: tuple[int, ...], kind: int) -> tuple[list[np.ndarray], np.ndarray]:
        word, known = "".join(self._tokenizer.vocabulary[index] for index in ids), self._tokenizer.ids
        if len(word) != len(ids) or not is_han(word):
            return [], np.empty(0)
        if kind == BY_SYNONYM and self._synonyms:
            weights = dict.fromkeys(self._synonyms(simplified(word)), 1.0)
        else:
            weights = self._homophones.words(word) if len(word) > 1 else self._homophones.exact(word)
        if simplified(word) != word:
            weights = {traditional(other): weight for other, weight in weights.items()}
        usable = [other for other in weights if other != word and all(character in known for character in other)]
        chances = np.array([weights[other] for other in usable], dtype=np.float64)
        return [np.array([known[character] for character in other]) for other in usable], chances / chances.sum()
