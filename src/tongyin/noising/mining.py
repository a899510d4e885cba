"""`confusions`: learn what a recogniser or a keyboard writes in place of what."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at, require_positive
from tongyin.formats.data import Data, as_sources
from tongyin.formats.files import StrPath
from tongyin.formats.outputs import Output
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.table import Table
from tongyin.noising.confusions import CONFUSION_LIST, LONGEST_ENTRY, Confusions
from tongyin.text.script import HAN_RUN, simplified

log = logging.getLogger(__name__)

# With less of the text in common, the two sides are different utterances, and aligning them would invent errors.
LEAST_SIMILARITY = 0.5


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
    counts = count_substitutions(pair for table in tables for pair in _pairs(table))
    if (mined := confusions_of(counts, min_count)) is None:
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


def count_substitutions(pairs: Iterable[tuple[str, str]]) -> Counter[tuple[str, str]]:
    """Counts of (right, wrong). Punctuation, spaces and script often differ between the sides, and are no errors."""
    counts: Counter[tuple[str, str]] = Counter()
    skipped = 0
    for pair in pairs:
        source, target = ("".join(HAN_RUN.findall(simplified(side))) for side in pair)
        if Levenshtein.normalized_similarity(source, target) < LEAST_SIMILARITY and not len(source) == len(target) <= 3:
            skipped += 1
            continue
        for written, meant in differing_runs(source, target):
            right, wrong = target[meant], source[written]
            # Beside a dropped or an inserted character, there is no telling which one stands for which.
            if len(right) == len(wrong) <= LONGEST_ENTRY:
                counts.update({(right, wrong), *zip(right, wrong, strict=True)})
    if skipped:
        log.warning("%d pairs were skipped: their two sides have too little in common to be aligned.", skipped)
    return counts


def differing_runs(one: str, other: str) -> Iterator[tuple[slice, slice]]:
    """The part of each that lies between two stretches in which they agree. Either part may be empty."""
    one_end = other_end = 0
    for block in Levenshtein.editops(one, other).as_matching_blocks():
        if block.a > one_end or block.b > other_end:
            yield slice(one_end, block.a), slice(other_end, block.b)
        one_end, other_end = block.a + block.size, block.b + block.size


def confusions_of(counts: Counter[tuple[str, str]], min_count: int = 1) -> Confusions | None:
    """From counts of (right, wrong)."""
    weights: dict[str, dict[str, float]] = {}
    for (right, wrong), count in counts.items():
        if count >= min_count:
            weights.setdefault(right, {})[wrong] = count
    return Confusions(weights) if weights else None
