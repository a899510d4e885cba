"""A bare answer, such as 八点, as the slot that the assistant asked for."""

from dataclasses import replace
from typing import Any

from tongyin.assistant.logged.commands import CommandReader
from tongyin.assistant.logged.utterance import Utterance
from tongyin.names.entries import DEFAULT_THRESHOLD, DEFAULT_TOP
from tongyin.names.matcher import lookup_of
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Command, Interpretation

SURE = 0.9  # from this confidence on, a text is a request of its own and no answer
LEAST_CHANCE = 0.5
LONGEST_ANSWER = 40  # units
TYPED, UNCHECKED = 0.97, 0.5  # the confidence in a value of the slot's kind, and in words that nothing vouches for


def as_answer(reader: CommandReader, result: Interpretation, slot: str) -> Interpretation:
    """`result` is the text read as a request, which stands if the text is no such answer."""
    heard = Utterance.of(result.text, reader.typing.language)
    if not 0 < len(heard) <= LONGEST_ANSWER:
        return result
    found = _typed(reader, heard, slot) or _listed(reader, heard, slot)
    is_request = bool(result.commands) and (result.confidence or 0) >= (SURE if found else LEAST_CHANCE)
    if found and is_request:  # unless the answer is all of it
        is_request = not heard.is_filler[
            [at for at in range(len(heard)) if at not in heard.units_in(found[0].start, found[0].end)]
        ].all()
    if not found and slot not in reader.typing.kinds and not heard.refusals():
        found = _entity(heard, *_core(heard), slot), UNCHECKED
    if not found or is_request:
        return result
    entity, confidence = found
    owners = [intent for intent in result.scores if slot in reader.schema.slots.get(intent, [slot])]
    command = Command(owners[0], {slot: entity.value}, *heard.offsets(0, len(heard)))
    scores = {intent: result.scores[intent] + 1e-9 if intent in owners else 0.0 for intent in (*owners, *result.scores)}
    scores = {intent: score / sum(scores.values()) for intent, score in scores.items()}
    return replace(
        result, label=command.label, score=scores[command.label], scores=scores, entities=[entity], reason=None,
        commands=[command] * (len(owners) == 1), confidence=confidence, in_scope=max(result.in_scope or 0, confidence),
    )  # fmt: skip


def _core(heard: Utterance) -> tuple[int, int]:
    """Less the courtesies at either end."""
    kept = [at for at in range(len(heard)) if not heard.is_courtesy[at]] or [0, len(heard) - 1]
    return kept[0], kept[-1] + 1


def _entity(heard: Utterance, first: int, last: int, slot: str, value: Any = None) -> Entity:
    text = heard.written(first, last)
    return Entity(*heard.offsets(first, last), text, slot, 1.0, text, value=text if value is None else value)


def _typed(reader: CommandReader, heard: Utterance, slot: str) -> tuple[Entity, float] | None:
    """The longest stretch of the slot's kind that has only fillers beside it."""
    firsts = [at for at in range(len(heard)) if heard.is_filler[:at].all()]
    lasts = [at for at in range(1, len(heard) + 1) if heard.is_filler[at:].all()]
    for first, last in sorted(((a, b) for a in firsts for b in lasts if a < b), key=lambda each: each[0] - each[1]):
        if (value := reader.typing.value(slot, heard.written(first, last))) is not None:
            return _entity(heard, first, last, slot, value), TYPED
    return None


def _listed(reader: CommandReader, heard: Utterance, slot: str) -> tuple[Entity, float] | None:
    if heard.refusals():
        return None
    entity = _entity(heard, *_core(heard), slot)
    found = lookup_of(entity.text, reader.names.as_name(entity.text, slot), DEFAULT_TOP, DEFAULT_THRESHOLD)
    if found.match is None:
        return None
    name = found.match.name
    return replace(entity, restored=name, value=name, match=found.match, candidates=found.candidates), found.match.score
