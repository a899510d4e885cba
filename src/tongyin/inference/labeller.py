"""Classify or tag: encode, run the network, decode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tongyin.inference.backend import Backend
from tongyin.inference.encoding import ExampleEncoder
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example, LabelTask


@dataclass(frozen=True)
class Labeller:
    task: LabelTask
    labels: list[str]
    encoder: ExampleEncoder
    backend: Backend
    syllables: SyllableClassifier | None = None

    def predict(self, examples: Sequence[Example]) -> Iterator[Any]:
        encoded = self.encoder.encode(examples)
        logits = self.backend.logits([window for item in encoded for window in item.windows])
        ends = np.cumsum([sum(len(window.read) for window in item.windows) for item in encoded])
        for example, item, rows in zip(examples, encoded, np.split(logits, ends[:-1]), strict=True):
            if self.syllables and item.restoration:
                rows = self.syllables.mixed(rows, item.restoration.text)
            spelling = partial(self.encoder.spelling, example.text, item)
            yield self.task.decode(example, item.tokens, spelling, rows, self.labels)

    def restore(self, texts: Sequence[str]) -> list[str]:
        restorer = self.encoder.restorer
        return [restoration.text for restoration in restorer.restore(texts)] if restorer else list(texts)
