"""Build a restorer from the word list, the user's text and its names."""

from collections.abc import Mapping

import numpy as np

from tongyin.noising.confusions import Confusions
from tongyin.restoration import lexicon
from tongyin.restoration.channel import build_channel
from tongyin.restoration.lattice import PhraseIndex
from tongyin.restoration.lexicon import NgramCounts
from tongyin.restoration.restorer import Restorer
from tongyin.restoration.unlisted import UnlistedWords, name_slots
from tongyin.sound.languages import get_language
from tongyin.sound.words import character_counts
from tongyin.text.script import code_points

# A character may stand alone in a word that no list has, such as a name, in about this share of its uses.
UNKNOWN_WORDS = 0.03


class RestorerFitter:
    """Indexes the phrases once, so that restorers which each leave out some of the text cost little."""

    def __init__(
        self,
        language: str,
        own_counts: NgramCounts,
        confusions: Confusions | None = None,
        corpus: NgramCounts | None = None,
    ) -> None:
        """`corpus` is kept apart from `own_counts`, the task's own text, which it would otherwise drown."""
        corpus = corpus or NgramCounts()
        words = lexicon.background_probabilities(language, corpus)
        known = dict.fromkeys([*words, *own_counts.ngrams, *own_counts.names])
        phrases = [phrase for phrase in known if len(phrase) > 1]
        alphabet = "".join(sorted(set("".join(known))))
        self._rows = {phrase: row for row, phrase in enumerate([*alphabet, *phrases])}
        self._alphabet, self._own_counts = code_points(alphabet), own_counts
        spellings = lexicon.usual_spellings(corpus.traditional) | lexicon.usual_spellings(own_counts.traditional)
        self._spellings = code_points("".join(spellings.get(character, "\0") for character in alphabet))
        self._ngrams, self._names = self._vector(own_counts.ngrams), self._vector(own_counts.names)

        counts = np.array([character_counts(language)[character] + 1.0 for character in alphabet])
        self._words = self._vector(words)
        self._words[: len(alphabet)] += UNKNOWN_WORDS * counts / counts.sum()
        counts += self._ngrams[: len(alphabet)] * counts.sum() / (own_counts.characters + lexicon.WORD_LIST_CHARACTERS)
        self._name_slots = name_slots(alphabet)
        sounds = get_language(language)
        syllables = np.unique([sounds.main_reading(c) or c for c in alphabet], return_inverse=True)[1]
        self._index = PhraseIndex(
            syllables.astype(np.int32),
            build_channel(alphabet, counts, sounds, confusions),
            np.searchsorted(self._alphabet, code_points("".join(phrases))).astype(np.int32),
            np.cumsum([0, *map(len, phrases)], dtype=np.int32),
        )

    def restorer(self, without: NgramCounts | None = None) -> Restorer:
        """A restorer that has seen its input is nearly perfect, so training leaves out the text that it restores."""
        without = without or NgramCounts()
        ngrams = np.maximum(self._ngrams - self._vector(without.ngrams) - lexicon.DISCOUNT, 0)
        share = lexicon.own_share(self._own_counts.characters - without.characters)
        probabilities = (1 - share) * self._words + share * ngrams / max(ngrams.sum(), 1)
        probabilities += lexicon.NAME_PROBABILITY * np.sqrt(self._names - self._vector(without.names))
        characters, phrases = np.split(probabilities.astype(np.float32), [len(self._alphabet)])
        unlisted = UnlistedWords(self._index.channel, np.vstack([characters, self._name_slots]))
        return Restorer(self._alphabet, self._index, phrases, unlisted, self._spellings)

    def _vector(self, values: Mapping[str, float]) -> np.ndarray:
        vector = np.zeros(len(self._rows))
        vector[[self._rows[phrase] for phrase in values]] = list(values.values())
        return vector
