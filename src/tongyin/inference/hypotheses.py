"""One answer from a recogniser's N-best list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from tongyin.hotwords.matches import DEFAULT_THRESHOLD, Match
from tongyin.tasks.alignment import project
from tongyin.tasks.classify import Classification
from tongyin.tasks.examples import Example
from tongyin.tasks.inputs import are_confidences
from tongyin.tasks.multilabel import Labelling, likely
from tongyin.tasks.ner import Entity, Tagging
from tongyin.tasks.nlu import Interpretation
from tongyin.tasks.task import log_softmax, ranked
from tongyin.text.numerals import alters_number
from tongyin.text.spans import Span

TEXTS_READ = 5  # each costs a pass of the network
RANK_COST = 0.5  # in log probability, for each place in a list that has no scores
LEAST_CONFIDENCE = 1e-6

Votes = list[tuple[Entity, float]]


def weighted_texts(example: Example) -> dict[str, float]:
    """The example's text, which counts as much as the best hypothesis, and then the likeliest others."""
    if not example.hypotheses:
        return {example.text: 1.0}
    scores = _log_scores([each.score or 0.0 for each in example.hypotheses])
    chosen = {example.text: max(scores)}
    for at in np.argsort(-np.array(scores), kind="stable"):
        if len(chosen) < TEXTS_READ and example.hypotheses[at].text.strip():
            chosen.setdefault(example.hypotheses[at].text, scores[at])
    return dict(zip(chosen, np.exp(log_softmax(np.array(list(chosen.values()), dtype=float))).tolist(), strict=True))


def _log_scores(scores: list[float]) -> list[float]:
    if not any(scores):
        return [-RANK_COST * rank for rank in range(len(scores))]
    if not are_confidences(scores):
        return scores
    # A confidence of 0 was not computed. Such hypotheses share what the best leaves over, and never outvote it.
    best = max(scores)
    unknown = max(min(1 - best, best / 2), LEAST_CONFIDENCE) / max(scores.count(0), 1)
    return [log(score or unknown) for score in scores]


def pooled(results: Sequence[Any], weights: Sequence[float], language: str) -> Any:
    """The first result, with the evidence of the others. Offsets still point into its text."""
    result = results[0]
    if len(results) == 1:
        return result
    if isinstance(result, Classification | Interpretation | Labelling):
        names = list(result.scores)
        scores = ranked(names, np.array(weights) @ [[each.scores[name] for name in names] for each in results])
        if isinstance(result, Labelling):
            return replace(result, labels=likely(scores), scores=scores)
        label, score = next(iter(scores.items()))
        in_scope = None if result.in_scope is None else float(np.dot(weights, [each.in_scope for each in results]))
        result = replace(result, label=label, score=score, scores=scores, in_scope=in_scope)
    if isinstance(result, Tagging | Interpretation):
        result = replace(result, entities=_pooled_entities(results, weights, language))
    return result


def _pooled_entities(results: Sequence[Any], weights: Sequence[float], language: str) -> list[Entity]:
    """An entity that the text lacks is added if most of the list has it."""
    text = results[0].text
    groups: list[Votes] = [[(entity, weights[0])] for entity in results[0].entities]
    at_place = {place: votes for votes in groups for place in range(votes[0][0].start, votes[0][0].end)}
    for result, weight in zip(results[1:], weights[1:], strict=True):
        spans = [Span(entity.start, entity.end, entity.label) for entity in result.entities]
        for entity, span in zip(result.entities, project(spans, result.text, text, language), strict=True):
            if span is None:
                continue
            heard, places = text[span.start : span.end], range(span.start, span.end)
            moved = replace(entity, start=span.start, end=span.end, text=heard)
            if alters_number(heard, entity.text):
                moved = replace(moved, restored=heard, match=None, candidates=[])
            group = next((at_place[place] for place in places if place in at_place), None)
            if group is None:
                groups.append([(moved, weight)])
                at_place |= dict.fromkeys(places, groups[-1])
            elif group[0][0].label == moved.label:
                group.append((moved, weight))
    own = len(results[0].entities)
    kept = (votes for at, votes in enumerate(groups) if at < own or sum(weight for _, weight in votes) > 0.5)
    return sorted(map(_agreed, kept), key=lambda entity: entity.start)


def _agreed(votes: Votes) -> Entity:
    """Other hypotheses can raise a name's score, but one that missed the name says little against it."""
    first, total = votes[0][0], sum(weight for _, weight in votes)
    chances: dict[tuple[str, str | None], float] = {}
    spellings: Counter[str] = Counter()
    for entity, weight in votes:
        spellings[entity.restored] += weight  # type: ignore[assignment]
        for each in entity.candidates:
            chances[each.name, each.id] = chances.get((each.name, each.id), 0) + each.score * weight / total
    chances |= {(each.name, each.id): max(each.score, chances[each.name, each.id]) for each in first.candidates}
    whole = max(sum(chances.values()), 1)
    candidates = sorted((Match(*entry, chance / whole) for entry, chance in chances.items()), key=lambda m: -m.score)
    candidates = candidates[: max(len(entity.candidates) for entity, _ in votes)]
    if candidates and candidates[0].score >= DEFAULT_THRESHOLD:
        return replace(first, restored=candidates[0].name, match=candidates[0], candidates=candidates)
    matched = {entity.restored for entity, _ in votes if entity.match}
    restored = next((spelling for spelling, _ in spellings.most_common() if spelling not in matched), first.text)
    return replace(first, restored=restored, match=None, candidates=candidates)
