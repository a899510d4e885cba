"""The errors that models practise on."""

from random import Random

from tongyin.noising.confusions import Confusions
from tongyin.noising.generation import ERROR_SHARES, SPEECH_SHARES, ErrorSource, Noise

RATES = (0.05, 0.5)
SPEECH_RATES = (0.1, 0.35)  # no restorer can undo these errors, so more would leave nothing to learn from
SUBSTITUTIONS = ("homophone", "near", "word")


def substitutions(language: str) -> list[Noise]:
    """From a list that is drawn from evenly to a recogniser, which writes common characters."""
    return [Noise(language, SUBSTITUTIONS, sharpness=sharpness) for sharpness in (0.0, 0.3, 0.6, 1.0)]


class Augmenter:
    """Each text gets one source of errors, at a rate of its own."""

    def __init__(
        self,
        language: str,
        confusions: Confusions | None = None,
        recogniser: ErrorSource | None = None,
        spoken: bool = False,
    ) -> None:
        """A `recogniser`'s own errors, where they are known, make up half of all."""
        noises = [*substitutions(language), Noise(language, list(ERROR_SHARES), sharpness=0.6)]
        if confusions:
            noises += [Noise(language, confusions=confusions)] * 3
        self._sources: list[tuple[ErrorSource, tuple[float, float]]] = [(noise, RATES) for noise in noises]
        if recogniser:
            self._sources += [(recogniser, RATES)] * len(noises)
        elif spoken:
            self._sources += [(Noise(language, SPEECH_SHARES), SPEECH_RATES)] * 3

    def draw(self, random: Random) -> tuple[ErrorSource, float]:
        source, rates = random.choice(self._sources)
        return source, random.uniform(*rates)
