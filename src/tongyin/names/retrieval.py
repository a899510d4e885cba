"""Index names by their sound, so that a text is aligned with a shortlist of them only.

A form is one way to say a name or an alias, and its units are its syllables and letters. Each form is filed under the
hashes of its n-grams of sounds, and under the hash of the whole form. A list is kept as a few segments that never
change, so adding a name does not index the rest again.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tongyin.errors import TongyinError
from tongyin.io.outputs import FileKind, Output, start_of
from tongyin.names.entries import Entry
from tongyin.names.latin import LatinWords
from tongyin.names.spoken import NUMBER, without_digits
from tongyin.phonetics.characters import CharacterSounds, get_character_sounds
from tongyin.text.script import code_points

LONG = 5  # units; longer forms are indexed alike
# Which units make a key, and the lengths of the forms that have such keys. Short forms need loose ones.
GRAMS = {(0,): (1, 2), (0, 1): (2, 3, 4, LONG), (0, 2): (3, 4), (0, 1, 2): (3, 4, LONG)}
WHOLE_KEY_UNITS = 24
WHOLE_KEY_VOTES = 3
MOST_PER_WHOLE_KEY = 300
# Keys are read from the rarest on, until they have named this many forms for each unit of the text.
BUDGET_PER_UNIT = 600
FORMS_AT_ONCE = 50_000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(WHOLE_KEY_UNITS, _MIX))


@dataclass(frozen=True)
class SoundIndex:
    """An inverted index from hashes of sounds to the forms that have them."""

    points: np.ndarray  # the units of all forms, end to end
    offsets: np.ndarray  # [forms + 1]
    keys: np.ndarray  # sorted; each holds a 32-bit hash above the number of a form

    @classmethod
    def build(cls, points: np.ndarray, offsets: np.ndarray, sounds: CharacterSounds) -> "SoundIndex":
        keys = [np.zeros(0, np.uint64)]
        for first in range(0, len(offsets) - 1, FORMS_AT_ONCE):
            own = offsets[first : first + FORMS_AT_ONCE + 1]
            for batch in _keys_of(points[own[0] : own[-1]], own - own[0], sounds):
                keys.append(batch + np.uint64(first))
        joined = np.concatenate(keys)
        joined.sort()
        return cls(points, offsets, joined)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def latin(self) -> LatinWords:
        return LatinWords(self.points, self.offsets)

    def search(self, query: "Query") -> tuple[np.ndarray, np.ndarray]:
        """Return the forms that share keys with a text, and a rough measure of how well each fits some part of it."""
        starts = np.searchsorted(self.keys, query.keys)
        counts = np.searchsorted(self.keys, query.keys | np.uint64(0xFFFFFFFF), side="right") - starts
        counts = np.where(query.is_whole, np.minimum(counts, MOST_PER_WHOLE_KEY), counts)
        order = np.lexsort((counts, ~query.is_whole))
        order = order[(counts[order].cumsum() <= query.budget) | query.is_whole[order]]
        starts = starts[order]
        counts = counts[order]
        places = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        forms, form_of_place = np.unique(self.keys[places].astype(np.uint32), return_inverse=True)
        votes_of_key = np.where(query.is_whole[order], WHOLE_KEY_VOTES, 1)
        votes = np.bincount(form_of_place, np.repeat(votes_of_key, counts))
        return forms, votes - 0.5 * self.lengths[forms]

    def padded(self, forms: np.ndarray, width: int) -> np.ndarray:
        """Return the units of the forms, padded with zeros, as [forms, width]."""
        inside = np.arange(width) < self.lengths[forms, None]
        return np.where(inside, self.points[(self.offsets[forms, None] + np.arange(width)) * inside], 0)


@dataclass(frozen=True)
class Query:
    """The keys to look up for one text. `is_whole` marks those that would be the key of a whole form."""

    keys: np.ndarray
    is_whole: np.ndarray
    budget: int

    @classmethod
    def of(cls, points: np.ndarray, sounds: CharacterSounds) -> "Query":
        blurred = sounds.blurred[points]
        gram_hashes = []
        for gram, sizes in GRAMS.items():
            starts = np.arange(max(len(points) - gram[-1], 0))
            for _, hashes in _gram_hashes(blurred, starts, gram):
                gram_hashes.append((hashes[:, None] + np.array(sizes, np.uint64)).ravel())
        # Any part of the text may be a whole form, by its sound or by its spelling.
        whole_hashes = []
        for values in (blurred[:, 0], sounds.plain[points]):
            padded = np.append(values, np.zeros(WHOLE_KEY_UNITS - 1, np.uint32))
            windows = sliding_window_view(padded, WHOLE_KEY_UNITS)
            whole_hashes.append((windows * _POWERS).cumsum(axis=1)[windows > 0])
        gram_keys = np.unique(_key(np.concatenate(gram_hashes)))
        whole_keys = np.unique(_key(np.concatenate(whole_hashes)))
        is_whole = np.repeat([False, True], [len(gram_keys), len(whole_keys)])
        return cls(np.concatenate([gram_keys, whole_keys]), is_whole, BUDGET_PER_UNIT * len(points))


def _keys_of(points: np.ndarray, offsets: np.ndarray, sounds: CharacterSounds) -> Iterator[np.ndarray]:
    """Yield the keys under which the forms are filed, each joined with the number of its form."""
    lengths = np.diff(offsets)
    form = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    place = np.arange(len(points)) - offsets[form]  # of each unit in its form
    left = lengths[form] - place
    size = np.minimum(lengths, LONG).astype(np.uint8)[form]
    blurred = sounds.blurred[points]
    for gram, sizes in GRAMS.items():
        starts = np.flatnonzero((left > gram[-1]) & (size >= sizes[0]) & (size <= sizes[-1]))
        yield from (_key(hashes + size[at]) | form[at] for at, hashes in _gram_hashes(blurred, starts, gram))
    spoken = np.flatnonzero(lengths).astype(np.uint32)
    for values in (blurred[:, 0], sounds.plain[points]):
        terms = values * np.append(_POWERS, np.uint64(0))[np.minimum(place, WHOLE_KEY_UNITS)]
        yield _key(np.add.reduceat(terms, offsets[spoken])) | spoken


def _gram_hashes(
    blurred: np.ndarray, starts: np.ndarray, gram: tuple[int, ...]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the starts and hashes of n-grams: first by each unit's main reading, then with one unit read otherwise."""
    powers = _POWERS[-len(gram) :]
    units = blurred[starts[:, None] + gram]
    first = units[..., 0] @ powers + _MIX
    yield starts, first
    rows, steps, others = np.nonzero(units[..., 1:])
    power = powers[steps]
    yield starts[rows], first[rows] + units[rows, steps, others + 1] * power - units[rows, steps, 0] * power


