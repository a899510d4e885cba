"""Estimate how likely each phrase is to be meant, from a word list and the user's own text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tongyin.phonetics.words import word_counts
from tongyin.text.script import HAN_RUN, is_traditional, simplified

LONGEST_PHRASE = 12
LONGEST_NGRAM = 4
# Taken off the count of each n-gram: one that was seen once says little about new text.
DISCOUNT = 0.5
# The word list counts for as much as this many characters of the user's text.
WORD_LIST_CHARACTERS = 40_000
LEAST_WORD_LIST_SHARE = 0.6
WORD_LIST_POWER = 0.8
# The word list has the short phrases already. What a corpus adds is context, so each character more counts this much.
LENGTH_BONUS = 4
NAME_PROBABILITY = 2e-5
USUAL_SHARE = 0.75
# Past this many distinct n-grams the rarest are forgotten, which bounds memory on a corpus of any size.
MOST_NGRAMS = 4_000_000


def han_runs(text: str) -> list[str]:
    return HAN_RUN.findall(simplified(text))


def _pieces(term: str) -> Iterator[str]:
    """Cut the Chinese of a term into phrases that are short enough to be indexed."""
    for run in han_runs(term):
        for at in range(0, len(run), LONGEST_PHRASE):
            yield run[at : at + LONGEST_PHRASE]


@dataclass
class NgramCounts:
    """How often each n-gram and each name occurs in some text."""

    ngrams: Counter[str] = field(default_factory=Counter)
    names: Counter[str] = field(default_factory=Counter)
    characters: int = 0
    traditional: Counter[str] = field(default_factory=Counter)  # the characters of traditional texts, as written

    @classmethod
    def count(cls, texts: Iterable[str], names: Iterable[str] = ()) -> "NgramCounts":
        counts = cls(names=Counter(piece for name in names for piece in _pieces(name) if len(piece) > 1))
        for text in texts:
            if is_traditional(text):
                counts.traditional.update(text)
            for run in han_runs(text):
                counts.characters += len(run)
                for length in range(1, LONGEST_NGRAM + 1):
                    counts.ngrams.update(run[at : at + length] for at in range(len(run) - length + 1))
            if len(counts.ngrams) > MOST_NGRAMS:
                counts._make_room()
        return counts

    def _make_room(self) -> None:
        """Forget the rarest n-grams until half of the limit is free. Single characters always stay."""
        floor = 1
        while len(self.ngrams) > MOST_NGRAMS / 2:
            kept = {gram: count for gram, count in self.ngrams.items() if count > floor or len(gram) == 1}
            self.ngrams = Counter(kept)
            floor += 1

    def forget_rare(self) -> None:
        """Forget the long n-grams that were seen once, which are most of a corpus's counts and of little use."""
        self.ngrams = Counter({gram: count for gram, count in self.ngrams.items() if count > 1 or len(gram) < 3})


def background_probabilities(language: str, corpus: NgramCounts) -> dict[str, float]:
    """Return each phrase's probability under the word list and a corpus, before the task's own text is counted."""
    counts = word_counts(language)
    share = own_share(corpus.characters)
    words = {word: count**WORD_LIST_POWER for word, count in counts.items() if len(word) <= LONGEST_PHRASE}
    ngrams = {
        gram: (count - DISCOUNT) ** WORD_LIST_POWER * LENGTH_BONUS ** len(gram) for gram, count in corpus.ngrams.items()
    }
    mixed: dict[str, float] = defaultdict(float)
    for weights, mass in ((words, 1 - share), (ngrams, share)):
        total = sum(weights.values())
        for phrase, weight in weights.items():
            mixed[phrase] += mass * weight / total
    return mixed


def usual_spellings(traditional: Counter[str]) -> dict[str, str]:
    """Return the traditional form that each simplified character mostly has in the user's text.

    A converter is not enough, since it writes 系 where Cantonese has 係.
    """
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for character, count in traditional.items():
        forms[simplified(character)][character] = count
    usual = {}
    for plain, counts in forms.items():
        form, count = counts.most_common(1)[0]
        if count >= USUAL_SHARE * (counts.total() + 1):
            usual[plain] = form
    return usual


def own_share(characters: int) -> float:
    """Return the weight that this much of the user's text gets beside what was known without it."""
    return min(characters / (characters + WORD_LIST_CHARACTERS), 1 - LEAST_WORD_LIST_SHARE)
