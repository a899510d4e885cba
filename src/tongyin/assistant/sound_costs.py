"""What it costs to take the units of a request for given words, for a number, or for nothing.

Costs are like negative log probabilities. A chart holds, at [i, j], the cost of units i to j, less that of skipping
them all. So skipping is free there, and whatever is recognised is a gain.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

import numpy as np

from tongyin.assistant.utterance import DIRECTIONS, Utterance
from tongyin.assistant.values import parse_value
from tongyin.phonetics.characters import DIRECTION, LETTER, NUMERAL
from tongyin.phonetics.confusion_matrix import SAME_SYLLABLE, ConfusionMatrix
from tongyin.text.normalising import NUMERALS
from tongyin.text.script import code_points

SKIP, SKIP_FILLER, SKIP_NUMERAL = 4.0, 0.7, 6.0
OMIT, OMIT_PARTICLE, OMIT_VALUE = 3.0, 1.0, 8.0
HOMOPHONE, RARE_READING, CHANNEL_WEIGHT, FARTHEST = 0.8, 1.0, 0.5, 4.2
IN_A_WORD = 1.2  # a unit that makes a word with its neighbours was less likely misheard
AS_NUMERAL = 0.5
LONGEST_NUMBER = 10  # units
ELISION = "…"  # stands for the middle of a long request, which only free text can cover

_NUMERALS = "零一二两三四五六七八九十百千万"
_FUNCTION_WORDS = "的了把将给都是吗呢个嘅"
_OPPOSITES = code_points(DIRECTIONS)
NEVER = np.float32(1e6)


class Words:
    """Texts that are aligned with a request all at once."""

    def __init__(self, texts: Sequence[str], are_values: Sequence[bool]) -> None:
        self.texts, self.are_values = texts, are_values
        self.alphabet = "".join(sorted({*"".join(texts), *_NUMERALS, *"分之"}))
        self.column = {character: at for at, character in enumerate(self.alphabet)}
        self.order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        self.steps = []  # for each place in a text, the character and the cost of omitting it, longest texts first
        for place in range(max(map(len, texts), default=0)):
            reaching = [at for at in self.order if len(texts[at]) > place]
            characters = np.array([self.column[texts[at][place]] for at in reaching])
            omissions = np.array([omission(texts[at][place], are_values[at]) for at in reaching], np.float32)
            self.steps.append((characters, omissions))


class Alignment:
    """One request against some `Words`."""

    def __init__(self, heard: Utterance, words: Words, skips: np.ndarray, channel: ConfusionMatrix) -> None:
        self.heard, self.words, self.skips = heard, words, skips
        self.substitutions = _substitutions(heard, words.alphabet, channel)

    @cached_property
    def chart(self) -> np.ndarray:
        """[i, j, text]."""
        size, gains = len(self.heard) + 1, self.substitutions - self.skips[:, None]
        chart = np.repeat(empty_chart(size)[:, :, None], len(self.words.texts), axis=2)
        for characters, omissions in self.words.steps:
            active = chart[:, :, : len(characters)]
            matched = active[:, :-1] + gains[:, characters]
            active += omissions
            np.minimum(active[:, 1:], matched, out=active[:, 1:])
            for end in range(1, size):
                np.minimum(active[:end, end], active[:end, end - 1], out=active[:end, end])
        return chart.take(np.argsort(self.words.order), axis=2)

    def steps(self, at: int, first: int, last: int) -> list[tuple[int | None, float]]:
        """For each character of a text, the unit that stands for it, or None if it was omitted, and the cost."""
        text, is_value = self.words.texts[at], self.words.are_values[at]
        if (start := self.heard.said.find(text, first, last)) >= 0:
            return [(unit, 0.0) for unit in range(start, start + len(text))]
        best: list[tuple[float, list[tuple[int | None, float]]]] = [(0.0, [])] * (last - first + 1)
        for character in text:
            costs, omit = self.substitutions[:, self.words.column[character]].tolist(), omission(character, is_value)
            before, best = best, [(cost + omit, [*path, (None, omit)]) for cost, path in best]
            for place, unit in enumerate(range(first, last)):
                cost, path = before[place]
                matched = (cost + costs[unit] - self.skips[unit], [*path, (unit, costs[unit])])
                best[place + 1] = min(best[place], matched, best[place + 1], key=lambda each: each[0])
        return best[-1][1]

    def numbers(self) -> Iterator[tuple[int, int, float, float, bool]]:
        """Each stretch that may be a number: its units, its value, its cost, and whether 百分之 precedes it.

        A numeral that was heard is never changed, and a number is never cut in two.
        """
        said, pauses = self.heard.said, set(self.heard.pauses)
        table = self.substitutions[:, [self.words.column[numeral] for numeral in _NUMERALS]]
        spelt, costs = [_NUMERALS[at] for at in table.argmin(axis=1)], table.min(axis=1) + AS_NUMERAL
        for at, unit in enumerate(said):
            if unit in NUMERALS or unit in "点半度负下廿卅":
                spelt[at], costs[at] = unit, 0
        percent_costs = self._percent_signs()
        for first in range(len(said)):
            sign = percent_costs.get(first)
            before = said[max(first - 1, 0) : first] * (first not in pauses)
            if before == "负" or (before and before in NUMERALS and said[first] in NUMERALS and sign is None):
                continue
            for last in range(first + 1, min(first + LONGEST_NUMBER, len(said)) + 1):
                if costs[last - 1] > FARTHEST or (last - 1 in pauses and last - 1 > first):
                    break
                text, following = "".join(spelt[first:last]), said[last : last + 2] * (last not in pauses)
                goes_on = following[:1] in set(NUMERALS) and said[last - 1] in NUMERALS and following != "一下"
                is_idiom = text == "一" and following[:1] in set("点下些会")
                if goes_on or is_idiom or text.endswith("度") or (value := _number_of(text)) is None:
                    continue
                cost = float(costs[first:last].sum())
                yield first, last, value, cost, False
                if sign is not None:
                    yield first - 3, last, value, cost + sign, True

    def _percent_signs(self) -> dict[int, float]:
        """The cost of 百分之, by the unit that follows it."""
        hundred, parts, of = (self.substitutions[:, self.words.column[each]] for each in "百分之")
        costs = (hundred[:-2] + parts[1:-1] + of[2:]).tolist() if len(self.heard) > 3 else []
        return {at + 3: cost for at, cost in enumerate(costs) if cost < 2 * FARTHEST}


def omission(character: str, is_value: bool) -> float:
    return OMIT_PARTICLE if character in _FUNCTION_WORDS else OMIT_VALUE if is_value else OMIT


def skip_costs(heard: Utterance, is_filler: np.ndarray) -> np.ndarray:
    costs = [SKIP_NUMERAL if unit in NUMERALS else 50 * SKIP if unit == ELISION else SKIP for unit in heard.said]
    return np.where(is_filler, SKIP_FILLER, costs).astype(np.float32)


def empty_chart(size: int) -> np.ndarray:
    return np.tril(np.full((size, size), NEVER), -1)


def with_skips(tight: np.ndarray) -> np.ndarray:
    """From costs of just the units i to j, to those of any stretch within them."""
    return np.minimum.accumulate(np.minimum.accumulate(tight[::-1], axis=0)[::-1], axis=1)


@lru_cache(maxsize=10_000)
def _number_of(text: str) -> float | None:
    return parse_value(text, "number")


def _substitutions(heard: Utterance, alphabet: str, channel: ConfusionMatrix) -> np.ndarray:
    """[unit, character]."""
    sounds, units = channel.sounds, heard.points
    sounds.learn(meant := code_points(alphabet))
    own, other = sounds.readings[units], sounds.readings[meant]
    # The readings come first, since NumPy is slow to reduce a short last axis.
    log_chances = channel.log_chance[own.T.ravel()][:, other.T.ravel()].reshape(*own.T.shape, *other.T.shape)
    costs = HOMOPHONE + CHANNEL_WEIGHT * np.maximum(np.log(SAME_SYLLABLE) - log_chances, 0)
    costs += RARE_READING * (~sounds.usual[units].T[:, :, None, None] | ~sounds.usual[meant].T)
    costs = costs.min(axis=0).min(axis=1)
    is_other_sound, kinds = costs > HOMOPHONE + 0.01, sounds.kind[units][:, None]
    in_word = np.array([len(word) > 1 for word in heard.words])[:, None]
    costs += IN_A_WORD * (in_word & is_other_sound) + AS_NUMERAL * (kinds == NUMERAL)
    contrasts = (kinds == sounds.kind[meant]) & np.isin(kinds, (DIRECTION, NUMERAL, LETTER))
    contrasts |= np.isin(units, _OPPOSITES)[:, None] & is_other_sound & (in_word | np.isin(meant, _OPPOSITES))
    costs[contrasts | (costs > FARTHEST)] = NEVER
    costs[(sounds.plain[units][:, None] == sounds.plain[meant]) & (sounds.plain[meant] > 0)] = 0
    return costs.astype(np.float32)
