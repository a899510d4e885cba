"""One pass of the corrector over a document, written out as it goes."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from tongyin.documents.proposals import Proposer
from tongyin.documents.review import Review
from tongyin.formats.documents.parts import Document, Part
from tongyin.formats.documents.prose import Splice
from tongyin.tasks.correct import Correction


@dataclass
class DocumentPass:
    proposer: Proposer
    review: Review | None
    on_correction: Callable[[Correction], None] | None
    on_progress: Callable[[int, str], None]
    characters: int = 0
    edits: int = 0

    def write(self, document: Document, file: BinaryIO | None) -> None:
        if file:
            document.write(file, self._splices)
        else:
            deque(chain.from_iterable(map(self._splices, document.parts)), maxlen=0)

    def _splices(self, part: Part) -> Iterator[Splice]:
        """In the order of the file, and as soon as no earlier one can follow."""
        waiting: set[Splice] = set()
        for reading, proposals in self.proposer.propose(part.prose()):
            if not reading.pieces[0].revisits:
                yield from sorted(waiting)
                waiting.clear()
            for proposal in proposals:
                waiting.update(proposal.splices)
                if self.review:
                    self.review.add(part, reading, proposal)
            if self.on_correction:
                self.on_correction(reading.correction([proposal.edit for proposal in proposals]))
            self.characters += sum(len(piece.text) for piece in reading.pieces)
            self.edits += len(proposals)
            self.on_progress(self.characters, f"{self.edits:,} edits")
        yield from sorted(waiting)