def _key(hashes: np.ndarray) -> np.ndarray:
    """Mix each hash into the upper 32 bits, which leaves the lower ones for the number of a form."""
    return ((hashes ^ (hashes >> np.uint64(29))) * _MIX) & np.uint64(0xFFFFFFFF00000000)


INDEX_SUFFIX = ".safetensors"
INDEX_FORMAT = "tongyin hot words 1"
INDEX = FileKind("index of hot words", lambda path: INDEX_FORMAT.encode() in start_of(path))


class Totals(NamedTuple):
    """The number of some entries, and the sum of their weights."""

    entries: float
    weight: float


@dataclass(frozen=True)
class Segment:
    """A part of a list, held column by column, with the index of its forms."""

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
        sounds = get_character_sounds(language)
        forms = []
        owners = []
        for row, entry in enumerate(entries):
            for spelling in entry.spellings:
                for form in without_digits(spelling) if NUMBER.search(spelling) else (spelling,):
                    forms.append(form)
                    owners.append(row)
        points = code_points("".join(forms))
        sounds.learn(points)
        spoken = sounds.plain[points] > 0
        offsets = np.append(0, spoken.cumsum())[np.cumsum([0, *map(len, forms)])]
        label_names = dict.fromkeys([None, *(entry.label for entry in entries)])
        labels = {label: place for place, label in enumerate(label_names)}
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
        entries_by_label = self._totals[0]
        return int(entries_by_label.sum())

    def __iter__(self) -> Iterator[Entry]:
        return map(self.entry, np.flatnonzero(self.listed).tolist())

    def entry(self, row: int) -> Entry:
        label = self.label_names[self.labels[row]]
        aliases = self.aliases.get(row, ())
        context = self.contexts.get(row, ())
        return Entry(self.names[row], self.ids[row], label, aliases, float(self.weights[row]), context)

    def rows_with(self, column: Sequence[str | None], values: set[str]) -> Iterator[int]:
        return compress(range(len(column)), map(values.__contains__, column)) if values else iter(())

    def without(self, rows: Iterable[int]) -> "Segment":
        """Return a segment in which these rows are marked as removed. It shares this one's index."""
        rows = list(rows)
        if not rows:
            return self
        listed = self.listed.copy()
        listed[rows] = False
        return replace(self, listed=listed)

    def may_fill(self, label: str | None) -> np.ndarray:
        """Return, for each of `label_names`, whether its entries may fill a slot. Those with no label may fill any."""
        return np.array([not (label and own) or own.casefold() == label.casefold() for own in self.label_names])

    def totals(self, label: str | None) -> Totals:
        """Return the totals of the entries that may fill a slot."""
        entries, weight = self._totals @ self.may_fill(label)
        return Totals(entries, weight)

    @cached_property
    def _totals(self) -> np.ndarray:
        """Return the number of entries and their summed weight for each label, as [2, labels]."""
        size = len(self.label_names)
        entries = np.bincount(self.labels, self.listed, size)
        weight = np.bincount(self.labels, self.listed * self.weights, size)
        return np.array([entries, weight])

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
        return cls(
            language,
            names=names,
            ids=ids,
            aliases={row: tuple(own) for row, own in aliases},
            label_names=label_names,
            index=index,
            contexts={row: tuple(map(tuple, own)) for row, own in contexts},
            **arrays,
        )


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    return " ".join(f"{crc32(arrays[name].data):08x}" for name in sorted(arrays))
