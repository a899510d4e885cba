"""Count words and characters, in simplified script, from jieba's word list and pycantonese's sentences."""

import gzip
import json
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from tongyin.errors import require_cantonese
from tongyin.io.cache import cache_folder, kept_table
from tongyin.io.files import package_folder
from tongyin.io.outputs import Output
from tongyin.text.script import HAN_RUN, simplified

# A copy, because jieba is 42 MB and has no wheel. Saved models depend on these counts.
MANDARIN_WORDS = Path(__file__).parent / "data/jieba-words.txt.gz"
# The words of SCOWL, at size 50, and its names, which start with a capital.
ENGLISH_WORDS = Path(__file__).parent / "data/scowl-words.txt.gz"
# Written Cantonese mixes in standard Chinese, and its corpus is too small to hold the rarer words.
CANTONESE_WEIGHT = 2
LEAST_TAGGED_COUNT = 5


def _columns() -> tuple[list[str], list[str], list[str]]:
    """Return the words, the counts and the parts of speech of jieba's list."""
    fields = gzip.decompress(MANDARIN_WORDS.read_bytes()).decode().split()
    return fields[::3], fields[1::3], fields[2::3]


def _cantonese_words() -> Counter[str]:
    """Return the counts of Cantonese words. Counting takes over ten seconds, so they are cached on disk if possible."""
    require_cantonese()
    kept = cache_folder(f"cantonese-words-{version('pycantonese')}-{version('opencc')}.json")
    with suppress(OSError, ValueError):
        return Counter(json.loads(kept.read_text(encoding="utf-8")))
    counts = _count_cantonese_words()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        Output(kept).write_text(json.dumps(counts, ensure_ascii=False))
    return counts


def _count_cantonese_words() -> Counter[str]:
    import pycantonese

    sentences = json.loads((package_folder("pycantonese") / "data/ctcpc/sents.json").read_text(encoding="utf-8"))
    written = Counter(word for text in sentences for run in HAN_RUN.findall(text) for word in pycantonese.segment(run))
    counts: Counter[str] = Counter()
    for word, count in written.items():
        counts[simplified(word)] += count
    return counts


@kept_table
def word_counts(language: str) -> dict[str, int]:
    if language == "cmn":
        words, counts, _ = _columns()
        return dict(zip(words, map(int, counts), strict=True))
    standard = word_counts("cmn")
    spoken = _cantonese_words()
    scale = CANTONESE_WEIGHT * sum(standard.values()) // spoken.total()
    return standard | {word: standard.get(word, 0) + scale * count for word, count in spoken.items()}


@kept_table
def full_names() -> list[str]:
    """Return people's names of three characters. The list tags too many ordinary words of two characters as names."""
    words, _, tags = _columns()
    return [word for word, tag in zip(words, tags, strict=True) if tag in ("nr", "nrfg") and len(word) == 3]


@kept_table
def parts_of_speech() -> dict[str, str]:
    """Return jieba's tag for each Mandarin word but the rarest, whose tags are unreliable."""
    return {word: tag for word, count, tag in zip(*_columns(), strict=True) if int(count) >= LEAST_TAGGED_COUNT}


@cache
def character_counts(language: str) -> Counter[str]:
    return Counter(_character_counts(language))


@kept_table
def _character_counts(language: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word, count in word_counts(language).items():
        for character in word:
            counts[character] = counts.get(character, 0) + count
    return counts
