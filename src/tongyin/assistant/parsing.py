"""Align a request with every template at once, by sound, and read the slots off the best alignments.

Each node of the grammar gets a chart over all stretches of the request, from the leaves up. The work is the size of the
grammar times a power of the request's length, which is capped.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from tongyin.assistant.grammar import (
    Choice,
    Grammar,
    Literal,
    Marked,
    Names,
    Pair,
    Range,
    Slot,
    Template,
    Wildcard,
    children_of,
)
from tongyin.assistant.sound_costs import (
    ELISION,
    HOMOPHONE,
    NEVER,
    OMIT_VALUE,
    RARE_READING,
    Alignment,
    Words,
    empty_chart,
    skip_costs,
    with_skips,
)
from tongyin.assistant.utterance import Utterance, said_form
from tongyin.assistant.values import LONGEST_VALUE, parse_value
from tongyin.names.entries import Entry
from tongyin.names.matcher import Matcher
from tongyin.phonetics.word_paths import is_likely_person
from tongyin.phonetics.words import parts_of_speech

MOST_UNITS = 72
SHORT_LIST = 200  # every entry of such a list is aligned; in a longer one, its index picks them
FREE_TEXT, FREE_TEXT_SHARE, COURTESY_IN_TEXT = 0.6, 0.75, 0.3  # to open it; of a unit's skip; on top of a skip
CUT_WORD = 1.2  # for free text that starts or ends inside a word
NAME_GAIN = 0.1  # for each unit, so that the name 客厅窗帘 wins over a room and a kind of cover
UNLISTED_NAME, LONGEST_UNLISTED = 3.0, 4
OTHER_UNIT = 1.5  # for 百分之 before a range that is not of percentages
OUT_OF_RANGE = 3.0  # so that such a request is refused, and not handed to a template that takes the number
SKIPPED, EXACT, ALIKE, NEAR, FREE = range(5)  # what became of a unit


@dataclass
class Fill:
    """A slot's units and value. A name has the `entries` that it may be, with their costs, and no value yet."""

    slot: str
    first: int = MOST_UNITS
    last: int = 0
    value: Any = None
    source: Range | Wildcard | Names | None = None
    entries: list[tuple[Entry, float]] = field(default_factory=list)
    error: float = 0.0


@dataclass
class Parse:
    template: Template
    cost: float
    states: list[int]
    fills: list[Fill] = field(default_factory=list)
    misheard: float = 0.0  # the costs, outside slots, of sounds, of omissions and of synonyms
    omitted: float = 0.0
    reworded: float = 0.0
    unheard: str = ""  # the characters that were omitted
    items: list[str] = field(default_factory=list)  # the marks of long permutations


