"""What a user can do about the results: names to list, mishearings to report, and a threshold to set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import floor
from typing import Any

import numpy as np

from tongyin.assistant.values import KINDS, parse_value
from tongyin.defaults import is_out_of_scope
from tongyin.evaluation.answers import as_scored
from tongyin.evaluation.results import CostlyConfusion, MissedName, ScopePoint, ScopeTradeoff
from tongyin.evaluation.trials import SHOWN, Trial, flipped
from tongyin.inference.predictor import Model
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
    """Return the names that were misheard and not won back. One that was dropped whole is beyond any list."""
    language = model.language
    spellings: dict[Slot, Counter[str]] = defaultdict(Counter)
    for example, prediction in zip(heard.condition.examples, heard.predictions[name], strict=True):
        given = _scored_values(example, prediction) if example.values else set()
        missed = [slot for slot in example.values if comparable(slot.value) not in given]
        places = placed_values(example, language) if missed else {}
        for slot in (slot for slot in missed if slot in places):
            written = example.text[places[slot].start : places[slot].end]
            if comparable(written) != comparable(slot.value) and not _is_value(slot.value, language):
                spellings[slot][written] += 1
    worst = sorted(spellings, key=lambda slot: -spellings[slot].total())[:SHOWN]
    found = [
        MissedName(
            slot.value,
            slot.label,
            count=spellings[slot].total(),
            heard=[written for written, _ in spellings[slot].most_common(3)],
            listed=bool(_entry(slot.value, hotwords)),
        )
        for slot in worst
    ]
    return _with_tried_advice(found, heard, name, model, hotwords)


def _scored_values(example: Example, prediction: Any) -> set[str]:
    return {slot.value for slot in given_values(as_scored(example, prediction))}


def _is_value(text: str, language: str) -> bool:
    return any(parse_value(text, kind, language=language) is not None for kind in KINDS)


def _entry(name: str, hotwords: Hotwords | None) -> dict[str, Any]:
    candidates = hotwords.lookup(name).candidates if hotwords else []
    return next(({"name": name, "id": each.id} for each in candidates if each.name == name), {})


def _aliases_to_try(missed: MissedName, language: str) -> list[str]:
    """Return the mishearings of a listed name that could be its aliases. An ordinary word would match too much."""
    whole = (text for text in missed.heard if len(text) == len(missed.name) and is_han(text))
    return [text for text in whole if missed.listed and simplified(text) not in word_counts(language)]


def _with_tried_advice(
    names: list[MissedName], heard: Trial, name: str, model: Model, hotwords: Hotwords | None
) -> list[MissedName]:
    """Follow all the advice at once, keep what mends a row and spoils none, and say of the rest why it was no use."""
    added = {}
    for each in names:
        aliases = _aliases_to_try(each, model.language)
        if aliases or not each.listed:
            row = {"name": each.name, "label": each.label, "aliases": aliases}
            added[each.label, each.name] = row | _entry(each.name, hotwords)

    mending: set[str] = set()
    spoiling: set[str] = set()
    is_gain = False
    if added:
        examples = heard.condition.examples
        results = list(model.stream(examples, hotwords=hotwords, add_hotwords=list(added.values())))
        before = heard.scores[name].are_right
        after = TASKS[model.task].score(examples, results).are_right
        is_gain = sum(after) > sum(before)
        for example, result, was_right, is_right in zip(examples, results, before, after, strict=True):
            if was_right != is_right:
                (mending if is_right else spoiling).update(_scored_values(example, result))

    def advised(each: MissedName) -> MissedName:
        if (each.label, each.name) not in added:
            return replace(each, why_no_advice="It is listed already, and what was heard would be no safe alias.")
        tried = "An alias" if each.listed else "Listing it"
        if comparable(each.name) not in mending:
            return replace(each, why_no_advice=f"{tried} was tried, and mended no row.")
        if comparable(each.name) in spoiling or not is_gain:
            return replace(each, why_no_advice=f"{tried} was tried, and other rows went wrong.")
        return replace(each, helps=True, aliases=_aliases_to_try(each, model.language))

    return list(map(advised, names))


def costly_confusions(said: Trial, heard: Trial, model: str) -> list[CostlyConfusion]:
    """Return the mishearings that stand in most rows which are right as said and wrong as heard."""
    counts: Counter[tuple[str, str]] = Counter()
    for at in flipped(said, heard, model):
        found = mishearings(said.condition.examples[at].text, heard.condition.examples[at].text)
        counts.update(list(dict.fromkeys(found)))
    return [CostlyConfusion(right, wrong, count) for (right, wrong), count in counts.most_common(SHOWN)]


THRESHOLDS = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
PASSED = 0.95


def scope_tradeoff(
    examples: Sequence[Example], predictions: Sequence[Any], labels: Sequence[str]
) -> ScopeTradeoff | None:
    """Return what each threshold passes and turns away.

    A row is out of scope if its label says so, or is one that the model was not taught.
    """
    chances_inside: list[float] = []
    chances_outside: list[float] = []
    for example, prediction in zip(examples, predictions, strict=True):
        if example.label and getattr(prediction, "in_scope", None) is not None:
            is_inside = example.label in labels and not is_out_of_scope(example.label)
            (chances_inside if is_inside else chances_outside).append(prediction.in_scope)
    inside = np.array(chances_inside)
    outside = np.array(chances_outside)
    if not len(inside):
        return None

    def point(threshold: float) -> ScopePoint:
        turned_away = float((outside < threshold).mean()) if len(outside) else None
        return ScopePoint(threshold, float((inside >= threshold).mean()), turned_away)

    # Of the thresholds that turn as many away, the one that passes most.
    tried = map(point, {*THRESHOLDS, *(floor(1000 * chance) / 1000 for chance in inside)})
    enough = (each for each in tried if each.passed >= PASSED)
    if len(outside):
        suggested = max(enough, key=lambda each: (each.turned_away, each.passed, each.threshold))
    else:
        suggested = max(enough, key=lambda each: each.threshold)
    return ScopeTradeoff(len(inside), len(outside), suggested, list(map(point, THRESHOLDS)))
