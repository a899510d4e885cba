"""Lookups to fit on: real utterances against lists of several sizes, each holding about half of the names said."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from benchmarks.hotwords.data import Name, Utterance, said_names
from tongyin import Hotwords
from tongyin.names.hypotheses import Hypothesis
from tongyin.names.matcher import uncontested

# For each size of list, how many utterances share one.
LIST_SIZES = {40: 24, 2000: 2000, 60_000: 10**9}
# A short list is about one subject, so a name that it lacks has relatives in it, as 王伟 has 张伟 and 王芳.
SHORT_LIST = 100
SIBLINGS = 2
# Of the less lifelike lookups: a bare name among made-up siblings, and a whole sentence in a long list.
LESSER_WEIGHT = 0.3


class Trial(NamedTuple):
    hypotheses: list[Hypothesis]
    right: list[bool]
    expects_name: bool
    entries: int
    is_listed: bool  # whether any name that was said is
    weight: float


def trials(utterances: Sequence[Utterance], others: list[str]) -> Iterator[Trial]:
    draw = random.Random(0)
    everyone = said_names(utterances)
    by_length = {length: [name for name in everyone if len(name) == length] for length in set(map(len, everyone))}
    for size, at_once in LIST_SIZES.items():
        shuffled = draw.sample(utterances, len(utterances))
        for group in (shuffled[at : at + at_once] for at in range(0, len(shuffled), at_once)):
            names = said_names(group)
            draw.shuffle(names)
            strangers = sorted(set(everyone) - set(names))
            strangers = [
                *draw.sample(strangers, min(size, len(strangers))),
                *draw.sample(others, min(size, len(others))),
            ]
            # Each name is listed in one half of the trials and missing in the other.
            for half, (listed, missing) in enumerate([(names[::2], names[1::2]), (names[1::2], names[::2])]):
                related = missing * SIBLINGS if size < SHORT_LIST else []
                siblings = {_sibling(name, draw.choice(by_length[len(name)]), draw) for name in related} - set(missing)
                rows = list(dict.fromkeys([*listed, *sorted(siblings), *strangers]))[:size]
                hotwords = Hotwords(rows)
                yield from _name_trials(group, hotwords, set(rows))
                yield from _sentence_trials(group[half::2], hotwords, set(rows))


def _sibling(name: str, other: str, draw: random.Random) -> str:
    at = draw.randrange(len(name))
    return name[:at] + other[at] + name[at + 1 :]


def _name_trials(group: Sequence[Utterance], hotwords: Hotwords, listed: set[str]) -> Iterator[Trial]:
    matcher = hotwords.matcher()
    weight = LESSER_WEIGHT if len(listed) < SHORT_LIST else 1
    for (said, heard), repeats in Counter(name[:2] for each in group for name in each.names()).items():
        for window in matcher.hypotheses(heard, None, whole=True, parts=True):
            found = uncontested(window, expects_name=True)
            yield Trial(
                found,
                [each.entry.name == said for each in found],
                True,
                len(listed),
                said in listed,
                weight * repeats**0.5,
            )


def _sentence_trials(group: Sequence[Utterance], hotwords: Hotwords, listed: set[str]) -> Iterator[Trial]:
    matcher = hotwords.matcher()
    weight = 1 if len(listed) < SHORT_LIST else LESSER_WEIGHT
    for utterance in group:
        names = utterance.names()
        is_listed = any(name.said in listed for name in names)
        for window in matcher.hypotheses(utterance.heard, None, whole=False, parts=True):
            found = uncontested(window, expects_name=False)
            right = [_is_name(each, names) or (not each.is_exact and _mends(each, utterance)) for each in found]
            yield Trial(found, right, False, len(listed), is_listed, 1)
            if names and not any(name.heard == utterance.heard for name in names):
                found = uncontested(window, expects_name=True)
                yield Trial(found, [_is_name(each, names) for each in found], True, len(listed), is_listed, weight)


def _is_name(hypothesis: Hypothesis, names: list[Name]) -> bool:
    return any(name.said == hypothesis.entry.name and abs(name.start - hypothesis.span[0]) <= 2 for name in names)


def _mends(hypothesis: Hypothesis, utterance: Utterance) -> bool:
    """An entry may also be right as a part of a longer name, or as an ordinary word."""
    (start, end) = hypothesis.span
    name = hypothesis.entry.name
    mended = utterance.heard[:start] + name + utterance.heard[end:]
    is_nearer = Levenshtein.distance(mended, utterance.said) < Levenshtein.distance(utterance.heard, utterance.said)
    return is_nearer and name in utterance.said
