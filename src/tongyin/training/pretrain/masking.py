"""From a clean sequence to what the network is shown and what it is asked, for every masked recipe."""

from dataclasses import dataclass

import numpy as np

from tongyin.encoding.markers import Words, markers_for, split_words
from tongyin.encoding.tokens import Tokenizer
from tongyin.formats.synonyms import Synonyms
from tongyin.model.sound_embedding import MASKED_SOUND, NO_SOUND
from tongyin.training.pretrain.recipe import Recipe
from tongyin.training.pretrain.replacements import Replacements
from tongyin.training.pretrain.word_swaps import NORMAL, WordSwapper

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
        self._recipe, self._tokenizer, self._language = recipe, tokenizer, language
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
        unit_of, ends = np.repeat(np.arange(len(lengths)), lengths), lengths.cumsum()[::2]
        ids = original.copy()
        budget = recipe.masking.rate * len(text)  # markers can be masked, but add no masks

        verdicts, is_sampled = np.full(len(ends), NORMAL), np.zeros(len(ends), bool)
        if markers and self._swapper:
            spelt = np.split(text, words.lengths.cumsum()[:-1])
            to_swap = recipe.detection.swapped * min(budget, BERTS_RATE * len(text))
            for word, kind, substitute in self._swapper.swaps(spelt, to_swap, random):
                ids[ends[word] - len(substitute) : ends[word]], verdicts[word] = substitute, kind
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
        shares, sound, mask_id = self._recipe.masking, self._recipe.sound, self._tokenizer.mask_id
        fate = random.random(len(picked))
        masked = picked[fate < shares.masked]
        replaced = picked[(shares.masked <= fate) & (fate < shares.masked + shares.replaced)]
        ids[replaced] = self._replacements.draw(ids[replaced], shares.replacement, random)
        draw, tokens, sounds = random.random(len(masked)), ids[masked], self._sound_of_token[ids]
        if sound.is_parallel:
            ids[masked[draw < 1 - sound.sound_only]] = mask_id
            sounds[masked[draw >= sound.token_only]] = MASKED_SOUND
            return sounds
        ids[masked], stands_in = mask_id, draw < sound.stand_ins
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
    """Which positions are in units drawn at random. The last unit is in or out by chance, so `budget` is the mean."""
    units, sizes = np.unique(unit_of, return_counts=True)
    order = random.permutation(len(units))
    is_taken = random.random() < (budget - (sizes[order].cumsum() - sizes[order])) / sizes[order]
    is_taken[:1] |= at_least_one
    return np.isin(unit_of, units[order][is_taken])
