"""Classify or tag: encode, run the network, decode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.encoding.examples import ExampleEncoder
from tongyin.inference.linking import EntityLinker, TaggedText
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example, LabelTask, log_softmax


@dataclass(frozen=True)
class Labeller:
    task: LabelTask
    labels: list[str]
    encoder: ExampleEncoder
    backend: Backend
    syllables: SyllableClassifier | None = None
    linker: EntityLinker | None = None

    def predict(self, examples: Sequence[Example]) -> Iterator[Any]:
        encoded = self.encoder.encode(examples)
        logits = self.backend.logits([window for item in encoded for window in item.windows])
        ends = np.cumsum([sum(len(window.read) for window in item.windows) for item in encoded])
        for example, item, rows in zip(examples, encoded, np.split(logits, ends[:-1]), strict=True):
            if self.syllables and item.restoration:
                rows = self.syllables.mixed(rows, item.restoration.text)
            result = self.task.decode(example, item.tokens, partial(item.spelling, example.text), rows, self.labels)
            if self.linker:
                tags, scores = self.task.outputs(self.labels), log_softmax(rows)
                tagged = TaggedText(example.text, item.tokens, tags, scores, item.restoration, result.entities)
                result = replace(result, entities=self.linker.link(tagged, example.hotwords))
            yield result

    def restore(self, texts: Sequence[str]) -> list[str]:
        restorer = self.encoder.restorer
        return [restoration.text for restoration in restorer.restore(texts)] if restorer else list(texts)
