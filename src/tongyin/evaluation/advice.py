"""What a user can do about the results: names to list, mishearings to report, and a threshold to set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import floor
from typing import Any

import numpy as np

from tongyin.assistant.values import KINDS, parse_value
from tongyin.evaluation.results import CostlyConfusion, MissedName, ScopePoint, ScopeTradeoff
from tongyin.evaluation.trials import SHOWN, Trial, flipped
from tongyin.inference.predictor import Model
from tongyin.inference.scope import is_out_of_scope
from tongyin.names.index import Hotwords
from tongyin.phonetics.error_counts import mishearings
from tongyin.phonetics.words import word_counts
from tongyin.tasks.alignment import placed_values
from tongyin.tasks.datasets import TASKS
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.ner import given_values
from tongyin.text.normalising import comparable
from tongyin.text.script import is_han, simplified


def missed_names(heard: Trial, name: str, model: Model, hotwords: Hotwords | None) -> list[MissedName]:
    """Only names that were misheard but not dropped, since those are the ones that a list can mend."""
    language = model.language
    spellings: dict[Slot, Counter[str]] = defaultdict(Counter)
    for example, prediction in zip(heard.condition.examples, heard.predictions[name], strict=True):
        given = {slot.value for slot in given_values(prediction)} if example.values else set()
        if missed := [slot for slot in example.values if comparable(slot.value) not in given]:
            places = placed_values(example, language)
            for slot in (slot for slot in missed if slot in places):
                written = example.text[places[slot].start : places[slot].end]
                if comparable(written) != comparable(slot.value) and not _is_value(slot.value, language):
                    spellings[slot][written] += 1
    worst = sorted(spellings.items(), key=lambda item: -item[1].total())[:SHOWN]
    found = [
        MissedName(value, label, own.total(), [each for each, _ in own.most_common(3)], bool(_entry(value, hotwords)))
        for (label, value), own in worst
    ]
    return _tried(found, heard, name, model, hotwords)


def _is_value(text: str, language: str) -> bool:
    return any(parse_value(text, kind, language=language) is not None for kind in KINDS)


def _entry(name: str, hotwords: Hotwords | None) -> dict[str, Any]:
    candidates = hotwords.lookup(name).candidates if hotwords else []
    return next(({"name": name, "id": each.id} for each in candidates if each.name == name), {})


def _tried(
    names: list[MissedName], heard: Trial, name: str, model: Model, hotwords: Hotwords | None
) -> list[MissedName]:
    """Follow the advice, and keep what mends a row and spoils none."""

    def aliases(each: MissedName) -> list[str]:
        whole = (text for text in each.heard if len(text) == len(each.name) and is_han(text))
        return [text for text in whole if each.listed and simplified(text) not in word_counts(model.language)]

    added = [
        {"name": each.name, "label": each.label, "aliases": aliases(each)} | _entry(each.name, hotwords)
        for each in names
        if not each.listed or aliases(each)
    ]
    if not added:
        return names
    examples, before = heard.condition.examples, heard.scores[name].are_right
    results = list(model.stream(examples, hotwords=hotwords, add_hotwords=added))
    after = TASKS[model.task].score(examples, results).are_right
    given: dict[bool, set[str]] = {True: set(), False: set()}
    for result, was_right, is_right in zip(results, before, after, strict=True):
        if was_right != is_right:
            given[is_right] |= {slot.value for slot in given_values(result)}
    helpful = (given[True] - given[False]) if sum(after) > sum(before) else set()
    return [
        replace(each, helps=True, aliases=aliases(each))
        if comparable(each.name) in helpful and (aliases(each) or not each.listed)
        else each
        for each in names
    ]


def costly_confusions(said: Trial, heard: Trial, model: str) -> list[CostlyConfusion]:
    pairs = (
        (said.condition.examples[at].text, heard.condition.examples[at].text) for at in flipped(said, heard, model)
    )
    counts = Counter(found for pair in pairs for found in dict.fromkeys(each[:2] for each in mishearings(*pair)))
    return [CostlyConfusion(right, wrong, count) for (right, wrong), count in counts.most_common(SHOWN)]


THRESHOLDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
PASSED = 0.95


def scope_tradeoff(
    examples: Sequence[Example], predictions: Sequence[Any], labels: Sequence[str]
) -> ScopeTradeoff | None:
    """A row is out of scope if its label says so, or is one that the model was not taught."""
    rows = zip(examples, predictions, strict=True)
    scored = [(e.label, p.in_scope) for e, p in rows if e.label and getattr(p, "in_scope", None) is not None]
    inside = np.array([chance for label, chance in scored if label in labels and not is_out_of_scope(label)])
    outside = np.array([chance for label, chance in scored if label not in labels or is_out_of_scope(label)])
    if not len(inside):
        return None

    def point(threshold: float) -> ScopePoint:
        turned_away = float((outside < threshold).mean()) if len(outside) else None
        return ScopePoint(threshold, float((inside >= threshold).mean()), turned_away)

    # Of the thresholds that turn as many away, the one that passes most.
    tried = map(point, {*THRESHOLDS, *(floor(1000 * chance) / 1000 for chance in inside)})
    enough = (each for each in tried if each.passed >= PASSED)
    suggested = max(enough, key=lambda each: (each.turned_away, each.passed * bool(len(outside)), each.threshold))
    return ScopeTradeoff(len(inside), len(outside), suggested, list(map(point, THRESHOLDS)))
