"""From a clean sequence to what the network is shown and what it is asked, for every masked recipe."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from tongyin.io.synonyms import Synonyms
from tongyin.nn.networks import MASKED_SOUND, NO_SOUND
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Words, markers_for, split_words
from tongyin.phonetics.homophones import get_homophones
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts
from tongyin.text.script import is_han, simplified, traditional
from tongyin.training.pretrain.recipe import Detection, Recipe


class Replacements:
    def __init__(self, vocabulary: Sequence[str], language: str, counts: np.ndarray) -> None:
        """`counts` says how often the corpus has each token."""
        self._vocabulary = vocabulary
        self._language = get_language(language)
        self._corpus_counts = counts
        self._ordinary = np.flatnonzero([not re.fullmatch(r"\[\w+\]", token) for token in vocabulary])

    @cached_property
    def _counts(self) -> np.ndarray:
        """The word list adds one token in all to the corpus's counts, for a corpus that is tiny."""
        in_word_list = character_counts("cmn")
        listed = np.array([in_word_list[token] for token in self._vocabulary])
        return self._corpus_counts + listed / max(listed.sum(), 1)

    @cached_property
    def _homophones(self) -> dict[int, np.ndarray]:
        """The dictionaries are slow to load, so a recipe that shows no homophones never asks for this."""
        groups: dict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(self._vocabulary):
            if len(token) != 1 or not self._counts[index]:
                continue
            reading = self._language.main_reading(token)
            if reading:
                groups[reading].append(index)
        return {index: group for group in map(np.array, groups.values()) for index in group.tolist()}

    def draw(self, ids: np.ndarray, way: str, random: np.random.Generator) -> np.ndarray:
        """Return a replacement for each token. `way` is a recipe's `masking.replacement`."""
        if way == "random":
            return random.choice(self._ordinary, len(ids))
        return np.array([self._homophone(token, way == "homophone", random) for token in ids.tolist()], dtype=np.int64)

    def _homophone(self, token: int, by_frequency: bool, random: np.random.Generator) -> int:
        """Draw a homophone of a token. A token that has none stays."""
        others = self._homophones.get(token, np.array([token]))
        others = others[others != token]
        if not len(others):
            return token
        chances = self._counts[others] / self._counts[others].sum() if by_frequency else None
        return int(random.choice(others, p=chances))


NORMAL, BY_SOUND, BY_SYNONYM = range(3)


class Swap(NamedTuple):
    word: int  # its place in the sequence
    kind: int
    ids: np.ndarray  # as many as the word has


class Substitutes(NamedTuple):
    spellings: list[np.ndarray]
    chances: np.ndarray


class WordSwapper:
    def __init__(self, detection: Detection, tokenizer: Tokenizer, language: str, synonyms: Synonyms | None) -> None:
        self._tokenizer = tokenizer
        self._homophones = get_homophones(language)
        self._synonyms = synonyms
        self._kinds = [BY_SOUND] if detection.by_sound else []
        if detection.by_synonym and synonyms is not None:
            self._kinds.append(BY_SYNONYM)
        self._substitutes = lru_cache(maxsize=50_000)(self._find_substitutes)

    def swaps(self, words: list[np.ndarray], budget: float, random: np.random.Generator) -> list[Swap]:
        """Draw swaps that cover `budget` tokens on average."""
        swaps = []
        kind = random.choice(self._kinds)
        for place in random.permutation(len(words)).tolist():
            # The kind is drawn first and waits for a word that has it, since far more words have synonyms.
            substitutes, chances = self._substitutes(tuple(words[place].tolist()), kind)
            if not substitutes:
                continue
            if random.random() < budget / len(words[place]):
                swaps.append(Swap(place, int(kind), substitutes[random.choice(len(chances), p=chances)]))
            budget -= len(words[place])
            kind = random.choice(self._kinds)
            if budget <= 0:
                break
        return swaps

    def can_swap(self, word: np.ndarray) -> bool:
        return any(self._substitutes(tuple(word.tolist()), kind).spellings for kind in self._kinds)

    def _find_substitutes(self, ids: tuple[int, ...], kind: int) -> Substitutes:
        word = "".join(self._tokenizer.vocabulary[index] for index in ids)
        known = self._tokenizer.ids
        if len(word) != len(ids) or not is_han(word):
            return Substitutes([], np.empty(0))
        if kind == BY_SYNONYM and self._synonyms:
            weights = dict.fromkeys(self._synonyms(simplified(word)), 1.0)
        else:
            weights = self._homophones.words(word) if len(word) > 1 else self._homophones.exact(word)
        if simplified(word) != word:
            weights = {traditional(other): weight for other, weight in weights.items()}
        usable = [other for other in weights if other != word and all(character in known for character in other)]
        chances = np.array([weights[other] for other in usable], dtype=np.float64)
        spellings = [np.array([known[character] for character in other]) for other in usable]
        return Substitutes(spellings, chances / chances.sum())


BERTS_RATE = 0.15  # a recipe that masks more, as PmBERT does, swaps no more words for that


@dataclass(frozen=True)
class Masked:
    original: np.ndarray  # with its markers
    ids: np.ndarray
    sounds: np.ndarray  # [positions, parts]
    chosen: np.ndarray  # the positions to predict
    judged: np.ndarray  # the markers whose word is to be judged
    verdicts: np.ndarray  # for each of those: NORMAL, BY_SOUND or BY_SYNONYM


