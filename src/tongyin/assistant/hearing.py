"""What it costs to take a character that was heard for another one. Costs are like negative log probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tongyin.phonetics.characters import DIRECTION, LETTER, NUMERAL
from tongyin.phonetics.confusion_matrix import SAME_SYLLABLE, ConfusionMatrix

HOMOPHONE = 0.8
RARE_READING = 1.0
NUMERAL_AS_WORD = 0.5
CHANNEL_WEIGHT = 0.5
FARTHEST = 3.4
NEVER = float("inf")
MOST_CACHED = 20_000  # characters
UNREAD_SOUNDS = 64  # characters with no reading share this many sounds


class Slip(NamedTuple):
    """The unit at `position` was taken for the character `meant`."""

    position: int
    meant: str
    cost: float


def is_near(cost: float) -> bool:
    """Return whether a slip of this cost is more than a homophone."""
    return cost > HOMOPHONE + 1e-6


def is_supported(slips: Sequence[Slip], size: int) -> bool:
    """Return whether at least half of a word's units have its very syllables."""
    return 2 * sum(is_near(slip.cost) for slip in slips) <= size


class Hearing(dict[str, float]):
    """The cost of each character that one unit may stand for. `sounds` has a bit for each sound that those have."""

    sounds: int

    def __missing__(self, meant: str) -> float:
        return NEVER


class Ear:
    """The hearings of one language. A `contrast` is a character that turns a request around, such as 加 beside 减."""

    def __init__(self, channel: ConfusionMatrix, contrasts: frozenset[str]) -> None:
        self._channel = channel
        self._sounds = channel.sounds
        self._contrasts = contrasts
        self._hearings: dict[tuple[str, float], Hearing] = {}

    def __reduce__(self) -> tuple[object, tuple[ConfusionMatrix, frozenset[str]]]:
        return Ear, (self._channel, self._contrasts)

    def hearing(self, heard: str, farthest: float = FARTHEST) -> Hearing:
        hearing = self._hearings.get((heard, farthest))
        if hearing is None:
            if len(self._hearings) > MOST_CACHED:
                self._hearings.clear()
            hearing = _BySound(self, heard, farthest)
            self._hearings[heard, farthest] = hearing
        return hearing

    def either(self, heard: str, others: set[str]) -> Hearing:
        """Return the hearing of a unit for which the recogniser's other hypotheses have other characters."""
        own = self.hearing(heard)
        if not others or heard in self._contrasts or self._kind(heard) in (NUMERAL, LETTER):
            return own
        return _Either(own, [self.hearing(other, HOMOPHONE) for other in others])

    def sounds_of(self, character: str) -> int:
        """Return a bit for each reading of a character."""
        bits = sum(1 << reading for reading, _ in self._readings(character))
        return bits or 1 << (len(self._sounds.syllables) + ord(character) % UNREAD_SOUNDS)

    def sounds_near(self, heard: str, farthest: float) -> int:
        bits = self.sounds_of(heard)
        if is_near(farthest):
            for reading, _ in self._readings(heard):
                near = np.flatnonzero(_slip_cost(self._channel.log_chance[reading]) <= farthest)
                bits |= sum(1 << syllable for syllable in near.tolist())
        return bits

    def cost(self, heard: str, meant: str) -> float:
        if self._plain(heard) == self._plain(meant):
            return 0.0
        kind = self._kind(heard)
        is_contrast = heard in self._contrasts and meant in self._contrasts
        if is_contrast or kind == LETTER or (kind == self._kind(meant) and kind in (DIRECTION, NUMERAL)):
            return NEVER
        costs = [NEVER]
        for own, own_cost in self._readings(heard):
            for other, other_cost in self._readings(meant):
                if own == other:
                    costs.append(HOMOPHONE + own_cost + other_cost)
                elif self._may_slip(heard, meant):
                    costs.append(float(_slip_cost(self._channel.log_chance[own, other])) + own_cost + other_cost)
        return min(costs) + NUMERAL_AS_WORD * (kind == NUMERAL)

    def share_a_reading(self, heard: str, meant: str) -> bool:
        """Return whether two characters have any reading in common.

        A reading that is rare in words may be the usual one in a name, as xin is in 莘庄.
        """
        return bool(self.sounds_of(heard) & self.sounds_of(meant))

    def is_accent(self, heard: str, meant: str) -> bool:
        """Return whether two characters differ by no more than what accents merge, such as z and zh."""
        blurred = self._sounds.blurred
        own = set(blurred[self._point(heard)].tolist()) - {0}
        return not own.isdisjoint(blurred[self._point(meant)].tolist())

    def _may_slip(self, heard: str, meant: str) -> bool:
        if heard in self._contrasts or self._kind(meant) in (NUMERAL, LETTER):
            return False
        return meant not in self._contrasts or self.is_accent(heard, meant)

    def _readings(self, character: str) -> list[tuple[int, float]]:
        point = self._point(character)
        readings = zip(self._sounds.readings[point].tolist(), self._sounds.usual[point].tolist(), strict=True)
        return [(reading, 0.0 if is_usual else RARE_READING) for reading, is_usual in readings if reading]

    def _kind(self, character: str) -> int:
        return int(self._sounds.kind[self._point(character)])

    def _plain(self, character: str) -> int:
        return int(self._sounds.plain[self._point(character)]) or ord(character)

    def _point(self, character: str) -> int:
        if not self._sounds.plain[ord(character)]:
            self._sounds.learn(np.array([ord(character)]))
        return ord(character)


class _BySound(Hearing):
    def __init__(self, ear: Ear, heard: str, farthest: float) -> None:
        self._ear = ear
        self._heard = heard
        self._farthest = farthest
        self.sounds = ear.sounds_near(heard, farthest)

    def __missing__(self, meant: str) -> float:
        cost = self._ear.cost(self._heard, meant)
        self[meant] = cost if cost <= self._farthest + 1e-6 else NEVER
        return self[meant]


class _Either(Hearing):
    def __init__(self, own: Hearing, others: list[Hearing]) -> None:
        self._own = own
        self._others = others
        self.sounds = own.sounds
        for other in others:
            self.sounds |= other.sounds

    def __missing__(self, meant: str) -> float:
        return min(self._own[meant], *(HOMOPHONE + other[meant] for other in self._others))


def _slip_cost(log_chance: np.ndarray) -> np.ndarray:
    return HOMOPHONE + 0.01 + CHANNEL_WEIGHT * np.maximum(np.log(SAME_SYLLABLE) - log_chance, 0)
