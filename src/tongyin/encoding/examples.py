"""From examples to windows, the same way in training and in prediction."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tongyin.encoding.markers import Markers
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Window, Windower
from tongyin.restoration.restorer import Restoration, Restorer
from tongyin.tasks.examples import Example
from tongyin.text.spans import Tokens


@dataclass(frozen=True)
class Encoded:
    tokens: Tokens
    restoration: Restoration | None
    windows: list[Window]

    def spelling(self, text: str, start: int, end: int) -> str:
        """What was meant by `text[start:end]`."""
        return self.restoration.sure(text, start, end) if self.restoration else text[start:end]


class ExampleEncoder:
    def __init__(
        self,
        tokenizer: Tokenizer,
        positions: int,
        per_token: bool,
        restorer: Restorer | None = None,
        markers: Markers | None = None,
    ) -> None:
        self._markers = markers
        self.tokenizer, self.restorer, self._per_token = tokenizer, restorer, per_token
        self._windower = Windower(positions, tokenizer.cls_id, tokenizer.sep_id)
        self._token_of_point = np.full(sys.maxunicode + 1, tokenizer.unknown_id, dtype=np.int32)
        for token, index in tokenizer.ids.items():
            if len(token) == 1:
                self._token_of_point[ord(token)] = index

    def encode(self, examples: Sequence[Example], restorer: Restorer | None = None) -> list[Encoded]:
        """`restorer` stands in for the model's own."""
        restorer = restorer or self.restorer
        texts = [text for example in examples for text in example.texts]
        restorations = iter(restorer.restore(texts) if restorer else [None] * len(texts))
        encoded = []
        for example in examples:
            sides = [(self.tokenizer.tokenize(text), next(restorations)) for text in example.texts]
            encoded.append(Encoded(*sides[0], self._windows([self._choices(*side) for side in sides])))
        return encoded

    def _windows(self, sides: list[Choices]) -> list[Window]:
        if self._markers is not None:
            sides = list(map(self._markers.insert_choices, sides))
        if not self._per_token:
            return self._windower.for_text(*sides)
        windows = self._windower.for_tokens(sides[0])
        if self._markers is None:
            return windows
        # No output is read at a marker, so tags and offsets are those of the text alone.
        return [replace(w, read=w.read[~self._markers.is_marker(w.choices.ids[w.read, 0])]) for w in windows]

    def _choices(self, tokens: Tokens, restoration: Restoration | None) -> Choices:
        """The written token first, then the restorer's alternatives to it."""
        if restoration is None:
            return Choices.certain(tokens.ids)
        # Only Han characters have alternatives, and each is a token of its own.
        weights = restoration.probabilities[tokens.starts]
        ids = self._token_of_point[restoration.alternatives[tokens.starts]]
        written = np.maximum(1 - weights.sum(axis=1, keepdims=True), 0)
        return Choices(np.hstack([tokens.ids[:, None], ids]), np.hstack([written, weights]))
