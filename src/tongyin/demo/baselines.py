"""hassil as a model, with the same templates, the same names and the same tidying as tongyin's."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import hassil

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
from tongyin.text.normalising import NUMERALS, Normaliser
from tongyin.text.script import is_han

Fold = Callable[[str], str]
NO_MATCH = "no match"


def by_syllables() -> Fold:
    """Each character becomes the commonest of its syllable. Numerals stay, so that hassil can read them."""
    reading = get_language("cmn").main_reading
    commonest = {reading(c): c for c, _ in reversed(character_counts("cmn").most_common()) if c not in NUMERALS}
    return lambda text: "".join(commonest.get(reading(c), c) if is_han(c) and c not in NUMERALS else c for c in text)


@dataclass(frozen=True)
class _Hassil:
    intents: hassil.Intents
    lists: dict[str, Any]
    hotwords: Hotwords
    fold: Fold

    def predict(self, examples: Sequence[Example]) -> list[Interpretation]:
        """The first hypothesis of the recogniser that matches."""
        answers = []
        for example in examples:
            found = filter(None, (self._match(example.text, text) for text in weighted_texts(example)))
            answers.append(next(found, Interpretation(example.text, NO_MATCH, 0, {}, [], confidence=1)))
        return answers

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [example.text for example in examples]

    def _match(self, shown: str, heard: str) -> Interpretation | None:
        folded = self.fold(text := Normaliser(script="simplified", spoken=True)(heard).text)
        if (result := hassil.recognize_best(folded, self.intents, self.lists)) is None:
            return None
        slots = {}
        for name, entity in result.entities.items():
            start = folded.find(value := entity.value.strip())
            slots[name] = text[start : start + len(value)] if entity.is_wildcard else value
        entities = [Entity(0, 0, "", name, 1, value) for name, value in slots.items()]
        command = Command(label := result.intent.name, slots, 0, len(shown))
        return Interpretation(shown, label, 1, {label: 1}, entities, commands=[command], confidence=1)


def hassil_model(templates: Mapping[str, Any], like: Model, fold: Fold = str) -> Model:
    assert like.hotwords is not None
    intents = hassil.Intents.from_dict(json.loads(fold(json.dumps(templates, ensure_ascii=False))))
    entries = list(map(entry_of, like.hotwords))
    lists = {
        label: hassil.TextSlotList.from_tuples(
            [(fold(each.name), each.name) for each in entries if each.label == label]
        )
        for label in like.slot_labels
        if label not in intents.slot_lists
    }
    manifest = Manifest(
        task=Nlu.name, language=like.language, vocabulary_size=0, labels=like.labels, slot_labels=like.slot_labels
    )
    return Model(manifest, _Hassil(intents, lists, like.hotwords, fold))
