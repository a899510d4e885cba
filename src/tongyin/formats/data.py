"""What may stand where data is asked for: a path, or a table in memory."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeGuard

from tongyin.formats.files import StrPath


class DataFrame(Protocol):
    """A table of pandas, Arrow, Polars or `datasets`. None of them is imported to recognise it."""

    @property
    def shape(self) -> Any: ...


Data = StrPath | Iterable[Mapping[str, Any]] | Mapping[str, Any] | DataFrame


def is_path(data: object) -> TypeGuard[StrPath]:
    return isinstance(data, str | os.PathLike)


def is_column(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def is_table_in_memory(data: object) -> bool:
    """Whether it has rows with named fields: a data frame, a dict of columns, or a list of dicts."""
    if isinstance(data, Mapping):
        return bool(data) and all(map(is_column, data.values()))
    if isinstance(data, list | tuple):
        return bool(data) and isinstance(data[0], Mapping)
    # Asked of the class, since a pandas Series answers to the labels of its index.
    return any(hasattr(type(data), name) for name in ("columns", "column_names"))


def as_sources(sources: Any) -> list[Data]:
    """One source or several, as a list. A list of strings names files, while a Series or an array may hold texts."""
    if not is_column(sources) or is_table_in_memory(sources):
        return [sources]
    listed = list(sources)
    if hasattr(sources, "shape") and not all(is_path(item) and os.path.exists(item) for item in listed):  # noqa: PTH110
        return [sources]
    return [listed] if is_table_in_memory(listed) else listed


def paths_among(sources: Iterable[object]) -> list[Path]:
    return [Path(source) for source in sources if is_path(source)]
