"""From what a network made of a request to its commands.

It follows the rule of the templates as far as a network can: words that belong to no slot, and that the logs have not
shown with the intent and in that order, make the reading a suggestion.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from math import exp, log
from typing import Any, NamedTuple

from tongyin.assistant.confidence import Features, chance, fitted_weights
from tongyin.assistant.outcomes import MOST_COMMANDS
from tongyin.assistant.schema import NETWORK_WEIGHTS, Schema
from tongyin.assistant.shown_words import (
    Words,
    harmless_units,
    opening_negations,
    sound_of,
    unshown,
    unshown_neighbours,
    withdrawal,
)
from tongyin.assistant.utterance import Utterance, said_form
from tongyin.assistant.values import readings_of
from tongyin.assistant.wording import Role, Wording, wording_for
from tongyin.defaults import IN_SCOPE, NO_INTENT, is_out_of_scope
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Command, Interpretation, LearntCommand, NetworkReading, Reason, Unexplained

FOREIGN = 0.02  # an `in_scope` below this gives no command, though every word was shown
# For each command. On dev data, it makes suggestions of half of the wrong ones, and hardly lowers the score.
LEAST_CHANCE = 0.3
MOST_DOUBT = 7.0  # nats
MOST_UNITS = 1000
BESIDE_COMMANDS = NO_INTENT  # stands for the clauses that ask for nothing, beside one that does


class Judged(NamedTuple):
    """A clause's command, or None, with what keeps it from being carried out."""

    command: Command | None
    fault: Reason | None = None
    unexplained: Collection[int] = ()  # units


class Request(NamedTuple):
    """What is known of a whole request while its clauses are judged."""

    heard: Utterance
    found: Words
    intents: list[str]
    entities: list[Entity]


