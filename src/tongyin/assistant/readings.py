"""From a parse to a reading: its slots and entities, and the fault, if any, that keeps it from being a command."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp
from typing import Any, NamedTuple

from tongyin.assistant.conditions import folded
from tongyin.assistant.grammar import Block
from tongyin.assistant.hearing import Ear, is_near
from tongyin.assistant.name_table import Mention, NameTable
from tongyin.assistant.parsing import UNEXPLAINED, Kind, Parse, Step
from tongyin.assistant.utterance import Utterance, is_noun
from tongyin.names.entries import DEFAULT_TOP, Entry, Match
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Command, Reason, Unexplained

NAME_SHARPNESS = 2.5  # how fast a name's share falls with its cost
CLEAR_SHARE = 0.75  # that one entry needs among those that fit
DISTINCT_NAME = 4  # units, from which a name is known by the rest of it when one is far off
MOST_NAMESAKES = 20
PREFERRED_SLOT = "name"  # Home Assistant has hassil prefer the longest match for this slot

_REASONS: dict[Kind, Reason] = {
    Kind.GAP: "unexplained",
    Kind.BAD_VALUE: "bad_value",
    Kind.UNKNOWN_NAME: "unknown_name",
}


class Surroundings(NamedTuple):
    """What a parse is judged by, beside the request."""

    context: Mapping[str, Any]
    tables: Sequence[NameTable]
    ear: Ear
    slots_by_intent: Mapping[str, set[str]]


class Option(NamedTuple):
    """One value that a slot may have. For a name, `extra` holds the columns that tell it from its namesakes."""

    value: Any
    entry: Entry | None = None
    share: float = 1.0
    extra: Mapping[str, str] | None = None


class Fill(NamedTuple):
    """A slot with its options, the likeliest first. There are several only if the request leaves it open."""

    step: Step
    options: list[Option]
    candidates: list[Match]
    fault: Reason | None = None


@dataclass(frozen=True)
class Reading:
    """A parse of one clause, with its names and values settled.

    `span` holds the units of its clause, with the harmless ones. `rival` is how near another meaning came.
    """

    heard: Utterance
    parse: Parse
    fills: list[Fill]
    context: Mapping[str, Any]
    span: range
    fault: Reason | None = None
    doubted: tuple[Step, ...] = ()  # the steps that the fault lies in
    is_gated: bool = False  # whether its block is closed in this context, so that it is not even suggested
    is_negated: bool = False
    is_rearranged: bool = False
    rival: float = 0.0
    namesakes: tuple["Reading", ...] = ()  # the same words, read for another entry by another template

    @property
    def block(self) -> Block:
        return self.parse.template.block

    @cached_property
    def steps(self) -> list[Step]:
        """Those that cover units."""
        return [step for step in self.parse.steps if step.first < step.last]

    @property
    def is_listed(self) -> bool:
        return not self.is_rearranged and is_listed(self.parse, self.heard, self.span)

    @property
    def slip_count(self) -> int:
        return sum(len(step.slips) for step in self.steps)

    @property
    def has_near_sounds(self) -> bool:
        return any(is_near(slip.cost) for step in self.steps for slip in step.slips)

    @property
    def has_free_text(self) -> bool:
        return any(step.kind is Kind.FREE_TEXT for step in self.steps)

    @property
    def sentence(self) -> str:
        return "".join(step.meant for step in self.parse.steps).strip()

    @property
    def entries(self) -> list[Entry]:
        return [fill.options[0].entry for fill in self.fills if fill.options[0].entry]

    @property
    def identities(self) -> tuple[object, ...]:
        return tuple(map(_identity, self.entries))

    def agrees_with(self, context: Mapping[str, Any]) -> bool:
        return any(_agrees(entry, context) for entry in self.entries)

    @cached_property
    def command(self) -> Command:
        return self._command([fill.options[0] for fill in self.fills])

    def alternatives(self) -> Iterator[Command]:
        """Yield a command for each option of the first slot that is open, or else for each namesake."""
        chosen = [fill.options[0] for fill in self.fills]
        open_slot = next((at for at, fill in enumerate(self.fills) if len(fill.options) > 1), None)
        if open_slot is None:
            yield from (reading.command for reading in (self, *self.namesakes))
            return
        for option in self.fills[open_slot].options:
            yield self._command([*chosen[:open_slot], option, *chosen[open_slot + 1 :]])

    def mended(self, text: str) -> str:
        """Return the request's text with the characters that were meant in place of the misheard ones."""
        characters = list(text)
        for slip in (slip for step in self.steps for slip in step.slips):
            start = self.heard.starts[slip.position]
            if not text[start].isascii():
                characters[start] = slip.meant
        return "".join(characters)

    def entities(self) -> list[Entity]:
        return [self._entity(fill) for fill in self.fills if fill.step.slot and not fill.step.slot.is_capture]

    def unexplained(self) -> list[Unexplained]:
        spans = (self.heard.offsets(step.first, step.last) for step in self.doubted)
        return [Unexplained(start, end, self.heard.text[start:end]) for start, end in sorted(set(spans))]

    def _command(self, options: Sequence[Option]) -> Command:
        said: dict[str, list[Any]] = {}
        captures = {}
        implied = self.block.conditions.slots(self.context)
        for fill, option in zip(self.fills, options, strict=True):
            assert fill.step.slot is not None
            implied |= option.extra or {}
            if fill.step.slot.is_capture:
                captures[fill.step.slot.name] = option.value
            elif option.value not in said.setdefault(fill.step.slot.name, []):
                said[fill.step.slot.name].append(option.value)
        slots = {name: values[0] if len(values) == 1 else values for name, values in said.items()}
        spans = [self.heard.offsets(step.first, step.last) for step in self.steps if step.kind is not Kind.GAP]
        return Command(
            self.block.intent,
            deepcopy(self.block.fixed) | implied | slots,
            start=min(start for start, _ in spans),
            end=max(end for _, end in spans),
            response=self.block.response,
            metadata=deepcopy(self.block.metadata),
            captures=captures,
            sentence=self.sentence,
        )

    def _entity(self, fill: Fill) -> Entity:
        step = fill.step
        assert step.slot is not None
        start, end = self.heard.offsets(step.first, step.last)
        text = self.heard.text[start:end]
        best = fill.options[0]
        restored = step.meant if step.slips else text
        if best.entry or step.kind is Kind.FREE_TEXT:
            restored = best.value
        score = exp(-sum(slip.cost for slip in step.slips) / (10 * (step.last - step.first)))
        match = fill.candidates[0] if fill.candidates and not fill.fault else None
        value = None if fill.fault == "bad_value" else best.value
        return Entity(start, end, text, step.slot.name, score, restored, match, fill.candidates, value)


