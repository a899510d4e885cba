"""Look texts up in a list of names, with no model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple, overload

from tongyin.errors import TongyinError, require_positive
from tongyin.io.files import Data, StrPath, check_text, require_file
from tongyin.io.outputs import Output
from tongyin.io.tables.table import cell_text
from tongyin.names.entries import (
    DEFAULT_THRESHOLD,
    DEFAULT_TOP,
    Entry,
    Lookup,
    Mention,
    Row,
    entry_of,
    is_blank,
    require_within_limit,
)
from tongyin.names.files import read_entries
from tongyin.names.matcher import Matcher, apart, lookup_of
from tongyin.names.retrieval import INDEX, INDEX_SUFFIX, Segment
from tongyin.phonetics.confusion_matrix import ConfusionMatrix, get_confusion_matrix
from tongyin.phonetics.languages import get_language


class _Translation(NamedTuple):
    """A list as it was indexed for the other language, and the segments from which that was done."""

    source: tuple[Segment, ...]
    hotwords: "Hotwords"


class Hotwords:
    """Names to match by sound: a file, an index that `save` wrote, a data frame, or rows.

    A row is a name, or a dict with `name` and any of `id`, `label`, `aliases` and `weight`. The language is Mandarin
    unless it is given or saved in the index. Threads may look names up while another changes the list.
    """

    def __init__(
        self, entries: Data | Iterable[Row] = (), *, language: str | None = None, encoding: str = "utf-8"
    ) -> None:
        self._lock = Lock()
        self._file = Path(entries).absolute() if isinstance(entries, str | PathLike) else None
        if isinstance(entries, str | PathLike) and Path(entries).suffix.lower() == INDEX_SUFFIX:
            segment = Segment.load(require_file(entries))
            if language not in (None, segment.language):
                segment = Segment.build(list(segment), str(language))
        else:
            language = language or (entries.language if isinstance(entries, Hotwords) else "cmn")
            segment = Segment.build(read_entries(entries, encoding), get_language(language).code)
        self.language: str = segment.language
        # Replaced whole by each change, so that a reader needs no lock.
        self._segments: tuple[Segment, ...] = (segment,)
        self._translation: _Translation | None = None

    def __len__(self) -> int:
        return sum(map(len, self._segments))

    def __iter__(self) -> Iterator[Row]:
        return (entry.row() for entry in _entries(self._segments))

    def __contains__(self, name_or_id: object) -> bool:
        wanted = {cell_text(name_or_id)}
        return any(segment.listed[list(_rows_called(segment, wanted))].any() for segment in self._segments)

    def __repr__(self) -> str:
        return f"<Hotwords: {len(self):,} entries, {self.language}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"language": self.language, "_segments": self._segments}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=Lock(), _translation=None, _file=None)

    def names(self) -> list[str]:
        return [entry.name for entry in _entries(self._segments)]

    def rows(self) -> list[Row]:
        """Return the entries in a form that JSON can hold and that `Hotwords` reads."""
        return list(self)

    def add(self, entries: Row | Iterable[Row] = (), /, **fields: Any) -> None:
        """Add one row or several, or one entry by its fields. An entry replaces those that have its id."""
        if fields:
            new = [entry_of({"name": entries, **fields} if entries else fields)]
        else:
            new = read_entries([entries] if isinstance(entries, str | Mapping) else entries)
        ids = {entry.id for entry in new if entry.id}
        segment = Segment.build(new, self.language)
        with self._lock:
            segments = [*(old.without(old.rows_with(old.ids, ids)) for old in self._segments), segment]
            require_within_limit(sum(map(len, segments)))
            # Only segments of like size are merged, so adding to a long list does not index it again.
            while len(segments) > 1 and len(segments[-2]) <= 4 * len(segments[-1]):
                segments[-2:] = [Segment.build(list(_entries(segments[-2:])), self.language)]
            self._segments = tuple(segments)

    def remove(self, entries: Any = (), /, *, id: str | int | None = None, name: str | None = None) -> int:
        """Remove the entries with an id or a name, or with any of several, and return how many there were."""
        given = [entries] if isinstance(entries, str | int | Mapping) else list(entries)
        rows = [row for row in [*given, {"id": id}, {"name": name}] if isinstance(row, Mapping)]
        either = {cell_text(value).strip() for value in given if not isinstance(value, Mapping)}
        ids = either | {cell_text(row.get("id")).strip() for row in rows}
        names = either | {cell_text(row.get("name")).strip() for row in rows if not cell_text(row.get("id"))}
        with self._lock:
            before = len(self)
            self._segments = tuple(
                old.without([*old.rows_with(old.ids, ids - {""}), *old.rows_with(old.names, names - {""})])
                for old in self._segments
            )
            return before - len(self)

    @overload
    def lookup(
        self, text: str, *, label: str | None = ..., top: int = ..., threshold: float | None = ...
    ) -> Lookup: ...

    @overload
    def lookup(
        self, text: list[str], *, label: str | None = ..., top: int = ..., threshold: float | None = ...
    ) -> list[Lookup]: ...

    def lookup(
        self, text: Any, *, label: str | None = None, top: int = DEFAULT_TOP, threshold: float | None = None
    ) -> Lookup | list[Lookup]:
        """Find the entry that a name, or a short request with a name in it, stands for.

        Several texts give a list of results. With a `label`, only the entries that may fill that slot compete.
        """
        require_positive(top=top)
        if not isinstance(text, str):
            if isinstance(text, bytes) or not isinstance(text, Iterable):
                raise TongyinError(f"Each text must be a string, not {text!r:.60}.")
            return [self.lookup(each, label=label, top=top, threshold=threshold) for each in text]
        matcher = self.matcher()
        if label:
            matcher.warn_of_labels([label])
        return lookup_of(text, matcher.around_name(check_text(text), label), top, _checked(threshold))

    def find(self, text: str, threshold: float | None = None) -> list[Mention]:
        """Find the listed names in running text, rightly written or not. They come in order and do not overlap."""
        threshold = _checked(threshold)
        scored = self.matcher().in_text(check_text(text))
        likely = (candidate for candidate in scored if candidate.score >= threshold)
        return [candidate.mention() for candidate in apart(likely)]

    def save(self, path: StrPath) -> None:
        """Write the index to a `.safetensors` file, which `Hotwords` opens far sooner than it indexes a long list."""
        if Path(path).suffix.lower() != INDEX_SUFFIX:
            raise TongyinError(f"An index is saved as a {INDEX_SUFFIX} file, and {path} is not named so.")
        segments = self._segments
        is_compact = len(segments) == 1 and segments[0].listed.all()
        segment = segments[0] if is_compact else Segment.build(list(_entries(segments)), self.language)
        segment.save(replace(Output.checked(path, INDEX), sources=(self._file,) if self._file else ()))

    def matcher(self, channel: ConfusionMatrix | None = None) -> Matcher:
        """Return a matcher for the list as it is now, which later changes do not affect."""
        segments = [segment for segment in self._segments if len(segment)]
        return Matcher(segments, channel or get_confusion_matrix(self.language))

    def _in_language(self, language: str) -> "Hotwords":
        segments = self._segments
        translation = self._translation
        if translation is None or translation.source is not segments:
            translation = _Translation(segments, Hotwords(self, language=language))
            self._translation = translation
        return translation.hotwords


HotwordSource = Hotwords | Data | Iterable[Row]


def as_hotwords(source: HotwordSource | None, language: str | None, encoding: str = "utf-8") -> Hotwords | None:
    """Return any source of names as `Hotwords`. A list indexed for the other language is indexed again, once."""
    if isinstance(source, Hotwords):
        return source if language in (None, source.language) else source._in_language(str(language))
    if isinstance(source, list | tuple):
        source = ["" if is_blank(row) else row for row in source]  # one nameless contact must not fail a request
    return None if source is None else Hotwords(source, language=language, encoding=encoding)


def combined(shared: Hotwords | None, added: Hotwords) -> Hotwords:
    """Return one user's entries on top of a shared list, which is neither changed nor indexed again."""
    if not shared:
        return added
    ids = {entry.id for entry in _entries(added._segments) if entry.id}
    kept = [segment.without(segment.rows_with(segment.ids, ids)) for segment in shared._segments]
    both = Hotwords(language=added.language)
    both._segments = (*kept, *added._segments)
    return both


def _entries(segments: Sequence[Segment]) -> Iterator[Entry]:
    return (entry for segment in segments for entry in segment)


def _rows_called(segment: Segment, values: set[str]) -> Iterator[int]:
    return (row for column in (segment.ids, segment.names) for row in segment.rows_with(column, values))


def _checked(threshold: float | None) -> float:
    if threshold is not None and not 0 <= threshold <= 1:
        raise TongyinError(f"The threshold must be from 0 to 1, not {threshold}.")
    return DEFAULT_THRESHOLD if threshold is None else threshold


def lookup(
    texts: str | Iterable[str],
    hotwords: HotwordSource,
    *,
    label: str | None = None,
    top: int = DEFAULT_TOP,
    threshold: float | None = None,
    language: str | None = None,
    encoding: str = "utf-8",
) -> list[Lookup]:
    """Look each text up, and return the results in order. To index a list once for many calls, make it a `Hotwords`."""
    listed = as_hotwords(hotwords, language, encoding)
    if listed is None:
        raise TongyinError("A lookup needs hot words: a file, or a list of names.")
    return listed.lookup([texts] if isinstance(texts, str) else list(texts), label=label, top=top, threshold=threshold)
