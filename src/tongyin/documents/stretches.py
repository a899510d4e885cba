"""A document's prose as stretches of text for the corrector, and the way from an edit back to the file."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from tongyin.io.documents.prose import Place, Prose, Run, Splice
from tongyin.tasks.correct import Correction, Edit, correction_of

# Cues are read in groups that fit one passage of the corrector, with the ends of their neighbours as context.
GROUP_CHARACTERS = 96
MARGIN_CHARACTERS = 12
LONGEST_PIECE = 10_000
LONGEST_PAUSE = 5  # seconds

_SENTENCE_END = re.compile(r"[。！？!?][”’」』）)\s]*$")


class Side(IntEnum):
    """Where text is written, seen from a character. Markup may stand between one's AFTER and the next one's BEFORE."""

    BEFORE = 0
    INSTEAD = 1
    AFTER = 2


# What follows a character comes before a cell's closing quote, and what precedes one comes after the opening quote.
SPLICE_RANKS = {Side.BEFORE: 2, Side.INSTEAD: 0, Side.AFTER: -2}


class Change(NamedTuple):
    """Text to write at one character of a piece of prose."""

    piece: Prose
    offset: int
    side: Side
    text: str
    places: tuple[Place, ...]

    @property
    def start(self) -> int:
        return self.offset + (self.side is Side.AFTER)

    @property
    def end(self) -> int:
        return self.offset + (self.side is not Side.BEFORE)

    def splices(self) -> Iterator[Splice]:
        """Yield a splice for each copy of the character."""
        for place in self.places:
            start = place.start + place.width * (self.start - self.offset)
            end = place.start + place.width * (self.end - self.offset)
            yield Splice(start, end, SPLICE_RANKS[self.side], place.spell(self.text))


def splices_of(changes: Sequence[Change]) -> list[Splice]:
    """Return all that the changes need in the file, with any quotes around a cell."""
    splices = [splice for change in changes for splice in change.splices()]
    for piece, group in groupby(changes, key=lambda change: change.piece):
        if piece.enclose:
            own = list(group)
            text = piece.text
            for change in reversed(own):
                text = text[: change.start] + change.text + text[change.end :]
            splices += piece.enclose(text, "".join(change.text for change in own))
    return splices


class _PlacedRun(NamedTuple):
    run: Run
    piece: Prose
    offset_in_piece: int


@dataclass(frozen=True)
class Stretch:
    """Prose that runs on, such as a few cues, with a line break after each piece but the last."""

    pieces: Sequence[Prose]
    before: str = ""
    after: str = ""

    @cached_property
    def text(self) -> str:
        return self.before + _joined(self.pieces) + self.after

    def start_of(self, piece: Prose) -> int:
        earlier = self.pieces[: self.pieces.index(piece)]
        return len(self.before) + sum(len(other.text) + 1 for other in earlier)

    def changes(self, start: int, end: int, replacement: str) -> list[Change]:
        """Return the changes that make an edit, in order. There are none if it would change what is not prose.

        Markup and line breaks between the characters stay where they are.
        """
        original = self.text[start:end]
        if len(original) != len(replacement):
            same_start = Prefix.similarity(original, replacement)
            same_end = Postfix.similarity(original[same_start:], replacement[same_start:])
            start += same_start
            end -= same_end
            replacement = replacement[same_start : len(replacement) - same_end]
        changes = [self._insertion(start, replacement)] if start == end else self._replacement(start, end, replacement)
        return changes if all(change.places for change in changes) else []

    def correction(self, edits: Iterable[Edit]) -> Correction:
        """Return the corrected text without the margins, which belong to other stretches."""
        return correction_of(_joined(self.pieces), [shifted(edit, -len(self.before)) for edit in edits])

    def _insertion(self, offset: int, text: str) -> Change:
        """Join an insertion to the neighbour that more copies of the text share, or else to the one before it."""
        to_next = self._change(offset, Side.BEFORE, text)
        if offset == 0 or self.text[offset - 1].isspace():
            return to_next
        to_previous = self._change(offset - 1, Side.AFTER, text)
        return to_previous if len(to_previous.places) >= len(to_next.places) else to_next

    def _replacement(self, start: int, end: int, text: str) -> list[Change]:
        """Return the changes that replace some characters.

        Each old character takes one of the new ones, and the last takes the rest.
        """
        offsets = list(range(start, end))
        if len(offsets) != len(text):
            offsets = [at for at in offsets if self.text[at] not in "\r\n"] or offsets
        parts = [text[index : index + 1] for index in range(len(offsets) - 1)]
        parts.append(text[len(offsets) - 1 :])
        pairs = zip(offsets, parts, strict=True)
        return [self._change(at, Side.INSTEAD, part) for at, part in pairs if part != self.text[at]]

    def _change(self, offset: int, side: Side, text: str) -> Change:
        index = min(bisect_right(self._run_starts, offset), len(self._runs)) - 1
        placed = self._runs[index]
        within_run = offset - self._run_starts[index]
        return Change(placed.piece, placed.offset_in_piece + within_run, side, text, placed.run.places_of(within_run))

    @cached_property
    def _runs(self) -> list[_PlacedRun]:
        """The margins and the line breaks between the pieces are runs with no place."""
        runs = [_PlacedRun(Run(self.before), self.pieces[0], 0)]
        for piece in self.pieces:
            offset = 0
            for run in [*piece.runs, Run(self.after if piece is self.pieces[-1] else "\n")]:
                runs.append(_PlacedRun(run, piece, offset))
                offset += len(run.text)
        return runs

    @cached_property
    def _run_starts(self) -> list[int]:
        return [0, *accumulate(len(placed.run.text) for placed in self._runs)]


def shifted(edit: Edit, by: int) -> Edit:
    return replace(edit, start=edit.start + by, end=edit.end + by)


def stretches(prose: Iterable[Prose]) -> Iterator[Stretch]:
    """Yield the prose in stretches. Where a sentence runs on, each has the end of its neighbour as a margin."""
    before = ""
    for group, following in pairwise(chain(_groups(prose), [[]])):
        runs_on = following and following[0].continues and not _SENTENCE_END.search(group[-1].text[-8:])
        after = "\n" + _joined(following)[:MARGIN_CHARACTERS] if runs_on else ""
        yield Stretch(group, before, after)
        before = _joined(group)[-MARGIN_CHARACTERS:] + "\n" if runs_on else ""


def _groups(prose: Iterable[Prose]) -> Iterator[list[Prose]]:
    group: list[Prose] = []
    size = 0
    for piece in chain.from_iterable(map(_shortened, _parted_at_silences(prose))):
        length = len(piece.text) + 1
        if group and (not piece.continues or size + length > GROUP_CHARACTERS):
            yield group
            group = []
            size = 0
        group.append(piece)
        size += length
    if group:
        yield group


def _parted_at_silences(prose: Iterable[Prose]) -> Iterator[Prose]:
    """Start a new stretch of text after each long silence.

    No word runs on over a long silence. Times may be in milliseconds, so it is measured against the speech too.
    """
    last = None
    for piece in prose:
        if last and piece.times:
            spoken = (last.end - last.start) + (piece.times.end - piece.times.start)
            if piece.times.start - last.end > max(LONGEST_PAUSE, spoken):
                piece = replace(piece, continues=False)
        last = piece.times
        yield piece


def _shortened(prose: Prose) -> Iterator[Prose]:
    """Yield the prose in pieces that a corrector takes, cut after a sentence where there is one."""
    cuts = []
    limit = LONGEST_PIECE
    while limit < len(prose.text):
        sentence_end = max(prose.text.rfind(mark, limit - LONGEST_PIECE // 2, limit) for mark in "。！？") + 1
        cuts.append(sentence_end or limit)
        limit = cuts[-1] + LONGEST_PIECE
    return prose.cut(cuts) if cuts else iter([prose])


def _joined(group: Sequence[Prose]) -> str:
    return "\n".join(piece.text for piece in group)
