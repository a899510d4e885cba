"""The edits of a document: found in each reading, and kept if the file can take them."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import tee

from tongyin.documents.readings import Reading, readings
from tongyin.formats.documents.prose import Prose, Splice
from tongyin.tasks.correct import Correction, Edit

log = logging.getLogger(__name__)

MOST_WARNINGS = 10


@dataclass(frozen=True)
class Proposal:
    edit: Edit
    splices: list[Splice]


@dataclass
class Proposer:
    correct: Callable[[Iterable[str]], Iterator[Correction]]
    codec: str
    left_out: int = field(default=0, init=False)

    def propose(self, prose: Iterable[Prose]) -> Iterator[tuple[Reading, list[Proposal]]]:
        ahead, behind = tee(readings(prose))
        corrections = self.correct(reading.text for reading in ahead)
        for reading, correction in zip(behind, corrections, strict=True):
            yield reading, list(self._placed(reading, correction.edits))

    def obstacle(self, reading: Reading, edit: Edit, splices: list[Splice], removed: int = 0) -> str | None:
        """Why the file cannot take this edit, when earlier edits have `removed` so many characters of its line."""
        piece, shortening = reading.piece_at(edit.start), len(edit.original) - len(edit.replacement)
        if piece.keeps_length and shortening:
            return "it would move the offsets or timings of its row"
        if piece.needs_text and shortening > 0 and removed + shortening >= len(piece.text.strip()):
            return "it would leave its cue with an empty line"
        try:
            "".join(splice.text for splice in splices).encode(self.codec)
        except UnicodeEncodeError:
            return f"{self.codec} cannot write it"
        return None

    def _placed(self, reading: Reading, edits: list[Edit]) -> Iterator[Proposal]:
        removed: Counter[Prose] = Counter()
        for edit in edits:
            splices = reading.splices(edit.start, edit.end, edit.replacement)
            if not splices:
                continue
            piece = reading.piece_at(edit.start)
            if why := self.obstacle(reading, edit, splices, removed[piece]):
                self.left_out += 1
                if self.left_out <= MOST_WARNINGS:
                    change = f"{edit.original!r} → {edit.replacement!r}"
                    log.warning("%s: the edit %s was left out, since %s.", piece.where, change, why)
                continue
            removed[piece] += len(edit.original) - len(edit.replacement)
            yield Proposal(edit, splices)
