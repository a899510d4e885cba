"""Match names in Latin letters, and tell a near spelling of a listed name from ordinary English or code."""

import gzip
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from tongyin.phonetics.words import ENGLISH_WORDS

MOST_WORDS = 4  # that a recogniser splits one name into
SHORTEST_NEAR = 4  # letters; so short a name has so many neighbours that only a plain typo counts
LONG_NAME = 9  # letters, from which a name survives two slips
SHORTEST_SOUND = 4  # letters of `sound_of`; a shorter key is shared by too many words
LEAST_LIKENESS = 0.5  # of two spellings with one key
# The chance that a listed name was meant, for a spelling that is one slip away or that sounds the same. The matcher's
# weights were fitted on Chinese names, and no data here has enough misspelt Latin ones to fit these.
ONE_SLIP = 0.9
SAME_SOUND = 0.75

_WORD = re.compile("[A-Za-z]+")
_RUN = re.compile(r"[A-Za-z]+(?:[ '’-][A-Za-z]+)*")
_CODE_BEFORE = re.compile(r"(?:\w\.|[_/\\@`=]|[A-Za-z]-)$", re.ASCII)
_CODE_AFTER = re.compile(r"\.\w|[_/\\@`=(]", re.ASCII)
_WORD_BEFORE = re.compile("[A-Za-z],? $")
_WORD_AFTER = re.compile("(?:,? |['’-])[A-Za-z]")
_SPELLINGS_OF_SOUNDS = [
    ("ph", "f"), ("(?<=.)gh", ""), ("t?ch|sh|ti(?=on)", "S"), ("c(?=[eiy])|z", "s"), ("[cq]", "k"), ("x", "ks"),
    ("d?j|d?g(?=e$)", "J"), ("(?<=.)[hw]", ""), ("e$", ""), ("[aeiouy]+", "a"), (r"(.)\1+", r"\1"),
]  # fmt: skip
_ENDINGS = ("s", "es", "d", "ed", "r", "er", "rs", "ly")
_GRAMMAR = frozenset(("a", "an", "the", "is", "as", "it", "in", "on", "at", "of", "to", "or"))
_VOICELESS = str.maketrans("bdgv", "ptkf")


class NearSpelling(NamedTuple):
    """The words `text[start:end]`, which stand for some listed `letters` with the given chance."""

    start: int
    end: int
    letters: str  # as listed, in lower case and with no spaces
    chance: float


class LatinWords:
    """The runs of letters in a list's names."""

    def __init__(self, points: np.ndarray, offsets: np.ndarray) -> None:
        """`points` are the units of all forms, and `offsets` say where each form starts."""
        space = ord(" ")
        ascii_only = np.where(points < 128, points, space)
        text = np.insert(ascii_only, offsets, space).astype(np.uint8).tobytes().decode().lower()
        self.listed = set(_WORD.findall(text))
        self._long = sorted(word for word in self.listed if len(word) >= SHORTEST_NEAR)
        self._by_sound: dict[str, list[str]] = {}
        for word in self._long:
            self._by_sound.setdefault(sound_of(word), []).append(word)

    def nearest(self, words: Sequence[str]) -> tuple[float, str]:
        """Return the chance that these words stand for a listed run of letters, and the likeliest such run."""
        letters = "".join(words).lower()
        by_spelling = process.extract(letters, self._long, scorer=OSA.distance, score_cutoff=2)
        near = [listed for listed, _, _ in by_spelling] + self._by_sound.get(sound_of(letters), [])
        ranked = ((_chance(words, listed), Indel.normalized_similarity(letters, listed), listed) for listed in near)
        chance, _, best = max(ranked, default=(0.0, 0.0, ""))
        return chance, best


def near_spellings(text: str, lists: Sequence[LatinWords]) -> list[NearSpelling]:
    """Find the words that are spelt nearly as listed ones are, in order and without overlaps.

    Of two that overlap, the one with more letters right is taken.
    """
    found = []
    for start, end in _word_sequences(text):
        words = _WORD.findall(text, start, end)
        letters = "".join(words).lower()
        if any(letters in latin.listed for latin in lists):
            found.append(NearSpelling(start, end, letters, 1.0))
        elif len(letters) >= SHORTEST_NEAR and not _is_meant_as_written(text, start, end, words):
            chance, listed = max(latin.nearest(words) for latin in lists)
            if chance:
                found.append(NearSpelling(start, end, listed, chance))

    def misfit(spelling: NearSpelling) -> int:
        heard = "".join(_WORD.findall(text, spelling.start, spelling.end)).lower()
        return 2 * OSA.distance(heard, spelling.letters) - len(spelling.letters)

    chosen: list[NearSpelling] = []
    taken: set[int] = set()
    for spelling in sorted(found, key=misfit):
        places = range(spelling.start, spelling.end)
        if taken.isdisjoint(places):
            taken.update(places)
            chosen.append(spelling)
    return sorted(spelling for spelling in chosen if spelling.chance < 1)


