"""From a request to its commands: find the clauses, read each, and say how likely the whole answer is to be right."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from tongyin.assistant.confidence import chance
from tongyin.assistant.logged.analyses import Analysis, Typing, by_network
from tongyin.assistant.logged.phrasing import Phrasing
from tongyin.assistant.logged.utterance import Utterance
from tongyin.assistant.schema import Schema
from tongyin.defaults import IN_SCOPE
from tongyin.names.matcher import Matcher
from tongyin.tasks.nlu import Command, Interpretation

MOST_COMMANDS = 12
CUT, CUT_AT_CLAUSE = 5.0, 2.0  # what a further command costs, on the scale of `sound_costs`
LEAST_CHANCE = 0.5  # below this, an analysis that no template lists is no command
LEAST_CHANCE_OF_CLAUSE = 0.3  # for a clause of logged requests to stand alone with no word such as 然后
LONGEST_CONJUNCT = 5  # units
MOST_TRIED_CUTS = 6
UNMARKED_CUT = 4.0  # nats: how much likelier two logged requests must be than one, with no pause or word between them
JOINED_CUT = 10.0  # nats: how much less likely they may be, with a word such as 然后 between them
Network = Callable[[Sequence[str]], list[Interpretation]]
MOST_UNITS = 72
PRIORS = {
    "network": {
        "base": 3.5, "intent_doubt": -4.0, "unfamiliar": -1.5, "slot_doubt": -4.0, "slots": -0.3, "foreign_slots": -2.0,
        "repeated_slots": -2.5, "name_doubt": -2.5, "respelt": -0.3, "untyped": -5.0, "overlooked_turn": -5.0,
        "stray_numerals": -1.5, "could_be_two": -2.0, "sureness": 0.1, "odd_wording": -0.2,
    },
    "network_none": {"base": -2.0, "refused": 5.0, "unfamiliar": 1.3, "intent_doubt": 0.5},
}  # fmt: skip


@dataclass(frozen=True)
class Verdict:
    """`chance` is that of being right: with the analysis as a command, or with none."""

    analysis: Analysis | None
    is_command: bool
    chance: float
    is_declined: bool = False  # whether it would be a command, had the speaker not refused it


@dataclass(frozen=True)
class CommandReader:
    """For one request. `network` reads further texts, such as its clauses."""

    schema: Schema
    phrasing: Phrasing | None
    names: Matcher
    typing: Typing
    network: Network
    out_of_scope: Callable[[str], bool]

    def interpret(self, result: Interpretation, hypotheses: Sequence[str] = ()) -> Interpretation:
        verdicts = self.verdicts(result, hypotheses)
        analyses = [verdict.analysis for verdict in verdicts if verdict.analysis and verdict.is_command]
        commands = [Command(each.intent, each.slots, *each.heard.offsets(0, len(each.heard))) for each in analyses]
        result = replace(result, commands=commands, confidence=prod(verdict.chance for verdict in verdicts))
        if not commands:
            result = replace(result, reason="negated" if any(each.is_declined for each in verdicts) else "out_of_scope")
        if len(analyses) < 2:
            own = analyses[0].entities if analyses and len(verdicts) == 1 else map(self.typing.typed, result.entities)
            return replace(result, entities=list(own))
        total = sum(analyses[0].scores.values())
        scores = {name: score / total for name, score in sorted(analyses[0].scores.items(), key=lambda each: -each[1])}
        fit = max(verdict.chance for verdict in verdicts if verdict.is_command)
        return replace(
            result, label=analyses[0].intent, score=scores[analyses[0].intent], scores=scores,
            entities=list(dict.fromkeys(entity for each in analyses for entity in each.entities)),
            in_scope=max(result.in_scope or 0, fit),
        )  # fmt: skip

    def verdicts(self, result: Interpretation, hypotheses: Sequence[str] = ()) -> list[Verdict]:
        """One for each clause."""
        heard = Utterance.of(result.text, self.typing.language)
        if not len(heard):
            return [Verdict(None, False, 1.0)]
        return self._by_network(heard, result)

    def _judged(self, analysis: Analysis) -> Verdict:
        right = chance((PRIORS | self.schema.weights)[analysis.by], analysis.features)
        is_meant = analysis.features["unfamiliar"] <= -np.log(IN_SCOPE) and not self.out_of_scope(analysis.intent)
        if is_meant and not analysis.is_refused:
            return Verdict(analysis, True, right)
        features = analysis.features | {"refused": analysis.is_refused or self.out_of_scope(analysis.intent)}
        is_declined = analysis.is_refused and (right > IN_SCOPE or analysis.by == "network")
        return Verdict(
            analysis, False, chance((PRIORS | self.schema.weights)[f"{analysis.by}_none"], features), is_declined
        )

    def _heard_by_network(self, parts: Sequence[Utterance]) -> list[Interpretation]:
        """With offsets into the whole request."""
        moved = []
        for part, result in zip(parts, self.network([each.written(0, len(each)) for each in parts]), strict=True):
            shift = part.starts[0]
            entities = [replace(each, start=each.start + shift, end=each.end + shift) for each in result.entities]
            moved.append(replace(result, entities=entities))
        return moved

    def _network_analysis(self, heard: Utterance, result: Interpretation) -> Analysis:
        slots, cues = self.schema.slots.get(result.label), self.schema.cues.get(result.label, [])
        return by_network(heard, result, self.typing, slots, cues, self.phrasing)

    def _by_network(self, heard: Utterance, result: Interpretation, most: int = MOST_COMMANDS) -> list[Verdict]:
        """A request is cut where both sides stand alone, and are likelier as two requests than as one."""
        whole = self._judged(analysis := self._network_analysis(heard, result))
        cuts = self._likely_cuts(analysis) if most > 1 and len(heard) <= 4 * MOST_UNITS else []
        parts = [part for cut in cuts for part in (heard.part(0, cut), heard.part(cut, len(heard)).without_connector())]
        results = self._heard_by_network(parts) if parts else []
        sides = [self._network_analysis(*each) for each in zip(parts, results, strict=True)]
        as_one, gains = self._cost(analysis), {}
        for cut, first, second in zip(cuts, sides[::2], sides[1::2], strict=True):
            gain = as_one - (self._cost(first) + self._cost(second)) - _margin(heard, cut, first)
            to_judge = [first] if cut < max(cuts) else [first, second]  # the rest may be cut again
            if gain >= 0 and all(_stands_alone(self._judged(side), cut in heard.joints) for side in to_judge):
                gains[cut] = gain
        if not gains:
            return [whole]
        cut = max(gains, key=gains.__getitem__)
        at, is_joined = 2 * cuts.index(cut), cut in heard.joints
        split = [
            verdict for each in (at, at + 1) for verdict in self._by_network(parts[each], results[each], most // 2)
        ]
        if all(_stands_alone(each, is_joined) for each in split) and _says_more(split, is_joined):
            return split
        return [self._judged(replace(analysis, features=analysis.features | {"could_be_two": 1}))]

    def _cost(self, analysis: Analysis) -> float:
        return self.phrasing.cost(analysis.marks) if self.phrasing else 0.0

    def _likely_cuts(self, analysis: Analysis) -> list[int]:
        """At a pause or a connecting word, or where a request could end and another begin."""
        heard, phrasing, marks = analysis.heard, self.phrasing, analysis.marks
        is_bare = heard.is_filler | np.array([mark is None for mark in marks])
        gains = {
            at: phrasing.gain_of_cut(marks, heard.syllables, at) if phrasing else 0.0
            for at in range(2, len(heard) - 1)
            if not (is_bare[:at].all() or is_bare[at:].all() or marks[at - 1] is None)
        }
        marked = [at for at in heard.clause_starts if at in gains]
        unmarked = sorted((at for at, gain in gains.items() if gain > 0), key=lambda at: -gains[at])
        return list(dict.fromkeys(marked + unmarked))[:MOST_TRIED_CUTS]


def _margin(heard: Utterance, cut: int, first: Analysis) -> float:
    """How much likelier than one request the two sides of a cut must be."""
    if cut in heard.joints:
        return -JOINED_CUT
    # A wrong cut after a negation would carry out what was refused.
    return 0 if cut in heard.clause_starts else UNMARKED_CUT * (1 + first.is_refused)


def _stands_alone(verdict: Verdict, is_joined: bool) -> bool:
    return verdict.is_declined or (verdict.is_command and (is_joined or verdict.chance > LEAST_CHANCE_OF_CLAUSE))


def _is_condition(verdicts: Sequence[Verdict]) -> bool:
    """如果 and 除了 bind the clauses beside their own, as a negation does not."""
    return any(each.analysis and each.analysis.is_refused and each.analysis.heard.is_conditional for each in verdicts)


def _says_more(split: Sequence[Verdict], is_joined: bool) -> bool:
    """Two clauses of one intent that fill different slots are one request, as in 订一张票，明天去北京."""
    analyses = [each.analysis for each in split if each.analysis]
    if _is_condition(split):
        return False
    if is_joined or any(each.is_refused for each in analyses):
        return True
    slots: list[Mapping[str, Any]] = [each.slots for each in analyses]
    clashes = any(one[name] != other[name] for one, other in pairwise(slots) for name in one.keys() & other.keys())
    return clashes or len({each.intent for each in analyses}) > 1
