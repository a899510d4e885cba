"""What a source gave, and what was dropped from it."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

log = logging.getLogger(__name__)

MOST_REPORTED = 20


@dataclass
class CorpusSource:
    """What one source gave to a corpus.

    `lines` and `characters` were written. `dropped` counts the pieces that were not, by reason.
    """

    name: str
    lines: int = 0
    characters: int = 0
    dropped: Counter[str] = field(default_factory=Counter)


def report_bad_record(source: CorpusSource, path: Path, line: int, problem: str) -> None:
    source.dropped["bad record"] += 1
    if source.dropped["bad record"] <= MOST_REPORTED:
        log.warning("%s, line %d: %s", path, line, problem)
    elif source.dropped["bad record"] == MOST_REPORTED + 1:
        log.warning("More bad records in %s are only counted.", source.name)
