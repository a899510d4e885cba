"""Hold the readings of characters in arrays, so that a million names can be looked up at once."""

import unicodedata
from functools import cache, cached_property
from itertools import product
from threading import Lock

import numpy as np

from tongyin.phonetics.languages import NAME_READINGS, get_language, toneless
from tongyin.phonetics.words import character_counts
from tongyin.text.script import is_han, simplified

INITIALS = {
    "cmn": ",b,p,m,f,d,t,n,l,g,k,h,j,q,x,zh,ch,sh,r,z,c,s,y,w",
    "yue": ",b,p,m,f,d,t,n,l,g,k,ng,h,gw,kw,w,z,c,s,j",
}
FINALS = {
    "cmn": "a,o,e,i,u,v,ai,ei,ao,ou,an,en,ang,eng,ong,er,ia,ie,iao,iu,ian,in,iang,ing,iong,ua,uo,uai,ui,uan,un,uang,"
    "ue,ve,m,n,ng",
    "yue": "aa,aai,aau,aam,aan,aang,aap,aat,aak,a,ai,au,am,an,ang,ap,at,ak,e,ei,eu,em,en,eng,ep,et,ek,i,iu,im,in,ing,"
    "ip,it,ik,o,oi,ou,on,ong,ot,ok,oe,oeng,oet,oek,eoi,eon,eot,u,ui,un,ung,ut,uk,yu,yun,yut,m,ng",
}
READINGS_KEPT = 3
COMMON_CHARACTERS = 5000
# Two characters of one of the last three kinds tell names apart, so neither is ever a mistake for the other.
SILENT, ORDINARY, DIRECTION, NUMERAL, LETTER = range(5)
_DIRECTIONS = "东西南北"
_NUMERALS = "零一二三四五六七八九十百千万"
_SAME_NUMBER = {"两": "二", "幺": "一", "〇": "零"}
_SPOKEN_SYMBOLS = "+#&"


class CharacterSounds:
    """The readings of characters in one language, in arrays that are indexed by code point.

    `learn` fills the arrays in as characters are met. Syllables are numbered from 1, by initial and then by final,
    and 0 stands for no reading.
    """

    def __init__(self, language: str) -> None:
        self.language = get_language(language)
        self.initials = INITIALS[language].split(",")
        self.finals = FINALS[language].split(",")
        self.syllables = ["", *map("".join, product(self.initials, self.finals))]
        self._numbers = {parts: number for number, parts in enumerate(product(self.initials, self.finals), 1)}
        size = 0x110000
        self.plain = np.zeros(size, np.uint32)  # simplified and in lower case; 0 for what is not spoken
        self.kind = np.zeros(size, np.uint8)
        self.tone = np.zeros(size, np.uint8)  # of the first reading
        self.readings = np.zeros((size, READINGS_KEPT), np.int16)
        self.usual = np.zeros((size, READINGS_KEPT), bool)
        self.blurred = np.zeros((size, READINGS_KEPT), np.uint32)  # of the usual readings; equal for near sounds
        self._known = np.zeros(size, bool)
        self._lock = Lock()

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return get_character_sounds, (self.language.code,)

    def learn(self, points: np.ndarray) -> None:
        """Fill in the arrays for those of the code points that have not been met before."""
        known = self._known[points]
        if known.all():
            return
        with self._lock:
            for point in np.unique(points[~known]).tolist():
                self._read(point)
                self._known[point] = True

    def number(self, syllable: str) -> int:
        """Return the number of a toneless syllable, or 0 if the language has no such syllable."""
        return self._numbers.get(self.language.split(syllable), 0)

    @cached_property
    def syllable_counts(self) -> np.ndarray:
        """Return how often each syllable is used. One that is never used counts as a rare one."""
        counts = np.zeros(len(self.syllables))
        for character, count in character_counts(self.language.code).most_common(COMMON_CHARACTERS):
            counts[self.number(self.language.main_reading(character))] += count
        return counts + 1e-4 * counts.sum()

    @cached_property
    def syllable_surprise(self) -> np.ndarray:
        return -np.log(self.syllable_counts / self.syllable_counts.sum())

    def _read(self, point: int) -> None:
        """Fill in the arrays for one code point."""
        character = chr(point)
        folded = simplified(unicodedata.normalize("NFKC", character).lower())
        if len(folded) != 1:
            folded = character
        if not (folded.isalnum() or folded in _SPOKEN_SYMBOLS):
            return
        plain = _SAME_NUMBER.get(folded, folded)
        self.plain[point] = ord(plain)
        self.kind[point] = _kind(plain)

        language = self.language
        toned = language.reading_alone(character)
        in_names = NAME_READINGS[language.code].get(folded, "")
        usual = list(map(self.number, (toneless(toned), in_names, *language.everyday_readings(character))))
        listed = map(self.number, language.listed_readings(character))
        readings = [number for number in dict.fromkeys([*usual, *listed]) if number][:READINGS_KEPT]
        self.tone[point] = int(toned[-1]) if toned[-1:].isdigit() else 0
        self.readings[point, : len(readings)] = readings
        self.usual[point, : len(readings)] = [number in usual for number in readings]

        blurred = [self._blurred_number(number) for number in readings if number in usual]
        if not (blurred and is_han(plain)):  # a letter, or a character with no reading, sounds like itself
            blurred.insert(0, len(self.syllables) + ord(plain))
        blurred = list(dict.fromkeys(blurred))[:READINGS_KEPT]
        self.blurred[point, : len(blurred)] = blurred

    def _blurred_number(self, number: int) -> int:
        return self.number(self.language.blurred(self.syllables[number])) or number


def _kind(plain: str) -> int:
    if not is_han(plain):
        return LETTER
    if plain in _NUMERALS:
        return NUMERAL
    return DIRECTION if plain in _DIRECTIONS else ORDINARY


@cache
def get_character_sounds(language: str) -> CharacterSounds:
    return CharacterSounds(language)
