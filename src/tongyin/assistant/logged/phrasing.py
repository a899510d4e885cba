"""How logged requests are put: a trigram model of their syllables, in which a whole slot is one token.

The network has only met single requests, and gives any scrap an intent. This model knows where one can start and end.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import log

from tongyin.assistant.logged.utterance import Utterance
from tongyin.text.spans import Span

START, END = "^", "$"
SYLLABLES = 400
EACH_SLOT_UNIT = 4.0  # nats, so that an analysis does not gain by taking every word for a name
MOST_TRIGRAMS = 50_000

Marks = list[str | None]


def marks_of(heard: Utterance, slots: Iterable[Span]) -> Marks:
    """For each unit, its syllable or its slot. A negation has none, since it may stand in any request."""
    marks: Marks = list(heard.syllables)
    for refusal in heard.refusals():
        marks[refusal.start : refusal.stop] = [None] * len(refusal)
    for start, end, label in slots:
        for unit in heard.units_in(start, end):
            marks[unit] = "<" + "_".join(label.split())
    return marks


def count_trigrams(requests: Iterable[Marks]) -> dict[str, int]:
    counts = Counter[str]()
    for marks in requests:
        tokens = [START, START, *_tokens(marks), END]
        counts.update(" ".join(tokens[at : at + 3]) for at in range(len(tokens) - 2))
    return dict(counts.most_common(MOST_TRIGRAMS))


class Phrasing:
    """Witten-Bell smoothing. Costs are negative log probabilities."""

    def __init__(self, trigrams: Mapping[str, int]) -> None:
        following: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
        for trigram, count in trigrams.items():
            first, second, token = trigram.split(" ")
            for context in ((), (second,), (first, second)):
                following[context][token] += count
        self._following = {context: (counts, counts.total()) for context, counts in following.items()}

    def cost(self, marks: Marks) -> float:
        """Of the marks as one whole request."""
        return self.cost_of_wording(marks) + EACH_SLOT_UNIT * sum(map(_is_slot, marks))

    def cost_of_wording(self, marks: Marks) -> float:
        return self._cost([], [*_tokens(marks), END])

    def gain_of_cut(self, marks: Marks, syllables: Sequence[str], at: int) -> float:
        """A quick estimate from the words on either side. The network may have run a slot on into the next request."""
        before, after = _tokens(marks[:at])[-2:], [*_tokens(marks[at:]), END][:2]
        if not before or after[0] == END:
            return -float("inf")
        if _is_slot(marks[at]) and marks[at] == marks[at - 1]:
            after = list(syllables[at : at + 2])
            joined = EACH_SLOT_UNIT * len(after)
        else:
            joined = self._cost(before, after)
        return joined - self._cost(before, [END]) - self._cost([], after)

    def _cost(self, before: Sequence[str], tokens: Sequence[str]) -> float:
        (first, second), cost = [START, START, *before][-2:], 0.0
        for token in tokens:
            chance = 1 / SYLLABLES
            for context in ((), (second,), (first, second)):
                if context in self._following:
                    counts, total = self._following[context]
                    chance = (counts[token] + len(counts) * chance) / (total + len(counts))
            first, second, cost = second, token, cost - log(chance)
        return cost


def _is_slot(mark: str | None) -> bool:
    return mark is not None and mark.startswith("<")


def _tokens(marks: Marks) -> list[str]:
    return [mark for at, mark in enumerate(marks) if mark and not (at and _is_slot(mark) and mark == marks[at - 1])]
