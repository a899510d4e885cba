"""Classify or tag: encode, run the network, decode, and judge whether the text is in scope."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.assistant.analyses import Typing
from tongyin.assistant.answers import as_answer
from tongyin.assistant.commands import CommandReader, Schema
from tongyin.backends.backend import Backend
from tongyin.inference.resolver import Resolver, TaggedText
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Matcher
from tongyin.nn.examples import Encoded, ExampleEncoder
from tongyin.phonetics.confusion_matrix import get_confusion_matrix
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.storage.manifest import SCOPE_FILE
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import weighted_texts
from tongyin.tasks.ner import tag_names
from tongyin.tasks.task import Labels, LabelTask, NetworkOutput, log_softmax

# Users who have examples of what is not for the assistant give them one of these labels.
OUT_OF_SCOPE_LABELS = ("out_of_scope", "out-of-scope", "out of scope", "oos", "nlu_fallback")


def is_out_of_scope(label: str) -> bool:
    return label.casefold() in OUT_OF_SCOPE_LABELS


@dataclass(frozen=True)
class ScopeDetector:
    """The log Mahalanobis distance from a text's hidden state to the nearest label's centre, through a logistic curve.

    The top score cannot say whether a text is in scope, since it only compares the labels.
    """

    whitening: np.ndarray  # [hidden, hidden]
    centres: np.ndarray  # [labels, hidden], whitened
    curve: np.ndarray  # the log distance at which the chance is a half, and the width of the slope

    def log_distance(self, states: np.ndarray) -> float:
        """`states` has a row for each window of the text."""
        # `@` would wake numpy's BLAS threads, which then spin and take the cores from the network's next pass.
        offsets = np.einsum("wh,hk->wk", states, self.whitening)[:, None] - self.centres
        return float(np.log(np.square(offsets).sum(axis=2).min(axis=1) + 1e-6).mean())

    def chance(self, states: np.ndarray, scores: Mapping[str, float]) -> float:
        middle, width = self.curve
        familiar = np.exp(-np.logaddexp(0, (self.log_distance(states) - middle) / width))
        return float(familiar * max(1 - sum(score for label, score in scores.items() if is_out_of_scope(label)), 0))

    def save(self, folder: Path) -> None:
        arrays = {field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)}
        (folder / SCOPE_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> "ScopeDetector":
        return cls(**load_file(folder / SCOPE_FILE))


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
        names = hotwords.matcher(channel) if hotwords else Matcher([], channel or get_confusion_matrix(self.language))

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
            output = self._output(item, logits[rows], at_cls)
            result = self.task.decode(example, output, self.labels)
            if self.scope and states is not None:
                in_scope = self.scope.chance(states[rows][at_cls], result.scores) if len(item.tokens.ids) else 0.0
                result = replace(result, in_scope=in_scope)
            yield self._resolved(result, example, item, output) if self.task.per_token else result

    def _output(self, item: Encoded, logits: np.ndarray, at_cls: np.ndarray) -> NetworkOutput:
        classes = len(self.labels.names) * self.task.per_text
        text_logits = logits[at_cls, :classes]
        if self.syllables:
            text_logits = self.syllables.mixed(text_logits, item.as_read)
        return NetworkOutput(item.tokens, text_logits, logits[~at_cls, classes:])

    def _resolved(self, result: Any, example: Example, item: Encoded, output: NetworkOutput) -> Any:
        # Templates find their own names.
        if self.resolver is None or not self._slots or (self.schema and self.schema.templates and not self.schema.cues):
            return result
        tags, scores = tag_names(self._slots), log_softmax(output.token_logits)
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
