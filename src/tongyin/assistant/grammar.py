"""Templates as a graph in which equal parts are one node, so that it is never larger than its text.

hassil parses the templates. A node is named by its place in `Grammar.nodes`, and comes after its children.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import hassil
from hassil import expression as parsed
from hassil.intents import RangeSlotList, SlotList, TextSlotList
from hassil.parser import ParseError

from tongyin.assistant.templates import Templates
from tongyin.assistant.utterance import said_form
from tongyin.errors import TongyinError

LONGEST_SENTENCE = 64  # units, in a template's shortest sentence
DEEPEST = 60  # brackets and rules within one another
EXACT_PERMUTATION = 6  # more items are matched in any order and any number, and are counted afterwards
SYNONYM_COST = 1.5
# Model-labelled. A template that has one word of a group also takes the others, at a cost.
SYNONYMS = (
    "打开 开启 开开 启动 拉开 点亮 开返 开着", "关闭 关掉 关上 拉上 合上 停掉 灭掉 熄灭 熄掉 熄 闩",
    "调到 调成 调为 调至 改成 改到 改为 设成 设为 设到 弄到 开到 换成 变成 较到",
    "调高 调大 提高 增大 加大 升高 开大 放大 大声", "调低 调小 降低 减小 关小 放小 小声 细声", "音量 声音 声量",
    "取消 撤销 删掉 去掉", "增加 加上 多加 添加", "减少 减去 减掉", "所有 全部", "设置 设定 设 定 订",
    "怎么样 咋样 点样", "多少 几多", "播放 放", "暂停 停一下 停下", "打电话给 打给 呼叫",
    "加到 加进 加入 添加到 放到 放进 记到", "灯光 电灯",
)  # fmt: skip
_GROUP_OF = {word: group.split() for group in SYNONYMS for word in group.split() if len(word) > 1}
_HAS_SYNONYMS = re.compile(f"({'|'.join(sorted(_GROUP_OF, key=len, reverse=True))})")


@dataclass(frozen=True)
class Literal:
    said: str
    is_value: bool = False  # a value must be heard, while other words may be left out


@dataclass(frozen=True)
class Choice:
    options: tuple[tuple[int, float], ...]  # each with its cost


@dataclass(frozen=True)
class Pair:
    first: int
    second: int


@dataclass(frozen=True)
class Marked:
    """A list's value, or one item of a long permutation. `content` is in JSON, which makes it hashable."""

    child: int
    role: str
    content: str


@dataclass(frozen=True)
class Slot:
    child: int
    name: str


@dataclass(frozen=True)
class Range:
    least: int
    most: int
    step: float
    multiplier: float
    is_percent: bool

    def holds(self, number: float) -> bool:
        steps = (number - self.least) / self.step
        return self.least <= number <= self.most and abs(steps - round(steps)) < 1e-6


@dataclass(frozen=True)
class Wildcard:
    kind: str | None = None


@dataclass(frozen=True)
class Context:
    """What a block asks of a value's context. A key with no values may have any."""

    required: tuple[tuple[str, tuple[str, ...]], ...] = ()
    excluded: tuple[tuple[str, tuple[str, ...]], ...] = ()

    def allows(self, context: Mapping[str, Any]) -> bool:
        """A key that the value lacks may come from the caller, as the speaker's room does."""
        own = {key.casefold(): str(value).casefold() for key, value in context.items()}
        if any(own.get(key) in values for key, values in self.excluded):
            return False
        return all(key not in own or own[key] in values for key, values in self.required if values)


@dataclass(frozen=True)
class Names:
    """The hot words of one label."""

    label: str
    context: Context


Node = Literal | Choice | Pair | Marked | Slot | Range | Wildcard | Names


@dataclass(frozen=True)
class Template:
    intent: str
    items: tuple[int, ...]
    fixed: dict[str, Any] = field(hash=False)
    block: int
    text: str


@dataclass(frozen=True)
class _Scope:
    rules: tuple[tuple[str, str], ...]  # the block's own, as it wrote them
    lists: str
    context: Context


