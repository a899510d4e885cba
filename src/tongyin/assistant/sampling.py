"""Sentences drawn from templates, and requests reworded as users do, for the network to learn from and be judged on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from math import exp
from random import Random

from tongyin.assistant.grammar import Choice, Grammar, Literal, Marked, Names, Pair, Range, Slot, Template, Wildcard
from tongyin.assistant.parsing import may_fill
from tongyin.names.entries import Entry
from tongyin.phonetics.words import parts_of_speech, word_counts
from tongyin.tasks.examples import Example
from tongyin.text.normalising import as_quantity, digit_by_digit
from tongyin.text.spans import Span

UNLISTED_SHARE = 0.1
LONGEST_DRAW = 80  # characters, past which every choice is the shortest
COMMON_WORD = 300  # its count in the word list
_FILLERS = {
    "cmn": (
        (
            "请",
            "帮我",
            "麻烦",
            "麻烦你帮我",
            "我想",
            "我要",
            "能不能",
            "给我",
            "那个",
            "嗯",
            "你",
            "快点",
            "可以帮我",
            "现在",
        ),
        ("吧", "一下", "啊", "好吗", "谢谢", "了", "呗", "呀", "一下吧", "好不好"),
        ("一下", "给", "都", "那个", "再", "的", "给我", "一点"),
    ),
    "yue": (
        ("唔该", "帮我", "唔该帮我", "我想", "我要", "可唔可以", "同我", "麻烦你", "快啲", "而家"),
        ("啦", "呀", "吖", "唔该", "得唔得", "喇", "佢", "先", "啊"),
        ("咗", "吓", "个", "返", "啲", "嘅", "晒"),
    ),
}


class Sampler:
    def __init__(self, grammar: Grammar, entries: Iterable[Entry], random: Random) -> None:
        self._grammar, self._random, self._entries = grammar, random, list(entries)
        self._names: dict[Names, list[Entry]] = {}

    def draw(self, templates: Sequence[Template], count: int) -> list[Example]:
        """An intent's share grows with the root of its number of templates, and its templates take turns."""
        by_intent: dict[str, list[Template]] = defaultdict(list)
        for template in self._random.sample(list(templates), len(templates)):
            by_intent[template.intent].append(template)
        total = sum(len(own) ** 0.5 for own in by_intent.values())
        shares = ((own, max(round(count * len(own) ** 0.5 / total), 2)) for own in by_intent.values())
        drawn = (self.sentence(own[turn % len(own)]) for own, share in shares for turn in range(share))
        return [example for example in drawn if example.text]

    def sentence(self, template: Template) -> Example:
        text, spans = "", []
        for words, slot in (piece for item in template.items for piece in self._pieces(item, [0])):
            spans += [Span(len(text), len(text) + len(words), slot)] if slot and words else []
            text += words
        return Example(text, label=template.intent, spans=tuple(spans))

    def _pieces(self, at: int, length: list[int]) -> Iterator[tuple[str, str]]:
        grammar, random = self._grammar, self._random
        length[0] += 1
        match node := grammar.nodes[at]:
            case Literal():
                yield node.said, ""
            case _ if length[0] > 4 * LONGEST_DRAW and not grammar.shortest[at]:
                return
            case Choice():
                options = [
                    each for each in node.options if grammar.shortest[each[0]] <= grammar.shortest[at] + LONGEST_DRAW
                ]
                ((child, _),) = random.choices(options, [exp(-cost) for _, cost in options])
                yield from self._pieces(child, length)
            case Pair():
                yield from self._pieces(node.first, length)
                yield from self._pieces(node.second, length)
            case Marked():
                yield from self._pieces(node.child, length)
            case Slot():
                yield "".join(words for words, _ in self._pieces(node.child, length)), node.name
            case Range():
                steps = int((node.most - node.least) / node.step)
                yield _spoken(node.least + node.step * int(random.random() ** 2 * (steps + 1))), ""
            case Wildcard():
                yield _of_kind(node.kind, random) if node.kind else random_words(random), ""
            case Names():
                if node not in self._names:
                    self._names[node] = [entry for entry in self._entries if may_fill(entry, node)]
                listed = self._names[node] and random.random() > UNLISTED_SHARE
                entry = random.choice(self._names[node]) if listed else Entry(random_words(random))
                yield random.choice((entry.name, *entry.aliases)), ""


def reworded(example: Example, language: str, random: Random) -> Example:
    """With fillers before it, after it and between its slots."""
    openers, closers, inner = _FILLERS[language]
    borders = [at for span in example.spans for at in span[:2]] or [random.randrange(len(example.text) + 1)]
    added = [(len(example.text), closers, 0.35), (random.choice(borders), inner, 0.25), (0, openers, 0.45)]
    for at, words, share in added:
        if random.random() < share:
            example = _spliced(example, at, at, random.choice(words))
    return example


def with_new_values(example: Example, slots: Iterable[str], random: Random) -> Example:
    """With words that training has not met in these slots, as users' own names and places are."""
    for start, end, label in example.spans[::-1]:
        if label in slots:
            words = random_words(random)
            example = _spliced(example, start, end, words)
            example = replace(example, spans=tuple(sorted((*example.spans, Span(start, start + len(words), label)))))
    return example


def random_words(random: Random) -> str:
    return "".join(random.choices(_common_words(), k=random.choice((1, 1, 1, 2))))


@cache
def _common_words() -> list[str]:
    counts = word_counts("cmn")
    tagged = parts_of_speech().items()
    return [
        word for word, tag in tagged if tag in ("n", "ns", "nr", "vn") and len(word) > 1 and counts[word] >= COMMON_WORD
    ]


def _spliced(example: Example, start: int, end: int, words: str) -> Example:
    """Spans within the replaced stretch go."""
    shift = len(words) - (end - start)
    outside = (span for span in example.spans if span.end <= start or end <= span.start)
    spans = tuple(Span(s.start + shift, s.end + shift, s.label) if s.start >= end else s for s in outside)
    return replace(example, text=example.text[:start] + words + example.text[end:], spans=spans, hypotheses=())


def _spoken(number: float) -> str:
    whole, _, fraction = f"{abs(number):.1f}".removesuffix(".0").partition(".")
    return "负" * (number < 0) + as_quantity(whole) + (f"点{digit_by_digit(fraction)}" if fraction else "")


def _of_kind(kind: str, random: Random) -> str:
    def number(most: int) -> str:
        return as_quantity(str(random.randint(1, most)))

    day = random.choice(("今天", "明天", "后天", f"周{number(6)}", f"下周{number(6)}", f"{number(12)}月{number(28)}号"))
    clock = (
        random.choice(("", "", "早上", "下午", "晚上"))
        + f"{number(11)}点"
        + random.choice(("", "半", f"{number(59)}分"))
    )
    length = random.choice((f"{number(59)}分钟", f"{number(9)}个小时", "半小时", f"{number(59)}秒"))
    return {
        "number": number(100), "percent": f"百分之{number(100)}", "duration": length, "date": day, "time": clock,
        "digits": digit_by_digit(str(random.randrange(1000, 10 ** random.choice((4, 8, 11))))),
        "datetime": random.choice((day + clock, day + clock, clock, f"{length}后")),
    }[kind]  # fmt: skip