class Parser:
    """The grammar as arrays. A slot or a mark shares its child's column."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, nodes = grammar, grammar.nodes
        self.literals = {at: place for place, at in enumerate(self._of_type(Literal))}
        literals = [node for node in nodes if isinstance(node, Literal)]
        self.words = Words([each.said for each in literals], [each.is_value for each in literals])
        self.leaves = self._of_type(Range | Wildcard | Names)
        levels: dict[tuple[int, bool], list[int]] = defaultdict(list)
        depths: list[int] = []
        for at, node in enumerate(nodes):
            depths.append(
                max((depths[child] for child in children_of(node)), default=0) + isinstance(node, Choice | Pair)
            )
            if isinstance(node, Choice | Pair):
                levels[depths[at], isinstance(node, Pair)].append(at)
        ordered = [*self.literals, *self.leaves, *(at for level in sorted(levels) for at in levels[level])]
        self.size, self.column = len(ordered), np.zeros(len(nodes), int)
        self.column[ordered] = range(len(ordered))
        for at, node in enumerate(nodes):
            if isinstance(node, Slot | Marked):
                self.column[at] = self.column[node.child]
        self.levels = [self._level(levels[level]) for level in sorted(levels)]
        self._share_prefixes()
        self.characters = lru_cache(maxsize=None)(self._characters)
        self._of_answers: dict[str, Parser | None] = {}

    def __reduce__(self) -> tuple[object, tuple[Grammar]]:
        return Parser, (self.grammar,)

    def of_answers(self, slot: str) -> "Parser | None":
        """A parser of the slot alone, with the word that may follow it in a template, such as its unit."""
        if slot not in self._of_answers:
            bare = copy(self.grammar)
            fillings = [(at,) for at, node in enumerate(bare.nodes) if isinstance(node, Slot) and node.name == slot]
            pairs = (pair for template in bare.templates for pair in pairwise(template.items))
            with_unit = [pair for pair in pairs if pair[:1] in fillings and not bare.has_slot(pair[1:])]
            bare.templates = [Template("", items, {}, 0, "") for items in dict.fromkeys([*fillings, *with_unit])]
            self._of_answers[slot] = Parser(bare) if fillings else None
        return self._of_answers[slot]

    def _of_type(self, kind: Any) -> list[int]:
        return [at for at, node in enumerate(self.grammar.nodes) if isinstance(node, kind)]

    def _level(self, members: list[int]) -> tuple[slice, np.ndarray, np.ndarray | None, np.ndarray]:
        """Where its columns are, those of its children, and for choices their costs and where each one's begin."""
        nodes, start = [self.grammar.nodes[at] for at in members], self.column[members[0]]
        children = self.column[[child for node in nodes for child in children_of(node)]]
        costs = [cost for node in nodes if isinstance(node, Choice) for _, cost in node.options]
        offsets = np.cumsum([0, *(len(children_of(node)) for node in nodes[:-1])])
        return slice(start, start + len(members)), children, np.array(costs, np.float32) if costs else None, offsets

    def _share_prefixes(self) -> None:
        """Templates that begin alike are aligned together, an item at a time."""
        templates, count = self.grammar.templates, 1
        self.paths = [[0] for _ in templates]
        self.prefixes: list[tuple[np.ndarray, np.ndarray]] = []  # at each length: the shorter prefix, the last item
        for depth in range(max(len(template.items) for template in templates)):
            known: dict[tuple[int, int], int] = {}
            for template, path in zip(templates, self.paths, strict=True):
                if depth < len(template.items):
                    path.append(known.setdefault((path[-1], self.column[template.items[depth]]), count + len(known)))
            shorter, items = np.array(list(known)).T
            self.prefixes.append((shorter, items))
            count += len(known)
        self.prefix_count, self.wholes = count, np.array([path[-1] for path in self.paths])

    def _characters(self, items: tuple[int, ...]) -> set[str]:
        literals = (node for node in self.grammar.below(items) if isinstance(node, Literal) and not node.is_value)
        return {character for literal in literals for character in literal.said}


