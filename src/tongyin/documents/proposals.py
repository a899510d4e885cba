"""The edits to a document. What is printed, what is written and what is reviewed all come from here."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tongyin.corrector.corrector import Corrector
from tongyin.corrector.document import sections
from tongyin.documents.stretches import Change, Stretch, splices_of, stretches
from tongyin.io.documents.prose import Document, Part, Prose
from tongyin.io.files import PROSE_FORMATS
from tongyin.tasks.correct import Edit

log = logging.getLogger(__name__)

MOST_WARNINGS = 10


class Proposal(NamedTuple):
    """An edit, with offsets into its stretch, and the changes that make it in the file."""

    edit: Edit
    changes: list[Change]


class ProposedStretch(NamedTuple):
    stretch: Stretch
    proposals: list[Proposal]


@dataclass
class Proposer:
    """Runs the corrector over a document, and keeps the edits that its file can take."""

    corrector: Corrector
    document: Document
    on_progress: Callable[[float], object] = float  # This is told the share of the document that is done.
    edits: int = field(default=0, init=False)
    left_out: int = field(default=0, init=False)
    _characters_done: int = field(default=0, init=False)

    def propose(self, part: Part) -> Iterator[ProposedStretch]:
        for section in sections(stretches(part.prose()), lambda stretch: len(stretch.text)):
            texts = [stretch.text for stretch in section]
            margins = [(len(stretch.before), len(stretch.after)) for stretch in section]
            # The rows of a table have nothing to do with each other, unless they are the segments of one recording.
            pieces = (piece for stretch in section for piece in stretch.pieces)
            is_recording = any(piece.continues and not piece.is_remainder for piece in pieces)
            is_one_text = self.document.format in PROSE_FORMATS or is_recording
            corrections = self.corrector.correct_document(texts, margins, is_one_text, self._advance)
            for stretch, correction in zip(section, corrections, strict=True):
                yield ProposedStretch(stretch, list(self._placed(stretch, correction.edits)))

    def obstacle(self, changes: Sequence[Change], earlier: Sequence[Change] = ()) -> str | None:
        """Return why the file cannot take an edit's changes, after the earlier ones in the same piece of prose."""
        piece = changes[0].piece
        shortening = _shortening(changes)
        if piece.keeps_length and shortening:
            return "it would move the offsets or timings of its row"
        if piece.needs_text and shortening > 0 and _shortening(earlier) + shortening >= len(piece.text.strip()):
            return "it would leave its cue with an empty line"
        # One letter in place of another never changes what the markup around it means.
        is_plain = not shortening and all(change.text.isalnum() for change in changes)
        if piece.keeps_markup and not is_plain:
            own = [change for change in changes if change.piece is piece]
            if not piece.keeps_markup(splices_of([*earlier, *own])):
                return "it would break the markup around it"
        try:
            "".join(splice.text for splice in splices_of(changes)).encode(self.document.codec)
        except UnicodeEncodeError:
            return f"{self.document.codec} cannot write it"
        return None

    def _advance(self, characters: int) -> None:
        self._characters_done += characters
        self.on_progress(min(self._characters_done / max(self.document.characters, 1), 1))

    def _placed(self, stretch: Stretch, edits: list[Edit]) -> Iterator[Proposal]:
        made: dict[Prose, list[Change]] = defaultdict(list)
        for edit in edits:
            changes = stretch.changes(edit.start, edit.end, edit.replacement)
            if not changes:
                continue
            piece = changes[0].piece
            obstacle = self.obstacle(changes, made[piece])
            if obstacle:
                self._leave_out(edit, piece, obstacle)
                continue
            for change in changes:
                made[change.piece].append(change)
            self.edits += 1
            yield Proposal(edit, changes)

    def _leave_out(self, edit: Edit, piece: Prose, obstacle: str) -> None:
        self.left_out += 1
        if self.left_out <= MOST_WARNINGS:
            message = "%s: the edit %r → %r was left out, since %s."
            log.warning(message, piece.where, edit.original, edit.replacement, obstacle)


def _shortening(changes: Sequence[Change]) -> int:
    return sum(change.end - change.start - len(change.text) for change in changes)
