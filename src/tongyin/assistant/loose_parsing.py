"""The chart for a request that no template accounts for. It finds what may have been meant, and what is left over."""

from collections.abc import Iterator
from functools import cached_property

from tongyin.assistant.amounts import amount_spans
from tongyin.assistant.grammar import Names, Range, Slot, Wildcard
from tongyin.assistant.parsing import UNEXPLAINED, Chart, Edge, Edges, Kind, Parse, Step, keep_cheaper
from tongyin.assistant.wording import Role
from tongyin.phonetics.words import parts_of_speech

GAP = 1.5
GAP_UNIT = 1.0
LONGEST_INNER_GAP = 6  # units
# With these, 打开灯D holds an unknown name, and 打开电视算了 holds a known one and two more units.
UNKNOWN = 0.5
UNKNOWN_UNIT = 0.8
LONGEST_UNKNOWN = 8
FREE_UNIT = 0.7
_NOUN_TAGS = ("n", "s", "f", "vn", "j")  # jieba's
_NO_NAME_TAGS = ("t", "p", "r", "c", "d", "u", "y", "v")


class LooseChart(Chart):
    def whole_parses(self) -> list[Parse]:
        """Return the cheapest reading of the whole request by each template, with gaps for what it leaves over."""
        cheapest: dict[int, Parse] = {}
        for end, parses in self.parses(self.lattice.after_openers(0)).items():
            ending = self._ending(end)
            if ending is None:
                continue
            for parse in parses:
                whole = Parse(parse.template, parse.cost + ending.cost, parse.steps + ending.steps)
                if whole.cost <= cheapest.get(parse.template.number, whole).cost:
                    cheapest[parse.template.number] = whole
        return list(cheapest.values())

    def names_of(self, slot: Slot) -> Names:
        node = self._nodes[slot.child]
        assert isinstance(node, Names)
        return node

    def _ending(self, end: int) -> Edge | None:
        """Return the cheapest way from a position to the request's end."""
        ways = []
        for first, before in self.lattice.after_closers(end).items():
            if first == len(self.heard):
                ways.append(Edge(before))
            for last, after in self._before_closers.items():
                if first < last and self._is_edge(first):
                    gap = self._gap(first, last)
                    ways.append(Edge(before + gap.cost + after, gap.steps))
        return min(ways, key=lambda edge: edge.cost, default=None)

    def _between_items(self, edges: Edges) -> Edges:
        wider = dict(edges)
        for first, edge in edges.items():
            if not self._is_edge(first) or (edge.steps and edge.steps[-1].kind in UNEXPLAINED):
                continue
            is_at_start = all(step.first == step.last for step in edge.steps)
            farthest = len(self.heard) if is_at_start else min(first + LONGEST_INNER_GAP, len(self.heard))
            for last in range(first + 1, farthest):
                cost = edge.cost + GAP + GAP_UNIT * (last - first)
                if (last not in wider or cost < wider[last].cost) and self._is_edge(last):
                    steps = edge.steps + self._gap(first, last).steps
                    for start, extra in self.lattice.after_openers(last).items() if is_at_start else [(last, 0)]:
                        keep_cheaper(wider, start, Edge(cost + extra, steps))
        return wider

    def _range(self, node: Range, state: int) -> Iterator[tuple[int, Edge]]:
        yield from super()._range(node, state)
        if state in self._amounts:
            yield self._unknown(Kind.BAD_VALUE, state, self._amounts[state])

    def _typed(self, node: Wildcard, state: int) -> Iterator[tuple[int, Edge]]:
        yield from super()._typed(node, state)
        for last in self._word_ends(state):
            words = set(self.heard.words[state:last])
            has_amount = any(state <= first < last for first in self._amounts)
            if has_amount or any(parts_of_speech().get(word, "").startswith(("t", "m")) for word in words):
                yield self._unknown(Kind.BAD_VALUE, state, last)

    def _names(self, node: Names, state: int) -> Iterator[tuple[int, Edge]]:
        yield from super()._names(node, state)
        for last in self._word_ends(state):
            # A listed name that the template cannot take is no unknown one.
            is_listed = any(each.last == last and not each.cost for each in self._mentions_at(state))
            if not is_listed and self._may_be_name(state, last):
                yield self._unknown(Kind.UNKNOWN_NAME, state, last)

    def _free_text(self, first: int) -> Iterator[tuple[int, Edge]]:
        for last, edge in super()._free_text(first):
            yield last, edge._replace(cost=edge.cost + FREE_UNIT * (last - first))

    def _gap(self, first: int, last: int) -> Edge:
        return Edge(GAP + GAP_UNIT * (last - first), (Step(Kind.GAP, first, last, ""),))

    def _unknown(self, kind: Kind, first: int, last: int) -> tuple[int, Edge]:
        words = self.heard.written(first, last)
        return last, Edge(UNKNOWN + UNKNOWN_UNIT * (last - first), (Step(kind, first, last, words, readings=(words,)),))

    def _word_ends(self, first: int) -> list[int]:
        if first not in self.heard.word_edges:
            return []
        ends = range(first + 1, min(first + LONGEST_UNKNOWN, len(self.heard)) + 1)
        return [last for last in ends if last in self.heard.word_edges and self.heard.is_unbroken(first, last)]

    def _may_be_name(self, first: int, last: int) -> bool:
        """Return whether some words could be a name that is not listed.

        A name ends in a noun, a letter or a number, and holds no word of time and no function word.
        """
        words = self.heard.words[first:last]
        tags = ["n" if word.isascii() else parts_of_speech().get(word, "n") for word in words]
        if last - first < 2 or any(tag.startswith(_NO_NAME_TAGS) and tag not in _NOUN_TAGS for tag in tags):
            return False
        if self.heard.said[first:last] in self._tree.words:
            return False
        if any(first <= verb.first and verb.last == last for verb in self.lattice.found[Role.VERBS]):
            return False
        return tags[-1].startswith(_NOUN_TAGS) or (tags[-1] == "m" and tags[0].startswith(_NOUN_TAGS))

    def _is_edge(self, state: int) -> bool:
        """Return whether a gap may start or end here. It takes an amount whole, so that none is suggested in part."""
        return self.lattice.is_position(state) and state not in self._inside_amounts

    @cached_property
    def _amounts(self) -> dict[int, int]:
        return amount_spans(self.heard)

    @cached_property
    def _inside_amounts(self) -> set[int]:
        return {position for first, last in self._amounts.items() for position in range(first + 1, last)}

    @cached_property
    def _before_closers(self) -> dict[int, float]:
        size = len(self.heard)
        reached = ((position, self.lattice.after_closers(position)) for position in range(size + 1))
        return {position: costs[size] for position, costs in reached if size in costs}
