"""The words that logs have shown with each intent. A network's command may have no others outside its slots."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import pairwise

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


def learn_words(clauses: Iterable[Example], wording: Wording) -> dict[str, list[str]]:
    """Return the sounds of the words that each intent has had outside its slots."""
    sounds: dict[str, set[str]] = defaultdict(set)
    for clause in clauses:
        heard = Utterance.of(clause.text, wording.language)
        in_slots = {unit for span in clause.spans for unit in heard.units_in(span.start, span.end)}
        outside = (word for word in _words(heard, in_slots) if word.start not in in_slots)
        sounds[clause.label].update(_sound(heard.said[word.start : word.stop], wording.language) for word in outside)
    return {intent: sorted(own) for intent, own in sounds.items()}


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


def withdrawals(found: Words, slot: range) -> list[range]:
    """Return the end of a slot from where it seems to take the request back, as 冰雨算了 does. A title may open so."""
    turning = (word for role in (Role.NEGATIONS, Role.REPAIRS) for word in found[role])
    near_end = (word for word in turning if slot.start < word.first and word.last in (slot.stop - 1, slot.stop))
    whole = [word.first for word in near_end if word.last == slot.stop or word.last - word.first > 1]
    return [range(min(whole), slot.stop)] if whole else []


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
    heard: Utterance, found: Words, clause: range, in_slots: Collection[int], sounds: Collection[str]
) -> list[range]:
    """Return the stretches of a clause that are in no slot, and are neither harmless nor shown.

    A misheard word falls apart into several, so a shown word may cover more than one.
    """
    explained = harmless_units(found, clause).union(in_slots)
    words = [word for word in _words(heard, in_slots) if word.start in clause]
    shown = set()
    for at, first in enumerate(words):
        for last in words[at : at + LONGEST_WORD]:
            if _sound(heard.said[first.start : last.stop], heard.language) in sounds:
                shown |= set(range(first.start, last.stop))
    stretches: list[range] = []
    for word in words:
        if not (explained | shown).issuperset(word):
            is_adjacent = stretches and stretches[-1].stop == word.start
            stretches.append(range(stretches.pop().start if is_adjacent else word.start, word.stop))
    return stretches


def _words(heard: Utterance, in_slots: Collection[int]) -> Iterator[range]:
    """Yield the dictionary's words, cut where a slot starts or ends."""
    at_slots = {at for at in range(1, len(heard)) if (at in in_slots) != (at - 1 in in_slots)}
    return (range(first, last) for first, last in pairwise(sorted(heard.word_edges | at_slots)))


def _sound(said: str, language: str) -> str:
    return " ".join(_syllable(character, language) for character in said)


@cache
def _syllable(character: str, language: str) -> str:
    own = get_language(language)
    return own.blurred(own.main_reading(character)) or character
