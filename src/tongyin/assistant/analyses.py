"""What one clause asks for, with the evidence for it: by the templates, or by the network alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import exp, log
from typing import Any

import numpy as np

from tongyin.assistant.grammar import Names, Range, Wildcard
from tongyin.assistant.parsing import ALIKE, EXACT, FREE, NEAR, SKIPPED, Chart, Fill, Parse
from tongyin.assistant.phrasing import Marks, Phrasing, marks_of
from tongyin.assistant.sound_costs import NEVER, SKIP_FILLER
from tongyin.assistant.utterance import DIRECTIONS, Utterance
from tongyin.assistant.values import parse_value
from tongyin.names.entries import DEFAULT_THRESHOLD, DEFAULT_TOP, Entry, Match, fitting_context
from tongyin.names.scoring import identity
from tongyin.phonetics.words import parts_of_speech
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Interpretation
from tongyin.text.normalising import NUMERALS
from tongyin.text.spans import Span

TRACED, WITHIN = 10, 8.0  # the most templates whose slots are read, and how far behind the best they may be
MOST_DOUBT = 7.0  # the most that the network's margin of an intent counts
MOVED = 2.5  # is given back for a skipped unit that the template has in another place
UNTAGGED = 1.5  # for each unit of free text in which the network sees no slot
EACH_SLOT, SLOT_OF_FILLERS = 0.02, 3.0  # the second is for such as the floor 一 in 一下
NAME_SHARPNESS = 2.5
OTHER_TAG = 3.0  # for an unlisted name that the network does not see in that slot
OVERLOOKED_TURN = 4.0
MOST_FREE = 4  # units of free text that count against an analysis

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


def by_templates(chart: Chart, network: Interpretation, typing: Typing) -> Analysis | None:
    """The network has the more say, the worse the templates fit."""
    templates, heard = chart.parser.grammar.templates, chart.heard
    if not len(heard) or chart.costs.min() > NEVER / 2:
        return None
    doubts = {intent: min(-log(score + 1e-9), MOST_DOUBT) for intent, score in network.scores.items()}
    trust = min(0.002 + max(float(chart.costs.min()), 0) / 3, 1)
    totals = chart.costs + trust * np.array([doubts.get(each.intent, MOST_DOUBT) for each in templates])
    chosen = dict.fromkeys([*np.argsort(totals, kind="stable")[:TRACED].tolist(), int(chart.costs.argmin())])
    parses = [chart.parse(at) for at in chosen if totals[at] < totals.min() + WITHIN]
    tagged = {unit: entity.label for entity in network.entities for unit in heard.units_in(entity.start, entity.end)}
    ranked = []
    for parse in filter(_is_sound, parses):
        moved, is_listed = _moved(parse, chart), _is_listed(parse, chart)
        untagged = _untagged(parse, tagged)
        total = parse.cost + trust * doubts.get(parse.template.intent, MOST_DOUBT)
        total += sum(SLOT_OF_FILLERS if heard.is_filler[f.first : f.last].all() else EACH_SLOT for f in parse.fills)
        unlisted = (fill for fill in parse.fills if isinstance(fill.source, Names) and not fill.entries)
        total += OTHER_TAG * sum(tagged.get(fill.first) != fill.slot for fill in unlisted)
        total += OVERLOOKED_TURN * _overlooks_turn(parse, chart)
        ranked.append((total - MOVED * len(moved) + UNTAGGED * untagged * (not is_listed), is_listed, parse, moved))
    if not ranked:
        return None
    # A listed sentence always works, unless it takes free text to make it one and another analysis needs none.
    ranked.sort(key=lambda each: (not each[1] or FREE in each[2].states, each[0]))
    total, is_listed, parse, moved = ranked[0]
    entities = _entities(parse, heard, typing)
    rivals = (each[0] for each in ranked if _answer(each[2]) != _answer(parse))
    skipped = [at for at, state in enumerate(parse.states) if state == SKIPPED and chart.skips[at] > SKIP_FILLER]
    refusals = [each for each in heard.refusals() if _stands(each, parse, heard)]
    unexplained = [at for at in skipped if at not in moved and not any(at in each for each in refusals)]
    features = _evidence(parse, heard, unexplained) | {
        "listed": is_listed and FREE not in parse.states,
        "moved": len(moved),
        "overlooked_turn": _overlooks_turn(parse, chart),
        "guessed_direction": not skipped and not set(DIRECTIONS).isdisjoint(parse.unheard),  # as 客厅的灯 would be
        "nested_name": any(
            _could_be_shorter(fill, chart.parser.characters(parse.template.items)) for fill in parse.fills
        ),
        "rival": exp(min(total - min(rivals, default=total + WITHIN), 0)),
        "intent_doubt": doubts.get(parse.template.intent, MOST_DOUBT) * (not is_listed),
        "unfamiliar": _doubt(network.in_scope) * (not is_listed),
        "untagged": min(_untagged(parse, tagged), MOST_FREE),
        "listed_with_free_text": is_listed and FREE in parse.states,
        "name_doubt": sum(_doubt(entity.candidates[0].score) for entity in entities if entity.candidates),
    }
    scores = {intent: 1e-3 * score for intent, score in network.scores.items()}
    for other, _, each, _ in ranked:
        scores[each.template.intent] = max(scores.get(each.template.intent, 0), exp(min(total - other, 0)) * (1 - 1e-6))
    scores[parse.template.intent] = 1.0
    is_refused = bool(refusals) or any(isinstance(each.source, Range) and each.value is None for each in parse.fills)
    intent, fixed = parse.template.intent, parse.template.fixed
    return Analysis(
        heard, "templates", intent, entities, fixed, features, is_refused, is_listed, frozenset(skipped), scores
    )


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


def _is_sound(parse: Parse) -> bool:
    return all(fill.first < fill.last for fill in parse.fills) and any(parse.states)


def _is_listed(parse: Parse, chart: Chart) -> bool:
    is_said = (state in (EXACT, FREE) or chart.is_aside[at] for at, state in enumerate(parse.states))
    is_unlisted = any(isinstance(fill.source, Names) and not fill.entries for fill in parse.fills)
    return all(is_said) and not (parse.omitted or parse.reworded or is_unlisted or any(f.error for f in parse.fills))


def _moved(parse: Parse, chart: Chart) -> set[int]:
    if not parse.omitted:
        return set()
    own, said = chart.parser.characters(parse.template.items), chart.heard.said
    unused = own - {unit for unit, state in zip(said, parse.states, strict=True) if state == EXACT}
    skipped = (at for at, state in enumerate(parse.states) if not state and chart.skips[at] > SKIP_FILLER)
    return set({said[at]: at for at in skipped if said[at] in unused}.values())


def _untagged(parse: Parse, tagged: Mapping[int, str]) -> int:
    free = (fill for fill in parse.fills if fill.source == Wildcard())
    return sum(at not in tagged for fill in free for at in range(fill.first, fill.last))


def _overlooks_turn(parse: Parse, chart: Chart) -> bool:
    """As 调到 does in 调高两度, and 开灯 in 开灯了吗."""
    own, said = chart.parser.characters(parse.template.items), chart.heard.said
    for turn in chart.heard.turns():
        is_question = turn.stop >= len(said) - 1 and not set(said[turn.start : turn.stop]) & set("调升提降增加减推")
        is_before_number = said[turn.stop : turn.stop + 1] in set(NUMERALS) and said[turn.stop :][:2] not in (
            "一点",
            "一些",
        )
        if parse.states[turn[-1]] in (SKIPPED, NEAR) and (
            own.isdisjoint("吗没否是多几哪什怎未系")
            if is_question
            else is_before_number and own.isdisjoint("高低加减增降")
        ):
            return True
    return False


def _could_be_shorter(fill: Fill, literals: set[str]) -> bool:
    """As 一楼 could, in `{floor}[楼]` with 一 listed too."""
    names = [entry.name for entry, _ in fill.entries]
    return any(name != names[0] and name in names[0] and set(names[0]) - set(name) <= literals for name in names)


def _answer(parse: Parse) -> object:
    """What a program would do. Free text is known by its units."""
    values = {
        fill.slot: fill.entries[0][0].name
        if fill.entries
        else (fill.first, fill.last)
        if fill.value is None
        else fill.value
        for fill in parse.fills
    }
    return parse.template.intent, parse.template.fixed | values


def _stands(refusal: range, parse: Parse, heard: Utterance) -> bool:
    """A template may hold such a word, and so may free text that its words lead up to, as 提醒我不要迟到 does."""
    if all(parse.states[at] in (EXACT, ALIKE) for at in refusal):
        return False
    is_led_up_to = any(parse.states[at] in (EXACT, ALIKE) and not heard.is_filler[at] for at in range(refusal.start))
    return not (is_led_up_to and all(parse.states[at] == FREE for at in refusal))


def _evidence(parse: Parse, heard: Utterance, unexplained: list[int]) -> Features:
    tags, said = parts_of_speech(), heard.said
    recognised = sum(state not in (SKIPPED, FREE) and not heard.is_filler[at] for at, state in enumerate(parse.states))
    free = parse.states.count(FREE)
    size = max(sum(state != FREE and not heard.is_filler[at] for at, state in enumerate(parse.states)), 1)
    size += min(free, MOST_FREE)
    return {
        "recognised": log(1 + recognised),
        "exact_share": sum(state == EXACT and not heard.is_filler[at] for at, state in enumerate(parse.states)) / size,
        "near_share": parse.states.count(NEAR) / size,
        "misheard": parse.misheard / (1 + recognised),
        "worst_value": max((fill.error / (fill.last - fill.first) for fill in parse.fills), default=0),
        "omitted": min(parse.omitted, 15) / 3,
        "omitted_share": parse.omitted / (parse.omitted + 3 * recognised + 1),
        "reworded": parse.reworded / 3,
        "unexplained": log(1 + len(unexplained)),
        "unexplained_share": len(unexplained) / size,
        "unexplained_nouns": any(tags.get(heard.words[at], "").startswith(("n", "t", "s")) for at in unexplained),
        "unexplained_numerals": any(said[at] in NUMERALS for at in unexplained),
        "unexplained_direction": any(said[at] in DIRECTIONS for at in unexplained),
        "free_share": min(free, MOST_FREE) / size,
        "free_strays": sum(
            state == FREE and len(heard.words[at]) == 1 and not heard.is_filler[at]
            for at, state in enumerate(parse.states)
        )
        / max(free, 1),
        "free_and_misheard": bool(free) * (parse.states.count(ALIKE) + parse.states.count(NEAR)) / size,
        "free_and_inexact": bool(free and (parse.omitted or unexplained)),
        "unlisted": any(isinstance(fill.source, Names) and not fill.entries for fill in parse.fills),
    }


def _entities(parse: Parse, heard: Utterance, typing: Typing) -> list[Entity]:
    fills = sorted((fill for fill in parse.fills if fill.slot), key=lambda fill: fill.first)
    values = {fill.slot: fill.entries[0][0].name if fill.entries else fill.value for fill in fills}
    entities = []
    for fill in fills:
        text, score = heard.written(fill.first, fill.last), exp(-fill.error / (fill.last - fill.first) / 10)
        entity = Entity(*heard.offsets(fill.first, fill.last), text, fill.slot, score, text)
        if fill.entries:
            entities.append(named(entity, fill.entries, values))
        elif isinstance(fill.source, Wildcard | Names) or fill.value is None:
            entities.append(typing.typed(entity))
        else:
            entities.append(replace(entity, value=fill.value))
    return entities


def named(entity: Entity, entries: Sequence[tuple[Entry, float]], slots: Mapping[str, Any]) -> Entity:
    """Of two 灯, the one whose `area` is the request's."""
    fitting = fitting_context([entry for entry, _ in entries], slots)
    best: dict[object, tuple[Entry, float]] = {}
    for entry, cost in entries:
        if entry in fitting:
            best.setdefault(identity(entry), (entry, exp(-NAME_SHARPNESS * cost) * max(entry.weight, 1e-3)))
    total = sum(weight for _, weight in best.values())
    ranked = sorted((Match(e.name, e.id, weight / total) for e, weight in best.values()), key=lambda each: -each.score)
    candidates = [each for each in ranked[:DEFAULT_TOP] if each.score >= 1e-3] or ranked[:1]
    match = candidates[0] if candidates[0].score > DEFAULT_THRESHOLD + 1e-6 else None
    return replace(entity, restored=candidates[0].name, value=candidates[0].name, match=match, candidates=candidates)
