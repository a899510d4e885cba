"""Requests reworded as users do. `in_scope` is scaled on them, so that it turns few valid ones away."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from random import Random

from tongyin.phonetics.words import parts_of_speech, word_counts
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span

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


def reworded(example: Example, language: str, random: Random) -> Example:
    """Return the request with fillers before it, after it and between its slots."""
    openers, closers, inner = _FILLERS[language]
    borders = [at for span in example.spans for at in (span.start, span.end)] or [
        random.randrange(len(example.text) + 1)
    ]
    added = [(len(example.text), closers, 0.35), (random.choice(borders), inner, 0.25), (0, openers, 0.45)]
    for at, words, share in added:
        if random.random() < share:
            example = _spliced(example, at, at, random.choice(words))
    return example


def with_new_values(example: Example, slots: Iterable[str], random: Random) -> Example:
    """Return the request with new words in these slots, as users' own names and places are new."""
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
    """Put words in place of a stretch of the text. The spans inside it go."""
    shift = len(words) - (end - start)
    outside = (span for span in example.spans if span.end <= start or end <= span.start)
    spans = tuple(Span(s.start + shift, s.end + shift, s.label) if s.start >= end else s for s in outside)
    return replace(example, text=example.text[:start] + words + example.text[end:], spans=spans, hypotheses=())
