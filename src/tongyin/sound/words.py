"""Word and character frequencies, from the dictionary that jieba ships."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from tongyin.text.script import is_han


def _entries() -> Iterator[tuple[str, str, str]]:
    """Word, count and part of speech. Read as a file: importing jieba would build a segmenter that is not needed."""
    fields = Path(str(distribution("jieba").locate_file("jieba/dict.txt"))).read_text(encoding="utf-8").split()
    return (entry for entry in zip(fields[::3], fields[1::3], fields[2::3], strict=True) if is_han(entry[0]))


@cache
def word_counts() -> dict[str, int]:
    return {word: int(count) for word, count, _ in _entries()}


@cache
def full_names() -> list[str]:
    """Names of three characters only: the list calls many ordinary words of two characters names."""
    return [word for word, _, tag in _entries() if tag in ("nr", "nrfg") and len(word) == 3]


@cache
def character_counts() -> Counter[str]:
    counts: dict[str, int] = {}
    for word, count in word_counts().items():
        for character in word:
            counts[character] = counts.get(character, 0) + count
    return Counter(counts)
