"""The server's log of requests, in which a bad line costs only that line.

Nobody typed this file, so a bad line is no slip to mend. A full disk cuts a line short, and a client may send any text.
"""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tongyin.errors import place
from tongyin.io.files import Format, Reread, open_bytes
from tongyin.io.tables.records import from_records
from tongyin.io.tables.table import Columns, Row, Table

log = logging.getLogger(__name__)

_SIGNATURE = re.compile(rb'"served_at": "[^"]*", "served_by": ')
_SEARCHED_BYTES = 65_536
_RECORD_START = re.compile(rb'^|\{"text": ')
# JSON's escape for a null, which no table can hold, unless its backslash is itself escaped.
_NULL = re.compile(r"(?<!\\)(?:\\\\)*\\u0000")


def is_request_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_bytes(path) as file:
        start = file.read(_SEARCHED_BYTES)
    # A JSON array, or what `audit` wrote for a person to fill in, is no longer the server's own file.
    is_copy = start.lstrip().startswith(b"[") or b'"audit_doubt": ' in start
    return not is_copy and _SIGNATURE.search(start) is not None


def read_request_log(path: Path, naming: Columns) -> Table:
    bad_lines = [number for number, record in _records(path) if record is None]
    if bad_lines:
        message = "%s: this request is cut short or holds what is not text. Such lines were skipped: %d."
        log.warning(message, place(path, bad_lines[0]), len(bad_lines))
    rows = Reread(lambda: (Row(number, record) for number, record in _records(path) if record is not None))
    return from_records(path, rows, naming, Format.JSON)


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Yield each line's number with its record, and with None for what cannot be read."""
    with open_bytes(path) as file:
        lines = (line for ended in file for line in ended.splitlines())
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            # A line that was cut short has no end, so the next request may have been written straight after it.
            for start in _RECORD_START.finditer(line):
                record = _record(line[start.start() :])
                if record is not None or start.end() == 0:
                    yield number, record
                if record is not None:
                    break


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
        written = json.dumps(record, ensure_ascii=False)
        written.encode()  # This refuses half of a surrogate pair.
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and "served_at" in record and not _NULL.search(written) else None
