"""Word and character frequencies, in simplified script, from data that jieba and pycantonese ship."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import cache

from tongyin.formats.files import package_folder
from tongyin.text.script import HAN_RUN, is_han, simplified

# Written Cantonese mixes in standard Chinese, and its corpus is too small to hold the rarer words.
CANTONESE_WEIGHT = 2


def _entries() -> Iterator[tuple[str, str, str]]:
    """Word, count and part of speech. Read as a file: importing jieba would build a segmenter that is not needed."""
    fields = (package_folder("jieba") / "dict.txt").read_text(encoding="utf-8").split()
    return (entry for entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True) if is_han(entry[0]))


def _cantonese_words() -> Counter[str]:
    import pycantonese

    sentences = json.loads((package_folder("pycantonese") / "data/ctcpc/sents.json").read_text(encoding="utf-8"))
    written = Counter(word for text in sentences for run in HAN_RUN.findall(text) for word in pycantonese.segment(run))
    counts: Counter[str] = Counter()
    for word, count in written.items():
        counts[simplified(word)] += count
    return counts


@cache
def word_counts(language: str) -> dict[str, int]:
    if language == "cmn":
        return {word: int(count) for word, count, _ in _entries()}
    standard, spoken = word_counts("cmn"), _cantonese_words()
    scale = CANTONESE_WEIGHT * sum(standard.values()) // spoken.total()
    return standard | {word: standard.get(word, 0) + scale * count for word, count in spoken.items()}


@cache
def full_names() -> list[str]:
    """Names of three characters only: the list calls many ordinary words of two characters names."""
    return [word for word, _, tag in _entries() if tag in ("nr", "nrfg") and len(word) == 3]


@cache
def character_counts(language: str) -> Counter[str]:
    counts: dict[str, int] = {}
    for word, count in word_counts(language).items():
        for character in word:
            counts[character] = counts.get(character, 0) + count
    return Counter(counts)
