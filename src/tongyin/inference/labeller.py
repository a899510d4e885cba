"""Classify or tag: encode, run the network, decode."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from tongyin.assistant.answers import as_answer
from tongyin.assistant.commands import CommandReader, Schema
from tongyin.assistant.readings import Typing
from tongyin.backends.protocol import Backend
from tongyin.encoding.examples import Encoded, ExampleEncoder
from tongyin.hotwords.index import Hotwords
from tongyin.hotwords.matcher import Matcher
from tongyin.inference.resolver import Resolver, TaggedText
from tongyin.inference.scope import ScopeDetector, is_out_of_scope
from tongyin.sound.confusion_matrix import get_channel
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example
from tongyin.tasks.n_best import weighted_texts
from tongyin.tasks.tags import tag_names
from tongyin.tasks.task import Labels, LabelTask, Reading, log_softmax


@dataclass(frozen=True)
class Labeller:
    task: LabelTask
    labels: Labels
    language: str
    encoder: ExampleEncoder
    backend: Backend
    syllables: SyllableClassifier | None = None
    resolver: Resolver | None = None
    scope: ScopeDetector | None = None
    schema: Schema | None = None  # of a model that gives commands

    def predict(self, examples: Sequence[Example]) -> Iterator[Any]:
        for example, result in zip(examples, self.by_network(examples), strict=True):
            if self.schema:
                reader = self.command_reader(example)
                result = reader.interpret(result, list(weighted_texts(example))[1:])
                result = as_answer(reader, result, example.expect) if example.expect else result
            elif self.task.per_token:
                result = replace(result, entities=[replace(each, value=each.restored) for each in result.entities])
            yield result

    def command_reader(self, example: Example) -> CommandReader:
        assert self.schema is not None
        hotwords, channel = self._listed(example).hotwords, self.resolver.channel if self.resolver else None
        names = hotwords.matcher(channel) if hotwords else Matcher([], channel or get_channel(self.language))

        def network(texts: Sequence[str]) -> list[Any]:
            return list(self._results([Example(text, hotwords=hotwords) for text in texts]))

        typing = Typing(self.schema.kinds, self.language, example.now)
        return CommandReader(self.schema, names, typing, network, is_out_of_scope)

    def by_network(self, examples: Sequence[Example]) -> Iterator[Any]:
        lists = list(map(weighted_texts, examples))
        results = self._results(
            [replace(self._listed(e), text=text) for e, own in zip(examples, lists, strict=True) for text in own]
        )
        for weights in lists:
            own = list(islice(results, len(weights)))
            yield own[0] if len(own) == 1 else self.task.pooled(own, list(weights.values()), self.language)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        examples = [replace(self._listed(example), pair=None) for example in examples]
        encoded = self.encoder.encode(examples)
        texts = [i.restoration.text if i.restoration else e.text for i, e in zip(encoded, examples, strict=True)]
        if not (self.task.per_token and self.encoder.restorer):
            return texts
        return list(map(_with_resolved, texts, self._results(examples)))

    @property
    def hotwords(self) -> Hotwords | None:
        return self.resolver.hotwords if self.resolver else None

    @property
    def _slots(self) -> list[str]:
        return self.labels.slots if self.task.per_text else self.labels.names

    def _listed(self, example: Example) -> Example:
        return replace(example, hotwords=self.hotwords) if example.hotwords is None else example

    def _results(self, examples: Sequence[Example]) -> Iterator[Any]:
        encoded = self.encoder.encode(examples)
        windows = [window for item in encoded for window in item.windows]
        logits, states = self.backend.outputs(windows) if self.scope else (self.backend.logits(windows), None)
        start = 0
        for example, item in zip(examples, encoded, strict=True):
            rows = slice(start, start := start + len(at_cls := item.is_at_cls))
            reading = self._reading(item, logits[rows], at_cls)
            result = self.task.decode(example, reading, self.labels)
            if self.scope and states is not None:
                in_scope = self.scope.chance(states[rows][at_cls], result.scores) if len(item.tokens.ids) else 0.0
                result = replace(result, in_scope=in_scope)
            yield self._resolved(result, example, item, reading) if self.task.per_token else result

    def _reading(self, item: Encoded, logits: np.ndarray, at_cls: np.ndarray) -> Reading:
        classes = len(self.labels.names) * self.task.per_text
        text_logits = logits[at_cls, :classes]
        if self.syllables:
            text_logits = self.syllables.mixed(text_logits, item.as_read)
        return Reading(item.tokens, text_logits, logits[~at_cls, classes:])

    def _resolved(self, result: Any, example: Example, item: Encoded, reading: Reading) -> Any:
        # Templates find their own names.
        if self.resolver is None or not self._slots or (self.schema and self.schema.templates and not self.schema.cues):
            return result
        tags, scores = tag_names(self._slots), log_softmax(reading.token_logits)
        tagged = TaggedText(example.text, item.tokens, tags, scores, item.restoration, result.entities)
        return replace(result, entities=self.resolver.resolve(tagged, example.hotwords))


def _with_resolved(restored: str, result: Any) -> str:
    """Inside an entity that is on no list, the resolver decides the spelling. Offsets hold."""
    characters = list(restored)
    for entity in result.entities:
        if not entity.match:
            fits = len(entity.restored) == len(entity.text)
            characters[entity.start : entity.end] = entity.restored if fits else entity.text
    return "".join(characters)
