"""From examples to windows, the same way in training and in prediction."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Markers, Window, Windower
from tongyin.restorer.restorer import Restoration, Restorer
from tongyin.tasks.examples import Example
from tongyin.tasks.task import LabelTask
from tongyin.text.normalising import Normalised, Normaliser
from tongyin.text.script import is_han, is_traditional, simplified, traditional
from tongyin.text.spans import Tokens


@dataclass(frozen=True)
class Encoded:
    """An example as the network's input.

    `tokens` and `restoration` point into the caller's own text. `as_read` is that text normalised and restored.
    """

    tokens: Tokens
    restoration: Restoration | None
    as_read: str
    windows: list[Window]

    @property
    def may_leave_early(self) -> bool:
        """The windows of a long text are judged together, at the end."""
        return len(self.windows) == 1 and len(self.tokens.ids) > 0

    @property
    def is_at_cls(self) -> np.ndarray:
        """Whether each position that is read is a window's [CLS]."""
        return np.concatenate([window.read == 0 for window in self.windows])


class ExampleEncoder:
    """Normalises, restores and tokenises examples, and cuts them into windows."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        positions: int,
        task: LabelTask,
        restorer: Restorer | None = None,
        markers: Markers | None = None,
        normaliser: Normaliser | None = None,
    ) -> None:
        self.tokenizer = tokenizer
        self.restorer = restorer
        self.normaliser = normaliser
        self._task = task
        self._markers = markers
        self._windower = Windower(positions, tokenizer.cls_id, tokenizer.sep_id)
        self._token_of_point = np.full(sys.maxunicode + 1, tokenizer.unknown_id, dtype=np.int32)
        for token, index in tokenizer.ids.items():
            if len(token) == 1:
                self._token_of_point[ord(token)] = index

    def encode(self, examples: Sequence[Example], restorer: Restorer | None = None) -> list[Encoded]:
        """Encode the examples, with `restorer` in place of the model's own if it is given."""
        restorer = restorer or self.restorer
        written = [text for example in examples for text in example.texts]
        normalised = [self.normaliser(text) if self.normaliser else None for text in written]
        texts = [each.text if each else text for each, text in zip(normalised, written, strict=True)]
        lists = [example.hotwords for example in examples for _ in example.texts]
        restorations = restorer.restore(texts, hotwords=lists) if restorer else [None] * len(texts)
        encoded = []
        first = 0  # the place of an example's first text among all the texts
        for example in examples:
            places = range(first, first + len(example.texts))
            tokenised = [self.tokenizer.tokenize(texts[at]) for at in places]
            sides = [self._choices(own, restorations[at]) for own, at in zip(tokenised, places, strict=True)]
            windows = self._windows(sides)
            tokens = tokenised[0]
            restoration = restorations[first]
            as_read = restoration.text if restoration else texts[first]
            origin = normalised[first]
            if origin:
                tokens = Tokens(tokens.ids, origin.starts[tokens.starts], origin.ends[tokens.ends - 1])
                restoration = restoration and _over_original(restoration, origin, example.text)
            encoded.append(Encoded(tokens, restoration, as_read, windows))
            first += len(sides)
        return encoded

    def _windows(self, sides: list[Choices]) -> list[Window]:
        if self._markers is not None:
            sides = list(map(self._markers.insert_choices, sides))
        if not self._task.per_token:
            return self._windower.for_text(*sides)
        windows = self._windower.for_tokens(sides[0])
        if self._markers is not None:  # no output is read at a marker, so tags and offsets are those of the text alone
            windows = [replace(each, read=each.read[~self._markers.is_marker(each.ids_read)]) for each in windows]
        if self._task.per_text:  # [CLS] is read too
            windows = [replace(each, read=np.r_[0, each.read]) for each in windows]
        return windows

    def _choices(self, tokens: Tokens, restoration: Restoration | None) -> Choices:
        """Return each position's written token, followed by the restorer's alternatives to it."""
        if restoration is None:
            return Choices.certain(tokens.ids)
        # Only Han characters have alternatives, and only one that is a token of its own can be swapped.
        weights = restoration.probabilities[tokens.starts] * (tokens.ends - tokens.starts == 1)[:, None]
        ids = self._token_of_point[restoration.alternatives[tokens.starts]]
        written = np.maximum(1 - weights.sum(axis=1, keepdims=True), 0)
        return Choices(np.hstack([tokens.ids[:, None], ids]), np.hstack([written, weights]))


def _over_original(restoration: Restoration, normalised: Normalised, original: str) -> Restoration:
    """Move a restoration to the original text's offsets and script. Digits and their marks stay as written."""
    if normalised.text == original:
        return restoration
    characters = list(original)
    places = normalised.starts
    is_own = np.array([is_han(original[at]) for at in places], dtype=bool)
    alternatives = np.zeros((len(original), restoration.alternatives.shape[1]), restoration.alternatives.dtype)
    probabilities = np.zeros(alternatives.shape, restoration.probabilities.dtype)
    alternatives[places[is_own]] = restoration.alternatives[is_own]
    probabilities[places[is_own]] = restoration.probabilities[is_own]
    changed = [at for at, own in enumerate(is_own) if own and restoration.text[at] != normalised.text[at]]
    if changed:
        meant = traditional(restoration.text) if is_traditional(original) else simplified(restoration.text)
        for at in changed:
            characters[places[at]] = meant[at]
    return Restoration("".join(characters), alternatives, probabilities)
