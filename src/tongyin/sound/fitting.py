"""Build a restorer from the word list, the user's text, names and hot words."""

from collections.abc import Mapping, Sequence

import numpy as np

from tongyin.sound import lexicon
from tongyin.sound.channel import build_channel
from tongyin.sound.confusions import Confusions
from tongyin.sound.languages import get_language
from tongyin.sound.lattice import PhraseIndex
from tongyin.sound.lexicon import Usage
from tongyin.sound.restoration import Restorer
from tongyin.sound.unlisted import UnlistedWords, name_slots
from tongyin.sound.words import character_counts
from tongyin.text.script import code_points

# A character may stand alone in a word that no list has, such as a name, in about this share of its uses.
UNKNOWN_WORDS = 0.03


class RestorerFitter:
    """Indexes the phrases once, so that restorers which each leave out some of the text cost little."""

    def __init__(
        self,
        language: str,
        usage: Usage,
        hotwords: Sequence[str] = (),
        confusions: Confusions | None = None,
        corpus: Usage | None = None,
    ) -> None:
        """`corpus` is kept apart from `usage`, the task's own text, which it would otherwise drown."""
        corpus = corpus or Usage()
        words = lexicon.background_probabilities(language, corpus)
        hot = lexicon.hotword_probabilities(hotwords)
        known = dict.fromkeys([*words, *usage.ngrams, *usage.names, *hot])
        phrases = [phrase for phrase in known if len(phrase) > 1]
        alphabet = "".join(sorted(set("".join(known))))
        self._rows = {phrase: row for row, phrase in enumerate([*alphabet, *phrases])}
        self._alphabet, self._usage = code_points(alphabet), usage
        spellings = lexicon.usual_spellings(corpus.traditional) | lexicon.usual_spellings(usage.traditional)
        self._spellings = code_points("".join(spellings.get(character, "\0") for character in alphabet))
        self._ngrams, self._names, self._hot = self._vector(usage.ngrams), self._vector(usage.names), self._vector(hot)

        counts = np.array([character_counts(language)[character] + 1.0 for character in alphabet])
        self._words = self._vector(words)
        self._words[: len(alphabet)] += UNKNOWN_WORDS * counts / counts.sum()
        counts += self._ngrams[: len(alphabet)] * counts.sum() / (usage.characters + lexicon.WORD_LIST_CHARACTERS)
        self._name_slots = name_slots(alphabet)
        sounds = get_language(language)
        syllables = np.unique([sounds.main_reading(c) or c for c in alphabet], return_inverse=True)[1]
        self._index = PhraseIndex(
            syllables.astype(np.int32),
            build_channel(alphabet, counts, sounds, confusions),
            np.searchsorted(self._alphabet, code_points("".join(phrases))).astype(np.int32),
            np.cumsum([0, *map(len, phrases)], dtype=np.int32),
        )

    def restorer(self, without: Usage | None = None) -> Restorer:
        """A restorer that has seen its input is nearly perfect, so training leaves out the text that it restores."""
        without = without or Usage()
        ngrams = np.maximum(self._ngrams - self._vector(without.ngrams) - lexicon.DISCOUNT, 0)
        share = lexicon.own_share(self._usage.characters - without.characters)
        probabilities = (1 - share) * self._words + share * ngrams / max(ngrams.sum(), 1)
        probabilities += lexicon.NAME_PROBABILITY * np.sqrt(self._names - self._vector(without.names)) + self._hot
        characters, phrases = np.split(probabilities.astype(np.float32), [len(self._alphabet)])
        unlisted = UnlistedWords(self._index.channel, np.vstack([characters, self._name_slots]))
        return Restorer(self._alphabet, self._index, phrases, unlisted, self._spellings)

    def _vector(self, values: Mapping[str, float]) -> np.ndarray:
        vector = np.zeros(len(self._rows))
        vector[[self._rows[phrase] for phrase in values]] = list(values.values())
        return vector
