"""The errors that models practise on."""

from random import Random

from tongyin.noising.confusions import Confusions
from tongyin.noising.generation import ERROR_SHARES, ErrorSource, Noise

RATES = (0.05, 0.5)
SUBSTITUTIONS = ("homophone", "near", "word")


def substitutions(language: str) -> list[Noise]:
    """From a list that is drawn from evenly to a recogniser, which writes common characters."""
    return [Noise(language, SUBSTITUTIONS, sharpness=sharpness) for sharpness in (0.0, 0.3, 0.6, 1.0)]


class Augmenter:
    """Each text gets one source of errors, at a rate of its own."""

    def __init__(
        self, language: str, confusions: Confusions | None = None, recogniser: ErrorSource | None = None
    ) -> None:
        """A `recogniser`'s own errors, where they are known, make up half of all."""
        self._sources: list[ErrorSource] = [
            *substitutions(language),
            Noise(language, list(ERROR_SHARES), sharpness=0.6),
        ]
        if confusions:
            self._sources += [Noise(language, confusions=confusions)] * 3
        if recogniser:
            self._sources += [recogniser] * len(self._sources)

    def draw(self, random: Random) -> tuple[ErrorSource, float]:
        return random.choice(self._sources), random.uniform(*RATES)
