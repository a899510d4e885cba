"""The same units in another order: with the verb moved, with one of several targets, or with a repair applied.

Each function only proposes. A proposal counts if the templates account for all of it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tongyin.assistant.lattice import Lattice
from tongyin.assistant.utterance import Utterance
from tongyin.assistant.wording import Found, Role

LONGEST_VERB = 5  # units, of one that no list has
LIST_MARK = "、"


class Moved(NamedTuple):
    heard: Utterance
    verb: range  # where it now stands


class Splice(NamedTuple):
    """A sentence with some of its words replaced.

    `misfit` is how much longer or shorter the new words are than those that they replace.
    """

    heard: Utterance
    inserted: range
    misfit: int


def core_of(lattice: Lattice, is_answer: bool = False) -> range:
    """Return the units that are left without the harmless words at either end. An answer may open with 是 too."""
    size = len(lattice.heard)
    starts = set(lattice.after_openers(0))
    if is_answer:
        starts |= {word.last for word in lattice.found[Role.ANSWER_WORDS] if word.first in starts}
    first = max(starts & lattice.heard.word_edges)
    return range(first, min(last for last in range(first, size + 1) if size in lattice.after_closers(last)))


def other_orders(lattice: Lattice) -> Iterator[Moved]:
    """Yield the clause with its verb before the object, after it, or before the value, as in 调高音量到九成."""
    core = core_of(lattice)
    markers = [word.last for word in lattice.found[Role.OBJECT_MARKERS] if word.first == core.start]
    first = max(markers, default=core.start)
    verbs = _longest([word for word in lattice.found[Role.VERBS] if first <= word.first and word.last <= core.stop])
    for verb in verbs:
        for place in (core.stop, *(word.first for word in lattice.found[Role.COMPLEMENTS])):
            if verb.last < place <= core.stop:
                before = [range(first, verb.first), range(verb.last, place)]
                yield _moved(lattice, before, range(verb.first, verb.last), [range(place, core.stop)])
    # After 把, whatever follows the object is the verb.
    unlisted = [Found(at, core.stop, ()) for at in range(core.stop - LONGEST_VERB, core.stop)] if markers else []
    for verb in (*verbs, *(each for each in unlisted if each.first in lattice.heard.word_edges)):
        if verb.first > first:
            after = [range(first, verb.first), range(verb.last, core.stop)]
            yield _moved(lattice, [], range(verb.first, verb.last), after)


def conjunctions(lattice: Lattice) -> list[Found]:
    heard = lattice.heard
    marks = (at for at in heard.pauses if LIST_MARK in heard.text[heard.ends[at - 1] : heard.starts[at]])
    words = _longest(lattice.found[Role.CONJUNCTIONS])
    found = [*words, *(Found(at, at, ()) for at in marks if all(word.first != at for word in words))]
    return sorted(word for word in found if word.first and word.last < len(heard))


def repairs(lattice: Lattice) -> list[Found]:
    """Return the words of repair that have words on both sides. A repair that may be longer is given both ways."""
    return [word for word in lattice.found[Role.REPAIRS] if word.first and word.last < len(lattice.heard)]


def splices(heard: Utterance, base: range, new: range, places: Sequence[int], may_insert: bool) -> Iterator[Splice]:
    """Yield the base with the new units in place of each stretch between two places, the best fit first."""
    stretches = [range(first, last) for first in places for last in places if first + (not may_insert) <= last]
    for old in sorted(stretches, key=lambda old: (abs(len(old) - len(new)), -old.start)):
        spliced = heard.rearranged(range(base.start, old.start), new, range(old.stop, base.stop))
        start = old.start - base.start
        yield Splice(spliced, range(start, start + len(new)), abs(len(old) - len(new)))


def _moved(lattice: Lattice, before: list[range], verb: range, after: list[range]) -> Moved:
    """Return the request with its verb between `before` and `after`.

    Words that were harmless beside the verb, such as 帮我, may now be at an end. They are dropped there.
    """
    before = [stretch for stretch in before if stretch]
    after = [stretch for stretch in after if stretch]
    if before:
        reached = (at for at in lattice.onward(before[0].start) if at < before[0].stop)
        before[0] = range(
            max(at for at in reached if at == before[0].start or at in lattice.heard.word_edges), before[0].stop
        )
    if after and after[-1].stop == verb.start:
        ends = (at for at in after[-1][1:] if after[-1].stop in lattice.onward(at) and at in lattice.heard.word_edges)
        after[-1] = range(after[-1].start, min(ends, default=after[-1].stop))
    start = sum(map(len, before))
    return Moved(lattice.heard.rearranged(*before, verb, *after), range(start, start + len(verb)))


def _longest(words: Sequence[Found]) -> list[Found]:
    """Return the words that lie inside no other."""
    spans = {(word.first, word.last) for word in words}
    outer = []
    for first, last in sorted(spans):
        others = spans - {(first, last)}
        if not any(start <= first and last <= end for start, end in others):
            outer.append(Found(first, last, ()))
    return outer
