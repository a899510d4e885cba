"""Count the errors in pairs of what was written and what was meant. The `confusions` command saves the counts."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at, require_positive
from tongyin.io.files import Data, StrPath, as_sources
from tongyin.io.outputs import Output
from tongyin.io.reading import read_table
from tongyin.io.tables.table import Table
from tongyin.phonetics.confusions import CONFUSION_LIST, LONGEST_ENTRY, Confusions
from tongyin.text.normalising import SPOKEN
from tongyin.text.script import is_han

log = logging.getLogger(__name__)

# With less in common, the two sides are different utterances, and aligning them would invent errors.
LEAST_SIMILARITY = 0.4


def mishearings(said: str, heard: str) -> Iterator[tuple[str, str]]:
    """Yield each error as what was said and what was written for it.

    Either may be empty. Differences in punctuation, spaces, digits and script are no errors.
    """
    said = SPOKEN(said).text
    heard = SPOKEN(heard).text
    return _differences(said, heard) if _are_comparable(said, heard) else iter(())


def _are_comparable(said: str, heard: str) -> bool:
    return Levenshtein.normalized_similarity(said, heard) >= LEAST_SIMILARITY or len(said) == len(heard) <= 3


def _differences(said: str, heard: str) -> Iterator[tuple[str, str]]:
    """Yield what lies between the stretches in which the two texts agree."""
    said_end = 0
    heard_end = 0
    for block in Levenshtein.editops(said, heard).as_matching_blocks():
        if block.a > said_end or block.b > heard_end:
            yield said[said_end : block.a], heard[heard_end : block.b]
        said_end = block.a + block.size
        heard_end = block.b + block.size


class ErrorCounts:
    """Counts the words that were written in place of others."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Each pair is what was heard and what was said."""
        self._swaps: Counter[tuple[str, str]] = Counter()
        self.skipped = 0
        for recognised, transcript in pairs:
            heard = SPOKEN(recognised).text
            said = SPOKEN(transcript).text
            if _are_comparable(said, heard):
                self._swaps.update(_differences(said, heard))
            else:
                self.skipped += 1

    def substitutions(self) -> Counter[tuple[str, str]]:
        """Count the pairs of a right and a wrong spelling, for Chinese words and for each of their characters."""
        counts: Counter[tuple[str, str]] = Counter()
        for (right, wrong), count in self._swaps.items():
            # Beside a dropped or an inserted character, there is no telling which one stands for which.
            if len(right) == len(wrong) <= LONGEST_ENTRY and is_han(right + wrong):
                swaps = [(right, wrong), *zip(right, wrong, strict=True)]
                counts.update({(said, heard): count for said, heard in swaps if said != heard})
        return counts

    def confusions(self, min_count: int = 1) -> Confusions | None:
        """Return the substitutions that were seen `min_count` times, or None if there are none."""
        weights: dict[str, dict[str, float]] = {}
        for (right, wrong), count in self.substitutions().items():
            if count >= min_count:
                weights.setdefault(right, {})[wrong] = count
        return Confusions(weights) if weights else None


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
    mined = errors.confusions(min_count)
    if mined is None:
        often = "" if min_count == 1 else f" {min_count} times or more"
        paths = ", ".join(str(table.path) for table in tables)
        raise TongyinError(f"No Chinese character is replaced{often} in {paths}.")
    mined.save(target)
    log.info("Wrote %d confusions to %s.", len(mined), out)
    return mined.weights


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    """Yield what was heard and what was said, for each row of a log or of a table of pairs."""
    if {"text", "transcript"} <= table.roles.keys() and "source" not in table.roles:  # a row of a log may lack either
        pairs = ((table.text(row, "text"), table.text(row, "transcript")) for row in table.rows)
        yield from ((heard, said) for heard, said in pairs if said.strip())
        return
    table.require("source", "target")
    for row in table.rows:
        if table.roles["source"] not in row.values or table.roles["target"] not in row.values:
            raise error_at(table.path, row.line, "a pair needs both a source and a target.")
        yield table.text(row, "source"), table.text(row, "target")
