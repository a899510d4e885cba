"""What the logs have shown: each intent's words, their neighbours, and the slots' values.

A network makes something of any text, so its command may have no other words outside its slots.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from tongyin.assistant.utterance import Utterance
from tongyin.assistant.wording import Found, Role, Wording
from tongyin.phonetics.languages import get_language
from tongyin.tasks.examples import Example

LONGEST_WORD = 5  # units
NEGATED_SHARE = 0.02  # of an intent's rows, which must open with a negation for that to be a way to ask
_OPENING = (Role.COURTESIES, Role.OPENERS, Role.CONNECTORS)
_CLOSING = (Role.COURTESIES, Role.CLOSERS)
_INSIDE = (Role.INSIDE, Role.CONNECTORS, Role.CONJUNCTIONS, Role.OBJECT_MARKERS)

Words = Mapping[Role, list[Found]]


class Shown(NamedTuple):
    """Everything is kept by its sound, so that a homophone changes nothing."""

    words: dict[str, list[str]]  # those that each intent has had outside its slots
    neighbours: list[str]  # the pairs of syllables that have stood side by side there, under any intent
    values: list[str]


def learn_words(clauses: Iterable[Example], wording: Wording) -> Shown:
    words: dict[str, set[str]] = defaultdict(set)
    neighbours: set[str] = set()
    values: set[str] = set()
    for clause in clauses:
        heard = Utterance.of(clause.text, wording.language)
        places = [heard.units_in(span.start, span.end) for span in clause.spans]
        in_slots = {unit for place in places for unit in place}
        outside = (word for word in _words(heard, in_slots) if word.start not in in_slots)
        words[clause.label].update(_sound(heard, word) for word in outside)
        neighbours.update(_sound(heard, pair) for pair in _pairs(heard, range(len(heard)), in_slots))
        values.update(_sound(heard, place) for place in places)
    return Shown({intent: sorted(own) for intent, own in words.items()}, sorted(neighbours), sorted(values))


def learn_negations(clauses: Iterable[Example], wording: Wording) -> dict[str, list[str]]:
    """Return, for each intent, the negations that it is usually put with, as 别放了 is."""
    rows: Counter[str] = Counter()
    negations: dict[str, Counter[str]] = defaultdict(Counter)
    for clause in clauses:
        heard = Utterance.of(clause.text, wording.language)
        rows[clause.label] += 1
        words = opening_negations(wording.find(heard), range(len(heard)))
        negations[clause.label].update({heard.said[word.first : word.last] for word in words})
    return {
        intent: sorted(word for word, count in negations[intent].items() if count >= NEGATED_SHARE * size)
        for intent, size in rows.items()
    }


def opening_negations(found: Words, clause: range) -> list[Found]:
    """Return the negations that have only harmless words before them in their clause, the longest first."""
    reached = _after_openers(found, clause)
    openers = [word for role in _OPENING for word in found[role]]
    negations = (word for word in found[Role.NEGATIONS] if word.first in reached and word.last <= clause.stop)
    # 别忘了 only looks like one.
    real = [each for each in negations if not any(w.first == each.first and w.last > each.last for w in openers)]
    return sorted(real, key=lambda word: word.first - word.last)


def withdrawal(heard: Utterance, found: Words, slot: range) -> range:
    """Return the end of a slot from where it seems to take the request back, as 冰雨算了 does. A title may open so."""
    turning = (word for role in (Role.NEGATIONS, Role.REPAIRS) for word in found[role])
    inside = [word for word in turning if word.first in slot and word.first in heard.word_edges]  # 吻别 has no 别
    whole = [word.first for word in inside if word.last == slot.stop]
    # One syllable may follow, as in 不用了.
    whole += [word.first for word in inside if word.last == slot.stop - 1 and slot.start < word.first < word.last - 1]
    return range(min(whole, default=slot.stop), slot.stop)


def harmless_units(found: Words, clause: range) -> set[int]:
    """Return the units of a clause's harmless words, each in a place where it is harmless."""
    first = max(_after_openers(found, clause))
    ends = {clause.stop}
    for word in sorted((word for role in _CLOSING for word in found[role]), key=lambda word: -word.last):
        if word.last in ends:
            ends.add(word.first)
    inside = {at for role in _INSIDE for word in found[role] for at in range(word.first, word.last)}
    return {at for at in clause if at < first or at >= min(ends) or at in inside}


def _after_openers(found: Words, clause: range) -> set[int]:
    """算了 may open a request, but after a command it takes that back."""
    repairs = {(word.first, word.last) for word in found[Role.REPAIRS] if clause.start}
    reached = {clause.start}
    for word in sorted(word for role in _OPENING for word in found[role]):
        if word.first in reached and (word.first, word.last) not in repairs:
            reached.add(word.last)
    return reached


def unshown(
    heard: Utterance, clause: range, harmless: set[int], in_slots: Collection[int], sounds: Collection[str]
) -> set[int]:
    """Return the units of a clause's words that are in no slot, and are neither harmless nor shown.

    A misheard word falls apart into several, so a shown word may cover more than one.
    """
    explained = harmless.union(in_slots)
    words = [word for word in _words(heard, in_slots) if word.start in clause]
    for at, first in enumerate(words):
        for last in words[at : at + LONGEST_WORD]:
            if _sound(heard, range(first.start, last.stop)) in sounds:
                explained.update(range(first.start, last.stop))
    return {unit for word in words if not explained.issuperset(word) for unit in word}


def unshown_neighbours(
    heard: Utterance, clause: range, explained: Collection[int], neighbours: Collection[str]
) -> set[int]:
    """Return the units that stand side by side as they never did in the logs. 谁让你 is made of shown words."""
    pairs = _pairs(heard, clause, explained)
    return {unit for pair in pairs if _sound(heard, pair) not in neighbours for unit in pair}


def _pairs(heard: Utterance, clause: range, explained: Collection[int]) -> Iterator[range]:
    """Yield the adjacent units of which neither is explained. A pause parts them, and a stutter is no pair."""
    for first, second in pairwise(clause):
        is_free = first not in explained and second not in explained
        if is_free and second not in heard.pauses and heard.said[first] != heard.said[second]:
            yield range(first, second + 1)


def _words(heard: Utterance, in_slots: Collection[int]) -> Iterator[range]:
    """Yield the dictionary's words, cut where a slot starts or ends."""
    at_slots = {at for at in range(1, len(heard)) if (at in in_slots) != (at - 1 in in_slots)}
    return (range(first, last) for first, last in pairwise(sorted(heard.word_edges | at_slots)))


def sound_of(said: str, language: str) -> str:
    return " ".join(_syllable(character, language) for character in said)


def _sound(heard: Utterance, units: range) -> str:
    return sound_of(heard.said[units.start : units.stop], heard.language)


@cache
def _syllable(character: str, language: str) -> str:
    own = get_language(language)
    return own.blurred(own.main_reading(character)) or character
