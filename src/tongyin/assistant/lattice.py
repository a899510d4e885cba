"""Every way to hear a request, as a graph whose arcs are characters.

The states from 0 to the request's length are its positions. A synonym or another way to say an amount is a path of
further states between two positions, and a harmless word is a step that reads nothing. The templates stay as hassil
reads them, and all that is allowed beyond them is here.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from tongyin.assistant.amounts import PERCENT, Amount, equivalents, numbers_at
from tongyin.assistant.hearing import FARTHEST, Ear, Hearing
from tongyin.assistant.utterance import Utterance, is_noun
from tongyin.assistant.wording import Found, Role, Wording
from tongyin.text.normalising import NUMERALS

HARMLESS = 0.15  # for each unit
COURTESY = 0.01  # less than a unit of free text costs, so that free text does not take it in
SYNONYM = 0.5
EQUIVALENT = 0.2
LONGEST_STUTTER = 4  # units

Costs = dict[int, float]


class Arc(NamedTuple):
    """An edge of the lattice.

    It reads one character for the units from `first` to `last`, and leads to the state `end`.
    """

    hearing: Hearing
    end: int
    cost: float
    first: int
    last: int
    is_reworded: bool


class NumberArc(NamedTuple):
    amount: Amount
    end: int
    cost: float
    is_reworded: bool


class Lattice:
    """Every way to hear a request, as a graph.

    `alphabet` holds the templates' characters, and `others` the recogniser's other hypotheses of equal length.
    """

    def __init__(
        self,
        heard: Utterance,
        wording: Wording,
        ear: Ear,
        alphabet: frozenset[str],
        farthest: float = FARTHEST,
        others: Sequence[str] = (),
    ) -> None:
        self.heard = heard
        self.found = wording.find(heard)
        self._ear = ear
        self.hearings = [ear.hearing(unit, farthest) for unit in heard.said]
        for at in range(len(heard)) if others else ():
            # 书房 may be a room that is not listed, whatever else the recogniser thought of.
            if not is_noun(heard.words[at]):
                self.hearings[at] = ear.either(heard.said[at], {each[at] for each in others})
        self._arcs = [[Arc(hearing, at + 1, 0.0, at, at + 1, False)] for at, hearing in enumerate(self.hearings)]
        self._arcs.append([])
        self._reworded_numbers: dict[int, list[NumberArc]] = defaultdict(list)
        for word in self.found[Role.SYNONYMS]:
            for meaning in _usable(word.meanings, alphabet):
                # 关闭 may stand for 关, but not in order to make 关掉 of 关闭掉灯.
                if word.last == len(heard) or meaning + heard.said[word.last] not in wording.uses:
                    self._add_path(word, meaning, SYNONYM)
        for amount in equivalents(heard):
            self._add_path(Found(amount.first, amount.last, ()), amount.said, EQUIVALENT)
        inside = (word for word in self.found[Role.INSIDE] if not self._counts_something(word))
        self._inside = self._skips([*inside, *self._stutters()], HARMLESS)
        courtesies = self.found[Role.COURTESIES]
        openers = [*self.found[Role.OPENERS], *self.found[Role.CONNECTORS], *self._stutters()]
        self._openers = self._skips(openers, HARMLESS, courtesies)
        self._closers = self._skips(self.found[Role.CLOSERS], HARMLESS, courtesies)
        self._onward_arcs: dict[int, list[Arc]] = {}
        self._sounds: dict[int, int] = {}
        self._numbers: dict[int, list[NumberArc]] = {}

    def is_position(self, state: int) -> bool:
        return state <= len(self.heard)

    def onward(self, state: int) -> Costs:
        """Return the states that harmless words inside a command lead to, with this one."""
        return _closure(self._inside, state)

    def after_openers(self, position: int) -> Costs:
        return _closure(self._openers, position)

    def after_closers(self, position: int) -> Costs:
        return _closure(self._closers, position)

    def arcs(self, state: int) -> list[Arc]:
        """Return the arcs that leave a state, at once or after harmless words."""
        if state not in self._onward_arcs:
            arcs = list(self._arcs[state])
            for later, cost in self.onward(state).items():
                if later != state:
                    arcs += (arc._replace(cost=arc.cost + cost) for arc in self._arcs[later])
            self._onward_arcs[state] = arcs
        return self._onward_arcs[state]

    def sounds(self, state: int) -> int:
        """Return a bit for each sound that an arc from this state may have."""
        if state not in self._sounds:
            self._sounds[state] = _sounds_of(self.arcs(state))
        return self._sounds[state]

    def all_sounds(self) -> int:
        return _sounds_of(arc for arcs in self._arcs for arc in arcs)

    def numbers(self, state: int) -> list[NumberArc]:
        if state not in self._numbers:
            arcs: list[NumberArc] = []
            for start, cost in self.onward(state).items():
                arcs += (arc._replace(cost=arc.cost + cost) for arc in self._reworded_numbers[start])
                for amount in numbers_at(self.heard, start, self._ear) if self.is_position(start) else ():
                    arcs.append(NumberArc(amount, amount.last, cost + sum(slip.cost for slip in amount.slips), False))
            self._numbers[state] = arcs
        return self._numbers[state]

    def _add_path(self, word: Found, said: str, cost: float) -> None:
        if word.first in self.heard.inside_numbers or word.last in self.heard.inside_numbers:
            return
        inner = range(len(self._arcs), len(self._arcs) + len(said) - 1)
        self._arcs += ([] for _ in inner)
        states = [word.first, *inner, word.last]
        for at, character in enumerate(said):
            arc = Arc(self._ear.hearing(character, 0), states[at + 1], 0.0 if at else cost, word.first, word.last, True)
            self._arcs[states[at]].append(arc)
        for amount in _numbers_in(said, self._ear):
            placed = amount._replace(first=word.first, last=word.last)
            arc_of_number = NumberArc(placed, states[amount.last], 0.0 if amount.first else cost, True)
            self._reworded_numbers[states[amount.first]].append(arc_of_number)

    def _counts_something(self, word: Found) -> bool:
        """Return whether a harmless word is the measure of a number, as 个 is in 两个."""
        return word.first not in self.heard.word_edges and self.heard.said[word.first - 1] in NUMERALS

    def _stutters(self) -> list[Found]:
        said = self.heard.said
        return [
            Found(first, first + size, ())
            for size in range(2, LONGEST_STUTTER + 1)
            for first in range(len(said) - 2 * size + 1)
            if said[first : first + size] == said[first + size : first + 2 * size]
            and self.heard.is_unbroken(first, first + 2 * size)
        ]

    def _skips(self, words: Iterable[Found], cost: float, courtesies: Iterable[Found] = ()) -> dict[int, Costs]:
        """Return the cost of skipping each harmless word, by its start and its end.

        No harmless word is cut out of a number, as 一个 might be, and no courtesy out of a word, such as 酒吧.
        """
        skips: dict[int, Costs] = defaultdict(dict)
        for word in words:
            if self.heard.inside_numbers.isdisjoint((word.first, word.last)):
                skips[word.first][word.last] = cost * (word.last - word.first)
        for word in courtesies:
            is_whole = self.heard.word_edges.issuperset((word.first, word.last))
            skips[word.first][word.last] = (COURTESY if is_whole else cost) * (word.last - word.first)
        return dict(skips)


def _closure(skips: dict[int, Costs], start: int) -> Costs:
    reached = {start: 0.0}
    waiting = {start} if start in skips else set()
    while waiting:
        position = min(waiting)
        waiting.remove(position)
        for later, cost in skips.get(position, {}).items():
            reached[later] = min(reached.get(later, float("inf")), reached[position] + cost)
            waiting.add(later)
    return reached


def _sounds_of(arcs: Iterable[Arc]) -> int:
    sounds = 0
    for arc in arcs:
        sounds |= arc.hearing.sounds
    return sounds


@lru_cache(maxsize=5000)
def _usable(meanings: tuple[str, ...], alphabet: frozenset[str]) -> list[str]:
    return [meaning for meaning in meanings if alphabet.issuperset(meaning.removeprefix(PERCENT).strip(NUMERALS))]


@lru_cache(maxsize=5000)
def _numbers_in(said: str, ear: Ear) -> list[Amount]:
    positions = tuple(range(len(said)))
    heard = Utterance(said, "cmn", said, positions, tuple(at + 1 for at in positions))
    return [amount for first in positions for amount in numbers_at(heard, first, ear) if not amount.slips]
