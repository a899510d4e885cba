"""Known names, matched by sound against a whole entity. A language model cannot guess a name, but a list can."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from tongyin.sound.languages import get_language
from tongyin.sound.words import word_counts
from tongyin.storage.layout import NAMES_FILE
from tongyin.text.script import is_traditional, simplified, traditional

# A hot word this long is known by most of its sound; a shorter one must match in every syllable.
LONG_NAME = 4
LEAST_SIMILARITY = 0.8
_NUMERAL = re.compile(r"[\d零一二三四五六七八九十]")


class Names:
    def __init__(self, language: str, seen: Iterable[str], hotwords: Sequence[str]) -> None:
        """`seen` are the training data's entities, with repeats. The user's `hotwords` are trusted more."""
        self._language, self._seen, self._hotwords = get_language(language), Counter(seen), list(hotwords)

    def save(self, folder: Path) -> None:
        content = {"seen": self._seen, "hotwords": self._hotwords}
        (folder / NAMES_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, language: str) -> "Names":
        return cls(language, **json.loads((folder / NAMES_FILE).read_text(encoding="utf-8")))

    def match(self, written: str) -> str | None:
        """The known name that was probably meant, if there is one."""
        if written in self._seen or written in self._hotwords:
            return written
        return self._hotword(written) or self._seen_name(written)

    def _hotword(self, written: str) -> str | None:
        sound = self._sound(written)
        similar = process.extract(sound, self._hot_sounds, scorer=Levenshtein.normalized_similarity, score_cutoff=0.6)
        # Among equal sounds, the one that shares more characters.
        similar.sort(key=lambda found: (-found[1], Levenshtein.distance(written, self._hotwords[found[2]])))
        for other, similarity, place in similar:
            hotword = self._hotwords[place]
            is_close = similarity >= LEAST_SIMILARITY and len(hotword) >= LONG_NAME and _same_numbers(written, hotword)
            if is_close or self._sound_alike(sound, other):
                return hotword
        return None

    def _seen_name(self, written: str) -> str | None:
        name = self._common_by_sound.get(self._sound(written))
        # 陕西 is no mistake for 山西, even if only the latter was seen.
        if name is None or simplified(written) in word_counts("cmn"):
            return None
        return traditional(name) if is_traditional(written) else name

    def _sound(self, name: str) -> str:
        return " ".join(self._language.main_reading(character) or character.lower() for character in name)

    def _sound_alike(self, sound: str, other: str) -> bool:
        ours, theirs = sound.split(), other.split()
        pairs = zip(ours, theirs, strict=False)
        return len(ours) == len(theirs) and all(a == b or b in self._language.near(a) for a, b in pairs)

    @cached_property
    def _hot_sounds(self) -> list[str]:
        return list(map(self._sound, self._hotwords))

    @cached_property
    def _common_by_sound(self) -> dict[str, str]:
        """A name that was seen once is no likelier than a new one that sounds the same."""
        names = reversed(self._seen.most_common())
        return {self._sound(name): name for name, count in names if count > 1 and len(name) > 1}


def _same_numbers(one: str, other: str) -> bool:
    """Gate 2 is not a mistake for gate 3. A numeral on one side only may be a misheard syllable."""
    ours, theirs = _NUMERAL.findall(one), _NUMERAL.findall(other)
    return ours == theirs or not ours or not theirs
