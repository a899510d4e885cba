"""Classify or tag: encode, run the network, decode, and judge whether the text is in scope."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from tongyin.assistant.network_answers import as_answer
from tongyin.assistant.network_reader import NetworkReader
from tongyin.backends.backend import Backend
from tongyin.backends.onnx_backend import OnnxBackend, Progress
from tongyin.defaults import IN_SCOPE
from tongyin.inference.exits import LEAST_IN_SCOPE, Exit, certainty, read_states
from tongyin.inference.layers import resolve_layers
from tongyin.inference.resolver import Resolver, TaggedText
from tongyin.inference.scope import ScopeDetector
from tongyin.names.index import Hotwords
from tongyin.nn.examples import Encoded, ExampleEncoder
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.tasks.command_heads import CommandHeads
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import weighted_texts
from tongyin.tasks.ner import Entity, tag_names
from tongyin.tasks.nlu import Interpretation, LearntCommand, NetworkReading
from tongyin.tasks.task import Labels, LabelTask, NetworkOutput, log_softmax


class Answer(NamedTuple):
    """What the network gave for one text, before it is decoded."""

    output: NetworkOutput
    in_scope: float | None
    exit: int | None = None  # the layer after which the text left, if it left early


@dataclass(frozen=True)
class Labeller:
    """A trained classifier, tagger or assistant from logs, with everything that runs before and after its network."""

    task: LabelTask
    labels: Labels
    language: str
    encoder: ExampleEncoder
    backend: Backend
    syllables: SyllableClassifier | None = None
    resolver: Resolver | None = None
    scope: ScopeDetector | None = None
    reader: NetworkReader | None = None  # of a model that gives commands
    exits: Sequence[Exit] = ()

    def predict(self, examples: Sequence[Example]) -> Iterator[Any]:
        for example, result in zip(examples, self.by_network(examples), strict=True):
            if self.task.gives_commands:
                result = self._interpreted(example, result)
            elif self.task.per_token:
                result = replace(result, entities=[replace(each, value=each.restored) for each in result.entities])
            yield result

    def _interpreted(self, example: Example, reading: NetworkReading) -> Interpretation:
        reader = self.reader or NetworkReader(language=self.language)
        cuts = [] if self.labels.layers else reader.connectors(reading)
        result = reader.interpret(self._read_in_parts(example, reading, cuts) if cuts else reading, example.now)
        if example.expect is None:
            return result
        hotwords = self._listed(example).hotwords
        names = hotwords.matcher(self.resolver.channel if self.resolver else None) if hotwords else None
        return as_answer(reader, result, example.expect, names, example.now)

    def _read_in_parts(self, example: Example, whole: NetworkReading, cuts: list[int]) -> NetworkReading:
        """Read a request's clauses one by one, for a network that has no head to find them with."""
        spans = list(pairwise([0, *cuts, len(whole.text)]))
        parts = list(
            self._results([replace(self._listed(example), text=whole.text[start:end]) for start, end in spans])
        )
        clauses: list[LearntCommand] = []
        entities: list[Entity] = []
        for (start, end), part in zip(spans, parts, strict=True):
            clauses += (each._replace(start=start, end=end) for each in part.learnt_commands())
            entities += (replace(each, start=start + each.start, end=start + each.end) for each in part.entities)
        if any(part.in_scope is not None and part.in_scope < IN_SCOPE for part in parts):
            return whole
        doubt = sum(part.doubt for part in parts)
        return replace(parts[0], text=whole.text, entities=entities, clauses=clauses, doubt=doubt)

    def by_network(self, examples: Sequence[Example]) -> Iterator[Any]:
        """Yield the network's result for each example, pooled over its N-best list if it has one."""
        n_best_lists = list(map(weighted_texts, examples))
        hypotheses = []
        for example, texts in zip(examples, n_best_lists, strict=True):
            hypotheses += [replace(self._listed(example), text=text) for text in texts]
        results = self._results(hypotheses)
        for weights in n_best_lists:
            own = list(islice(results, len(weights)))
            yield own[0] if len(own) == 1 else self.task.pooled(own, list(weights.values()), self.language)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        examples = [replace(self._listed(example), pair=None) for example in examples]
        encoded = self.encoder.encode(examples)
        texts = [
            item.restoration.text if item.restoration else example.text
            for item, example in zip(encoded, examples, strict=True)
        ]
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
        """Give the example the model's hot words, unless it has its own."""
        return replace(example, hotwords=self.hotwords) if example.hotwords is None else example

    def _results(self, examples: Sequence[Example]) -> Iterator[Any]:
        encoded = self.encoder.encode(examples)
        for example, item, (output, in_scope, _) in zip(examples, encoded, self.answers(encoded), strict=True):
            result = self.task.decode(example, output, self.labels)
            if in_scope is not None:
                result = replace(result, in_scope=in_scope if len(item.tokens.ids) else 0.0)
            yield self._resolved(result, example, item, output) if self.task.per_token else result

    def answers(self, encoded: Sequence[Encoded]) -> list[Answer]:
        """Run each text through the network until an exit is sure of it. That depends on no other text."""
        if not (self.exits and isinstance(self.backend, OnnxBackend)):
            return list(self._at_the_end(encoded))
        running = [at for at, item in enumerate(encoded) if item.may_leave_early]
        others = sorted({*range(len(encoded))} - {*running})
        found = dict(zip(others, self._at_the_end([encoded[at] for at in others]), strict=True))
        progress = None
        for head in self.exits:
            if not running:
                break
            progress = self.backend.advance([encoded[at].windows[0] for at in running], head.layer, progress)
            hidden = dict(zip(running, progress.hidden, strict=True))
            for at in running:
                answer = self._at_exit(head, encoded[at], hidden[at])
                if answer:
                    found[at] = answer
            running = [at for at in running if at not in found]
            progress = Progress(head.layer, [hidden[at] for at in running])
        found.update(zip(running, self._at_the_end([encoded[at] for at in running], progress), strict=True))
        return [found[at] for at in range(len(encoded))]

    def _at_exit(self, head: Exit, item: Encoded, hidden: np.ndarray) -> Answer | None:
        """Return an exit's answer, or None if the text must go on."""
        states = read_states(item.windows[0], hidden)
        output = self.output(item, head.logits(states))
        if certainty(output) < head.threshold:
            return None
        in_scope = self._in_scope(head.scope, output, states[:1])
        return Answer(output, in_scope, head.layer) if in_scope is None or in_scope >= LEAST_IN_SCOPE else None

    def _at_the_end(self, encoded: Sequence[Encoded], progress: Progress | None = None) -> Iterator[Answer]:
        if not encoded:
            return
        windows = [window for item in encoded for window in item.windows]
        if progress and isinstance(self.backend, OnnxBackend):
            logits, states = self.backend.outputs(windows, progress)
        elif self.scope:
            logits, states = self.backend.outputs(windows)
        else:  # only the scope detector reads the hidden states, so they are not asked for
            logits = self.backend.logits(windows)
        start = 0
        for item in encoded:
            at_cls = item.is_at_cls
            rows = slice(start, start + len(at_cls))
            output = self.output(item, logits[rows])
            in_scope = self._in_scope(self.scope, output, states[rows][at_cls]) if self.scope else None
            yield Answer(output, in_scope)
            start = rows.stop

    @property
    def classes(self) -> int:
        """How many of the network's outputs are for the whole text. The tags follow them."""
        return len(self.labels.names) * self.task.per_text

    def output(self, item: Encoded, logits: np.ndarray) -> NetworkOutput:
        """Split a text's logits into those of its labels and those of its tags, and mix in the syllable classifier."""
        at_cls = item.is_at_cls
        text_logits = logits[at_cls, : self.classes]
        if self.syllables:
            text_logits = self.syllables.mixed(text_logits, item.as_read)
        return NetworkOutput(item.tokens, text_logits, logits[~at_cls, self.classes :])

    def _in_scope(self, scope: ScopeDetector | None, output: NetworkOutput, states: np.ndarray) -> float | None:
        if scope is None:
            return None
        scores = np.exp(log_softmax(output.text_logits.astype(np.float64))).mean(axis=0)
        return scope.chance(states, output.text_logits, dict(zip(self.labels.names, scores.tolist(), strict=True)))

    def _resolved(self, result: Any, example: Example, item: Encoded, output: NetworkOutput) -> Any:
        if self.resolver is None or not self._slots:
            return result
        heads = CommandHeads(self.labels if self.task.gives_commands else Labels([], self._slots))
        layers = []
        for slots, columns in zip(heads.layers, heads.tags, strict=True):
            own = [entity for entity in result.entities if entity.label in slots]
            scores = log_softmax(output.token_logits[:, columns])
            layers.append(TaggedText(example.text, item.tokens, tag_names(slots), scores, item.restoration, own))
        return replace(result, entities=resolve_layers(self.resolver, layers, example.hotwords))


def _with_resolved(restored: str, result: Any) -> str:
    """Return the restored text with the resolver's spelling of each entity that is on no list. Its length stays."""
    characters = list(restored)
    for entity in result.entities:
        if not entity.match:
            fits = len(entity.restored) == len(entity.text)
            characters[entity.start : entity.end] = entity.restored if fits else entity.text
    return "".join(characters)
