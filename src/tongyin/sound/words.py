"""Word and character frequencies, from the dictionary that jieba ships."""

from collections import Counter
from functools import cache
from importlib.metadata import distribution

from tongyin.text.script import is_han


@cache
def word_counts() -> dict[str, int]:
    # Read as a file: importing jieba would build a segmenter that is not needed.
    entries = distribution("jieba").locate_file("jieba/dict.txt").read_text(encoding="utf-8").split()
    return {word: int(count) for word, count in zip(entries[::3], entries[1::3], strict=True) if is_han(word)}


@cache
def character_counts() -> Counter[str]:
    counts: dict[str, int] = {}
    for word, count in word_counts().items():
        for character in word:
            counts[character] = counts.get(character, 0) + count
    return Counter(counts)
