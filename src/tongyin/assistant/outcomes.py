"""The decision on a request: its commands, or the reason for giving none, as the result that a caller gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import prod

from tongyin.assistant.confidence import chance, chance_of_command, fitted_weights, refusal_features
from tongyin.assistant.readings import Reading
from tongyin.assistant.sequences import may_overlap
from tongyin.assistant.suggesting import explained_share
from tongyin.defaults import NO_INTENT
from tongyin.tasks.nlu import Interpretation, Reason

MOST_COMMANDS = 12
LEAST_CHANCE = 0.5  # below this, a misheard sentence was more likely something else


@dataclass(frozen=True)
class Outcome:
    """The decision on a request.

    With no `reason`, the readings are commands. With one, they describe the request, and may be suggested.
    """

    readings: Sequence[Reading] = ()
    reason: Reason | None = None
    rejected: Sequence[Reading] = field(default=())  # those that account for every unit, but are too unlikely

    @property
    def explained_share(self) -> float:
        return explained_share(self.readings[0]) if self.readings else 0.0

    @property
    def confidence(self) -> float:
        if self.reason:
            return chance(fitted_weights(), refusal_features(self.reason, self.explained_share))
        return prod(map(chance_of_command, self.readings))

    def result(self, text: str, intents: Sequence[str]) -> Interpretation:
        readings = self.readings
        confidence = self.confidence
        label = readings[0].block.intent if readings else NO_INTENT
        result = Interpretation(
            text,
            label,
            score=1.0,
            scores={label: 1.0} | {intent: 0.0 for intent in intents if intent != label},
            entities=[],
            in_scope=self.explained_share if self.reason else max(confidence, LEAST_CHANCE),
            confidence=confidence,
            reason=self.reason,
        )
        if self.reason is None:
            entities = dict.fromkeys(entity for reading in readings for entity in reading.entities())
            return replace(result, entities=list(entities), commands=[reading.command for reading in readings])
        if not readings:
            return result
        suggested = [reading for reading in readings if self.reason != "negated" and _may_be_suggested(reading)]
        return replace(
            result,
            entities=readings[0].entities(),
            unexplained=[] if self.reason == "negated" else readings[0].unexplained(),
            suggestions=[command for reading in suggested for command in reading.alternatives()],
        )


def decide(readings: Sequence[Reading]) -> Outcome:
    """Decide on the clauses of a request that is accounted for. One doubt about any of them stops them all."""
    if len(readings) > MOST_COMMANDS:
        return Outcome(reason="too_long")
    negated = [reading for reading in readings if reading.is_negated]
    wanted = [reading for reading in readings if not reading.is_negated]
    if not wanted or any(may_overlap(one, other) for one in negated for other in wanted):
        return Outcome(negated, "negated")
    for reading in wanted:
        if reading.fault:
            return Outcome([reading], reading.fault)
    for reading in wanted:
        if not reading.is_listed and chance_of_command(reading) < LEAST_CHANCE:
            misheard = tuple(step for step in reading.steps if step.slips)
            return Outcome([replace(reading, doubted=misheard)], "unexplained", rejected=wanted)
    return Outcome(wanted)


def decide_loosely(readings: Sequence[Reading]) -> Outcome:
    if not readings:
        return Outcome(reason="out_of_scope")
    return Outcome(readings, "negated" if readings[0].is_negated else readings[0].fault)


def _may_be_suggested(reading: Reading) -> bool:
    """Return whether a reading may be offered as a suggestion.

    No slot of a suggestion holds words where its type is expected.
    """
    lacks_value = any(fill.fault == "bad_value" and len(fill.options) == 1 for fill in reading.fills)
    return not (lacks_value or reading.is_gated or reading.is_negated)
