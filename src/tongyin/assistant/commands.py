"""From a request to its commands: find the clauses, read each, and say how likely the whole answer is to be right."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import pairwise, product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.assistant.analyses import Analysis, Typing, by_network, by_templates
from tongyin.assistant.confidence import Weights, chance, default_weights
from tongyin.assistant.grammar import Grammar
from tongyin.assistant.parsing import MOST_UNITS, Chart, Parser
from tongyin.assistant.phrasing import Phrasing
from tongyin.assistant.sound_costs import NEVER
from tongyin.assistant.templates import Templates
from tongyin.assistant.utterance import ASKING, CONJUNCTIONS, Utterance
from tongyin.defaults import IN_SCOPE
from tongyin.names.matcher import Matcher
from tongyin.storage.manifest import COMMANDS_FILE
from tongyin.tasks.nlu import Command, Interpretation

MOST_COMMANDS = 12
CUT, CUT_AT_CLAUSE = 5.0, 2.0  # what a further command costs, on the scale of `sound_costs`
LEAST_CHANCE = 0.5  # below this, an analysis that no template lists is no command
LEAST_CHANCE_OF_CLAUSE = 0.3  # for a clause of logged requests to stand alone with no word such as 然后
LONGEST_CONJUNCT = 5  # units
MOST_TRIED_CUTS = 6
UNMARKED_CUT = 4.0  # nats: how much likelier two logged requests must be than one, with no pause or word between them
JOINED_CUT = 10.0  # nats: how much less likely they may be, with a word such as 然后 between them
# Timers are mostly written in whole units.
_HALVES = {"个半(?:小时|钟头?)": "小时三十分钟", "半个?(?:小时|钟头?)": "三十分钟", "(?<=[分钟])半钟?$": "三十秒",
           "半分钟": "三十秒", "一刻钟": "十五分钟", "一半": "百分之五十"}  # fmt: skip
_CONJUNCTION = re.compile("|".join(CONJUNCTIONS))

Network = Callable[[Sequence[str]], list[Interpretation]]
NOT_SURE = 0.5


@dataclass(frozen=True)
class Schema:
    """What training knows about requests, beside the network. A model of format 2 has an empty one."""

    slots: dict[str, list[str]] = field(default_factory=dict)  # of each intent
    kinds: dict[str, str] = field(default_factory=dict)  # of each slot that has one
    cues: dict[str, list[str]] = field(default_factory=dict)  # of each intent that has logs
    trigrams: dict[str, int] = field(default_factory=dict)  # of logged requests, for `Phrasing`
    templates: dict[str, Any] | None = None
    weights: dict[str, Weights] = field(default_factory=default_weights)

    def save(self, folder: Path) -> None:
        (folder / COMMANDS_FILE).write_text(json.dumps(asdict(self), ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Schema":
        return cls(**json.loads((folder / COMMANDS_FILE).read_bytes()))

    @cached_property
    def parser(self) -> Parser | None:
        return Parser(Grammar(Templates(self.templates), self.kinds)) if self.templates else None

    @cached_property
    def phrasing(self) -> Phrasing | None:
        return Phrasing(self.trigrams) if self.trigrams else None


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
    names: Matcher
    typing: Typing
    network: Network
    out_of_scope: Callable[[str], bool]

    def interpret(self, result: Interpretation, hypotheses: Sequence[str] = ()) -> Interpretation:
        verdicts = self.verdicts(result, hypotheses)
        analyses = [verdict.analysis for verdict in verdicts if verdict.analysis and verdict.is_command]
        commands = [Command(each.intent, each.slots, *each.heard.offsets(0, len(each.heard))) for each in analyses]
        result = replace(result, commands=commands, confidence=prod(verdict.chance for verdict in verdicts))
        if not any(each.by == "templates" for each in analyses) and len(analyses) < 2:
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
        if self.schema.parser is None:
            return self._by_network(heard, result)
        verdicts = self._by_templates(heard, result)
        for text in hypotheses if len(verdicts) == 1 else ():
            analysis = verdicts[0].analysis
            if not (analysis and (analysis.is_refused or analysis.is_listed)):
                verdicts = [max(verdicts[0], self._as_hypothesis(heard, text, result), key=_chance_of_command)]
        if len(verdicts) == 1 and self._lacks_only_a_value(verdicts[0], result):
            return [replace(verdicts[0], chance=min(verdicts[0].chance, NOT_SURE))]
        return verdicts

    def _judged(self, analysis: Analysis | None) -> Verdict:
        if analysis is None:
            return Verdict(None, False, chance(self.schema.weights["templates_none"], {"unexplained_share": 1}))
        right = chance(self.schema.weights[analysis.by], analysis.features)
        if analysis.by == "templates":
            is_meant = right >= LEAST_CHANCE or analysis.is_listed
        else:
            is_meant = analysis.features["unfamiliar"] <= -np.log(IN_SCOPE) and not self.out_of_scope(analysis.intent)
        if is_meant and not analysis.is_refused:
            return Verdict(analysis, True, right)
        features = analysis.features | {"refused": analysis.is_refused or self.out_of_scope(analysis.intent)}
        is_declined = analysis.is_refused and (right > IN_SCOPE or analysis.by == "network")
        return Verdict(analysis, False, chance(self.schema.weights[f"{analysis.by}_none"], features), is_declined)

    def _lacks_only_a_value(self, verdict: Verdict, result: Interpretation) -> bool:
        """No template takes 周末会下雨吗, whose date is vague. It asks for something, so "no command" is in doubt."""
        if (
            verdict.is_command
            or (verdict.analysis and verdict.analysis.is_refused)
            or (result.in_scope or 0) < IN_SCOPE
        ):
            return False
        values = (self.typing.value(entity.label, entity.restored) for entity in result.entities)
        needs_one = any(slot in self.typing.kinds for slot in self.schema.slots.get(result.label, ()))
        return needs_one and all(value is None for value in values)

    def _heard_by_network(self, parts: Sequence[Utterance]) -> list[Interpretation]:
        """With offsets into the whole request."""
        moved = []
        for part, result in zip(parts, self.network([each.written(0, len(each)) for each in parts]), strict=True):
            shift = part.starts[0]
            entities = [replace(each, start=each.start + shift, end=each.end + shift) for each in result.entities]
            moved.append(replace(result, entities=entities))
        return moved

    def _chart(self, heard: Utterance) -> Chart:
        assert self.schema.parser is not None
        chart = Chart(self.schema.parser, heard, self.names)
        for pattern, whole in _HALVES.items():
            if found := re.search(pattern, heard.said):
                other = Chart(self.schema.parser, heard.replaced(*found.span(), whole), self.names)
                return other if other.costs.min() < chart.costs.min() else chart
        return chart

    def _clause(self, chart: Chart, result: Interpretation) -> list[Verdict]:
        verdict = self._judged(analysis := by_templates(chart, result, self.typing))
        if result.label in self.schema.cues and not (analysis and analysis.is_listed):  # the logs have this intent
            logged = self._judged(self._network_analysis(chart.heard, result))
            if (logged.analysis and logged.analysis.is_refused) or _chance_of_command(logged) > _chance_of_command(
                verdict
            ):
                return [verdict if verdict.is_command and verdict.chance > IN_SCOPE else logged]
        return (analysis and not analysis.is_listed and self._coordinated(analysis, result)) or [verdict]

    def _by_templates(self, heard: Utterance, result: Interpretation, is_clause: bool = False) -> list[Verdict]:
        """A request is cut at its pauses and connecting words first, and each clause where the templates say."""
        chart = self._chart(heard)
        whole = self._clause(chart, result)
        is_sure = all(each.is_command and each.chance > IN_SCOPE for each in whole)
        heard, cuts = (
            (heard, [])
            if len(heard) > MOST_UNITS
            else (chart.heard, chart.cuts(_cut_costs(chart.heard), MOST_COMMANDS))
        )
        marked = [cut for cut in cuts if cut in heard.clause_starts] or ([] if is_sure or cuts else heard.clause_starts)
        if is_clause or not marked:
            marked = []
            if len(whole) > 1 or (cuts and self._holds_a_command(whole[0].analysis)):
                return whole
        if not 0 < len(cuts := marked or cuts) < MOST_COMMANDS:
            return whole
        parts = [heard.part(first, last) for first, last in pairwise([0, *cuts, len(heard)])]
        if len(parts := [part.without_connector() for part in parts if not part.is_courtesy.all()]) < 2:
            return whole
        split = [
            verdict
            for part, own in zip(parts, self._heard_by_network(parts), strict=True)
            for verdict in (self._by_templates(part, own, True) if marked else self._clause(self._chart(part), own))
        ]
        is_explained = all(each.chance > IN_SCOPE if each.is_command else each.is_declined for each in split)
        # A stray clause of a request for something else is no command.
        is_mostly = marked and not whole[0].is_command and _share_in_commands(split) > 1 / 2
        return split if (is_explained or is_mostly) and not _is_condition(split) else whole

    def _holds_a_command(self, analysis: Analysis | None) -> bool:
        """Whether a template has the second command as its free text, as 五分钟后打开空调 has."""
        if analysis is None or analysis.skipped or analysis.features.get("omitted", 1):
            return False
        spans = (analysis.heard.units_in(each.start, each.end) for each in analysis.entities if not each.candidates)
        texts = (analysis.heard.part(span.start, span.stop) for span in spans if len(span) > 1)
        return any(self._chart(each).costs.min() < CUT_AT_CLAUSE for each in texts)

    def _coordinated(self, analysis: Analysis, result: Interpretation) -> list[Verdict] | None:
        """打开灯和空调 is 打开灯 and 打开空调, if the templates take both as they stand."""
        heard = analysis.heard
        joints = [found.span() for found in _CONJUNCTION.finditer(heard.said) if found.start() and analysis.skipped]
        if not joints or len(heard) > MOST_UNITS:
            return None
        start, end = joints[0]
        sizes = range(1, LONGEST_CONJUNCT + 1)
        firsts = [self._chart(heard.replaced(start, end + size, "")) for size in sizes if end + size <= len(heard)]
        seconds = [self._chart(heard.replaced(start - size, end, "")) for size in sizes if size <= start]
        if not firsts or (pair := min(product(firsts, seconds), key=_cost_of_both, default=None)) is None:
            return None
        verdicts = [self._judged(by_templates(chart, result, self.typing)) for chart in pair]
        analyses = [
            each.analysis for each in verdicts if each.analysis and each.is_command and not each.analysis.skipped
        ]
        is_pair = (
            len(analyses) == 2 and analyses[0].intent == analyses[1].intent and analyses[0].slots != analyses[1].slots
        )
        return verdicts if is_pair else None

    def _as_hypothesis(self, heard: Utterance, text: str, result: Interpretation) -> Verdict:
        """Another hypothesis, with each unit at the offsets of the one that it stands for."""
        other = Utterance.of(text, heard.language).aligned_to(heard)
        analysis = other and by_templates(self._chart(other), result, self.typing)
        if not analysis or analysis.is_refused:
            return Verdict(None, False, 0.0)
        return self._judged(replace(analysis, features=analysis.features | {"listed": False}, is_listed=False))

    def _network_analysis(self, heard: Utterance, result: Interpretation) -> Analysis:
        slots, cues = self.schema.slots.get(result.label), self.schema.cues.get(result.label, [])
        return by_network(heard, result, self.typing, slots, cues, self.schema.phrasing)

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
        return self.schema.phrasing.cost(analysis.marks) if self.schema.phrasing else 0.0

    def _likely_cuts(self, analysis: Analysis) -> list[int]:
        """At a pause or a connecting word, or where a request could end and another begin."""
        heard, phrasing, marks = analysis.heard, self.schema.phrasing, analysis.marks
        is_bare = heard.is_filler | np.array([mark is None for mark in marks])
        gains = {
            at: phrasing.gain_of_cut(marks, heard.syllables, at) if phrasing else 0.0
            for at in range(2, len(heard) - 1)
            if not (is_bare[:at].all() or is_bare[at:].all() or marks[at - 1] is None)
        }
        marked = [at for at in heard.clause_starts if at in gains]
        unmarked = sorted((at for at, gain in gains.items() if gain > 0), key=lambda at: -gains[at])
        return list(dict.fromkeys(marked + unmarked))[:MOST_TRIED_CUTS]


def _cost_of_both(charts: tuple[Chart, Chart]) -> tuple[float, int]:
    """Of two that fit alike, the pair that keeps more words."""
    return round(sum(float(chart.costs.min()) for chart in charts), 1), -sum(len(chart.heard) for chart in charts)


def _chance_of_command(verdict: Verdict) -> float:
    return verdict.chance * verdict.is_command


def _margin(heard: Utterance, cut: int, first: Analysis) -> float:
    """How much likelier than one request the two sides of a cut must be."""
    if cut in heard.joints:
        return -JOINED_CUT
    # A wrong cut after a negation would carry out what was refused.
    return 0 if cut in heard.clause_starts else UNMARKED_CUT * (1 + first.is_refused)


def _stands_alone(verdict: Verdict, is_joined: bool) -> bool:
    return verdict.is_declined or (verdict.is_command and (is_joined or verdict.chance > LEAST_CHANCE_OF_CLAUSE))


def _share_in_commands(verdicts: Sequence[Verdict]) -> float:
    sizes = [(len(each.analysis.heard), _chance_of_command(each)) for each in verdicts if each.analysis]
    return sum(size for size, right in sizes if right > IN_SCOPE) / max(sum(size for size, _ in sizes), 1)


def _cut_costs(heard: Utterance) -> np.ndarray:
    """A negation may open a clause, and a question word may not. Neither is parted from what follows it."""
    costs = np.full(len(heard), CUT, np.float32)
    for refusal in heard.refusals():
        end = next((at for at in range(refusal.stop, len(heard)) if not heard.is_filler[at]), len(heard))
        is_negation = heard.said[refusal.start] not in ASKING
        costs[refusal.start] = CUT_AT_CLAUSE if is_negation and costs[refusal.start] < NEVER else NEVER
        costs[refusal.start + 1 : end + 1] = NEVER
    costs[heard.clause_starts], costs[0] = CUT_AT_CLAUSE, NEVER
    return costs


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