def reading_of(parse: Parse, heard: Utterance, span: range, around: Surroundings) -> Reading | None:
    """Return None if the parse's block does not hold for this request."""
    block = parse.template.block
    if block.keywords and block.keywords.isdisjoint(heard.text.casefold().rstrip("。.!！?？").split()):
        return None
    steps = [step for step in parse.steps if step.slot]
    said = {step.slot.name.casefold(): _first_value(step) for step in steps if step.slot and step.kind not in _REASONS}
    fills = [_name(step, heard, said, block, around) if step.mentions else _other(step) for step in steps]
    context = dict(around.context)
    for fill in fills:
        entry = fill.options[0].entry
        context |= {key.casefold(): value for key, value in (fill.step.context or {}).items()}
        context |= dict(entry.context) if entry else {}
    holds = block.conditions.allow(context) or any(fill.fault for fill in fills)
    if not (holds and block.conditions.allow(around.context)):
        return None
    reading = Reading(heard, parse, fills, context, span)
    unexplained = tuple(step for step in parse.steps if step.kind in UNEXPLAINED)
    if unexplained:
        reason = next(reason for kind, reason in _REASONS.items() if any(step.kind is kind for step in unexplained))
        return replace(reading, fault=reason, doubted=unexplained, is_gated=_is_gated(reading, unexplained))
    for fill in fills:
        if fill.fault:
            return replace(reading, fault=fill.fault, doubted=() if fill.fault == "ambiguous_name" else (fill.step,))
    if block.conditions.unmet(context):
        return replace(reading, fault="needs_context", is_gated=_is_gated(reading, ()))
    return reading


def is_listed(parse: Parse, heard: Utterance, span: range) -> bool:
    """Return whether the clause is a template's sentence to the letter, as hassil would match it."""
    steps = parse.steps
    if sum(step.last - step.first for step in steps if step.meant) != len(span):
        return False
    if any(step.slips or step.is_reworded or step.kind is Kind.OMITTED for step in steps):
        return False
    if any(step.mentions and step.mentions[0].cost for step in steps):
        return False
    inner = (range(step.first + (step is steps[0]), step.last) for step in steps if step.kind is not Kind.FREE_TEXT)
    return all(heard.pauses.isdisjoint(positions) for positions in inner)


