"""The chart parser: the cheapest way for each template to account for a stretch of a request.

The chart holds, for a node of the grammar and a state of the lattice, the cheapest edge to each later state. It is
filled on demand. A `Chart` lets no unit go unexplained, and a `LooseChart` does, to find what may have been meant.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

from tongyin.assistant.amounts import values_at
from tongyin.assistant.grammar import (
    Choice,
    Literal,
    Names,
    Permutation,
    Range,
    Series,
    Slot,
    Template,
    Value,
    Wildcard,
)
from tongyin.assistant.hearing import NEVER, Ear, Slip, is_supported
from tongyin.assistant.lattice import HARMLESS, Costs, Lattice
from tongyin.assistant.name_table import Mention, NameTable
from tongyin.assistant.template_tree import Branch, TemplateTree
from tongyin.assistant.wording import Role
from tongyin.backends.backend import pause_point

OMITTED_PARTICLE = 0.3
FREE_TEXT = 2.5  # more than a misheard name costs, so that free text does not take its place
FREE_UNIT = 0.14  # less than a harmless word costs, so that free text keeps those
CUT_WORD = 1.2  # for free text that starts inside a listed word, such as 加上
CLAUSE_IN_FREE_TEXT = 1.5
MOST_ORDERS = 2000  # partial orders of one permutation that are followed at once


class Kind(Enum):
    WORD = auto()
    OMITTED = auto()
    VALUE = auto()  # of a list
    NUMBER = auto()
    TYPED = auto()
    NAME = auto()
    FREE_TEXT = auto()
    # Only a loose chart has the rest.
    GAP = auto()
    UNKNOWN_NAME = auto()
    BAD_VALUE = auto()


UNEXPLAINED = (Kind.GAP, Kind.UNKNOWN_NAME, Kind.BAD_VALUE)


class Step(NamedTuple):
    """What accounts for the units from `first` to `last`. `meant` is its spelling in the templates or the list."""

    kind: Kind
    first: int
    last: int
    meant: str
    slips: tuple[Slip, ...] = ()
    is_reworded: bool = False
    is_optional: bool = False
    slot: Slot | None = None
    readings: tuple[Any, ...] = ()
    mentions: tuple[Mention, ...] = ()
    context: Mapping[str, Any] | None = None


class Edge(NamedTuple):
    cost: float
    steps: tuple[Step, ...] = ()


class Parse(NamedTuple):
    template: Template
    cost: float
    steps: tuple[Step, ...]


class _Spelt(NamedTuple):
    """The characters of a word that were read so far."""

    cost: float
    first: int
    last: int
    slips: tuple[Slip, ...]
    is_reworded: bool


Edges = dict[int, Edge]  # by the state at which they end


class Chart:
    def __init__(
        self, tree: TemplateTree, lattice: Lattice, tables: Sequence[NameTable], ear: Ear, now: datetime
    ) -> None:
        self.lattice = lattice
        self.heard = lattice.heard
        self.tables = tables
        self._tree = tree
        self._nodes = tree.grammar.nodes
        self._shortest = tree.grammar.shortest
        self._ear = ear
        self._now = now
        self._possible = tree.possible(lattice.all_sounds())
        self._chart: dict[tuple[int, int], Edges] = {}
        self._mentions: dict[int, list[Mention]] = {}

    def parses(self, starts: Costs) -> dict[int, list[Parse]]:
        """Return the templates that can be read from one of these positions, by the position at which they end."""
        found: dict[int, list[Parse]] = defaultdict(list)
        waiting = [(self._tree.root, {position: Edge(cost) for position, cost in starts.items()})]
        while waiting:
            pause_point()
            branch, edges = waiting.pop()
            for template in branch.ending:
                for end, edge in edges.items():
                    if self.lattice.is_position(end) and any(step.first < step.last for step in edge.steps):
                        found[end].append(Parse(template, edge.cost, edge.steps))
            children = [child for child in branch.children.values() if child.members & self._possible]
            if children:
                waiting += self._branched(children, self._between_items(edges))
        return found

    def _branched(self, children: list[Branch], edges: Edges) -> Iterator[tuple[Branch, Edges]]:
        # The lowest bit is no sound. It keeps a branch that needs none alive at the request's end.
        sounds = {state: self.lattice.sounds(state) | 1 for state in edges}
        for child in children:
            fitting = {state: edge for state, edge in edges.items() if child.sounds & sounds[state]}
            longer = self._extended(fitting, child.item) if fitting else None
            if longer:
                yield child, longer

    def _between_items(self, edges: Edges) -> Edges:
        return edges

    def _extended(self, edges: Edges, item: int) -> Edges:
        longer: Edges = {}
        for state, edge in edges.items():
            for end, following in self._edges(item, state).items():
                cost = edge.cost + following.cost
                if end not in longer or cost < longer[end].cost - 1e-9:
                    longer[end] = Edge(cost, edge.steps + following.steps)
        return longer

    def _edges(self, at: int, state: int) -> Edges:
        edges = self._chart.get((at, state))
        if edges is None:
            edges = {}
            can_start = not self._shortest[at] or self._tree.first_sounds[at] & self.lattice.sounds(state)
            for end, edge in self._of_node(at, state) if can_start else ():
                keep_cheaper(edges, end, edge)
            self._chart[at, state] = edges
        return edges

    def _of_node(self, at: int, state: int) -> Iterator[tuple[int, Edge]]:
        node = self._nodes[at]
        match node:
            case Literal():
                return self._literal(node, state)
            case Choice():
                return self._choice(node, state, is_optional=not self._shortest[at])
            case Series():
                return self._series(node, state)
            case Slot():
                return self._slot(node, state)
            case Value():
                return self._value(node, state)
            case Range():
                return self._range(node, state)
            case Permutation():
                return self._permutation(node, state)
        if not self.lattice.is_position(state):
            return iter(())
        if isinstance(node, Names):
            return self._names(node, state)
        return self._typed(node, state) if node.kind else self._free_text(state)

    def _literal(self, node: Literal, state: int) -> Iterator[tuple[int, Edge]]:
        if node.is_particle:
            yield state, Edge(OMITTED_PARTICLE, (Step(Kind.OMITTED, 0, 0, node.written),))
        reached = {state: _Spelt(0.0, len(self.heard), 0, (), False)}
        for character in node.said:
            earlier = reached
            reached = {}
            for start, spelt in earlier.items():
                for arc in self.lattice.arcs(start):
                    slip = arc.hearing[character]
                    cost = spelt.cost + arc.cost + slip
                    if slip == NEVER or (arc.end in reached and reached[arc.end].cost <= cost):
                        continue
                    slips = (*spelt.slips, Slip(arc.first, character, slip)) if slip else spelt.slips
                    is_reworded = spelt.is_reworded or arc.is_reworded
                    if slips and is_reworded:  # a bit of a synonym would make a word with the units beside it
                        continue
                    reached[arc.end] = _Spelt(cost, min(spelt.first, arc.first), arc.last, slips, is_reworded)
            if not reached:
                return
        for end, spelt in reached.items():
            if len(node.said) > 1 and not is_supported(spelt.slips, len(node.said)):
                continue
            step = Step(Kind.WORD, spelt.first, spelt.last, node.written, spelt.slips, spelt.is_reworded)
            yield end, Edge(spelt.cost, (step,))

    def _choice(self, node: Choice, state: int, is_optional: bool) -> Iterator[tuple[int, Edge]]:
        for child in node.children:
            for end, edge in self._edges(child, state).items():
                if not is_optional or not edge.steps:
                    yield end, edge
                elif _is_supported(edge):  # a word that the sentence can do without must not swallow another
                    yield end, Edge(edge.cost, tuple(step._replace(is_optional=True) for step in edge.steps))

    def _series(self, node: Series, state: int) -> Iterator[tuple[int, Edge]]:
        edges = {state: Edge(0.0)}
        for child in node.children:
            edges = self._extended(edges, child)
        return iter(edges.items())

    def _permutation(self, node: Permutation, state: int) -> Iterator[tuple[int, Edge]]:
        """Match a permutation's items in any order.

        Items that are left out are added last, so that only the orders that were said are followed.
        """
        by_rest: dict[tuple[int, ...], Edges] = {node.children: {state: Edge(0.0)}}
        while by_rest:
            earlier = list(by_rest.items())[:MOST_ORDERS]
            by_rest = {}
            for rest, edges in earlier:
                if not any(self._shortest[item] for item in rest):
                    yield from edges.items()
                for at, item in enumerate(rest):
                    for start, edge in edges.items():
                        for end, longer in self._extended({start: edge}, item).items():
                            if end != start:
                                keep_cheaper(by_rest.setdefault(rest[:at] + rest[at + 1 :], {}), end, longer)

    def _slot(self, node: Slot, state: int) -> Iterator[tuple[int, Edge]]:
        for end, edge in self._edges(node.child, state).items():
            yield end, Edge(edge.cost, (*edge.steps[:-1], edge.steps[-1]._replace(slot=node)))

    def _value(self, node: Value, state: int) -> Iterator[tuple[int, Edge]]:
        for end, edge in self._edges(node.child, state).items():
            if not edge.steps or not _is_supported(edge):
                continue
            # No value starts inside a synonym and ends after it, as 大门 would where 放大门 is read as 开大门.
            if not self.lattice.is_position(state) and edge.steps[-1].last > self.lattice.arcs(state)[0].last:
                continue
            meant = "".join(step.meant for step in edge.steps)
            out = json.loads(node.out)
            value = Step(
                Kind.VALUE,
                edge.steps[0].first,
                edge.steps[-1].last,
                meant,
                slips=tuple(slip for step in edge.steps for slip in step.slips),
                is_reworded=any(step.is_reworded for step in edge.steps),
                readings=(meant.strip() if out is None else out,),
                context=json.loads(node.context),
            )
            inner_slots = (step._replace(meant="", slips=()) for step in edge.steps if step.slot)
            yield end, Edge(edge.cost, (*inner_slots, value))

    def _range(self, node: Range, state: int) -> Iterator[tuple[int, Edge]]:
        for arc in self.lattice.numbers(state):
            amount = arc.amount
            if node.holds(amount.readings[0]) and (node.is_percent or not amount.is_percent):
                number = round(amount.readings[0] * node.multiplier, 9)
                readings = (int(number) if number == int(number) else number,)
                step = Step(Kind.NUMBER, amount.first, amount.last, amount.meant, amount.slips, arc.is_reworded)
                yield arc.end, Edge(arc.cost, (step._replace(readings=readings),))

    def _typed(self, node: Wildcard, state: int) -> Iterator[tuple[int, Edge]]:
        for first, cost in self.lattice.onward(state).items():
            for amount in values_at(self.heard, first, str(node.kind), self._now, self._ear):
                step = Step(Kind.TYPED, first, amount.last, amount.meant, amount.slips, readings=amount.readings)
                yield amount.last, Edge(cost + sum(slip.cost for slip in amount.slips), (step,))

    def _free_text(self, first: int) -> Iterator[tuple[int, Edge]]:
        heard = self.heard
        if first in heard.inside_numbers:
            return
        clause_starts = heard.pauses | {word.first for word in self.lattice.found[Role.CONNECTORS]}
        synonyms = self.lattice.found[Role.SYNONYMS]
        cuts_a_word = first not in heard.word_edges and any(word.first < first < word.last for word in synonyms)
        cost = FREE_TEXT + CUT_WORD * cuts_a_word
        for last in range(first + 1, len(heard) + 1):
            cost += FREE_UNIT
            if last not in heard.inside_numbers:
                text = heard.text[heard.starts[first] : heard.ends[last - 1]]
                step = Step(Kind.FREE_TEXT, first, last, text, readings=(text,))
                yield last, Edge(cost, (step,))
            if last in heard.seams:
                return
            cost += CLAUSE_IN_FREE_TEXT * (last in clause_starts)

    def _names(self, node: Names, state: int) -> Iterator[tuple[int, Edge]]:
        starts = self.lattice.onward(state)
        for word in self.lattice.found[Role.BEFORE_NAMES]:
            if word.first in starts:
                starts.setdefault(word.last, starts[word.first] + HARMLESS)
        for first, cost in starts.items():
            by_end: dict[int, list[Mention]] = defaultdict(list)
            for mention in self._mentions_at(first):
                if has_label(mention.spelling.entry.label, node):
                    by_end[mention.last].append(mention)
            for last, mentions in by_end.items():
                fitting = _fitting(mentions, node)
                if fitting:
                    step = Step(Kind.NAME, first, last, fitting[0].spelling.written, fitting[0].slips)
                    yield last, Edge(cost + fitting[0].cost, (step._replace(mentions=fitting),))

    def _mentions_at(self, first: int) -> list[Mention]:
        if first not in self._mentions:
            tables = () if first in self.heard.inside_numbers else self.tables
            found = (mention for table in tables for mention in table.mentions(self.lattice, first))
            # The 一 of 一下 is no floor.
            around = (word for word in self.lattice.found[Role.INSIDE] if word.first <= first < word.last)
            harmless_end = max((word.last for word in around), default=0)
            whole = (mention for mention in found if mention.last >= harmless_end)
            self._mentions[first] = sorted(whole, key=lambda mention: mention.cost)
        return self._mentions[first]


def keep_cheaper(edges: Edges, end: int, edge: Edge) -> None:
    if end not in edges or edge.cost < edges[end].cost - 1e-9:
        edges[end] = edge


def has_label(label: str | None, node: Names) -> bool:
    """Return whether an entry's label suits a list. An entry with no label may fill any list."""
    return label is None or label.casefold() == node.label


@lru_cache(maxsize=20_000)
def is_allowed(context: tuple[tuple[str, str], ...], node: Names) -> bool:
    return node.conditions.allow(dict(context))


def _fitting(mentions: list[Mention], node: Names) -> tuple[Mention, ...]:
    """Return those that may fill a list, of the mentions of one stretch, which come cheapest first.

    A name that was heard rightly is that name, even where the template cannot take it. A part of a name must be clear
    in the whole list, so every name that it fits is kept.
    """
    if not mentions[0].slips:
        mentions = [each for each in mentions if not each.slips and each.is_part == mentions[0].is_part]
    allowed = [each for each in mentions if is_allowed(each.spelling.entry.context, node)]
    if allowed and allowed[0].is_part:
        return (*allowed, *(each for each in mentions if not is_allowed(each.spelling.entry.context, node)))
    return tuple(allowed)


def _is_supported(edge: Edge) -> bool:
    slips = [slip for step in edge.steps for slip in step.slips]
    return is_supported(slips, sum(step.last - step.first for step in edge.steps))
