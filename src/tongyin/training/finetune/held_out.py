"""Training examples as a restorer that has not seen them would hand them to the encoder."""

from collections.abc import Sequence

from tongyin.encoding.examples import Encoded, ExampleEncoder
from tongyin.restoration.fitting import RestorerFitter
from tongyin.restoration.lexicon import NgramCounts
from tongyin.tasks.examples import Example

FOLDS = 10


def ngram_counts_of(examples: Sequence[Example]) -> NgramCounts:
    names = [slot.value for example in examples for slot in example.values]
    return NgramCounts.count((text for example in examples for text in example.texts), names)


class HeldOutEncoder:
    """Encodes an example, or a copy of it, with a restorer that has not seen it."""

    def __init__(self, encoder: ExampleEncoder, examples: Sequence[Example], fitter: RestorerFitter | None) -> None:
        self._encoder = encoder
        folds = (ngram_counts_of(examples[fold::FOLDS]) for fold in range(FOLDS))
        self._restorers = [fitter.restorer(without=counts) if fitter else None for counts in folds]

    def encode(self, indices: Sequence[int], copies: Sequence[Example]) -> list[Encoded]:
        """`indices` says which example each copy is of."""
        encoded: dict[int, Encoded] = {}
        for fold, restorer in enumerate(self._restorers):
            members = [place for place, index in enumerate(indices) if index % FOLDS == fold]
            encoded.update(zip(members, self._encoder.encode([copies[at] for at in members], restorer), strict=True))
        return [encoded[place] for place in range(len(copies))]
