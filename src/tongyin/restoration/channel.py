"""How errors arise: the chance that one character is written when another was meant."""

from dataclasses import dataclass

import numpy as np

from tongyin.noising.confusions import Confusions
from tongyin.sound.confusion_matrix import SAME_SYLLABLE, get_channel
from tongyin.sound.languages import Language
from tongyin.text.script import simplified

# Against the same syllable, the weight of another is NEAR_SCALE times its squared odds in the confusion matrix, up to
# NEAR_SOUND. Unsquared, hundreds of faint confusions would crowd the homophones out of the candidates.
NEAR_SCALE, NEAR_SOUND = 5, 0.08
UNUSUAL_READING = 0.03
# Between a recogniser, which writes common characters (1), and a list that is drawn from evenly (0).
FREQUENCY_POWER = 0.5
# The share of a character's errors that follow the user's list, where the list knows the character.
LISTED_SHARE = 0.5
CANDIDATES_KEPT = 96


@dataclass(frozen=True)
class Channel:
    """Both are [alphabet, candidates]: what may be meant by each written character, and P(written | meant, error)."""

    meant: np.ndarray
    chance: np.ndarray


def build_channel(alphabet: str, counts: np.ndarray, language: Language, confusions: Confusions | None) -> Channel:
    readings = [
        dict.fromkeys(language.listed_readings(character), UNUSUAL_READING) | language.everyday_readings(character)
        for character in alphabet
    ]
    syllables = {syllable: index for index, syllable in enumerate(sorted({s for found in readings for s in found}))}
    read_as = np.zeros((len(alphabet), len(syllables)), dtype=np.float32)
    for row, found in zip(read_as, readings, strict=True):
        row[[syllables[syllable] for syllable in found]] = list(found.values())
    matrix = get_channel(language.code)
    numbers = [matrix.sounds.number(syllable) for syllable in syllables]
    odds = np.exp(matrix.log_chance[np.ix_(numbers, numbers)].T) / SAME_SYLLABLE
    slips = np.minimum(NEAR_SCALE * odds**2, NEAR_SOUND)
    np.fill_diagonal(slips, 1)
    spelt_as = read_as * (counts[:, None] ** FREQUENCY_POWER).astype(np.float32)
    # A character cannot be its own error, so its weight is taken out of the total.
    heard_as = read_as @ slips
    totals = heard_as @ spelt_as.sum(axis=0) - (heard_as * spelt_as).sum(axis=1)
    heard_as /= np.maximum(totals, 1)[:, None]
    written, meant, listed_chance = _listed(alphabet, confusions)
    heard_as[np.unique(meant)] *= 1 - LISTED_SHARE

    blocks = []
    for start in range(0, len(alphabet), 1000):
        chance = spelt_as[start : start + 1000] @ heard_as.T
        here = (start <= written) & (written < start + 1000)
        np.add.at(chance, (written[here] - start, meant[here]), LISTED_SHARE * listed_chance[here])
        np.fill_diagonal(chance[:, start:], 0)
        # The root keeps rare characters in the running: inside a known word they are likely enough.
        kept = min(CANDIDATES_KEPT, len(alphabet))
        best = np.argpartition(-chance * counts**0.25, kept - 1, axis=1)[:, :kept]
        best.sort(axis=1)
        blocks.append((best.astype(np.int32), np.take_along_axis(chance, best, axis=1)))
    return Channel(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))


def _listed(alphabet: str, confusions: Confusions | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The user's list, character by character: what is written, what is meant, and its share of the latter's errors."""
    index = {character: position for position, character in enumerate(alphabet)}
    rows = [
        (index[written], index[meant], weight)
        for right, wrong, weight in (confusions.entries() if confusions else [])
        for meant, written in zip(simplified(right), simplified(wrong), strict=True)
        if meant != written and meant in index and written in index
    ]
    table = np.array(rows, dtype=np.float64).reshape(-1, 3)
    written, meant, weights = table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2]
    return written, meant, weights / np.bincount(meant, weights)[meant]
