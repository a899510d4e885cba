"""What an assistant's folder says about requests: its templates, and what training learnt from its logs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tongyin.storage.manifest import COMMANDS_FILE
from tongyin.storage.migrations import migrated_schema

NETWORK_WEIGHTS = "network reader"


@dataclass(frozen=True)
class Schema:
    """A model of format 2 has an empty one."""

    slots: dict[str, list[str]] = field(default_factory=dict)  # of each intent
    kinds: dict[str, str] = field(default_factory=dict)  # of each slot that has one
    cues: dict[str, list[str]] = field(default_factory=dict)  # the negations that each logged intent is put with
    words: dict[str, list[str]] = field(default_factory=dict)  # the sounds of those that each intent's logs have shown
    neighbours: list[str] = field(default_factory=list)  # the pairs of syllables that those words have had
    values: list[str] = field(default_factory=list)  # the sounds of the slots' values in the logs
    templates: dict[str, Any] | None = None
    weights: dict[str, dict[str, float]] = field(default_factory=dict)  # of the confidence in the network's commands

    @property
    def has_logs(self) -> bool:
        return bool(self.cues) or not self.templates

    def save(self, folder: Path) -> None:
        (folder / COMMANDS_FILE).write_text(json.dumps(asdict(self), ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Schema":
        return cls(**migrated_schema(json.loads((folder / COMMANDS_FILE).read_bytes())))
