"""The whole document as evidence: which words it uses, and how it spells its names and terms."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from math import log
from typing import NamedTuple, TypeVar

from tongyin.phonetics.word_paths import WordList
from tongyin.text.script import HAN_RUN, simplified

SECTION_CHARACTERS = 20_000  # over an hour of speech
USUAL_ERROR_RATE = 0.008  # for each character
PRIOR_CHARACTERS = 500  # of right text
NGRAM_SIZES = (2, 3, 4)
# Their homophones are other words of the grammar, which a writer uses side by side.
_GRAMMAR = frozenset("的地得了着是在再又也与以已即他她它你妳那哪吗嘛么们不一个这就都")

Text = TypeVar("Text")


def sections(texts: Iterable[Text], length: Callable[[Text], int]) -> Iterator[list[Text]]:
    """Cut a long file into several documents, so that memory stays flat."""
    section: list[Text] = []
    size = 0
    for text in texts:
        section.append(text)
        size += length(text) + 1
        if size >= SECTION_CHARACTERS:
            yield section
            section = []
            size = 0
    if section:
        yield section


class Spelling(NamedTuple):
    """What a list or the document has in place of the characters from `start` to `end`, which sound the same."""

    start: int
    end: int
    meant: str


def differing_part(start: int, written: str, meant: str) -> Spelling:
    """Leave out the characters that two equally long spellings share at their ends."""
    differing = [at for at in range(len(written)) if written[at] != meant[at]]
    return Spelling(start + differing[0], start + differing[-1] + 1, meant[differing[0] : differing[-1] + 1])


class Document:
    """Texts that are evidence for one another. Everything here is in simplified script, with no spaces.

    The rows of a table are not one text: two spellings of a name may there be two people.
    """

    def __init__(self, texts: Iterable[str], words: WordList, is_one_text: bool = True) -> None:
        self.is_one_text = is_one_text
        self._plain = simplified("\n".join("".join(text.split()) for text in texts))
        self._words = words
        # In logs, how many times more errors than usual it has, or how many times fewer. `note_errors` sets them.
        self.density = 0.0
        self.cleanness = 0.0

    def note_errors(self, expected: float) -> None:
        """Record how noisy the document is, from its expected errors.

        A sentence or two count as neither noisy nor clean.
        """
        characters = sum(map(len, HAN_RUN.findall(self._plain)))
        self.density = log(max(expected / (characters + PRIOR_CHARACTERS) / USUAL_ERROR_RATE, 1))
        self.cleanness = log(max((characters * USUAL_ERROR_RATE + 1) / (expected + 1), 1))

    def uses(self, phrase: str) -> int:
        return self._ngrams[phrase] if len(phrase) in NGRAM_SIZES else self._plain.count(phrase)

    def prefers(self, one: str, other: str) -> bool:
        """Return whether it uses `one` more often than `other`, or as often and first, where a term is introduced."""
        if self.uses(one) != self.uses(other):
            return self.uses(one) > self.uses(other)
        return 0 <= self._plain.find(one) < self._plain.find(other)

    def is_model(self, ngram: str) -> bool:
        """Return whether the sound of this n-gram recurs in a spelling that the document likes less."""
        return self.is_one_text and ngram in self._models

    def other_spellings(self, text: str) -> Iterator[Spelling]:
        """Find where a part of the document sounds like a term that the document more often spells otherwise.

        A tie is enough for three syllables, which seldom agree by chance.
        """
        if not self.is_one_text or not self._rival_spellings:
            return
        for size in (2, 3):
            for start in range(len(text) - size + 1):
                written = text[start : start + size]
                for meant in self._rival_spellings.get(written, ()):
                    if size == 3 or (self.uses(meant) > self.uses(written) and written not in self._words.counts):
                        spelling = differing_part(start, written, meant)
                        if len(spelling.meant) < size:
                            yield spelling

    @cached_property
    def _ngrams(self) -> Counter[str]:
        runs = HAN_RUN.findall(self._plain)
        return Counter(run[at : at + size] for run in runs for size in NGRAM_SIZES for at in range(len(run) - size + 1))

    @cached_property
    def _models(self) -> set[str]:
        rivals = self._rival_spellings.items()
        return {meant for written, spellings in rivals for meant in spellings if self.prefers(meant, written)}

    @cached_property
    def _rival_spellings(self) -> dict[str, list[str]]:
        """For each n-gram, the others of the same sound that are used at least as often."""
        characters = "".join(set(self._plain))
        syllable_of = dict(zip(characters, self._words.syllables(characters), strict=True))
        by_sound = defaultdict(list)
        for ngram in self._ngrams:
            if len(ngram) <= 3 and _GRAMMAR.isdisjoint(ngram):
                by_sound[tuple(map(syllable_of.get, ngram))].append(ngram)
        return {
            written: [meant for meant in spellings if meant != written and self.uses(meant) >= self.uses(written)]
            for spellings in by_sound.values()
            if len(spellings) > 1
            for written in spellings
        }
