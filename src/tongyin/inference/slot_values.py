"""What a recogniser keeps writing for a slot's value, such as 一个 for 第一个, as its logs show."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tongyin.hotwords.index import Hotwords
from tongyin.storage.layout import SLOT_VALUES_FILE
from tongyin.tasks.examples import Slot
from tongyin.tasks.ner import Entity
from tongyin.text.normalising import comparable

COMMON = 5  # a value that was meant this often is likelier than a new one, so one mishearing of it is enough


@dataclass(frozen=True)
class SlotValues:
    meant: dict[str, dict[str, str]]  # by label, and then by what was written

    @classmethod
    def fit(cls, heard: Iterable[tuple[str, Slot]]) -> "SlotValues | None":
        """From each slot of the logs, with the text that stood in its place."""
        seen: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        times: Counter[Slot] = Counter()
        for written, slot in heard:
            seen[slot.label, comparable(written)][slot.value] += 1
            times[slot] += 1
        meant: dict[str, dict[str, str]] = {}
        for (label, written), values in seen.items():
            ((value, count),) = values.most_common(1)
            is_habit = count > 1 or times[Slot(label, value)] >= COMMON
            if comparable(value) != written and is_habit and count >= 2 / 3 * values.total():
                meant.setdefault(label, {})[written] = value
        return cls(meant) if meant else None

    def applied(self, entity: Entity, hotwords: Hotwords | None) -> Entity:
        value = self.meant.get(entity.label, {}).get(comparable(entity.text))
        if value is None or entity.match:
            return entity
        for mention in hotwords.find(value) if hotwords else ():
            if mention.spelling == value and (mention.label or entity.label).casefold() == entity.label.casefold():
                return replace(entity, restored=mention.match.name, match=mention.match, candidates=[mention.match])
        return replace(entity, restored=value)

    def save(self, folder: Path) -> None:
        (folder / SLOT_VALUES_FILE).write_text(json.dumps(self.meant, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "SlotValues":
        return cls(json.loads((folder / SLOT_VALUES_FILE).read_text(encoding="utf-8")))
