"""Templates as a graph in which equal parts are one node, so that it is never larger than its text.

hassil parses the templates. A node is named by its place in `Grammar.nodes`, and comes after its children.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import hassil
from hassil import expression as parsed
from hassil.intents import RangeFractionType, RangeSlotList, SlotList, TextSlotList
from hassil.parser import ParseError

from tongyin.assistant.conditions import Conditions
from tongyin.assistant.templates import PRECEDENCE, Templates
from tongyin.assistant.utterance import said_form
from tongyin.assistant.values import KINDS
from tongyin.errors import TongyinError

LONGEST_SENTENCE = 64  # units, in a template's shortest sentence
DEEPEST = 60  # brackets and rules within one another


@dataclass(frozen=True)
class Literal:
    said: str
    written: str
    is_particle: bool = False  # whether a speaker may leave it out


@dataclass(frozen=True)
class Choice:
    children: tuple[int, ...]


@dataclass(frozen=True)
class Series:
    children: tuple[int, ...]


@dataclass(frozen=True)
class Permutation:
    children: tuple[int, ...]


@dataclass(frozen=True)
class Value:
    """One value of a list. `out` and `context` are in JSON, which makes them hashable."""

    child: int
    out: str
    context: str


@dataclass(frozen=True)
class Slot:
    child: int
    name: str
    is_capture: bool = False


@dataclass(frozen=True)
class Range:
    least: int
    most: int
    step: int = 1
    fractions: tuple[float, ...] = ()
    multiplier: float = 1
    is_percent: bool = False

    def holds(self, number: float) -> bool:
        whole, fraction = divmod(number, 1)
        is_listed = self.least <= whole <= self.most and (whole - self.least) % self.step == 0
        return is_listed and round(fraction, 6) in (0, *self.fractions)


@dataclass(frozen=True)
class Wildcard:
    kind: str | None = None


@dataclass(frozen=True)
class Names:
    """The hot words of one label."""

    label: str
    conditions: Conditions


Node = Literal | Choice | Series | Permutation | Value | Slot | Range | Wildcard | Names


@dataclass(frozen=True, eq=False)
class Block:
    """What the sentences of one block of an intent have in common."""

    intent: str
    conditions: Conditions = field(default_factory=Conditions)
    fixed: dict[str, Any] = field(default_factory=dict)
    response: str = "default"
    metadata: dict[str, Any] | None = None
    keywords: frozenset[str] = frozenset()
    precedence: int = 0


@dataclass(frozen=True, eq=False)
class Template:
    block: Block
    items: tuple[int, ...]
    text: str
    number: int


@dataclass(frozen=True)
class _Scope:
    rules: tuple[tuple[str, str], ...]  # the block's own, as it wrote them
    lists: str
    conditions: Conditions
    drops_particles: bool = True


class Grammar:
    """The templates, compiled for parsing.

    `kinds` are the types that the user gave to slots, and `particles` the words that a speaker may leave out.
    """

    def __init__(self, templates: Templates, kinds: Mapping[str, str], particles: frozenset[str]) -> None:
        self.nodes: list[Node] = []
        self.templates: list[Template] = []
        self.shortest: list[int] = []  # for each node, in units
        self.name_lists: dict[Names, str] = {}  # each list that the hot words supply, and a template that uses it
        self._source = templates
        self._kinds = kinds
        self._particles = particles
        self._places: dict[Node, int] = {}
        self._expanded: dict[tuple[str, _Scope], int | None] = {}
        self._depth = 0
        self._text = ""
        for intent, definition in templates.document["intents"].items():
            for block in definition["data"]:
                self._add_block(intent, block)

    def below(self, items: tuple[int, ...]) -> Iterator[Node]:
        """Yield each node that these are made of, once."""
        waiting = list(items)
        seen = set(items)
        while waiting:
            node = self.nodes[waiting.pop()]
            yield node
            unseen = set(children_of(node)) - seen
            waiting += unseen
            seen |= unseen

    def place_of(self, node: Node) -> int:
        return self._places[node]

    def slots_in(self, items: tuple[int, ...]) -> set[str]:
        return {node.name for node in self.below(items) if isinstance(node, Slot) and not node.is_capture}

    def slots_by_intent(self) -> dict[str, set[str]]:
        items: dict[str, set[int]] = {}
        for template in self.templates:
            items.setdefault(template.block.intent, set()).update(template.items)
        return {intent: self.slots_in(tuple(own)) for intent, own in items.items()}

    def context_keys(self) -> set[str]:
        return {key for template in self.templates for key in template.block.conditions.keys}

    def _add_block(self, intent: str, given: Mapping[str, Any]) -> None:
        block = Block(
            intent,
            Conditions.of(given.get("requires_context", {}), given.get("excludes_context", {})),
            fixed=given.get("slots", {}),
            response=given.get("response", "default"),
            metadata=given.get("metadata"),
            keywords=frozenset(str(word).casefold() for word in given.get("required_keywords", ())),
            precedence=given.get(PRECEDENCE, 0),
        )
        own_rules = tuple((name, str(rule)) for name, rule in given.get("expansion_rules", {}).items())
        scope = _Scope(own_rules, json.dumps(given.get("lists", {})), block.conditions)
        for text in given.get("sentences", ()):
            with self._reading(text):
                expression = _parsed(text)
                items = tuple(self._items(expression, scope))
                if Wildcard() in self.below(items):  # beside free text, a particle shows where the text ends
                    items = tuple(self._items(expression, replace(scope, drops_particles=False)))
                if not items or sum(self.shortest[item] for item in items) > LONGEST_SENTENCE:
                    raise ValueError(f"a sentence must have from 1 to {LONGEST_SENTENCE} characters")
            self.templates.append(Template(block, items, text, len(self.templates)))

    @contextmanager
    def _reading(self, text: str) -> Iterator[None]:
        outer = self._text
        self._text = text
        try:
            yield
        except TongyinError:  # it names its own line
            raise
        except (ParseError, RecursionError, AssertionError, IndexError):
            raise self._source.error(text, f"{text:.80} is no valid template.") from None
        except ValueError as error:
            raise self._source.error(text, f"{error}, in {text:.80}") from None
        finally:
            self._text = outer

    def _add(self, node: Node) -> int:
        if node not in self._places:
            self._places[node] = len(self.nodes)
            self.nodes.append(node)
            self.shortest.append(self._shortest(node))
        return self._places[node]

    def _shortest(self, node: Node) -> int:
        if isinstance(node, Literal):
            return 0 if node.is_particle else len(node.said)
        lengths = [self.shortest[child] for child in children_of(node)]
        if isinstance(node, Choice):
            return min(lengths, default=1)
        return 1 if isinstance(node, Range | Wildcard | Names) else sum(lengths)

    def _node(self, expression: parsed.Expression, scope: _Scope) -> int:
        self._depth += 1
        if self._depth > DEEPEST:
            raise ValueError(f"brackets and rules are nested over {DEEPEST} deep")
        items = tuple(self._items(expression, scope))
        self._depth -= 1
        return items[0] if len(items) == 1 else self._add(Series(items))

    def _items(self, expression: parsed.Expression, scope: _Scope) -> Iterator[int]:
        match expression:
            case parsed.TextChunk():
                yield from self._words(expression.original_text or expression.text, scope)
            case parsed.Alternative():
                yield self._add(Choice(tuple(dict.fromkeys(self._node(item, scope) for item in expression.items))))
            case parsed.Permutation():
                yield self._add(Permutation(tuple(self._node(item, scope) for item in expression.items)))
            case parsed.Group():
                for item in expression.items:
                    yield from self._items(item, scope)
            case parsed.RuleReference():
                yield self._rule(expression.rule_name, scope)
            case parsed.ListReference():
                yield self._add(Slot(self._list(expression, scope), expression.slot_name, expression.is_capture))

    def _words(self, text: str, scope: _Scope) -> Iterator[int]:
        def is_particle(character: str) -> bool:
            return scope.drops_particles and said_form(character) in self._particles

        for are_particles, characters in groupby(text, is_particle):
            written = "".join(characters)
            if said_form(written):
                yield self._add(Literal(said_form(written), written, are_particles))

    def _rule(self, name: str, scope: _Scope) -> int:
        key = (f"<{name}>", scope)
        if key not in self._expanded:
            text = dict(scope.rules).get(name, self._source.document["expansion_rules"].get(name))
            if text is None:
                raise ValueError(f"there is no rule <{name}> among the expansion_rules")
            if not isinstance(text, str):
                raise self._source.error(name, f"the rule {name} must be a text in quotes.")
            self._expanded[key] = None
            with self._reading(text):
                self._expanded[key] = self._node(_parsed(text), scope)
        node = self._expanded[key]
        if node is None:
            raise ValueError(f"the rule <{name}> uses itself")
        return node

    def _list(self, reference: parsed.ListReference, scope: _Scope) -> int:
        name = reference.list_name
        kind = self._kinds.get(reference.slot_name)
        inline = reference.get_inline_range()
        if inline:
            return self._add(Range(*inline))
        definition = json.loads(scope.lists).get(name, self._source.document["lists"].get(name))
        if definition is None and kind:
            return self._add(Wildcard(kind))
        if definition is None:
            names = Names(name.casefold(), scope.conditions)
            self.name_lists.setdefault(names, self._text)
            return self._add(names)
        key = (f"{name}:{kind}", scope)
        if key not in self._expanded:
            self._expanded[key] = None
            values = self._slot_list(name, definition)
            self._expanded[key] = self._values(values, kind or definition.get("kind"), scope)
        node = self._expanded[key]
        if node is None:
            raise ValueError(f"the list {{{name}}} uses itself")
        return node

    def _slot_list(self, name: str, definition: Any) -> SlotList:
        try:
            if "values" in definition:
                definition = {"values": _as_texts(definition["values"])}
            elif definition.get("kind", KINDS[0]) not in KINDS:
                raise self._source.error(name, f"the kind of the list {name} must be one of {', '.join(KINDS)}.")
            document = {"language": "", "intents": {}, "lists": {name: definition}}
            return hassil.Intents.from_dict(document).slot_lists[name]
        except TongyinError:
            raise
        except (AssertionError, AttributeError, KeyError, ParseError, TypeError, ValueError, OverflowError):
            forms = "`values` that are texts or have `in`, a `range` with `from` up to `to`, or `wildcard: true`"
            raise self._source.error(name, f"the list {name} needs {forms}.") from None

    def _values(self, values: SlotList, kind: str | None, scope: _Scope) -> int:
        if isinstance(values, RangeSlotList):
            fractions = tuple(RangeFractionType.get_fractions(values.fraction_type))
            is_percent = values.type == "percentage"
            return self._add(
                Range(values.start, values.stop, values.step, fractions, values.multiplier or 1, is_percent)
            )
        if not isinstance(values, TextSlotList):
            return self._add(Wildcard(kind))
        inner = replace(scope, drops_particles=False)
        options = []
        for value in values.values:
            context = value.context or {}
            if not isinstance(context, dict):
                raise self._source.error(values.name, f"each context in the list {values.name} must be a mapping.")
            if scope.conditions.allow(context):
                node = Value(self._node(value.text_in, inner), json.dumps(value.value_out), json.dumps(context))
                options.append(self._add(node))
        return self._add(Choice(tuple(options)))


def children_of(node: Node) -> tuple[int, ...]:
    if isinstance(node, Choice | Series | Permutation):
        return node.children
    return (node.child,) if isinstance(node, Value | Slot) else ()


def _parsed(text: str) -> parsed.Expression:
    brackets = re.sub(r"\\.|[^()\[\]{}<>]", "", text)
    for _ in range(DEEPEST):
        brackets, count = re.subn(r"\(\)|\[\]|\{\}|<>", "", brackets)
        if not count:
            break
    if brackets:  # hassil takes some of these for words
        raise ValueError("the brackets do not match")
    return hassil.parse_sentence(text).expression


def _as_texts(values: Any) -> list[Any]:
    """Return a list's values with their words as strings.

    YAML reads a bare 5 as a number, which hassil cannot parse.
    """
    if not isinstance(values, list):
        raise TypeError(values)
    entries = (each if isinstance(each, dict | str) else {"in": each, "out": each} for each in values)
    return [each if isinstance(each, str) else each | {"in": str(each["in"])} for each in entries]