def _is_meant_as_written(text: str, start: int, end: int, words: Sequence[str]) -> bool:
    """Return whether the words are code or ordinary English, and so no misspelt name."""
    if _is_in_code(text, start, end):
        return True
    if len(words) == 1:
        return is_ordinary(words[0])
    reads_as_english = all(map(is_ordinary, words)) or not _GRAMMAR.isdisjoint(words)
    return reads_as_english and _is_in_english(text, start, end)


def may_restyle(text: str, start: int, end: int, listed: str) -> bool:
    """Return whether the case and the spaces of `text[start:end]` should become those of the name.

    Among other English words, "go" is no programming language and "note book" no product. Code is never touched.
    """
    words = _WORD.findall(text, start, end)
    is_phrase = len(words) > 1 and len(words) == len(_WORD.findall(listed))
    is_english = all(map(is_ordinary, words)) and not is_phrase and _is_in_english(text, start, end)
    return not (is_english or _is_in_code(text, start, end))


def goes_on_as_name(text: str, start: int, end: int) -> bool:
    """Return whether a capitalised word is followed by another. Tom Zhang may be someone other than the listed Tom."""
    if not re.fullmatch("[A-Z][a-z]+", text[start:end]):
        return False
    return bool(re.match(r" [A-Z][a-z]+(?![A-Za-z])", text[end : end + 30]))


def is_ordinary(word: str) -> bool:
    """Return whether a word is in the English dictionary, and not only as a name."""
    return word.lower() in _english()


def sound_of(letters: str) -> str:
    """Return a rough key that is equal for spellings that an English speaker reads alike."""
    for spelling, sound in _SPELLINGS_OF_SOUNDS:
        letters = re.sub(spelling, sound, letters)
    return letters.translate(_VOICELESS)


def _chance(words: Sequence[str], listed: str) -> float:
    """Return the chance that the heard words were meant as the listed letters."""
    letters = "".join(words).lower()
    shorter, longer = sorted((letters, listed), key=len)
    if longer.startswith(shorter) and longer[len(shorter) :] in _ENDINGS:  # tokenizer is no slip for tokenize
        return 0
    heard = sound_of(letters)
    said = sound_of(listed)
    slips = OSA.distance(letters, listed)
    # Capitals inside a word show a name that was spelt on purpose, such as GitHub beside GitLab.
    is_deliberate = len(words) == 1 and words[0][1:] != words[0][1:].lower()
    # A letter that is lost, added or moved inside it makes no other name, as one that is replaced or put in front may.
    is_typo = slips == 1 and shorter not in longer and (len(letters) != len(listed) or {*letters} == {*listed})
    if len(listed) == SHORTEST_NEAR:
        return ONE_SLIP if is_typo and len(letters) >= len(listed) else 0
    is_long = len(listed) >= LONG_NAME
    slips_allowed = 2 if is_long else 1
    is_other_name = is_deliberate and heard != said and not is_long
    if is_typo or (slips <= slips_allowed and not is_other_name):
        return ONE_SLIP if slips == 1 or heard == said else SAME_SOUND
    if len(words) == 1 and letters.capitalize() in _english():  # Michelle is someone else than Michael
        return 0
    sounds_the_same = heard == said and len(said) >= SHORTEST_SOUND
    return SAME_SOUND if sounds_the_same and Indel.normalized_similarity(letters, listed) >= LEAST_LIKENESS else 0


def _word_sequences(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of every sequence of up to `MOST_WORDS` Latin words."""
    for run in _RUN.finditer(text):
        spans = [word.span() for word in _WORD.finditer(text, *run.span())]
        for at, (start, _) in enumerate(spans):
            for _, end in spans[at : at + MOST_WORDS]:
                yield start, end


def _is_in_english(text: str, start: int, end: int) -> bool:
    return bool(_WORD_BEFORE.search(text[max(start - 3, 0) : start]) or _WORD_AFTER.match(text, end))


def _is_in_code(text: str, start: int, end: int) -> bool:
    return bool(_CODE_BEFORE.search(text[max(start - 2, 0) : start]) or _CODE_AFTER.match(text, end))


@cache
def _english() -> frozenset[str]:
    return frozenset(gzip.decompress(ENGLISH_WORDS.read_bytes()).decode().split())
