"""Parquet files, and tables in memory."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at, require_extra
from tongyin.io.files import Format, Reread, is_column, is_table_in_memory, seekable
from tongyin.io.tables.records import from_records
from tongyin.io.tables.table import Columns, Origin, Row, Table, Unreadable, distinct_names


def read_parquet(path: Path, naming: Columns) -> Table:
    with _opened(path) as file:
        names = file.schema_arrow.names
        classes = class_names_in(file.schema_arrow)
    naming.require_distinct(names, path)
    header, written_names = distinct_names(names)

    def rows() -> Iterator[Row]:
        with _opened(path) as file:
            cells = (row for batch in file.iter_batches(batch_size=256) for row in arrow_rows(batch))
            for number, row in enumerate(cells, 1):
                if any(value is not None for value in row):
                    yield Row(number, with_class_names(dict(zip(header, row, strict=True)), classes))

    return Table(Origin(path), header, naming.roles(header), Reread(rows), Format.PARQUET, written_names)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_extra("tables", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(seekable(path), buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except TongyinError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise TongyinError(f"{path} is not a readable Parquet file: {error}") from None


def arrow_rows(table: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def class_names_in(schema: Any) -> dict[str, list[str]]:
    try:
        return class_names(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the names of each `ClassLabel`, or list of them, among the features of a dataset or their JSON."""

    def names_of(feature: Any) -> Any:
        if isinstance(feature, list):
            return names_of(feature[0]) if feature else None
        fields = feature if isinstance(feature, Mapping) else getattr(feature, "__dict__", {})
        return names_of(fields["feature"]) if "feature" in fields else fields.get("names")

    found = {column: names_of(feature) for column, feature in features.items()}
    return {column: names for column, names in found.items() if isinstance(names, list)}


def with_class_names(values: dict[str, Any], classes: Mapping[str, list[str]]) -> dict[str, Any]:
    def named(value: Any, column: str) -> Any:
        if isinstance(value, list):
            return [named(item, column) for item in value]
        if type(value) is not int:
            return value
        if value >= len(classes[column]):
            return Unreadable(str(value), f"{column} is {value}, but only {len(classes[column])} classes are named.")
        return classes[column][value] if value >= 0 else None  # -1 marks a row with no label

    return values | {column: named(values[column], column) for column in classes if column in values}


def read_memory(data: Any, naming: Columns) -> Table:
    """Read a table in memory. Every row is kept, an empty one too, and its line is its position, from 0."""
    origin = Origin(f"the {type(data).__name__}")
    try:
        if isinstance(data, Mapping):
            table = _from_columns(origin, list(data), _rows_of_columns(origin, data), naming)
        elif hasattr(type(data), "features") and is_column(data):  # to_list leaves audio and pictures undecoded
            records = data.to_list() if hasattr(data, "to_list") and hasattr(data, "shape") else data
            classes = class_names(data.features or {})
            table = _from_items(origin, (with_class_names(record, classes) for record in records), naming)
        elif hasattr(type(data), "column_names"):
            classes = class_names_in(data.schema)
            table = _from_columns(origin, data.column_names, arrow_rows(data), naming)
            table = table.with_cells(lambda row: with_class_names(row.values, classes))
        else:
            table = _from_frame_or_items(origin, data, naming)
    except RecursionError:
        raise TongyinError(f"{origin} has a cell that holds itself, or is nested too deeply.") from None
    label = table.roles.get("label", "")

    def spelt_as_in_csv(row: Row) -> dict[str, Any]:
        cell = row.values.get(label)
        return {label: str(cell)} if isinstance(cell, bool) else {}

    return table.with_cells(spelt_as_in_csv)


def _from_frame_or_items(origin: Origin, data: Any, naming: Columns) -> Table:
    if hasattr(type(data), "iloc"):
        origin.index_names = list(data.index)
    if hasattr(type(data), "itertuples"):
        return _from_columns(origin, data.columns, data.itertuples(index=False, name=None), naming)
    if hasattr(type(data), "iter_rows"):
        return _from_columns(origin, data.columns, data.iter_rows(), naming)
    if not is_column(data):
        raise TongyinError(
            f"Data is a path, a list of dicts, a pandas or Arrow table or a datasets.Dataset, not {data!r:.60}."
        )
    return _from_items(origin, data.to_pylist() if hasattr(type(data), "to_pylist") else data, naming)


def _rows_of_columns(origin: Origin, data: Mapping[Any, Any]) -> Iterable[tuple[Any, ...]]:
    if data and all(map(is_table_in_memory, data.values())):
        first = next(iter(data))
        raise TongyinError(f"{origin} holds the splits {', '.join(map(str, data))}. Give one, such as data[{first!r}].")
    if data and not is_table_in_memory(data):
        raise TongyinError(f"{origin} must hold a list for each column. For one row, put it in a list.")
    columns = {name: list(column) for name, column in data.items()}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise TongyinError(f"{origin} has columns of unlike lengths: {lengths:.200}.")
    return zip(*columns.values(), strict=True)


def _from_columns(origin: Origin, columns: Iterable[Any], rows: Iterable[Iterable[Any]], naming: Columns) -> Table:
    names = [str(name) for name in columns]
    if naming.in_order:
        if len(naming.in_order) != len(names):
            raise TongyinError(f"{origin} has {len(names)} columns, but columns= names {len(naming.in_order)}.")
        names = naming.header()
    naming.require_distinct(names, origin)
    header, written_names = distinct_names(names)
    held = [Row(at, dict(zip(header, map(_builtin, cells), strict=True))) for at, cells in enumerate(rows)]
    return Table(origin, header, naming.roles(header), held, Format.MEMORY, written_names)


def _from_items(origin: Origin, items: Iterable[Any], naming: Columns) -> Table:
    """Read items that are dicts, bare texts, or tuples of cells that `naming` names."""
    rows = []
    are_texts = True
    for at, item in enumerate(map(_builtin, items)):
        are_texts &= isinstance(item, str | None)
        if isinstance(item, list) and len(item) == len(naming.in_order):
            item = dict(zip(naming.header(), item, strict=True))
        if not isinstance(item, dict | str | None):
            advice = 'A row is a dict such as {"text": ..., "label": ...}; name a tuple\'s cells with columns=.'
            raise error_at(origin, at, f"this is {item!r:.40}. {advice}")
        rows.append(Row(at, item if isinstance(item, dict) else {"text": item}))
    table = from_records(origin, rows, naming, Format.MEMORY)
    return replace(table, format=Format.TEXT) if are_texts else table


def _builtin(value: Any) -> Any:
    """Return a value with Python's own types in place of those of numpy and pandas."""
    if type(value) is str:
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    elif hasattr(type(value), "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_builtin, value))
    if isinstance(value, set | frozenset):
        return sorted(map(_builtin, value), key=str)
    is_missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value)
    return None if is_missing else value
