"""Noisy copies of the training examples, as the restorer would hand them to the encoder."""

from collections.abc import Sequence
from random import Random

from tongyin.inference.encoding import Encoded, ExampleEncoder
from tongyin.sound.confusions import Confusions
from tongyin.sound.fitting import RestorerFitter
from tongyin.sound.lexicon import Usage
from tongyin.sound.noise import ERROR_SHARES, Noise
from tongyin.tasks.examples import Example

RATES = (0.05, 0.5)
SUBSTITUTIONS = ("homophone", "near", "word")
FOLDS = 10


def substitutions(language: str) -> list[Noise]:
    """From a list that is drawn from evenly to a recogniser, which writes common characters."""
    return [Noise(language, SUBSTITUTIONS, sharpness=sharpness) for sharpness in (0.0, 0.3, 0.6, 1.0)]


class TrainingNoise:
    """Each text gets one source of errors, at a rate of its own."""

    def __init__(self, language: str, confusions: Confusions | None = None) -> None:
        self._sources = [*substitutions(language), Noise(language, list(ERROR_SHARES), sharpness=0.6)]
        if confusions:
            self._sources += [Noise(language, confusions=confusions)] * 3

    def apply(self, example: Example, random: Random) -> Example:
        return example.with_noise(random.choice(self._sources), random.uniform(*RATES), random)[0]


def names_of(examples: Sequence[Example]) -> list[str]:
    return [example.text[start:end] for example in examples for start, end, _ in example.spans]


def usage_of(examples: Sequence[Example]) -> Usage:
    return Usage.count((text for example in examples for text in example.texts), names_of(examples))


class HeldOutEncoder:
    """Encodes an example, or a copy of it, with a restorer that has not seen it."""

    def __init__(self, encoder: ExampleEncoder, examples: Sequence[Example], fitter: RestorerFitter | None) -> None:
        self._encoder = encoder
        folds = (usage_of(examples[fold::FOLDS]) for fold in range(FOLDS))
        self._restorers = [fitter.restorer(without=usage) if fitter else None for usage in folds]

    def encode(self, indices: Sequence[int], copies: Sequence[Example]) -> list[Encoded]:
        """`indices` says which example each copy is of."""
        encoded: dict[int, Encoded] = {}
        for fold, restorer in enumerate(self._restorers):
            members = [place for place, index in enumerate(indices) if index % FOLDS == fold]
            encoded.update(zip(members, self._encoder.encode([copies[at] for at in members], restorer), strict=True))
        return [encoded[place] for place in range(len(copies))]