class NameTable:
    """Every spelling of some entries, and which of them may fill each list of the templates."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        spellings = [(entry, said_form(each)) for entry in entries for each in (entry.name, *entry.aliases)]
        self.entries, texts = [entry for entry, said in spellings if said], [said for _, said in spellings if said]
        self.words = Words(texts, [True] * len(texts))
        self.gains = NAME_GAIN * np.array(list(map(len, texts)), np.float32)
        self._by_kind: dict[tuple[str | None, tuple[tuple[str, str], ...]], list[int]] = defaultdict(list)
        for at, entry in enumerate(self.entries):
            self._by_kind[entry.label, entry.context].append(at)
        self._allowed: dict[Names, np.ndarray] = {}

    def allowed(self, node: Names) -> np.ndarray:
        if node not in self._allowed:
            fitting = (places for kind, places in self._by_kind.items() if _may_fill(*kind, node))
            self._allowed[node] = np.array(sorted(at for places in fitting for at in places), int)
        return self._allowed[node]


_name_table = lru_cache(maxsize=16)(NameTable)


class Chart:
    """`names` holds the user's list, and the sounds that the model has learnt."""

    def __init__(self, parser: Parser, heard: Utterance, names: Matcher) -> None:
        if len(heard) > MOST_UNITS:
            heard = heard.replaced(MOST_UNITS // 2, len(heard) - MOST_UNITS // 2 + 1, ELISION)
        self.parser, self.heard, self._nodes, self._size = parser, heard, parser.grammar.nodes, len(heard) + 1
        self.is_aside = heard.is_courtesy | heard.places_of(parser.grammar.skip_words)
        self.skips = skip_costs(heard, heard.is_filler | self.is_aside)
        self._alignment = Alignment(heard, parser.words, self.skips, names.channel)
        self._skipped = np.append(np.float32(0), self.skips.cumsum())
        self._listed = _name_table(tuple(self._entries(names)))
        self._names = Alignment(heard, self._listed.words, self.skips, names.channel)
        self._tight: dict[int, np.ndarray] = {}
        self._chart = self._filled()

    @cached_property
    def costs(self) -> np.ndarray:
        """Of each template, for the whole request."""
        return self._from_start[-1, self.parser.wholes] + self._skipped[-1]

    def cuts(self, costs: np.ndarray, most: int) -> list[int]:
        """Where further commands start in the cheapest reading. `costs` are those of a cut before each unit."""
        reached = self._from_start[:, self.parser.wholes].min(axis=1)
        rounds, best = [(reached, reached)], 0
        while len(rounds) < most and (rounds[best][1][-1] + self._skipped[-1] > len(rounds) * costs.min()):
            starts = rounds[-1][1] + np.append(costs, NEVER)
            rounds.append((starts, self._forward(starts)[:, self.parser.wholes].min(axis=1)))
            if rounds[-1][1][-1] >= rounds[best][1][-1]:
                break
            best += 1
        cuts = [self._size - 1]
        for starts, _ in rounds[best:0:-1]:
            table = self._forward(starts)
            cuts.append(self._bounds(int(table[cuts[-1], self.parser.wholes].argmin()), table, cuts[-1])[0])
        return cuts[:0:-1]

    def parse(self, number: int) -> Parse:
        template = self.parser.grammar.templates[number]
        parse = Parse(template, float(self.costs[number]), [SKIPPED] * len(self.heard))
        bounds = self._bounds(number, self._from_start, self._size - 1)
        for item, first, last in zip(template.items, bounds, bounds[1:], strict=False):
            self._trace(item, first, last, parse, None)
        for (_, *needed), present in _permutations(parse.items).items():
            flaws = len(set(needed) - set(present)) + sum(count - 1 for count in present.values())
            parse.omitted, parse.cost = parse.omitted + OMIT_VALUE * flaws, parse.cost + OMIT_VALUE * flaws
        return parse

    def _entries(self, names: Matcher) -> list[Entry]:
        if not self.parser.grammar.name_lists:
            return []
        short = [entry for segment in names.segments if len(segment) <= SHORT_LIST for entry in segment]
        long = Matcher([segment for segment in names.segments if len(segment) > SHORT_LIST], names.channel)
        found = long.hypotheses(self.heard.said, None, whole=False, parts=True) if long.segments else ()
        return short + list(dict.fromkeys(each.entry for window in found for each in window))

    def _filled(self) -> np.ndarray:
        parser, size = self.parser, self._size
        chart = np.empty((size, size, parser.size), np.float32)
        chart[:, :, : len(parser.literals)] = self._alignment.chart
        for at in parser.leaves:
            chart[:, :, parser.column[at]] = self._leaf(at)
        for columns, children, costs, offsets in parser.levels:
            below = chart.take(children, axis=2)
            if costs is not None:
                chart[:, :, columns] = np.minimum.reduceat(below + costs, offsets, axis=2)
                continue
            joined = np.full_like(chart[:, :, columns], NEVER)
            for middle in range(size):
                through = below[: middle + 1, middle, None, ::2] + below[None, middle, middle:, 1::2]
                np.minimum(joined[: middle + 1, middle:], through, out=joined[: middle + 1, middle:])
            chart[:, :, columns] = joined
        return chart

    @cached_property
    def _from_start(self) -> np.ndarray:
        return self._forward(empty_chart(self._size)[:, 0])

    def _forward(self, starts: np.ndarray) -> np.ndarray:
        """[end, prefix]."""
        table, done = np.empty((self._size, self.parser.prefix_count), np.float32), 1
        table[:, 0] = starts
        for shorter, items in self.parser.prefixes:
            through = self._chart.take(items, axis=2)
            through += table[:, None, shorter]
            table[:, done : (done := done + len(items))] = through.min(axis=0)
        return table

    def _bounds(self, number: int, table: np.ndarray, end: int) -> list[int]:
        bounds, items = [end], self.parser.grammar.templates[number].items
        for prefix, item in zip(self.parser.paths[number][-2::-1], items[::-1], strict=True):
            bounds.append(int((table[:, prefix] + self._chart[:, bounds[-1], self.parser.column[item]]).argmin()))
        return bounds[::-1]

    def _leaf(self, at: int) -> np.ndarray:
        node, tight = self._nodes[at], np.full((self._size, self._size), NEVER)
        if isinstance(node, Wildcard) and node.kind is None:
            units = np.where(self.is_aside, COURTESY_IN_TEXT, (FREE_TEXT_SHARE - 1) * self.skips)
            units[self.skips > OMIT_VALUE] = -self.skips.max()
            total = np.append(0, units.cumsum())
            words = self.heard.words
            cuts = CUT_WORD * np.array([0, *(len(a) > 1 and a == b for a, b in pairwise(words)), 0])[: self._size]
            costs = FREE_TEXT + (total + cuts) - (total - cuts)[:, None]
            tight = np.where(np.tri(self._size, dtype=bool), NEVER, costs)
        else:
            for first, last, cost, _ in self._stretches(node):
                tight[first, last] = min(tight[first, last], cost - self._skipped[last] + self._skipped[first])
        self._tight[at] = tight
        if isinstance(node, Names) and len(allowed := self._listed.allowed(node)):
            return np.minimum(with_skips(tight), self._name_chart[allowed].min(axis=0))
        return with_skips(tight)

    def _stretches(self, node: Any) -> Iterator[tuple[int, int, float, Any]]:
        """Where a leaf may stand, at what cost, and with what value."""
        if isinstance(node, Range):
            for first, last, number, cost, is_percent in self._numbers:
                if node.holds(number):
                    value = round(number * node.multiplier, 9)
                    cost += OTHER_UNIT * (is_percent and not node.is_percent)
                    yield first, last, cost, int(value) if value == int(value) else value
                elif not cost:
                    yield first, last, OUT_OF_RANGE, None
        elif isinstance(node, Wildcard):
            yield from self._typed(str(node.kind))
        elif not node.context.required:  # nothing would show that an unlisted name has the context
            yield from self._nouns

    @cached_property
    def _name_chart(self) -> np.ndarray:
        """[spelling, i, j]."""
        return np.moveaxis(self._names.chart - self._listed.gains, 2, 0).copy()

    @cached_property
    def _numbers(self) -> list[tuple[int, int, float, float, bool]]:
        return list(self._alignment.numbers())

    @cached_property
    def _nouns(self) -> list[tuple[int, int, float, None]]:
        said, tags, found = self.heard.said, parts_of_speech(), []
        listed = set(self._names.words.texts)  # where such a name cannot stand, its label or its context says so
        for first in range(len(said)):
            for last in range(first + 2, min(first + LONGEST_UNLISTED, len(said)) + 1):
                is_noun = (
                    tags.get(word := said[first:last], "").startswith(("n", "s")) and self.heard.words[first] in word
                )
                is_plain = word not in listed and not self.heard.is_filler[first:last].any()
                if is_plain and (is_noun or is_likely_person(word)):
                    found.append((first, last, UNLISTED_NAME, None))
        return found

    def _typed(self, kind: str) -> Iterator[tuple[int, int, float, None]]:
        if kind in ("number", "percent"):
            yield from ((first, last, cost, None) for first, last, _, cost, _ in self._numbers if not cost)
            return
        heard = self.heard
        for first in range(len(heard)):
            for last in range(first + 1, min(first + LONGEST_VALUE // 2, len(heard)) + 1):
                is_whole = all(heard.starts[at] != heard.starts[at - 1] for at in (first, last) if 0 < at < len(heard))
                if is_whole and parse_value(heard.written(first, last), kind, language=heard.language) is not None:
                    yield first, last, 0.0, None

    def _trace(self, at: int, first: int, last: int, parse: Parse, fill: Fill | None) -> None:
        chart, column = self._chart, self.parser.column
        match node := self._nodes[at]:
            case Literal():
                self._note(steps := self._alignment.steps(self.parser.literals[at], first, last), parse, fill)
                parse.unheard += "".join(own for own, (unit, _) in zip(node.said, steps, strict=True) if unit is None)
            case Pair() if first == last and not self.parser.grammar.shortest[at]:
                return  # optional parts within optional parts would be walked once for each path to them
            case Choice():
                child, cost = min(node.options, key=lambda option: chart[first, last, column[option[0]]] + option[1])
                parse.reworded += cost
                self._trace(child, first, last, parse, fill)
            case Pair():
                middle = int((chart[first, :, column[node.first]] + chart[:, last, column[node.second]]).argmin())
                self._trace(node.first, first, middle, parse, fill)
                self._trace(node.second, middle, last, parse, fill)
            case Slot():
                parse.fills.append(inner := Fill(node.name))
                self._trace(node.child, first, last, parse, inner)
            case Marked():
                before = parse.states.count(SKIPPED)
                self._trace(node.child, first, last, parse, fill)
                if node.role == "item":
                    parse.items += [node.content] * (parse.states.count(SKIPPED) < before)
                elif fill:
                    fill.value = json.loads(node.content)
            case _ if fill:
                self._trace_leaf(at, first, last, parse, fill)

    def _trace_leaf(self, at: int, first: int, last: int, parse: Parse, fill: Fill) -> None:
        node, within = self._nodes[at], self._tight[at][first:, : last + 1]
        assert isinstance(node, Range | Wildcard | Names)
        fill.source = node
        if isinstance(node, Names) and len(allowed := self._listed.allowed(node)):
            costs = self._name_chart[allowed, first, last]
            if costs.min() <= within.min():
                order = np.argsort(costs, kind="stable").tolist()
                entries, extra = self._listed.entries, (costs - costs.min()).tolist()
                fill.entries = [(entries[allowed[each]], extra[each]) for each in order[:20]]
                self._note(self._names.steps(allowed[order[0]], first, last), parse, fill)
                return
        start, fill.last = map(int, np.unravel_index(within.argmin(), within.shape))
        fill.first, state = first + start, FREE
        if isinstance(node, Range) or (isinstance(node, Wildcard) and node.kind):
            readings = (each for each in self._stretches(node) if each[:2] == (fill.first, fill.last))
            _, _, fill.error, fill.value = min(readings, key=lambda each: each[2])
            state = ALIKE if fill.error else EXACT
        parse.states[fill.first : fill.last] = [state] * (fill.last - fill.first)

    @staticmethod
    def _note(steps: Sequence[tuple[int | None, float]], parse: Parse, fill: Fill | None) -> None:
        for unit, cost in steps:
            if unit is not None:
                parse.states[unit] = EXACT if not cost else ALIKE if cost <= HOMOPHONE + RARE_READING else NEAR
            if fill:
                fill.error += cost
                if unit is not None:
                    fill.first, fill.last = min(fill.first, unit), max(fill.last, unit + 1)
            elif unit is None:
                parse.omitted += cost
            else:
                parse.misheard += cost


def may_fill(entry: Entry, names: Names) -> bool:
    return _may_fill(entry.label, entry.context, names)


@lru_cache(maxsize=10_000)
def _may_fill(label: str | None, context: tuple[tuple[str, str], ...], names: Names) -> bool:
    return (label is None or label.casefold() == names.label.casefold()) and names.context.allows(dict(context))


def _permutations(marks: list[str]) -> dict[tuple[Any, ...], Counter[int]]:
    """For each long permutation with the items that it needs, how often each item was heard."""
    present: dict[tuple[Any, ...], Counter[int]] = defaultdict(Counter)
    for items, at, needed in map(json.loads, marks):
        present[tuple(items), *needed][at] += 1
    return present
