"""hassil as a model, as a competent user would set it up.

It gets the same templates, names, context, tidying and polite words as tongyin. A request that does not match whole is
cut at its pauses and connectors, and each of the recogniser's hypotheses is tried in turn.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import hassil

from tongyin.assistant.wording import Role, wording_for
from tongyin.inference.predictor import Model
from tongyin.names.entries import entry_of
from tongyin.names.index import Hotwords
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import weighted_texts
from tongyin.tasks.ner import Entity
from tongyin.tasks.nlu import Command, Interpretation, Nlu
from tongyin.text.normalising import NUMERALS
from tongyin.text.script import is_han, simplified

Fold = Callable[[str], str]
NO_MATCH = "no match"
_MARKS = "，。！？、；,!?;"


def by_syllables() -> Fold:
    """Return a function that turns each character into the commonest of its syllable.

    Numerals stay, so that hassil can read them.
    """
    reading = get_language("cmn").main_reading
    rarest_first = reversed(character_counts("cmn").most_common())
    commonest = {reading(character): character for character, _ in rarest_first if character not in NUMERALS}

    def folded(character: str) -> str:
        if character in NUMERALS or not is_han(character):
            return character
        return commonest.get(reading(character), character)

    return lambda text: "".join(map(folded, text))


def hassil_model(templates: Mapping[str, Any], like: Model, fold: Fold = str) -> Model:
    assert like.hotwords is not None
    manifest = Manifest(
        task=Nlu.name, language=like.language, vocabulary_size=0, labels=like.labels, slot_labels=like.slot_labels
    )
    return Model(manifest, _Hassil(templates, like.hotwords, fold))


def slot_lists(hotwords: Hotwords, fold: Fold = str) -> dict[str, Any]:
    """Return the hot words as hassil's lists, with their other columns as context."""
    values: dict[str, list[tuple[str, str, dict[str, str]]]] = {"name": [], "area": [], "floor": []}
    for entry in map(entry_of, hotwords):
        values.setdefault(str(entry.label), []).append((fold(entry.name), entry.name, dict(entry.context)))
    return {label: hassil.TextSlotList.from_tuples(own, allow_template=False) for label, own in values.items()}


class _Hassil:
    def __init__(self, templates: Mapping[str, Any], hotwords: Hotwords, fold: Fold) -> None:
        self.hotwords = hotwords
        self._fold = fold
        self._lists = slot_lists(hotwords, fold)
        document = json.loads(fold(json.dumps(templates, ensure_ascii=False)))
        wording = wording_for(hotwords.language)
        polite = wording.words(Role.COURTESIES) | wording.words(Role.OPENERS) | wording.words(Role.CLOSERS)
        document["settings"] = {"ignore_whitespace": True}
        self._intents = hassil.Intents.from_dict(document)
        self._polite = re.compile("|".join(sorted(polite, key=len, reverse=True)))
        self._joint = re.compile("|".join([f"[{_MARKS}]", *sorted(wording.words(Role.CONNECTORS), key=len)[::-1]]))

    def predict(self, examples: Sequence[Example]) -> list[Interpretation]:
        return list(map(self._answer, examples))

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [example.text for example in examples]

    def _answer(self, example: Example) -> Interpretation:
        for heard in weighted_texts(example):
            commands = self._commands(simplified(heard), dict(example.context or {}))
            if commands:
                label = commands[0].label
                entities = [
                    Entity(0, 0, "", name, 1, str(value), value=value) for name, value in commands[0].slots.items()
                ]
                commands = [replace(each, end=len(example.text)) for each in commands]
                return Interpretation(example.text, label, 1, {label: 1}, entities, commands=commands, confidence=1)
        return Interpretation(example.text, NO_MATCH, 0, {}, [], confidence=1, reason="out_of_scope")

    def _commands(self, text: str, context: dict[str, Any]) -> list[Command]:
        whole = self._match(re.sub(f"[{_MARKS} ]", "", text), context)
        clauses = [each for each in self._joint.split(text) if each.strip()]
        if len(clauses) > 1:
            parts = list(filter(None, (self._match(clause, context) for clause in clauses)))
            if len(parts) == len(clauses):
                return parts
        return [whole] if whole else []

    def _match(self, text: str, context: dict[str, Any]) -> Command | None:
        """Return hassil's command for a text.

        Polite words are taken out only if the text does not match with them, since some are words of templates.
        """
        for tidied in dict.fromkeys([text, self._polite.sub("", text)]):
            folded = self._fold(tidied)
            result = hassil.recognize_best(
                folded, self._intents, self._lists, intent_context=context, best_slot_name="name"
            )
            if result:
                slots = {name: _value(entity, tidied, folded) for name, entity in result.entities.items()}
                return Command(result.intent.name, slots, 0, 0, result.response, result.intent_metadata)
        return None


def _value(entity: Any, text: str, folded: str) -> Any:
    """Return a slot's value. Free text is given as it was written, and not as it was folded."""
    if not entity.is_wildcard:
        return entity.value
    words = entity.value.strip()
    start = folded.find(words)
    return text[start : start + len(words)] if start >= 0 else words
