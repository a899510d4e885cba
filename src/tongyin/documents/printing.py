"""A document's edits as one correction for each of its lines or rows, which is how they are printed."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tongyin.documents.proposals import ProposedStretch, Proposer
from tongyin.documents.stretches import shifted, splices_of
from tongyin.io.documents.prose import Line, Prose
from tongyin.tasks.correct import Correction, Edit, correction_of


def printed_corrections(proposer: Proposer) -> Iterator[Correction]:
    document = proposer.document
    proposed = (each for part in document.parts for each in proposer.propose(part))
    if document.marked_up_lines is None:
        return _of_rows(proposed)
    return _of_lines(document.marked_up_lines, _file_edits(proposed))


def _of_rows(proposed: Iterable[ProposedStretch]) -> Iterator[Correction]:
    """Yield a correction for each row, segment or plain line. One that was cut for its length is whole again."""
    text = None
    edits: list[Edit] = []
    for each in proposed:
        for piece in each.stretch.pieces:
            if text is None or not piece.is_remainder:
                if text is not None:
                    yield correction_of(text, edits)
                text = ""
                edits = []
            edits += [shifted(edit, len(text)) for edit in _edits_within(piece, each)]
            text += piece.text
    if text is not None:
        yield correction_of(text, edits)


def _edits_within(piece: Prose, proposed: ProposedStretch) -> Iterator[Edit]:
    """Yield the edits with offsets into the piece. Of one that runs on into another piece, yield only its part."""
    start = proposed.stretch.start_of(piece)
    for edit, changes in proposed.proposals:
        if start <= edit.start and edit.end <= start + len(piece.text):
            yield shifted(edit, -start)
            continue
        for change in changes:
            if change.piece is piece:
                yield Edit(change.start, change.end, piece.text[change.start : change.end], change.text, edit.score)


def _file_edits(proposed: Iterable[ProposedStretch]) -> Iterator[Edit]:
    """Yield each splice as an edit with offsets into the file. Its original is left for its line to fill in."""
    for each in proposed:
        for edit, changes in each.proposals:
            splices = splices_of(changes)
            alternatives = edit.alternatives if len(splices) == 1 and splices[0].text == edit.replacement else {}
            for splice in splices:
                yield Edit(splice.start, splice.end, "", splice.text, edit.score, alternatives)


def _of_lines(lines: Iterable[Line], edits: Iterator[Edit]) -> Iterator[Correction]:
    """Yield every line of the file as it would be written, markup and all."""
    edit = next(edits, None)
    for line in lines:
        own = []
        while edit and edit.start <= line.start + len(line.text):
            moved = shifted(edit, -line.start)
            own.append(replace(moved, original=line.text[moved.start : moved.end]))
            edit = next(edits, None)
        yield correction_of(line.text, own)