@dataclass(frozen=True)
class NetworkReader:
    schema: Schema = field(default_factory=Schema)
    language: str = "cmn"

    @cached_property
    def wording(self) -> Wording:
        return wording_for(self.language, self.schema.templates)

    def interpret(self, reading: NetworkReading, now: datetime | None) -> Interpretation:
        result = self.by_the_words(reading, now)
        weights = fitted_weights() | self.schema.weights.get(NETWORK_WEIGHTS, {})
        confidence = chance(weights, self.features(reading, result))
        if result.commands and confidence < LEAST_CHANCE ** len(result.commands):
            result = replace(result, commands=[], suggestions=result.commands, reason="unexplained")
            confidence = chance(weights, self.features(reading, result))
        return replace(result, confidence=confidence)

    def features(self, reading: NetworkReading, result: Interpretation) -> Features:
        """Describe a network's answer for the calibrator."""
        doubt = reading.doubt + sum(_doubt(each.score) for each in reading.learnt_commands())
        if result.commands:
            return {
                "network": 1,
                "network_log_odds": _log_odds(exp(-doubt)),
                "network_unfamiliar": _doubt(result.in_scope) * (len(result.commands) == 1),
                "network_name_doubt": sum(map(_doubt_of_name, result.entities)),
                "network_respelt": sum(each.restored != each.text for each in result.entities),
                "network_new_values": sum(map(self._is_new, result.entities)) if self._values else 0,
                "network_slots": log(1 + sum(len(each.slots) for each in result.commands)),
                "network_repeated_slots": any(
                    isinstance(v, list) for each in result.commands for v in each.slots.values()
                ),
            }
        has_no_intent = is_out_of_scope(reading.label)
        return {
            "network_no_command": 1,
            "network_no_intent": has_no_intent * _log_odds(reading.score),
            "network_no_command_but_an_intent": not has_no_intent and result.reason != "negated",
            "network_no_command_and_unfamiliar": _doubt(result.in_scope) * (not has_no_intent),
        }

    def _is_new(self, entity: Entity) -> bool:
        """Return whether nothing vouches for a value: neither a list, nor its slot's type, nor the logs."""
        if entity.match or entity.label in self.schema.kinds:
            return False
        return sound_of(said_form(entity.restored), self.language) not in self._values

    def connectors(self, reading: NetworkReading) -> list[int]:
        """Return the offsets at which a word such as 然后 parts two requests. An older network cannot find them."""
        heard = Utterance.of(reading.text, self.language)
        words = self.wording.find(heard)[Role.CONNECTORS] if len(heard) <= MOST_UNITS else []
        starts = {heard.starts[word.first] for word in words if word.first and word.first + 1 < word.last < len(heard)}
        return sorted(starts)[:MOST_COMMANDS]

    def typed(self, entity: Entity, now: datetime) -> Entity:
        """Give an entity its value. Words that are not of their slot's kind, or leave it open, have none."""
        kind = self.schema.kinds.get(entity.label)
        if kind is None or entity.match:
            return replace(entity, value=entity.restored)
        readings = readings_of(entity.restored, kind, now, self.language)
        is_clear = len(readings) == 1 or (readings and kind == "time")  # a time of day is given as it was said
        return replace(entity, value=readings[0] if is_clear else None)

    def by_the_words(self, reading: NetworkReading, now: datetime | None) -> Interpretation:
        """Decide on a request before the calibrator has a say."""
        now = now or datetime.now().replace(microsecond=0)
        entities = [self.typed(entity, now) for entity in reading.entities]
        result = Interpretation(reading.text, reading.label, reading.score, reading.scores, entities, reading.in_scope)
        heard = Utterance.of(reading.text, self.language)
        learnt = reading.learnt_commands()
        if len(heard) > MOST_UNITS or len(learnt) > MOST_COMMANDS:
            return replace(result, reason="too_long")
        if not len(heard) or all(is_out_of_scope(each.label) for each in learnt):
            return replace(result, reason="out_of_scope")
        request = Request(
            heard=heard,
            found=self.wording.find(heard),
            intents=[each.label for each in learnt if not is_out_of_scope(each.label)],
            entities=entities,
        )
        clauses = [self._judged(each, request) for each in learnt]
        wanted = [each for each in clauses if each.fault != "negated"]
        commands = [each.command for each in wanted if each.command]
        negated = [each.command for each in clauses if each.command and each.fault == "negated"]
        if not (commands or negated):
            return replace(result, reason="out_of_scope")
        if not commands or any(_may_overlap(one, other) for one in negated for other in commands):
            return replace(result, reason="negated")
        fault = next((each.fault for each in wanted if each.fault), None)
        in_scope = 1.0 if reading.in_scope is None or len(learnt) > 1 else reading.in_scope
        if in_scope < (FOREIGN if self.schema.words and not fault else IN_SCOPE):
            return replace(result, reason="out_of_scope")
        if fault is None:
            return replace(result, commands=commands)
        stretches = (stretch for each in wanted for stretch in _stretches(each.unexplained))
        spans = (heard.offsets(stretch.start, stretch.stop) for stretch in stretches)
        return replace(
            result,
            reason=fault,
            unexplained=[Unexplained(start, end, reading.text[start:end]) for start, end in spans],
            suggestions=[each.command for each in wanted if each.command and each.fault != "bad_value"],
        )

    def _judged(self, learnt: LearntCommand, request: Request) -> Judged:
        heard = request.heard
        clause = heard.units_in(learnt.start, learnt.end)
        if not clause:
            return Judged(None)
        is_aside = is_out_of_scope(learnt.label)
        slots = () if is_aside else self.schema.slots.get(learnt.label)
        inside = (each for each in request.entities if learnt.start <= each.start < learnt.end)
        entities = [each for each in inside if slots is None or each.label in slots]
        harmless = harmless_units(request.found, clause)
        if not entities and len(clause) < len(heard) and harmless.issuperset(clause):
            return Judged(None)
        command = None if is_aside else self._command(learnt, entities, request, clause)
        places = [heard.units_in(each.start, each.end) for each in entities]
        listed = {unit for each, place in zip(entities, places, strict=True) if each.match for unit in place}
        if command and self._is_negated(learnt.label, request, clause, listed):
            return Judged(command, "negated")
        in_slots = {unit for place in places for unit in place}
        # A clause with no intent may have the words of any intent of the request.
        intents = request.intents if is_aside else [learnt.label]
        unexplained = self._left_over(intents, request, clause, harmless, in_slots)
        if self.schema.neighbours:
            unexplained |= unshown_neighbours(heard, clause, harmless | in_slots, self._neighbours)
        for entity, place in zip(entities, places, strict=True):
            if self._is_new(entity):
                unexplained.update(_doubtful_part(place, clause, harmless, request))
        if unexplained:
            return Judged(command, "unexplained", unexplained)
        vague = [place for each, place in zip(entities, places, strict=True) if each.value is None]
        if vague:
            return Judged(command, "bad_value", {unit for place in vague for unit in place})
        return Judged(command)

    def _is_negated(self, intent: str, request: Request, clause: range, listed: set[int]) -> bool:
        """A negation does not count inside a listed name or a longer word, or where the intent is usually put so."""
        heard = request.heard
        negation = next((word for word in opening_negations(request.found, clause) if word.first not in listed), None)
        if negation is None:
            return False
        is_whole = negation.last in heard.word_edges or negation.last - negation.first > 1
        return is_whole and heard.said[negation.first : negation.last] not in self.schema.cues.get(intent, ())

    def _left_over(
        self, intents: Sequence[str], request: Request, clause: range, harmless: set[int], in_slots: set[int]
    ) -> set[int]:
        heard = request.heard
        if self.schema.words:
            sounds = frozenset().union(*(self._sounds.get(each, ()) for each in (*intents, BESIDE_COMMANDS)))
            return unshown(heard, clause, harmless, in_slots, sounds)
        # An older model has no list of its logs' words, so only negations and repairs can be told.
        usual = {word for intent in intents for word in self.schema.cues.get(intent, ())}
        for word in (*request.found[Role.NEGATIONS], *request.found[Role.REPAIRS]):
            is_free = word.first in clause and word.first not in in_slots
            is_whole = heard.word_edges.issuperset((word.first, word.last))
            if is_free and is_whole and heard.said[word.first : word.last] not in usual:
                return set(range(word.first, word.last))
        return set()

    @cached_property
    def _sounds(self) -> dict[str, frozenset[str]]:
        return {intent: frozenset(sounds) for intent, sounds in self.schema.words.items()}

    @cached_property
    def _neighbours(self) -> frozenset[str]:
        return frozenset(self.schema.neighbours)

    @cached_property
    def _values(self) -> frozenset[str]:
        return frozenset(self.schema.values)

    def _command(self, learnt: LearntCommand, entities: list[Entity], request: Request, clause: range) -> Command:
        values: dict[str, list[Any]] = {}
        allowed = self.schema.slots.get(learnt.label)
        implied = (slot for slot in learnt.implied if allowed is None or slot.label in allowed)
        for label, value in (*((each.label, each.value) for each in entities), *implied):
            if value not in values.setdefault(label, []):
                values[label].append(value)
        slots = {label: own[0] if len(own) == 1 else own for label, own in values.items()}
        connectors = request.found[Role.CONNECTORS]
        opening = (word.last for word in connectors if word.first == clause.start and word.last in clause)
        start, end = request.heard.offsets(max(opening, default=clause.start), clause.stop)
        return Command(learnt.label, slots, min([start, *(each.start for each in entities)]), end)


