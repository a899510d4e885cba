"""A run of entries with its index. A segment never changes, so threads share it freely."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from zlib import crc32

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tongyin.errors import TongyinError
from tongyin.formats.outputs import FileKind, Output, start_of
from tongyin.hotwords.entries import Entry
from tongyin.hotwords.retrieval import SoundIndex
from tongyin.hotwords.spoken import NUMBER, without_digits
from tongyin.sound.characters import get_character_sounds
from tongyin.text.script import code_points

INDEX_SUFFIX = ".safetensors"
INDEX_FORMAT = "tongyin hot words 1"
INDEX = FileKind("index of hot words", lambda path: INDEX_FORMAT.encode() in start_of(path))


@dataclass(frozen=True)
class Segment:
    language: str
    names: Sequence[str]
    ids: Sequence[str | None]
    aliases: dict[int, tuple[str, ...]]
    label_names: list[str | None]  # the first is None
    labels: np.ndarray  # places in `label_names`
    weights: np.ndarray
    index: SoundIndex
    entry_of_form: np.ndarray
    listed: np.ndarray = field(repr=False)  # False for an entry that was removed
    contexts: dict[int, tuple[tuple[str, str], ...]] = field(default_factory=dict, repr=False)

    @classmethod
    def build(cls, entries: Sequence[Entry], language: str) -> "Segment":
        sounds, forms, owners = get_character_sounds(language), [], []
        for row, entry in enumerate(entries):
            for spelling in (entry.name, *entry.aliases):
                for form in without_digits(spelling) if NUMBER.search(spelling) else (spelling,):
                    forms.append(form)
                    owners.append(row)
        sounds.learn(points := code_points("".join(forms)))
        spoken = sounds.plain[points] > 0
        offsets = np.append(0, spoken.cumsum())[np.cumsum([0, *map(len, forms)])]
        labels = {label: place for place, label in enumerate(dict.fromkeys([None, *(e.label for e in entries)]))}
        return cls(
            language,
            names=[entry.name for entry in entries],
            ids=[entry.id for entry in entries],
            aliases={row: entry.aliases for row, entry in enumerate(entries) if entry.aliases},
            label_names=list(labels),
            labels=np.array([labels[entry.label] for entry in entries], np.int32),
            weights=np.array([entry.weight for entry in entries], np.float64),
            index=SoundIndex.build(points[spoken], offsets, sounds),
            entry_of_form=np.array(owners, np.int32),
            listed=np.ones(len(entries), bool),
            contexts={row: entry.context for row, entry in enumerate(entries) if entry.context},
        )

    def __len__(self) -> int:
        return int(self._totals[0].sum())

    def __iter__(self) -> Iterator[Entry]:
        return map(self.entry, np.flatnonzero(self.listed).tolist())

    def entry(self, row: int) -> Entry:
        label = self.label_names[self.labels[row]]
        aliases, context = self.aliases.get(row, ()), self.contexts.get(row, ())
        return Entry(self.names[row], self.ids[row], label, aliases, float(self.weights[row]), context)

    def rows_with(self, column: Sequence[str | None], values: set[str]) -> Iterator[int]:
        return compress(range(len(column)), map(values.__contains__, column)) if values else iter(())

    def without(self, rows: Iterable[int]) -> "Segment":
        if not (rows := list(rows)):
            return self
        listed = self.listed.copy()
        listed[rows] = False
        return replace(self, listed=listed)

    def may_fill(self, label: str | None) -> np.ndarray:
        """For each of `label_names`. An entry with no label may fill any slot."""
        return np.array([not (label and own) or own.casefold() == label.casefold() for own in self.label_names])

    def totals(self, label: str | None) -> np.ndarray:
        """The number and the summed weight of the entries that may fill a slot."""
        return self._totals @ self.may_fill(label)

    @cached_property
    def _totals(self) -> np.ndarray:
        size = len(self.label_names)
        return np.array([np.bincount(self.labels, each, size) for each in (self.listed, self.listed * self.weights)])

    def save(self, out: Output) -> None:
        texts: list[object] = [self.language, self.names, self.ids, list(self.aliases.items()), self.label_names]
        texts += self.contexts.items()
        arrays = {name: getattr(self, name) for name in ("labels", "weights", "entry_of_form", "listed")}
        arrays |= {name: getattr(self.index, name) for name in ("points", "offsets", "keys")}
        arrays["texts"] = np.frombuffer(json.dumps(texts, ensure_ascii=False).encode(), np.uint8)
        content = save(arrays, {"format": INDEX_FORMAT, "checksum": _checksum(arrays)})
        with out.writing() as file:
            file.write(content)

    @classmethod
    def load(cls, path: Path) -> "Segment":
        try:
            with safe_open(path, "numpy") as file:
                about = file.metadata() or {}
                if about.get("format") != INDEX_FORMAT:
                    raise TongyinError(f"{path} is not an index of hot words that this version of tongyin saved.")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118  # it is no dict
        except (SafetensorError, OSError) as error:
            raise TongyinError(f"{path} is damaged or cut short: {error}") from None
        if about.get("checksum") != _checksum(arrays):
            raise TongyinError(f"{path} is damaged: its checksum is wrong. Save the list again.")
        language, names, ids, aliases, label_names, *contexts = json.loads(arrays.pop("texts").tobytes())
        index = SoundIndex(arrays.pop("points"), arrays.pop("offsets"), arrays.pop("keys"))
        segment = cls(
            language, names, ids, {row: tuple(own) for row, own in aliases}, label_names, index=index, **arrays
        )
        return replace(segment, contexts={row: tuple(map(tuple, own)) for row, own in contexts})


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return " ".join(f"{crc32(arrays[name].data):08x}" for name in sorted(arrays))
