"""Parquet files and Arrow tables, with the names that `datasets` gives to numbered classes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_extra
from tongyin.formats.files import COMPRESSIONS, Reread, open_bytes, require_holdable
from tongyin.formats.names import Format
from tongyin.formats.tables.cells import Unreadable
from tongyin.formats.tables.columns import Columns, distinct_names
from tongyin.formats.tables.table import Origin, Row, Table


def read_parquet(path: Path, naming: Columns) -> Table:
    with _opened(path) as file:
        names, classes = file.schema_arrow.names, class_names_in(file.schema_arrow)
    if repeated := naming.repeated(names):
        raise TongyinError(f"{path}: two columns are called {repeated}.")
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


def seekable(path: Path) -> Path | BytesIO:
    """Parquet and xlsx are read from their end, so a compressed one is unpacked into memory."""
    if path.suffix.lower() not in COMPRESSIONS:
        return path
    require_holdable(path)
    with open_bytes(path) as file:
        return BytesIO(file.read())


def arrow_rows(table: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)


def class_names_in(schema: Any) -> dict[str, list[str]]:
    try:
        return class_names(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Of each `ClassLabel`, or list of them, among the features of a `datasets.Dataset` or their JSON."""

    def names_of(feature: Any) -> Any:
        if isinstance(feature, list):
            return names_of(feature[0]) if feature else None
        fields = feature if isinstance(feature, Mapping) else getattr(feature, "__dict__", {})
        return names_of(fields["feature"]) if "feature" in fields else fields.get("names")

    return {column: names for column, feature in features.items() if isinstance(names := names_of(feature), list)}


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