def _doubtful_part(free_text: range, clause: range, harmless: set[int], request: Request) -> range:
    """Return the part of a new value that may be something else, since any words can be a title.

    As in a template, free text does not run across a pause, and beside another command some words must ask for it.
    """
    is_bare = len(clause) < len(request.heard) and harmless.union(free_text).issuperset(clause)
    if is_bare or not request.heard.is_unbroken(free_text.start, free_text.stop):
        return free_text
    return withdrawal(request.heard, request.found, free_text)


def _stretches(units: Collection[int]) -> list[range]:
    """Join the units that are neighbours."""
    starts = sorted(unit for unit in units if unit - 1 not in units)
    stops = sorted(unit + 1 for unit in units if unit + 1 not in units)
    return list(map(range, starts, stops))


def _may_overlap(negated: Command, other: Command) -> bool:
    shared = negated.slots.keys() & other.slots.keys()
    return negated.label == other.label and all(negated.slots[slot] == other.slots[slot] for slot in shared)


def _doubt_of_name(entity: Entity) -> float:
    """A name that matches no entry is doubted as far as it may be one of its candidates after all."""
    if entity.match:
        return _doubt(entity.match.score)
    return _doubt(max(1 - sum(each.score for each in entity.candidates), 0))


def _doubt(probability: float | None) -> float:
    return 0.0 if probability is None else min(-log(max(probability, 1e-9)), MOST_DOUBT)


def _log_odds(probability: float) -> float:
    return _doubt(1 - probability) - _doubt(probability)
