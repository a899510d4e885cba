"""Place slot values in a misheard text, and move spans between two spellings of one request, by their sound."""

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
UNLIKE = 7.0
GAP = 7.25
RARE_READING = -0.5  # added to the log probability of a sound
# The most that a value may cost, for each of its characters, to be placed with no transcript to go by.
MOST_COST = UNLIKE / 2
MOST_HOMOPHONE_COST = 0.75
MOST_CELLS = 250_000  # of one row's alignments; past it, only exact values are placed
_TAKEN = "\0"  # stands for a character that belongs to another slot


class _Path(NamedTuple):
    """The cheapest alignment of what was said with what was heard."""

    cost: float
    places: list[int | None]  # for each character said, the one heard in its place
    are_alike: list[bool]


def with_placed_slots(example: Example, language: str) -> Example:
    """Return the example with a span for each slot that can be found in its text."""
    if example.has_offsets:
        return _with_said_values(example, language)
    if not example.slots:
        return example
    spans = find_slots(example.slots, example.text, language, example.transcript, example.shares_words)
    is_partly_tagged = len(spans) < len(example.slots)
    if is_partly_tagged and example.transcript:
        # A slot that the transcript shows to have been dropped is not hiding elsewhere in the text.
        said = find_slots(example.slots, example.transcript, language, may_share=example.shares_words)
        is_partly_tagged = len(said) < len(example.slots)
    return replace(example, spans=tuple(sorted(spans.values())), is_partly_tagged=is_partly_tagged)


def as_text(example: Example, text: str, language: str) -> Example:
    """Return the same request in another spelling, such as its transcript. The example's slots must be placed."""
    other = replace(example, text=text, spans=(), hypotheses=())
    if not example.has_offsets:
        return with_placed_slots(other, language)
    moved = project(example.spans, example.text, text, language)
    return replace(other, spans=tuple(filter(None, moved)), slots=example.values if example.spans else None)


def placed_values(example: Example, language: str) -> dict[Slot, Span]:
    """Return where in the text each value lies, leaving out those that cannot be placed."""
    if not example.has_offsets:
        return find_slots(example.values, example.text, language, example.transcript, example.shares_words)
    if len(example.values) != len(example.spans):
        return {}
    return dict(zip(example.values, example.spans, strict=True))


def _with_said_values(example: Example, language: str) -> Example:
    """Take the slots' values from the transcript, since the example's offsets point into what was heard."""
    if not (example.transcript and example.spans) or example.slots is not None:
        return example
    moved = project(example.spans, example.text, example.transcript, language)
    slots = []
    for span, as_heard in zip(moved, example.values, strict=True):
        slots.append(Slot(span.label, example.transcript[span.start : span.end]) if span else as_heard)
    return replace(example, slots=tuple(slots))


def find_slots(
    slots: Iterable[Slot], text: str, language: str, transcript: str | None = None, may_share: bool = False
) -> dict[Slot, Span]:
    """Find a span for each slot: where the transcript has it, else where it is spelt exactly, else by its sound.

    Each takes a free place, and the longest value goes first so that 北京 does not take the start of 北京南站.
    If slots `may_share` words, a value that has no free place takes one that another has.
    """
    heard = SPOKEN(text)
    longest_first = sorted(slots, key=lambda slot: -len(slot.value))
    values = {slot: SPOKEN(slot.value).text.lower() for slot in longest_first}
    spans: dict[Slot, Span] = {}
    free = heard.text.lower()

    def take(slot: Slot, first: int, last: int) -> None:
        nonlocal free
        span = _span(heard, first, last, slot.label)
        spans[slot] = span
        first, last = map(int, heard.starts.searchsorted([span.start, span.end]))
        free = free[:first] + _TAKEN * (last - first) + free[last:]

    def place(slot: Slot, by_sound: bool) -> None:
        value = values[slot]
        if slot in spans or not value:
            return
        if value in free:
            first = free.index(value)
            take(slot, first, first + len(value))
        elif may_share and value in heard.text.lower():
            first = heard.text.lower().index(value)
            spans[slot] = _span(heard, first, first + len(value), slot.label)
        elif by_sound:
            alike = _sounding_like(value, free, language)
            if alike:
                take(slot, alike.start, alike.stop)

    if transcript and transcript != text:
        said = find_slots(values, transcript, language)
        moved = project(list(said.values()), transcript, text, language)
        for slot, span in zip(said, moved, strict=True):
            if span is None:
                continue
            first, last = heard.starts.searchsorted([span.start, span.end])
            is_spelt_elsewhere = values[slot] in free and values[slot] != free[first:last]
            if first < last and not is_spelt_elsewhere:
                take(slot, first, last)
    for slot in values:
        place(slot, by_sound=False)
    unplaced_characters = sum(len(value) for slot, value in values.items() if slot not in spans)
    if len(free) * unplaced_characters <= MOST_CELLS:
        for slot in values:
            place(slot, by_sound=True)
    return spans


