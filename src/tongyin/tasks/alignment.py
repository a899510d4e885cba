"""Line up what was said with what was heard, by sound."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tongyin.phonetics.alignment import MISSING, Aligner
from tongyin.phonetics.confusion_matrix import get_confusion_matrix
from tongyin.tasks.examples import Example, Slot
from tongyin.text.normalising import SPOKEN, Normalised
from tongyin.text.script import code_points
from tongyin.text.spans import Span

# Costs are negative log probabilities: the most for a wrong character, and that of dropping or adding one.
UNLIKE, GAP, RARE_READING = 7.0, 7.25, -0.5
# The most that a value may cost, for each of its characters, to be placed with no transcript to go by.
MOST_COST = UNLIKE / 2
MOST_HOMOPHONE_COST = 0.75
MOST_CELLS = 250_000  # of one row's alignments; past it, only exact values are placed


class _Path(NamedTuple):
    cost: float
    places: list[int | None]  # for each character said, the one heard in its place
    are_alike: list[bool]


def with_placed_slots(example: Example, language: str) -> Example:
    """The example with a span for each slot that can be found in its text."""
    if example.has_offsets:
        return _with_said_values(example, language)
    if not example.slots:
        return example
    spans = find_slots(example.slots, example.text, language, example.transcript, example.shares_words)
    # A slot that the transcript shows to have been dropped is not hiding elsewhere in the text.
    said = example.transcript and find_slots(example.slots, example.transcript, language, None, example.shares_words)
    is_accounted_for = said and len(said) == len(example.slots)
    is_partly_tagged = len(spans) < len(example.slots) and not is_accounted_for
    return replace(example, spans=tuple(sorted(spans.values())), is_partly_tagged=is_partly_tagged)


def as_text(example: Example, text: str, language: str) -> Example:
    """The same request in another spelling, such as its transcript or a hypothesis. `example` has placed slots."""
    other = replace(example, text=text, spans=(), hypotheses=())
    if not example.has_offsets:
        return with_placed_slots(other, language)
    moved = project(example.spans, example.text, text, language)
    return replace(other, spans=tuple(filter(None, moved)), slots=example.values if example.spans else None)


def placed_values(example: Example, language: str) -> dict[Slot, Span]:
    """Where in the text each value lies. Those that cannot be placed are left out."""
    if example.has_offsets:
        return (
            dict(zip(example.values, example.spans, strict=False)) if len(example.values) == len(example.spans) else {}
        )
    return find_slots(example.values, example.text, language, example.transcript, example.shares_words)


def _with_said_values(example: Example, language: str) -> Example:
    """Offsets point into what was heard, so the values that were meant are in the transcript."""
    if not (example.transcript and example.spans) or example.slots is not None:
        return example
    moved = project(example.spans, example.text, example.transcript, language)
    said = (
        Slot(s.label, example.transcript[s.start : s.end]) if s else own
        for s, own in zip(moved, example.values, strict=True)
    )
    return replace(example, slots=tuple(said))


def find_slots(
    slots: Iterable[Slot], text: str, language: str, transcript: str | None = None, may_share: bool = False
) -> dict[Slot, Span]:
    """The longest value first, so that 北京 does not take the start of 北京南站. Each takes a free place.

    If slots `may_share` words, a value that has no free place takes one that another has.
    """
    heard, spans = SPOKEN(text), {}
    values = {slot: SPOKEN(slot.value).text.lower() for slot in sorted(slots, key=lambda slot: -len(slot.value))}
    free = heard.text.lower()

    def take(slot: Slot, first: int, last: int) -> None:
        nonlocal free
        span = _span(heard, first, last, slot.label)
        first, last = map(int, heard.starts.searchsorted([span.start, span.end]))
        spans[slot], free = span, free[:first] + "\0" * (last - first) + free[last:]

    if transcript and transcript != text:
        said = find_slots(values, transcript, language)
        for slot, span in zip(said, project(list(said.values()), transcript, text, language), strict=True):
            first, last = heard.starts.searchsorted([span.start, span.end]) if span else (0, 0)
            if first < last and (values[slot] not in free or values[slot] == free[first:last]):
                take(slot, first, last)
    for exactly in (True, False):
        if not exactly and len(free) * sum(len(values[slot]) for slot in values.keys() - spans) > MOST_CELLS:
            break
        for slot, value in values.items():
            if slot in spans or not value:
                continue
            if (first := free.find(value)) >= 0:
                take(slot, first, first + len(value))
            elif may_share and (first := heard.text.lower().find(value)) >= 0:
                spans[slot] = _span(heard, first, first + len(value), slot.label)
            elif not exactly and (path := _align(value, free, language, anywhere=True)):
                places = [place for place in path.places if place is not None]
                if places and path.cost <= MOST_COST * len(value) and "\0" not in free[places[0] : places[-1] + 1]:
                    take(slot, places[0], places[-1] + 1)
    return spans


def is_misheard_in(value: str, text: str, language: str) -> bool:
    """Return whether the text has a value with nothing but homophones in the place of its characters."""
    said = SPOKEN(value).text.lower()
    path = _align(said, SPOKEN(text).text.lower(), language, anywhere=True) if len(said) > 1 else None
    return bool(path and path.cost <= MOST_HOMOPHONE_COST * len(said))


def project(spans: Sequence[Span], source: str, target: str, language: str) -> list[Span | None]:
    """The parts of `target` that stand for parts of `source`."""
    said, heard = SPOKEN(source), SPOKEN(target)
    path = _align(said.text, heard.text, language) if spans else None
    moved: list[Span | None] = []
    taken: set[int] = set()
    for start, end, label in spans:
        first, last = said.ends.searchsorted(start, side="right"), said.starts.searchsorted(end)
        places = [place for place in path.places[first:last] if place is not None] if path else []
        is_alike = path and any(path.are_alike[first:last])  # something else altogether may have been heard there
        span = _span(heard, places[0], places[-1] + 1, label) if is_alike else None
        covered = range(span.start, span.end) if span else ()
        moved.append(span if taken.isdisjoint(covered) else None)
        taken.update(covered if moved[-1] else ())
    return moved


def _span(text: Normalised, first: int, last: int, label: str) -> Span:
    return Span(int(text.starts[first]), int(text.ends[last - 1]), label)


def _align(said: str, heard: str, language: str, anywhere: bool = False) -> _Path | None:
    """The cheapest edits from one to the other. With `anywhere`, to the likest part of `heard`."""
    if said == heard:
        return _Path(0, list(range(len(said))), [True] * len(said))
    if len(said) * len(heard) > MOST_CELLS:
        return None
    costs, edges = _costs(said, heard, language), np.ones(len(heard) + 1, dtype=bool)
    dropped, added = np.full((len(said), 1), -GAP), -GAP * np.arange(len(edges))
    aligner = Aligner(np.arange(len(said))[None], np.array([len(said)]), -costs, dropped, added, edges)
    table = aligner.table(whole=not anywhere)
    end = int(table[-1, 0].argmax()) if anywhere else len(heard)
    path = _Path(-table[-1, 0, end], [None] * len(said), [False] * len(said))
    for at, place in aligner.steps(table, 0, end, whole=not anywhere):
        if MISSING not in (at, place):
            path.places[at], path.are_alike[at] = place, costs[at, place] < UNLIKE
    return path


def _costs(said: str, heard: str, language: str) -> np.ndarray:
    """[said, heard]: of hearing each character as each other."""
    ours, theirs = (code_points("".join(each.lower()[0] for each in text)) for text in (said, heard))
    costs = np.minimum(np.round(-get_confusion_matrix(language).between(ours, theirs, RARE_READING) * 4) / 4, UNLIKE)
    costs[ours[:, None] == theirs] = 0
    costs[:, theirs == 0] = 3 * GAP  # taken by another slot
    return costs
