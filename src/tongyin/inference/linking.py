"""Tie a tagger's entities to known names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tongyin.hotwords.index import Hotwords
from tongyin.hotwords.names import Names
from tongyin.restoration.restorer import Restoration
from tongyin.storage.manifest import Manifest
from tongyin.tasks.ner import Entity
from tongyin.text.spans import Tokens


@dataclass(frozen=True)
class TaggedText:
    """What the tagger made of a text. `scores` holds, for each token, the log probability of each of the `tags`."""

    text: str
    tokens: Tokens
    tags: Sequence[str]
    scores: np.ndarray
    restoration: Restoration | None
    entities: list[Entity]


class EntityLinker:
    def __init__(self, language: str, names: Names | None) -> None:
        self._language, self._names = language, names

    @classmethod
    def fit(cls, language: str, seen: Iterable[str], hotwords: Hotwords | None) -> "EntityLinker":
        """`seen` are the training data's entities, with repeats."""
        return cls(language, Names(language, seen, hotwords.names() if hotwords else []))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "EntityLinker":
        return cls(manifest.language, Names.load(folder, manifest.language) if manifest.restores else None)

    def save(self, folder: Path) -> None:
        if self._names:
            self._names.save(folder)

    def link(self, tagged: TaggedText, hotwords: Hotwords | None) -> list[Entity]:
        """`hotwords` stand in place of the list that was given to training."""
        names = self._names if hotwords is None else Names(self._language, (), hotwords.names())
        return [replace(e, restored=(names and names.match(e.text)) or e.restored) for e in tagged.entities]
