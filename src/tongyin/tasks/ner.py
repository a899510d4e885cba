"""Turn named entities and slots into tags, decode them from the network's output, and score them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tongyin.errors import TongyinError
from tongyin.io.tables.table import Table
from tongyin.names.entries import DEFAULT_THRESHOLD, DEFAULT_TOP, Match
from tongyin.names.matcher import Matcher, Scored, lookup_of
from tongyin.tasks.alignment import project
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.logs import read_heard, with_entities
from tongyin.tasks.task import IGNORED, Counts, Labels, LabelTask, NetworkOutput, Scores, Tally, log_softmax
from tongyin.text.normalising import alters_number, comparable
from tongyin.text.spans import OUTSIDE, Span, Tokens, spans_from_tags, tags_from_spans

SCHEME = "BIOES"


def tag_names(labels: Sequence[str]) -> tuple[str, ...]:
    return (OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BIES"))


def tag_indices(spans: Sequence[Span], tokens: Tokens, tags: Sequence[str]) -> np.ndarray:
    """Return the index of each token's tag, for spans of characters. No token belongs to two spans."""
    over_tokens = []
    taken = 0
    for start, end, label in spans:
        first = max(int(np.searchsorted(tokens.ends, start, side="right")), taken)
        last = int(np.searchsorted(tokens.starts, end))
        if first < last:
            over_tokens.append(Span(first, last, label))
            taken = last
    return np.array([tags.index(tag) for tag in tags_from_spans(over_tokens, len(tokens.ids), SCHEME)], dtype=np.int64)


def best_spans(scores: np.ndarray, tokens: Tokens, tags: tuple[str, ...]) -> Iterator[tuple[Span, float]]:
    """Yield the likeliest entities under the tags' log probabilities, each with the mean probability of its tags."""
    path = best_valid_path(scores, tags)
    taken = 0
    for first, last, label in spans_from_tags([tags[index] for index in path], SCHEME):
        # The tokens of one number share its offsets, so two entities could both claim it.
        start = max(int(tokens.starts[first]), taken)
        end = int(tokens.ends[last - 1])
        if start < end:
            probabilities = np.exp(scores[np.arange(first, last), path[first:last]])
            yield Span(start, end, label), float(probabilities.mean())
            taken = end


@cache
def _transitions(outputs: tuple[str, ...]) -> np.ndarray:
    """Return 0 where one tag may follow another and minus infinity where it may not, as [before, after]."""

    def allowed(before: str, after: str) -> bool:
        if before[0] in "BI":  # the entity must go on
            return after[0] in "IE" and after[2:] == before[2:]
        return after[0] in "OBS"

    return np.array([[0.0 if allowed(before, after) else -np.inf for after in outputs] for before in outputs])


def best_valid_path(scores: np.ndarray, outputs: tuple[str, ...]) -> list[int]:
    """Return the likeliest well-formed sequence of tags, by the Viterbi algorithm.

    Output 0, which is the tag for outside, stands before and after the text.
    """
    transitions = _transitions(outputs)
    arriving = transitions[0]
    came_from = []
    for row in scores:
        options = (arriving + row)[:, None] + transitions
        came_from.append(options.argmax(axis=0))
        arriving = options.max(axis=0)
    path = [0]
    for step in reversed(came_from):
        path.append(int(step[path[-1]]))
    return path[:0:-1]


def cuts_a_token(span: Span, tokens: Tokens) -> bool:
    return any(((tokens.starts < edge) & (edge < tokens.ends)).any() for edge in (span.start, span.end))


@dataclass(frozen=True)
class Entity:
    """A name or a slot that was found in a text.

    `text` is the caller's own `text[start:end]`; `restored` is the spelling that was probably meant.
    `match` is the hot word that it names, if that is sure enough, and `candidates` are the likeliest hot words.
    `value` is what a program should use: a typed value, a list's `out`, or else `restored`.
    """

    start: int
    end: int
    text: str
    label: str
    score: float
    restored: str
    match: Match | None = None
    candidates: list[Match] = field(default_factory=list, hash=False)
    value: Any = field(default=None, hash=False)


