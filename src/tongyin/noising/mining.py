"""`confusions`: learn what a recogniser or a keyboard writes in place of what."""

import logging
from collections.abc import Iterator, Sequence

from tongyin.errors import TongyinError, error_at, require_positive
from tongyin.formats.data import Data, as_sources
from tongyin.formats.files import StrPath
from tongyin.formats.outputs import Output
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.table import Table
from tongyin.noising.confusions import CONFUSION_LIST
from tongyin.noising.recogniser import ErrorCounts

log = logging.getLogger(__name__)


def confusions(
    pairs: Data | Sequence[Data],
    out: StrPath,
    *,
    min_count: int = 1,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> dict[str, dict[str, float]]:
    """Count the substitutions in tables of `source` (as recognised) and `target` (as meant), and save them in `out`.

    Logs of `text` and `transcript` serve too.
    Returns, for each right character or word, its wrong spellings and their counts.
    """
    require_positive(min_count=min_count)
    sources = as_sources(pairs)
    target = Output.checked(out, CONFUSION_LIST, *sources)
    tables = [read_table(source, encoding, columns) for source in sources]
    errors = ErrorCounts(pair for table in tables for pair in _pairs(table))
    if errors.skipped:
        log.warning("%d pairs were skipped: their two sides have too little in common to be aligned.", errors.skipped)
    if (mined := errors.confusions(min_count)) is None:
        often = "" if min_count == 1 else f" {min_count} times or more"
        raise TongyinError(f"No Chinese character is replaced{often} in {', '.join(str(t.path) for t in tables)}.")
    mined.save(target)
    log.info("Wrote %d confusions to %s.", len(mined), out)
    return mined.weights


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    if {"text", "transcript"} <= table.roles.keys() and "source" not in table.roles:  # a row of a log may lack either
        pairs = ((table.text(row, "text"), table.text(row, "transcript")) for row in table.rows)
        yield from (pair for pair in pairs if pair[1].strip())
        return
    table.require("source", "target")
    for row in table.rows:
        if table.roles["source"] not in row.values or table.roles["target"] not in row.values:
            raise error_at(table.path, row.line, "a pair needs both a source and a target.")
        yield table.text(row, "source"), table.text(row, "target")
