"""Which characters may have been meant by a written one, and roughly how likely each slip is."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tongyin.io.cache import kept_table
from tongyin.phonetics.homophones import NEAR_SOUND, Likenesses
from tongyin.phonetics.languages import get_language
from tongyin.text.script import code_points, is_han, simplified, traditional

NUMERALS = "〇零一二三四五六七八九十百千万亿两"
# Rough log odds for each likeness of sound, and for the same shape.
SOUND_ODDS = np.array([-8, -4, -3, -1.5, -0.5, 0], dtype=np.float32)
SHAPE_ODDS = 3.0


class Slips(NamedTuple):
    """For one written character, an entry for each character that may have been meant."""

    odds: np.ndarray
    alike: np.ndarray  # enough to be tried in a word


@kept_table
def _in_both_scripts(characters: str) -> tuple[str, str]:
    spaced = " ".join(characters)
    return simplified(spaced)[::2], traditional(spaced)[::2]


class Alphabet:
    """The characters that a language model can answer with. Each array has an entry for each of them."""

    def __init__(self, characters: str, language: str) -> None:
        self.likenesses = Likenesses(characters, get_language(language))
        self.plain, in_traditional = _in_both_scripts(characters)
        self._plain = code_points(self.plain)
        written = code_points(characters)
        han = np.array(list(map(is_han, characters)))
        in_big5 = np.array([bool(character.encode("big5", "ignore")) for character in characters])
        unchanged = code_points(in_traditional) == written
        self._of_script = {False: han & (self._plain == written), True: han & (unchanged | in_big5)}
        self._numeral = np.isin(self._plain, code_points(NUMERALS))
        self.insertable = {script: allowed & ~self._numeral for script, allowed in self._of_script.items()}
        self.slips = lru_cache(maxsize=3000)(self._slips)

    def _slips(self, written: str, in_traditional: bool) -> Slips:
        sound, shape = self.likenesses.of(written)
        plain = simplified(written)
        # The other script's form is no error, and one numeral fits a context as well as another.
        allowed = self._of_script[in_traditional] & (self._plain != ord(plain))
        if plain in NUMERALS:
            allowed &= ~self._numeral
        odds = np.where(allowed, SOUND_ODDS[sound] + SHAPE_ODDS * shape, -np.inf).astype(np.float32)
        return Slips(odds, allowed & ((sound >= NEAR_SOUND) | (shape > 0.4)))
