"""What one clause asks for, with the evidence for it: by the templates, or by the network alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import log
from typing import Any

from tongyin.assistant.logged.phrasing import Marks, Phrasing, marks_of
from tongyin.assistant.logged.utterance import Utterance
from tongyin.assistant.values import parse_value
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Interpretation
from tongyin.text.normalising import NUMERALS
from tongyin.text.spans import Span

MOST_DOUBT = 7.0

Features = dict[str, float]


@dataclass(frozen=True)
class Analysis:
    """`is_refused` if the speaker does not want it done. `by` names the weights that judge its `features`."""

    heard: Utterance
    by: str
    intent: str
    entities: list[Entity]
    fixed: dict[str, Any]
    features: Features
    is_refused: bool = False
    is_listed: bool = False  # whether it is a template's sentence, to the letter
    skipped: frozenset[int] = frozenset()
    scores: dict[str, float] = field(default_factory=dict)
    marks: Marks = field(default_factory=list)  # of an analysis by the network, for `Phrasing`

    @property
    def slots(self) -> dict[str, Any]:
        """A slot that is filled twice, with different values, has the list of them."""
        values: dict[str, list[Any]] = {}
        for entity in self.entities:
            if entity.value not in (own := values.setdefault(entity.label, [])):
                own.append(entity.value)
        return self.fixed | {slot: own[0] if len(own) == 1 else own for slot, own in values.items()}


@dataclass(frozen=True)
class Typing:
    kinds: Mapping[str, str]
    language: str
    now: datetime | None

    def value(self, slot: str, words: str) -> Any:
        """None if the slot has no kind, or the words are not of it."""
        kind = self.kinds.get(slot)
        return parse_value(words, kind, now=self.now, language=self.language) if kind else None

    def typed(self, entity: Entity) -> Entity:
        value = None if entity.match else self.value(entity.label, entity.restored)
        return replace(entity, value=entity.restored if value is None else value)


def by_network(
    heard: Utterance,
    network: Interpretation,
    typing: Typing,
    slots: Sequence[str] | None,
    cues: Sequence[str],
    phrasing: Phrasing | None,
) -> Analysis:
    """`slots` are the intent's own, if they are known, and `cues` are those of `cues_in` that its examples have."""
    entities = [typing.typed(entity) for entity in network.entities if slots is None or entity.label in slots]
    inside = {unit for entity in entities for unit in heard.units_in(entity.start, entity.end)}
    # A slot that was tagged with little certainty may have swallowed the 别 before it.
    spans = ((entity, heard.units_in(entity.start, entity.end)) for entity in entities)
    named = {unit for entity, span in spans if entity.match or not heard.is_filler[: span.start].all() for unit in span}
    refusals = (heard.said[each.start : each.stop] for each in heard.refusals() if not named.issuperset(each))
    is_refused = any(word not in cues for word in refusals)
    to_type = [entity for entity in entities if entity.label in typing.kinds and not entity.match]
    labels = [entity.label for entity in entities]
    marks = marks_of(heard, (Span(entity.start, entity.end, entity.label) for entity in entities))
    features = {
        "intent_doubt": _doubt(network.score),
        "unfamiliar": _doubt(network.in_scope),
        "slot_doubt": sum(_doubt(entity.score) for entity in entities),
        "slots": len(entities),
        "sureness": _doubt(1 - min([network.score, *(entity.score for entity in entities)])),
        "odd_wording": log(1 + phrasing.cost_of_wording(marks)) if phrasing else 0,
        "foreign_slots": len(network.entities) - len(entities),
        "repeated_slots": len(labels) - len(set(labels)),
        "name_doubt": sum(_doubt(e.candidates[0].score) for e in entities if e.match or len(e.candidates) > 1),
        "respelt": sum(entity.restored != entity.text for entity in entities),
        "untyped": sum(typing.value(each.label, each.restored) is None for each in to_type),
        "overlooked_turn": any(heard.said[each.start : each.stop] not in cues for each in heard.turns()),
        "stray_numerals": bool(typing.kinds) and any(
            unit in NUMERALS and at not in inside and not heard.is_filler[at] for at, unit in enumerate(heard.said)
        ),
    }  # fmt: skip
    return Analysis(
        heard, "network", network.label, entities, {}, features, is_refused, scores=network.scores, marks=marks
    )


def cues_in(heard: Utterance) -> set[str]:
    """The words that turn a request into another, unless its intent is usually put so."""
    return {heard.said[each.start : each.stop] for each in (*heard.refusals(), *heard.turns())}


def _doubt(chance: float | None) -> float:
    return 0.0 if chance is None else min(-log(chance + 1e-9), MOST_DOUBT)