def hassil_rank(parse: Parse) -> tuple[Any, ...]:
    """Order the templates that match one sentence as Home Assistant has hassil do."""
    free = [step for step in parse.steps if step.kind in (Kind.FREE_TEXT, Kind.TYPED)]
    listed = (step for step in parse.steps if step.kind in (Kind.NAME, Kind.VALUE))
    preferred = [step for step in listed if step.slot and step.slot.name == PREFERRED_SLOT]
    return (
        -parse.template.block.precedence,
        -sum(step.last - step.first for step in preferred),
        len(free),
        -sum(len(step.meant.strip()) for step in parse.steps if step.kind is Kind.WORD),
        sum(step.last - step.first for step in free),
        parse.template.block.intent,
        parse.template.number,
    )


def _is_gated(reading: Reading, unexplained: Sequence[Step]) -> bool:
    """Return whether the context rules out a reading's block of templates.

    A missing room can be asked for, and an unknown name may have any context. Other conditions close a block.
    """
    if any(step.kind is Kind.UNKNOWN_NAME for step in unexplained):
        return False
    return any(not condition.slot for condition in reading.block.conditions.unmet(reading.context))


def _first_value(step: Step) -> Any:
    return step.mentions[0].spelling.entry.name if step.mentions else step.readings[0]


def _other(step: Step) -> Fill:
    options = [Option(value) for value in step.readings]
    return Fill(step, options, [], "bad_value" if len(options) > 1 else _REASONS.get(step.kind))


def _name(step: Step, heard: Utterance, said: Mapping[str, Any], block: Block, around: Surroundings) -> Fill:
    """Settle which entry is meant: by the request's other slots, then by the context, then by sound and weight."""
    mentions = [each for each in step.mentions if not _contradicts(each, heard, said, around.tables)]
    is_unknown = not mentions or _may_be_another_name(step, heard, around.ear)
    mentions = mentions or list(step.mentions)
    is_open = len({_identity(each.spelling.entry) for each in mentions}) > 1
    for known in (said, around.context):
        best = mentions[0].cost
        agreeing = [each for each in mentions if each.cost == best and _agrees(each.spelling.entry, known)]
        mentions = agreeing or mentions
    weights: dict[object, tuple[Entry, float]] = {}
    for mention in mentions:
        entry = mention.spelling.entry
        weights.setdefault(_identity(entry), (entry, exp(-NAME_SHARPNESS * mention.cost) * max(entry.weight, 1e-3)))
    total = sum(weight for _, weight in weights.values())
    columns = around.slots_by_intent.get(block.intent, set()) - set(said) if is_open else set()
    options = [
        Option(entry.name, entry, weight / total, {key: value for key, value in entry.context if key in columns})
        for entry, weight in sorted(weights.values(), key=lambda each: -each[1])
    ]
    candidates = [Match(each.value, each.entry and each.entry.id, each.share) for each in options[:DEFAULT_TOP]]
    if is_unknown:
        return Fill(step, options[:1], candidates, "unknown_name")
    if options[0].share < CLEAR_SHARE:
        return Fill(step, options[:MOST_NAMESAKES], candidates, "ambiguous_name")
    return Fill(step, options[:1], candidates)


def _identity(entry: Entry) -> object:
    return entry.id or (entry.name, entry.context)


def _agrees(entry: Entry, known: Mapping[str, Any]) -> bool:
    return any(key in known and folded(known[key]) == folded(value) for key, value in entry.context)


def _contradicts(mention: Mention, heard: Utterance, said: Mapping[str, Any], tables: Sequence[NameTable]) -> bool:
    """Return whether the request puts an entry where it is not, as 卧室的台灯 does the kitchen's only lamp."""
    entry = mention.spelling.entry
    own = dict(entry.context)
    if mention.is_part or heard.seams:
        for table in tables:
            own = table.labels_inside(mention.spelling) | own
    own.pop(folded(entry.label), None)
    return any(key in said and folded(said[key]) != folded(value) for key, value in own.items())


def _may_be_another_name(step: Step, heard: Utterance, ear: Ear) -> bool:
    """Return whether a name that only sounds near may be another that is not listed, as 书房 beside 厨房."""
    for slip in step.slips:
        if not is_near(slip.cost) or ear.share_a_reading(heard.said[slip.position], slip.meant):
            continue
        if is_noun(heard.words[slip.position]):
            return True
        size = step.last - step.first
        if size == 1 or (size < DISTINCT_NAME and not ear.is_accent(heard.said[slip.position], slip.meant)):
            return True
    return False
