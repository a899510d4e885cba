"""A bare answer, such as 八点, as the slot that an assistant from logs asked for."""

from dataclasses import replace
from datetime import datetime

from tongyin.assistant.network_reader import NetworkReader
from tongyin.assistant.shown_words import opening_negations
from tongyin.assistant.utterance import Utterance
from tongyin.assistant.wording import Role
from tongyin.defaults import is_out_of_scope
from tongyin.names.matcher import Matcher
from tongyin.tasks.ner import Entity, with_candidates
from tongyin.tasks.nlu import Command, Interpretation

LONGEST_ANSWER = 40  # units
TYPED = 0.97  # the confidence in a value of the slot's kind
UNCHECKED = 0.5  # and in words that nothing vouches for


def as_answer(
    reader: NetworkReader, result: Interpretation, slot: str, names: Matcher | None, now: datetime | None
) -> Interpretation:
    """`result` is the text read as a request, which stands if the text is no such answer."""
    entity = _bare_entity(reader, result.text, slot)
    if entity is None:
        return result
    entity = reader.typed(entity, now or datetime.now().replace(microsecond=0))
    confidence = TYPED if slot in reader.schema.kinds else UNCHECKED
    if names and slot not in reader.schema.kinds:
        listed = with_candidates(entity, names)
        if listed.match:
            entity = replace(listed, value=listed.restored)
            confidence = listed.match.score
    if entity.value is None or (confidence == UNCHECKED and result.commands):
        return result
    intents = (intent for intent in result.scores if not is_out_of_scope(intent))
    owners = [intent for intent in intents if slot in reader.schema.slots.get(intent, [slot])]
    total = sum(result.scores[intent] + 1e-9 for intent in owners)
    scores = {intent: (result.scores[intent] + 1e-9) / total for intent in owners}
    scores |= {intent: 0.0 for intent in result.scores if intent not in owners}
    if not owners:
        return result
    # The answer names no intent, unless only one can take it.
    commands = [Command(owners[0], {slot: entity.value}, entity.start, entity.end)] if len(owners) == 1 else []
    in_scope = max(result.in_scope or 0, confidence)
    return Interpretation(result.text, owners[0], scores[owners[0]], scores, [entity], in_scope, commands, confidence)


def _bare_entity(reader: NetworkReader, text: str, slot: str) -> Entity | None:
    """Return the text less the harmless words at either end, unless it is negated."""
    heard = Utterance.of(text, reader.language)
    if not 0 < len(heard) <= LONGEST_ANSWER:
        return None
    found = reader.wording.find(heard)
    if opening_negations(found, range(len(heard))):
        return None
    first = 0
    for word in sorted(word for role in (Role.COURTESIES, Role.OPENERS, Role.ANSWER_WORDS) for word in found[role]):
        if word.first == first and word.last < len(heard) and word.last in heard.word_edges:
            first = word.last
    last = len(heard)
    for word in sorted((word for role in (Role.COURTESIES, Role.CLOSERS) for word in found[role]), reverse=True):
        if word.last == last and word.first > first and word.first in heard.word_edges:
            last = word.first
    words = heard.written(first, last)
    return Entity(*heard.offsets(first, last), words, slot, 1.0, words)
