"""Recognise Chinese characters, convert between the simplified and traditional scripts, and cut text into words."""

import re
from functools import cache

import numpy as np
from opencc import OpenCC

from tongyin.errors import require_cantonese

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HAN_RUN = re.compile(f"[{HAN}]+")
SCRIPTS = ("simplified", "traditional")
# Cantonese words in their own right, which a Mandarin converter takes for the simplified forms of 鬱, 嚇 and 曬.
_CANTONESE_AS_WRITTEN = "郁吓晒"
SCRIPT_REACH = 30  # characters on each side that have a say in the script of a place


def is_han(text: str) -> bool:
    return HAN_RUN.fullmatch(text) is not None


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


@cache
def _converter(direction: str) -> OpenCC:
    return OpenCC(direction)


def _convert(text: str, direction: str) -> str:
    """Convert the Chinese in a text. A run whose length would change stays as it is, so that offsets hold."""

    def convert_run(run: re.Match[str]) -> str:
        converted = _converter(direction).convert(run[0])
        return converted if len(converted) == len(run[0]) else run[0]

    return HAN_RUN.sub(convert_run, text)


def simplified(text: str) -> str:
    return _convert(text, "t2s")


def traditional(text: str) -> str:
    return _convert(text, "s2hk")


def is_traditional(text: str) -> bool:
    """Return whether more characters exist only in the traditional script than only in the simplified one."""
    traditional_only = sum(map(str.__ne__, text, simplified(text)))
    return traditional_only > 0 and traditional_only > sum(map(str.__ne__, text, traditional(text)))


def traditional_places(text: str) -> np.ndarray:
    """Return whether each character stands among traditional ones. A recogniser may switch script in mid-sentence."""
    votes = np.array(list(map(_script_of, text)), dtype=np.float64)
    if not (votes > 0).any():
        return np.full(len(text), not votes.any() and is_traditional(text))
    distances = np.abs(np.arange(-SCRIPT_REACH, SCRIPT_REACH + 1))
    # The character itself may be the wrong one, so it counts for less than a neighbour.
    weights = np.where(distances, distances, 1.5) ** -2.0
    nearby = np.convolve(votes, weights)[SCRIPT_REACH:-SCRIPT_REACH]
    return np.where(nearby == 0, votes.sum() > 0, nearby > 0)


@cache
def _script_of(character: str) -> int:
    """Return 1 for a traditional character, -1 for a simplified one, and 0 for one in both scripts, such as 台."""
    if simplified(character) != character:
        return 0 if character.encode("gb2312", "ignore") else 1
    common_in_big5 = b"" < character.encode("big5", "ignore") < b"\xc7"
    return -1 if traditional(character) != character and not common_in_big5 else 0


# Saved models depend on this order: it gives each part of speech its marker.
PARTS_OF_SPEECH = (
    "other", "noun", "name", "verb", "adjective", "adverb", "pronoun", "number", "preposition", "conjunction",
    "particle", "punctuation",
)  # fmt: skip
# jieba's tags, by their first letters, and the Universal Dependencies tags that pycantonese gives.
_TAGS = {
    "noun": "n f s t j NOUN",
    "name": "nr ns nt nz PROPN",
    "verb": "v VERB AUX",
    "adjective": "a b z ADJ",
    "adverb": "d ADV",
    "pronoun": "r PRON DET",
    "number": "m q NUM",
    "preposition": "p ADP",
    "conjunction": "c CCONJ SCONJ",
    "particle": "u y e PART INTJ",
}
_PART_OF_TAG = {tag: part for part, tags in _TAGS.items() for tag in tags.split()}


def segment(run: str, language: str) -> list[tuple[int, str]]:
    """Cut a run of Chinese characters into words, and return the length and part of speech of each.

    Each segmenter is given the script that its word list is in.
    """
    if language == "yue":
        require_cantonese()
        import pycantonese

        tagged = pycantonese.pos_tag(pycantonese.segment(traditional(run)))
        return [(len(word), _PART_OF_TAG.get(tag, "other")) for word, tag in tagged]
    import rjieba

    tagged = rjieba.tag(simplified(run))
    return [(len(word), _PART_OF_TAG.get(tag[:2]) or _PART_OF_TAG.get(tag[:1], "other")) for word, tag in tagged]


def in_script(text: str, script: str, language: str | None = None) -> str:
    """Return the text in the given script.

    Only what is in the other script is converted, since a converter would also change 后 and 里 in right text.
    """
    if script == "simplified":
        return simplified(text)
    never_converted = "" if language == "cmn" else _CANTONESE_AS_WRITTEN
    places = zip(text, traditional(text), traditional_places(text).tolist(), strict=True)
    characters = []
    for written, converted, is_among_traditional in places:
        stays = written in never_converted or (is_among_traditional and _script_of(written) >= 0)
        characters.append(written if stays else converted)
    return "".join(characters)