class Grammar:
    """`kinds` are the types that the user gave to slots."""

    def __init__(self, templates: Templates, kinds: Mapping[str, str]) -> None:
        self.nodes: list[Node] = []
        self.templates: list[Template] = []
        self.shortest: list[int] = []  # for each node, in units
        self.name_lists: dict[str, str] = {}  # each list that the hot words must supply, and a template that uses it
        self.context_keys: set[str] = set()
        self.skip_words = [said for word in templates.document.get("skip_words", ()) if (said := said_form(word))]
        self._source, self._kinds = templates, kinds
        self._places: dict[Node, int] = {}
        self._expanded: dict[tuple[str, _Scope], int | None] = {}
        self._depth, self._text = 0, ""
        blocks = ((name, block) for name, intent in templates.document["intents"].items() for block in intent["data"])
        for number, (intent, block) in enumerate(blocks):
            contexts = (self._values_by_key(block.get(key, {})) for key in ("requires_context", "excludes_context"))
            own_rules = tuple((name, str(rule)) for name, rule in block.get("expansion_rules", {}).items())
            scope = _Scope(own_rules, json.dumps(block.get("lists", {})), Context(*contexts))
            for text in block["sentences"]:
                with self._reading(text):
                    items = tuple(self._items(self._parsed(text), scope))
                    if not items or sum(self.shortest[item] for item in items) > LONGEST_SENTENCE:
                        raise ValueError(f"a sentence must have from 1 to {LONGEST_SENTENCE} characters")
                self.templates.append(Template(intent, items, block.get("slots", {}), number, text))

    def below(self, items: tuple[int, ...]) -> Iterator[Node]:
        """Each node that these are made of, once."""
        waiting, seen = list(items), set(items)
        while waiting:
            yield (node := self.nodes[waiting.pop()])
            waiting += (new := set(children_of(node)) - seen)
            seen |= new

    def has_slot(self, items: tuple[int, ...]) -> bool:
        return any(isinstance(node, Slot) for node in self.below(items))

    def slots_by_intent(self) -> dict[str, set[str]]:
        slots: dict[str, set[str]] = {}
        for template in self.templates:
            filled = (node.name for node in self.below(template.items) if isinstance(node, Slot) and node.name)
            slots.setdefault(template.intent, set()).update(filled)
        return slots

    def _values_by_key(self, context: Mapping[str, Any]) -> tuple[tuple[str, tuple[str, ...]], ...]:
        self.context_keys |= {key.casefold() for key in context}
        stated = ((key, each.get("value") if isinstance(each, dict) else each) for key, each in context.items())
        listed = ((key, each if isinstance(each, list) else [each]) for key, each in stated if each is not None)
        return tuple((key.casefold(), tuple(str(value).casefold() for value in values)) for key, values in listed)

    @contextmanager
    def _reading(self, text: str) -> Iterator[None]:
        outer, self._text = self._text, text
        try:
            yield
        except TongyinError:  # it names its own line
            raise
        except (ParseError, RecursionError):
            raise self._source.error(text, f"{text:.80} is no valid template.") from None
        except ValueError as error:
            raise self._source.error(text, f"{error}, in {text:.80}") from None
        finally:
            self._text = outer

    @staticmethod
    def _parsed(text: str) -> parsed.Expression:
        brackets = re.sub(r"\\.|[^()\[\]{}<>]", "", text)
        for _ in range(DEEPEST):
            brackets = re.sub(r"\(\)|\[\]|\{\}|<>", "", brackets)
        if brackets:  # hassil takes some of these for words
            raise ValueError("the brackets do not match")
        return hassil.parse_sentence(text).expression

    def _add(self, node: Node) -> int:
        if node not in self._places:
            self._places[node] = len(self.nodes)
            self.nodes.append(node)
            lengths = [self.shortest[child] for child in children_of(node)]
            own = len(node.said) if isinstance(node, Literal) else int(not lengths)
            self.shortest.append(own + (min(lengths, default=0) if isinstance(node, Choice) else sum(lengths)))
        return self._places[node]

    def _choice(self, options: list[int]) -> int:
        return options[0] if len(options) == 1 else self._add(Choice(tuple((each, 0.0) for each in options)))

    def _joined(self, items: list[int]) -> int:
        if len(items) < 2:
            return items[0] if items else self._add(Literal(""))
        half = len(items) // 2
        return self._add(Pair(self._joined(items[:half]), self._joined(items[half:])))

    def _node(self, expression: parsed.Expression, scope: _Scope, is_value: bool = False) -> int:
        self._depth += 1
        if self._depth > DEEPEST:
            raise ValueError(f"brackets and rules are nested over {DEEPEST} deep")
        node = self._joined(list(self._items(expression, scope, is_value)))
        self._depth -= 1
        return node

    def _items(self, expression: parsed.Expression, scope: _Scope, is_value: bool = False) -> Iterator[int]:
        match expression:
            case parsed.TextChunk():
                yield from self._words(said_form(expression.text), is_value)
            case parsed.Alternative():
                yield self._choice([self._node(item, scope, is_value) for item in expression.items])
            case parsed.Permutation():
                yield self._permutation([self._node(item, scope, is_value) for item in expression.items])
            case parsed.Group():
                for item in expression.items:
                    yield from self._items(item, scope, is_value)
            case parsed.RuleReference():
                yield self._rule(expression.rule_name, scope)
            case parsed.ListReference():
                values = self._list(expression, scope)
                yield self._add(Slot(values, "" if expression.is_capture else expression.slot_name))

    def _words(self, said: str, is_value: bool) -> Iterator[int]:
        for piece in filter(None, [said] if is_value else _HAS_SYNONYMS.split(said)):
            if is_value or piece not in _GROUP_OF:
                yield self._add(Literal(piece, is_value))
            else:
                others = ((self._add(Literal(word)), SYNONYM_COST * (word != piece)) for word in _GROUP_OF[piece])
                yield self._add(Choice(tuple(others)))

    def _permutation(self, items: list[int]) -> int:
        if len(items) > EXACT_PERMUTATION:
            needed = [at for at, item in enumerate(items) if self.shortest[item]]
            marks = (json.dumps([items, at, needed]) for at in range(len(items)))
            any_item = self._choice(
                [self._add(Marked(item, "item", mark)) for item, mark in zip(items, marks, strict=True)]
            )
            return self._joined([any_item] * len(items))
        orders = {0: self._add(Literal(""))}  # by the set of items that are still to come
        for rest in range(1, 1 << len(items)):
            firsts = (at for at in range(len(items)) if rest >> at & 1)
            orders[rest] = self._choice([self._add(Pair(items[at], orders[rest ^ 1 << at])) for at in firsts])
        return orders[(1 << len(items)) - 1]

    def _rule(self, name: str, scope: _Scope) -> int:
        if (key := (f"<{name}>", scope)) not in self._expanded:
            if (text := dict(scope.rules).get(name, self._source.document["expansion_rules"].get(name))) is None:
                raise ValueError(f"there is no rule <{name}> among the expansion_rules")
            if not isinstance(text, str):
                raise self._source.error(name, f"the rule {name} must be a text in quotes.")
            self._expanded[key] = None
            with self._reading(text):
                self._expanded[key] = self._node(self._parsed(text), scope)
        if (node := self._expanded[key]) is None:
            raise ValueError(f"the rule <{name}> uses itself")
        return node

    def _list(self, reference: parsed.ListReference, scope: _Scope) -> int:
        name, kind = reference.list_name, self._kinds.get(reference.slot_name)
        if inline := reference.get_inline_range():
            return self._add(Range(*inline, 1, False))
        if (definition := json.loads(scope.lists).get(name, self._source.document["lists"].get(name))) is None:
            if kind is None:
                self.name_lists.setdefault(name, self._text)
            return self._add(Wildcard(kind) if kind else Names(name, scope.context))
        if (key := (f"{name}:{kind}", scope)) not in self._expanded:
            self._expanded[key] = None
            self._expanded[key] = self._values(self._slot_list(name, definition), kind, scope)
        if (node := self._expanded[key]) is None:
            raise ValueError(f"the list {{{name}}} uses itself")
        return node

    def _slot_list(self, name: str, definition: Any) -> SlotList:
        try:
            if not isinstance(definition.get("values", [""]), list) or definition.get("values") == []:
                raise ValueError
            if "values" in definition:  # YAML reads a bare 5 as a number
                values = (
                    each if isinstance(each, dict | str) else {"in": each, "out": each} for each in definition["values"]
                )
                definition = {"values": [v if isinstance(v, str) else v | {"in": str(v["in"])} for v in values]}
            return hassil.Intents.from_dict({"language": "", "intents": {}, "lists": {name: definition}}).slot_lists[
                name
            ]
        except (AssertionError, AttributeError, KeyError, ParseError, TypeError, ValueError, OverflowError):
            forms = "`values` that are texts or have `in`, a `range` with `from` up to `to`, or `wildcard: true`"
            raise self._source.error(name, f"the list {name} needs {forms}.") from None

    def _values(self, values: SlotList, kind: str | None, scope: _Scope) -> int:
        if isinstance(values, RangeSlotList):
            step = {"halves": 0.5, "tenths": 0.1}.get(values.fraction_type or "", values.step)
            return self._add(
                Range(values.start, values.stop, step, values.multiplier or 1, values.type == "percentage")
            )
        if not isinstance(values, TextSlotList):
            return self._add(Wildcard(kind))
        allowed = (value for value in values.values if scope.context.allows(value.context or {}))
        marked = [
            Marked(self._node(v.text_in, scope, is_value=True), "value", json.dumps(v.value_out)) for v in allowed
        ]
        if not marked:
            raise ValueError(f"no value of {{{values.name}}} has the context that this block requires")
        return self._choice(list(map(self._add, marked)))


def children_of(node: Node) -> tuple[int, ...]:
    match node:
        case Choice():
            return tuple(child for child, _ in node.options)
        case Pair():
            return node.first, node.second
        case Marked() | Slot():
            return (node.child,)
    return ()
