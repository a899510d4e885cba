"""The entities of the training data, which mend their own homophones where no list does."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from tongyin.sound.languages import get_language
from tongyin.sound.words import word_counts
from tongyin.text.script import is_traditional, simplified, traditional


class SeenNames:
    def __init__(self, language: str, seen: Iterable[str] | Mapping[str, int]) -> None:
        """`seen` has repeats, or counts."""
        self._language, self.counts = get_language(language), Counter(seen)

    def meant_by(self, written: str) -> str | None:
        if written in self.counts:
            return written
        name = self._common_by_sound.get(self._sound(written))
        # 陕西 is no mistake for 山西, even if only the latter was seen.
        if name is None or simplified(written) in word_counts("cmn"):
            return None
        return traditional(name) if is_traditional(written) else name

    def _sound(self, name: str) -> str:
        return " ".join(self._language.main_reading(character) or character.lower() for character in name)

    @cached_property
    def _common_by_sound(self) -> dict[str, str]:
        """A name that was seen once is no likelier than a new one that sounds the same."""
        names = reversed(self.counts.most_common())
        return {self._sound(name): name for name, count in names if count > 1 and len(name) > 1}