class Masker:
    def __init__(
        self,
        recipe: Recipe,
        tokenizer: Tokenizer,
        language: str,
        counts: np.ndarray,
        sound_of_token: np.ndarray | None,
        synonyms: Synonyms | None,
    ) -> None:
        """`counts` says how often the corpus has each token."""
        self._recipe = recipe
        self._tokenizer = tokenizer
        self._language = language
        self._sound_of_token = np.full((len(counts), 1), NO_SOUND) if sound_of_token is None else sound_of_token
        self._markers = markers_for(tokenizer, language, recipe.markers.kind)
        self._replacements = Replacements(tokenizer.vocabulary, language, counts)
        self._swapper = WordSwapper(recipe.detection, tokenizer, language, synonyms) if recipe.detects else None

    def mask(self, text: np.ndarray, random: np.random.Generator) -> Masked:
        recipe = self._recipe
        markers = self._markers if random.random() >= recipe.markers.unmarked else None
        by_words = random.random() < recipe.masking.whole_words
        words = split_words(text, self._tokenizer, self._language) if markers or by_words else _each_token(text)
        original = markers.insert(text, words) if markers else text
        # Words and markers take turns; without markers, each marker has no length.
        lengths = np.column_stack([words.lengths, np.full(len(words.lengths), int(markers is not None))]).ravel()
        unit_of = np.repeat(np.arange(len(lengths)), lengths)
        ends = lengths.cumsum()[::2]
        ids = original.copy()
        budget = recipe.masking.rate * len(text)  # markers can be masked, but add no masks

        verdicts = np.full(len(ends), NORMAL)
        is_sampled = np.zeros(len(ends), bool)
        if markers and self._swapper:
            spelt = np.split(text, words.lengths.cumsum()[:-1])
            to_swap = recipe.detection.swapped * min(budget, BERTS_RATE * len(text))
            for word, kind, substitute in self._swapper.swaps(spelt, to_swap, random):
                ids[ends[word] - len(substitute) : ends[word]] = substitute
                verdicts[word] = kind
            # A word that is never swapped, such as a comma, would be judged right without being read.
            for word in np.flatnonzero(random.random(len(ends)) < recipe.detection.normal_in_loss).tolist():
                is_sampled[word] = self._swapper.can_swap(spelt[word])
        is_settled = verdicts[unit_of // 2] != NORMAL  # a swapped word and its marker are not masked as well
        swapped = np.flatnonzero(is_settled & (unit_of % 2 == 0))
        free = np.flatnonzero(~is_settled)
        picked = free[_pick(unit_of[free] if by_words else free, budget - len(swapped), not len(swapped), random)]
        sounds = self._hide(ids, picked, random)

        # A word that is partly masked or replaced is neither normal nor swapped.
        is_normal = (verdicts == NORMAL) & ~np.isin(np.arange(len(ends)), unit_of[picked] // 2)
        is_judged = (verdicts != NORMAL) | (is_normal & is_sampled)
        return Masked(original, ids, sounds, np.union1d(picked, swapped), ends[is_judged], verdicts[is_judged])

    def _hide(self, ids: np.ndarray, picked: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Mask or replace the picked `ids` in place, and return the sounds that are shown beside them."""
        shares = self._recipe.masking
        sound = self._recipe.sound
        mask_id = self._tokenizer.mask_id
        fate = random.random(len(picked))
        masked = picked[fate < shares.masked]
        replaced = picked[(shares.masked <= fate) & (fate < shares.masked + shares.replaced)]
        ids[replaced] = self._replacements.draw(ids[replaced], shares.replacement, random)
        draw = random.random(len(masked))
        tokens = ids[masked]
        sounds = self._sound_of_token[ids]
        if sound.is_parallel:
            ids[masked[draw < 1 - sound.sound_only]] = mask_id
            sounds[masked[draw >= sound.token_only]] = MASKED_SOUND
            return sounds
        ids[masked] = mask_id
        stands_in = draw < sound.stand_ins
        if sound.is_mixed:
            sounds[~np.isin(np.arange(len(ids)), masked[stands_in])] = NO_SOUND
            return sounds
        if sound.use == "confusion set":
            way = "homophone" if shares.replacement == "random" else shares.replacement
            homophones = self._replacements.draw(tokens[stands_in], way, random)
            ids[masked[stands_in]] = np.where(homophones == tokens[stands_in], mask_id, homophones)
        return self._sound_of_token[ids]


def _each_token(text: np.ndarray) -> Words:
    return Words(np.ones_like(text), np.zeros_like(text))


def _pick(unit_of: np.ndarray, budget: float, at_least_one: bool, random: np.random.Generator) -> np.ndarray:
    """Draw units, and return which positions are in them. The last is in by chance, so `budget` is the mean."""
    units, sizes = np.unique(unit_of, return_counts=True)
    order = random.permutation(len(units))
    is_taken = random.random() < (budget - (sizes[order].cumsum() - sizes[order])) / sizes[order]
    is_taken[:1] |= at_least_one
    return np.isin(unit_of, units[order][is_taken])