def with_candidates(entity: Entity, matcher: Matcher, chance_of_span: float = 1.0) -> Entity:
    """Return the entity with its match and candidates from a list, whose scores are scaled by its span's chance."""
    scored = (Scored(chance_of_span * score, each) for score, each in matcher.as_name(entity.text, entity.label))
    found = lookup_of(entity.text, scored, DEFAULT_TOP, DEFAULT_THRESHOLD)
    restored = found.match.name if found.match else entity.text
    return replace(entity, restored=restored, match=found.match, candidates=found.candidates)


@dataclass(frozen=True)
class Tagging:
    """A text and its entities, in order."""

    text: str
    entities: list[Entity]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class _Vote(NamedTuple):
    """An entity as one hypothesis of an N-best list has it, with the weight of that hypothesis."""

    entity: Entity
    weight: float


class Ner(LabelTask):
    name = "ner"
    noun = "tagger"
    columns = ("text", "entities|slots")
    transformers_head = "token-classification"
    per_token = True

    def read(self, table: Table) -> list[Example]:
        table.require("text", "slots" if "slots" in table.roles else "entities")
        return [with_entities(read_heard(table, row), table, row) for row in table.rows]

    def check_learnable(self, examples: Sequence[Example], source: object) -> None:
        if not any(example.values for example in examples):
            raise TongyinError(f"{source} marks no entities, so there is nothing to learn.")

    def gold(self, example: Example) -> list[Span]:
        return list(example.spans) if example.has_offsets else [Span(0, 0, slot.label) for slot in example.values]

    def predicted(self, prediction: Any) -> list[Span]:
        return [Span(entity.start, entity.end, entity.label) for entity in prediction.entities]

    def score(self, examples: Sequence[Example], predictions: Sequence[Any]) -> Scores:
        """Score the entities by their values, and also by their offsets if every row has those."""
        answered = zip(examples, predictions, strict=True)
        wanted = [comparable_values(example.values) for example in examples]
        given = [given_values(prediction) if example.knows_entities else () for example, prediction in answered]
        by_value = Tally.of(wanted, given)
        metrics: dict[str, tuple[Counts, str]] = {"value_f1": (by_value, "f1")}
        tally = by_value
        if all(example.has_offsets for example in examples):
            tally = Tally.of([example.spans for example in examples], list(map(self.predicted, predictions)))
            metrics = {"f1": (tally, "f1")}
        metrics |= {"precision": (tally, "precision"), "recall": (tally, "recall"), "value_f1": (by_value, "f1")}
        return Scores(metrics, tally.by_label(), tally.are_right())

    def describe_gold(self, example: Example) -> str:
        return _describe(example.values)

    def describe(self, prediction: Any) -> str:
        return _describe(Slot(entity.label, entity.restored) for entity in prediction.entities)

    def outputs(self, labels: Labels) -> list[str]:
        return list(tag_names(labels.names))

    def token_targets(self, example: Example, tokens: Tokens, labels: Labels) -> np.ndarray:
        targets = tag_indices(example.spans, tokens, tag_names(labels.names))
        is_open = example.is_partly_tagged or not example.knows_entities
        return np.where(targets == 0, IGNORED, targets) if is_open else targets

    def decode(self, example: Example, output: NetworkOutput, labels: Labels) -> Tagging:
        spans = best_spans(log_softmax(output.token_logits), output.tokens, tag_names(labels.names))
        entities = [
            Entity(start, end, example.text[start:end], label, score, example.text[start:end])
            for (start, end, label), score in spans
        ]
        return Tagging(example.text, entities)

    def pooled(self, results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
        return replace(results[0], entities=_pooled_entities(results, weights, language))


def comparable_values(slots: Iterable[Slot]) -> set[Slot]:
    return {Slot(label, comparable(value)) for label, value in slots}


def given_values(prediction: Any) -> set[Slot]:
    return comparable_values(Slot(entity.label, entity.restored) for entity in prediction.entities)


def _describe(slots: Iterable[Slot]) -> str:
    return ", ".join(f"{value} {label}" for label, value in slots) or "no entities"


def _pooled_entities(results: Sequence[Any], weights: Sequence[float], language: str) -> list[Entity]:
    """Pool an N-best list's entities into the first text. One that it lacks is added if most of the list has it."""
    text = results[0].text
    own = [[_Vote(entity, weights[0])] for entity in results[0].entities]
    added: list[list[_Vote]] = []
    at_place: dict[int, list[_Vote]] = {}
    for votes in own:
        entity = votes[0].entity
        at_place |= dict.fromkeys(range(entity.start, entity.end), votes)
    for result, weight in zip(results[1:], weights[1:], strict=True):
        for entity in _moved_to(text, result, language):
            places = range(entity.start, entity.end)
            group = next((at_place[place] for place in places if place in at_place), None)
            if group is None:
                added.append([_Vote(entity, weight)])
                at_place |= dict.fromkeys(places, added[-1])
            elif group[0].entity.label == entity.label:
                group.append(_Vote(entity, weight))
    kept = own + [votes for votes in added if sum(vote.weight for vote in votes) > 0.5]
    return sorted(map(_agreed, kept), key=lambda entity: entity.start)


def _moved_to(text: str, result: Any, language: str) -> Iterator[Entity]:
    """Yield the entities of another hypothesis at their places in the text. A number in the text is never changed."""
    spans = [Span(entity.start, entity.end, entity.label) for entity in result.entities]
    for entity, span in zip(result.entities, project(spans, result.text, text, language), strict=True):
        if span is None:
            continue
        heard = text[span.start : span.end]
        moved = replace(entity, start=span.start, end=span.end, text=heard)
        yield replace(moved, restored=heard, match=None, candidates=[]) if alters_number(heard, entity.text) else moved


def _agreed(votes: Sequence[_Vote]) -> Entity:
    """Return the first vote's entity, with the hot word or the spelling that the votes favour."""
    first = votes[0].entity
    candidates = _pooled_candidates(votes)
    if candidates and candidates[0].score >= DEFAULT_THRESHOLD:
        return replace(first, restored=candidates[0].name, match=candidates[0], candidates=candidates)
    spellings: dict[str, float] = defaultdict(float)
    for entity, weight in votes:
        spellings[entity.restored] += weight
    # A hot word that is no longer sure enough must not come back as a spelling.
    matched = {entity.restored for entity, _ in votes if entity.match}
    unmatched = [spelling for spelling in spellings if spelling not in matched]
    restored = max(unmatched, key=spellings.__getitem__, default=first.text)
    return replace(first, restored=restored, match=None, candidates=candidates)


def _pooled_candidates(votes: Sequence[_Vote]) -> list[Match]:
    """Return the hot words that the votes name, by their weighted mean scores, the likeliest first."""
    total = sum(vote.weight for vote in votes)
    chances: dict[tuple[str, str | None], float] = defaultdict(float)
    for entity, weight in votes:
        for match in entity.candidates:
            chances[match.name, match.id] += match.score * weight / total
    # Other hypotheses can raise a name's score, but one that missed the name says little against it.
    own = votes[0].entity.candidates
    chances |= {(match.name, match.id): max(match.score, chances[match.name, match.id]) for match in own}
    whole = max(sum(chances.values()), 1)
    candidates = [Match(name, entry_id, chance / whole) for (name, entry_id), chance in chances.items()]
    candidates.sort(key=lambda match: -match.score)
    return candidates[: max(len(vote.entity.candidates) for vote in votes)]
