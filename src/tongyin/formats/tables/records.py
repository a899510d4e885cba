"""Tables whose rows name their own fields: JSON and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import Reread, first_line, require_holdable
from tongyin.formats.tables.columns import Columns
from tongyin.formats.tables.table import Row, Table


def read_json(path: Path, lines: Iterable[str], naming: Columns) -> Table:
    rows: Iterable[Row]
    if first_line(lines).startswith("["):
        require_holdable(path)
        rows = list(_json_rows(path, _array_items(path, "\n".join(lines))))
    else:
        rows = Reread(lambda: _json_rows(path, enumerate(lines, 1)))
    header = list(dict.fromkeys(name for row in rows for name in row.values))
    return Table(path, header, naming.roles(header), rows)


def _json_rows(path: Path, sources: Iterable[tuple[int, str]]) -> Iterator[Row]:
    for line, source in sources:
        if not source.strip():
            continue
        try:
            record = json.loads(source)
        except (ValueError, RecursionError) as error:
            raise error_at(path, line, f"this is not one line of JSON ({getattr(error, 'msg', error)}).") from None
        if not isinstance(record, dict):
            kind = "a list" if isinstance(record, list) else "a bare value"
            advice = 'Save each record as an object on its own line, such as {"text": ..., "label": ...}.'
            raise error_at(path, line, f"this record is {kind}. {advice}")
        if any(value is not None for value in record.values()):
            yield Row(line, record)


def _array_items(path: Path, source: str) -> Iterator[tuple[int, str]]:
    """Each item of a JSON array with the line it starts on, which `json.loads` does not keep."""
    try:
        count = len(json.loads(source))
    except (ValueError, RecursionError) as error:
        raise error_at(path, getattr(error, "lineno", 1), f"not valid JSON ({getattr(error, 'msg', error)}).") from None
    gap, decoder = re.compile(r"\s*[\[,]\s*"), json.JSONDecoder()
    end, counted, line = 0, 0, 1
    for _ in range(count):
        start = next(gap.finditer(source, end)).end()
        line, counted = line + source.count("\n", counted, start), start
        end = decoder.raw_decode(source, start)[1]
        yield line, source[start:end]


def read_parquet(path: Path, naming: Columns) -> Table:
    rows = Reread(lambda: _parquet_rows(path))
    header = next((list(row.values) for row in rows), [])
    return Table(path, header, naming.roles(header), rows)


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            records = (record for batch in file.iter_batches(batch_size=1000) for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                if any(value is not None for value in record.values()):
                    yield Row(number, record)
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise TongyinError(f"{path} is not a readable Parquet file: {error}") from None
