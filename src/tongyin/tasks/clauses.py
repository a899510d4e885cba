"""A logged request as a row of clauses, each with one command or none, for a network to learn from."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise

from tongyin.defaults import NO_INTENT
from tongyin.tasks.alignment import find_slots, is_misheard_in
from tongyin.tasks.examples import Example, LoggedCommand, Slot
from tongyin.text.normalising import SPOKEN, comparable
from tongyin.text.spans import Span

LEAST_IMPLIED = 3  # rows that must imply a value for it to be learnt
LEAST_SHARED = 3  # rows in which two slots must share words for that to be allowed
SHORTEST_ASIDE = 4  # characters between two clauses, from which they are a clause with no command
_PAUSES = "，。！？；、,.!?;"


def commands_of(example: Example) -> tuple[LoggedCommand, ...]:
    """Return a row's commands, also where it gives one label and its slots."""
    if example.commands is not None:
        return example.commands
    return (LoggedCommand(example.label, example.values),)


def implied_values(examples: Iterable[Example], language: str) -> set[Slot]:
    """Return the values that rows often have without saying them, such as 打开 for 方向盘加热, or 调节 for 调."""
    counts: Counter[Slot] = Counter()
    for example in examples:
        said = example.transcript or example.text
        for slot in () if example.has_offsets else example.values:
            if not _is_said(slot, said) and not is_misheard_in(slot.value, said, language):
                counts[slot] += 1
    return {slot for slot, count in counts.items() if count >= LEAST_IMPLIED}


def clauses_of(example: Example, text: str, implied: Collection[Slot], language: str) -> list[Example] | None:
    """Return an example for each clause of one spelling of a row, or None if its commands cannot be told apart."""
    commands = commands_of(example)
    if len(commands) < 2:
        return [_clause(example, commands[0], implied) if commands else example]
    spans = _by_texts(commands, text, language) or _by_values(commands, text)
    if spans is None:
        return None
    row = Example("", line=example.line, has_offsets=False, shares_words=True)
    clauses = []
    done = 0
    for span, command in zip(spans, commands, strict=True):
        if span.start - done >= SHORTEST_ASIDE:
            clauses.append(replace(row, text=text[done : span.start], label=NO_INTENT, slots=()))
            done = span.start
        clauses.append(_clause(replace(row, text=text[done : span.end]), command, implied))
        done = span.end
    if len(text) - done >= SHORTEST_ASIDE:
        return [*clauses, replace(row, text=text[done:], label=NO_INTENT, slots=())]
    return [*clauses[:-1], replace(clauses[-1], text=clauses[-1].text + text[done:])]


def with_opening(clause: Example, words: str) -> Example:
    """Return a clause with a connector before it."""
    spans = tuple(Span(span.start + len(words), span.end + len(words), span.label) for span in clause.spans)
    return replace(clause, text=words + clause.text, spans=spans)


def slot_layers(examples: Iterable[Example], slots: Sequence[str]) -> list[list[str]]:
    """Group the slots so that those that share words are in different groups. Each group is tagged apart."""
    uses: Counter[str] = Counter()
    shared: Counter[frozenset[str]] = Counter()
    for example in examples:
        uses.update(span.label for span in example.spans)
        for one, other in combinations(example.spans, 2):
            if one.start < other.end and other.start < one.end:
                shared[frozenset((one.label, other.label))] += 1
    layers: dict[int, list[str]] = defaultdict(list)
    for slot in sorted(slots, key=lambda slot: -uses[slot]):
        free = 0
        while any(shared[frozenset((slot, other))] >= LEAST_SHARED for other in layers[free]):
            free += 1
        layers[free].append(slot)
    return [sorted(layer) for layer in layers.values()] or [[]]


def _clause(example: Example, command: LoggedCommand, implied: Collection[Slot]) -> Example:
    if example.has_offsets or (not example.knows_entities and not command.slots):
        return replace(example, label=command.label)
    said = example.transcript or example.text
    unsaid = tuple(slot for slot in command.slots if slot in implied and not _is_said(slot, said))
    slots = tuple(slot for slot in command.slots if slot not in unsaid)
    return replace(example, label=command.label, slots=slots, implied=unsaid, commands=None)


def _is_said(slot: Slot, text: str) -> bool:
    return comparable(slot.value) in comparable(text)


def _by_texts(commands: Sequence[LoggedCommand], text: str, language: str) -> list[Span] | None:
    if not all(command.text for command in commands):
        return None
    wanted = [Slot(str(at), command.text or "") for at, command in enumerate(commands)]
    found = find_slots(wanted, text, language)
    spans = [found[slot] for slot in wanted if slot in found]
    return spans if len(spans) == len(commands) and spans == sorted(spans) else None


def _by_values(commands: Sequence[LoggedCommand], text: str) -> list[Span] | None:
    """Cut the text so that each clause holds as many of its command's values as it can, and one at least."""
    heard = SPOKEN(text)
    said = heard.text.lower()
    values = [[SPOKEN(slot.value).text.lower() for slot in command.slots] for command in commands]
    every_value = {value for own in values for value in own if value}
    ends = sorted({at + len(value) for value in every_value for at in range(len(said)) if said.startswith(value, at)})
    best: dict[int, tuple[int, list[int]]] = {0: (0, [0])}  # by the last cut: the values held, and all the cuts
    for number, own in enumerate(values, 1):
        longer: dict[int, tuple[int, list[int]]] = {}
        for last in ends if number < len(values) else [len(said)]:
            for first, (held, cuts) in best.items():
                count = sum(value in said[first:last] for value in own if value)
                if count and held + count > longer.get(last, (0, []))[0]:
                    longer[last] = (held + count, [*cuts, last])
        best = longer
    if not best:
        return None
    inner = [int(heard.ends[cut - 1]) for cut in best[len(said)][1][1:-1]]
    cuts = [0, *(_at_pause(text, cut, every_value) for cut in inner), len(text)]
    return [Span(start, end, "") for start, end in pairwise(cuts)]


def _at_pause(text: str, cut: int, values: Collection[str]) -> int:
    """A clause goes on after its last value up to a punctuation mark, if no other value comes first."""
    pause = next((at for at in range(cut, len(text)) if text[at] in _PAUSES), None)
    if pause is None or any(value in comparable(text[cut:pause]) for value in values):
        return cut
    return pause