def _sounding_like(value: str, free: str, language: str) -> range | None:
    """Return the part of a text that sounds most like a value, if it is close enough and no other slot has it."""
    path = _align(value, free, language, anywhere=True)
    if path is None or path.cost > MOST_COST * len(value):
        return None
    places = [place for place in path.places if place is not None]
    if not places or _TAKEN in free[places[0] : places[-1] + 1]:
        return None
    return range(places[0], places[-1] + 1)


def is_misheard_in(value: str, text: str, language: str) -> bool:
    """Return whether the text has a value with nothing but homophones in the place of its characters."""
    said = SPOKEN(value).text.lower()
    path = _align(said, SPOKEN(text).text.lower(), language, anywhere=True) if len(said) > 1 else None
    return bool(path and path.cost <= MOST_HOMOPHONE_COST * len(said))


def project(spans: Sequence[Span], source: str, target: str, language: str) -> list[Span | None]:
    """Return the span of `target` that stands for each span of `source`, or None where there is none."""
    if not spans:
        return []
    said = SPOKEN(source)
    heard = SPOKEN(target)
    path = _align(said.text, heard.text, language)
    if path is None:
        return [None] * len(spans)
    moved: list[Span | None] = []
    taken: set[int] = set()
    for start, end, label in spans:
        first = said.ends.searchsorted(start, side="right")
        last = said.starts.searchsorted(end)
        if not any(path.are_alike[first:last]):  # something else altogether was heard there
            moved.append(None)
            continue
        places = [place for place in path.places[first:last] if place is not None]
        span = _span(heard, places[0], places[-1] + 1, label)
        covered = range(span.start, span.end)
        if taken.isdisjoint(covered):
            taken.update(covered)
            moved.append(span)
        else:
            moved.append(None)
    return moved


def _span(text: Normalised, first: int, last: int, label: str) -> Span:
    """Return the span of the original text from which the normalised characters `[first:last]` came."""
    return Span(int(text.starts[first]), int(text.ends[last - 1]), label)


def _align(said: str, heard: str, language: str, anywhere: bool = False) -> _Path | None:
    """Align `said` with all of `heard`, or with its likest part if it may be `anywhere`. Long texts give None."""
    if said == heard:
        return _Path(0, list(range(len(said))), [True] * len(said))
    if len(said) * len(heard) > MOST_CELLS:
        return None
    costs = _costs(said, heard, language)
    aligner = Aligner(
        forms=np.arange(len(said))[None],
        lengths=np.array([len(said)]),
        gain=-costs,
        dropped=np.full((len(said), 1), -GAP),
        added=-GAP * np.arange(len(heard) + 1),
        edges=np.ones(len(heard) + 1, dtype=bool),
    )
    table = aligner.table(whole=not anywhere)
    scores_by_end = table[-1, 0]
    end = int(scores_by_end.argmax()) if anywhere else len(heard)
    path = _Path(-scores_by_end[end], [None] * len(said), [False] * len(said))
    for at, place in aligner.steps(table, 0, end, whole=not anywhere):
        if MISSING not in (at, place):
            path.places[at] = place
            path.are_alike[at] = costs[at, place] < UNLIKE
    return path


def _costs(said: str, heard: str, language: str) -> np.ndarray:
    """Return the cost of hearing each character as each other, as [said, heard]."""
    said_points = _lower_case_points(said)
    heard_points = _lower_case_points(heard)
    log_chances = get_confusion_matrix(language).between(said_points, heard_points, RARE_READING)
    costs = np.minimum(np.round(-log_chances * 4) / 4, UNLIKE)  # the aligner needs multiples of 1/4
    costs[said_points[:, None] == heard_points] = 0
    costs[:, heard_points == ord(_TAKEN)] = 3 * GAP
    return costs


def _lower_case_points(text: str) -> np.ndarray:
    """Return one code point for each character, although a letter such as İ has two in lower case."""
    return code_points("".join(character.lower()[0] for character in text))
