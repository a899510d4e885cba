"""The whole document as evidence: how many errors it has, which words it uses, and how it spells its names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile
from math import exp, log
from typing import TypeVar

from tongyin.corrector.weights import log_odds, probability
from tongyin.phonetics.word_paths import WordList, WordPaths
from tongyin.phonetics.words import parts_of_speech
from tongyin.text.normalising import NUMERALS
from tongyin.text.script import HAN_RUN, segment, simplified

# Edits for each character in the text that the scores were fitted on. The prior counts as so many edits.
FITTED_EDIT_RATE, PRIOR_EDITS = 0.005, 1.0
SECTION_CHARACTERS = 20_000  # over an hour of speech
MOST_CACHE_ODDS = 2.0  # in logs
CHARACTERS_A_WORD = 1.6
CONTEXT = 6  # characters on each side that decide how a place is split into words
LONGEST_TERM = 8
# Their homophones are other words of the grammar, which a writer uses side by side.
_GRAMMAR = frozenset(
    "的地得了着过是在再有又也和或与为以已及即他她它你妳做作像象那哪吗嘛么们不一个这就都到之其所" + NUMERALS
)
_NOUNS = ("n", "vn", "j", "i", "l")

Text = TypeVar("Text")


def sections(texts: Iterable[Text], length: Callable[[Text], int]) -> Iterator[list[Text]]:
    """A long file counts as several documents, so that memory stays flat."""
    section, size = list[Text](), 0
    for text in texts:
        section.append(text)
        if (size := size + length(text) + 1) >= SECTION_CHARACTERS:
            yield section
            section, size = [], 0
    if section:
        yield section


def with_error_rate(scores: Sequence[float], characters: int) -> list[float]:
    """The scores of a document's edits, if its own rate of errors is the prior. It never raises them.

    The rate is estimated from the scores themselves, by expectation maximisation (Saerens et al., 2002).
    """
    odds, adjusted = list(map(log_odds, scores)), list(scores)
    for _ in range(20):
        share = (sum(adjusted) + PRIOR_EDITS) / (characters * FITTED_EDIT_RATE + PRIOR_EDITS)
        if share >= 1:
            return list(scores)
        adjusted = [probability(each + log(share)) for each in odds]
    return adjusted


@dataclass(frozen=True)
class Variant:
    """A stretch that sounds like a term which the document spells otherwise. Offsets point into its text."""

    start: int  # of the characters that differ
    end: int
    source: int  # where the same characters stand in the other spelling
    syllables: int  # of the whole term
    uses: int  # of the other spelling
    own_uses: int


class Document:
    def __init__(self, text: str, words: WordList) -> None:
        self.text, self._plain, self._words = text, simplified(text), words

    @cached_property
    def characters(self) -> int:
        return sum(map(len, HAN_RUN.findall(self.text)))

    def cache_odds(self, word: str, passage: str) -> float:
        """How much likelier the word is for its uses outside the passage, as in a cache language model."""
        if len(word) < 2 or (uses := self._plain.count(word) - passage.count(word)) <= 0:
            return 0.0
        expected = (
            self.characters / CHARACTERS_A_WORD * exp(log(self._words.counts.get(word, 1)) - self._words.log_total)
        )
        return min(max(log(0.5 + 0.5 * uses / expected), 0), MOST_CACHE_ODDS)

    def variants(self) -> Iterator[Variant]:
        """Each place once, against the commonest spelling of its sound. Of two as common, the first is the model."""
        places: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for run in HAN_RUN.finditer(self._plain):
            for at in range(run.start(), run.end() - 1):
                places[self._sounds[at : at + 2]][self._plain[at : at + 2]].append(at)
        found: dict[int, Variant] = {}
        for spellings in (each for each in places.values() if len(each) > 1):
            usual = max(spellings.values(), key=len)
            for at in (at for own in spellings.values() if own is not usual and len(own) <= 2 for at in own):
                for variant in filter(None, (self._variant(at, other) for other in usual[:5])):
                    known = found.setdefault(variant.start, variant)
                    found[variant.start] = max(known, variant, key=lambda each: (each.uses > 1, each.syllables))
        done = 0
        for _, variant in sorted(found.items()):
            if variant.start >= done:
                done = variant.end
                yield variant

    @cached_property
    def _sounds(self) -> tuple[str, ...]:
        return self._words.syllables(self._plain)

    def _variant(self, at: int, other: int) -> Variant | None:
        text, sounds = self._plain, self._sounds

        def is_shared(step: int) -> bool:
            one, two = at + step, other + step
            is_inside = min(one, two) >= 0 and max(one, two) < len(text)
            return is_inside and bool(sounds[one]) and sounds[one] == sounds[two] and text[two] not in _GRAMMAR

        first = -len(list(takewhile(is_shared, range(-1, -LONGEST_TERM // 2, -1))))
        last = len(list(takewhile(is_shared, range(LONGEST_TERM + first))))
        differing = [step for step in range(first, last) if text[at + step] != text[other + step]]
        if last < 2 or not differing or differing[-1] - differing[0] > 1 or abs(at - other) < last - first:
            return None
        start, end = differing[0], differing[-1] + 1
        written, meant = (text[each + first : each + last] for each in (at, other))
        uses, own_uses = text.count(meant), text.count(written)
        if not _GRAMMAR.isdisjoint(written) or uses < own_uses or not self._is_term(other + first, other + last):
            return None
        own, theirs = (self._split(each + start, each + end) for each in (at, other))
        if any(word not in written for word in own) or not self._ends_words(at + first, at + last):
            return None
        is_word, other_is_word = (min(map(len, each)) > 1 for each in (own, theirs))
        if uses == own_uses:  # a recogniser writes a term that it does not know as words that it knows
            is_likely = other < at and len(meant) >= 4 and end - start == 2 and is_word and not other_is_word
        elif len(meant) == 2:
            is_likely = uses >= 3 and not is_word and end - start == 1
        else:
            is_likely = written not in self._words.counts
        return Variant(at + start, at + end, other + start, len(meant), uses, own_uses) if is_likely else None

    def _is_term(self, start: int, end: int) -> bool:
        """Whole words, of which the last is a noun or is not listed."""
        words = self._split(start, end)
        is_whole = all(word in self._plain[start:end] for word in (words[0], words[-1]))
        return is_whole and (len(words[-1]) == 1 or parts_of_speech().get(words[-1], "n").startswith(_NOUNS))

    def _ends_words(self, start: int, end: int) -> bool:
        """Unlike the word list, the segmenter finds names that it has never met, such as 张力 in 董事张力."""
        first = max(start - CONTEXT, 0)
        ends = accumulate(length for length, _ in segment(self._plain[first : end + CONTEXT], "cmn"))
        return {start - first, end - first} <= {0, *ends}

    def _split(self, start: int, end: int) -> list[str]:
        """The word of each character."""
        first = max(start - CONTEXT, 0)
        return WordPaths(self._plain[first : end + CONTEXT], self._words).words[start - first : end - first]


def chance_of(variant: Variant, written: float, meant: float) -> float:
    """`written` and `meant` are the log probabilities that the language model gives each spelling at the place."""
    if written > -4:  # the context asks for just what was written
        return 0.0
    support = min(log(variant.uses / variant.own_uses), 1.5) + 0.5 * min(variant.syllables - 3, 2)
    return probability(0.8 + support + 0.2 * max(min(meant - written, 5), -2) - 0.5 * max(written + 7, 0))
