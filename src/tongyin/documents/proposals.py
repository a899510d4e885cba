"""A document's prose as stretches of text for the corrector, and the edits that the file can take."""

import logging
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise

from tongyin.corrector.corrector import Corrector
from tongyin.corrector.document import sections
from tongyin.io.documents.prose import Place, Prose, Run, Splice
from tongyin.tasks.correct import Correction, Edit, correction_of, with_changes
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

# Cues are read in groups that fit one passage of the corrector, with the ends of their neighbours as context.
GROUP_CHARACTERS = 96
MARGIN_CHARACTERS = 12
LONGEST_PIECE = 10_000
LONGEST_PAUSE = 5  # seconds

_SENTENCE_END = re.compile(r"[。！？!?][”’」』）)\s]*$")


@dataclass(frozen=True)
class Stretch:
    """Prose that runs on, such as a few cues, with a line break after each piece but the last."""

    pieces: Sequence[Prose]
    before: str = ""
    after: str = ""

    @cached_property
    def text(self) -> str:
        return "".join(run.text for run, _ in self._runs)

    def piece_at(self, offset: int) -> Prose:
        return self._runs[self._run_at(offset)][1]

    def splices(self, start: int, end: int, replacement: str) -> list[Splice]:
        """What makes this edit in the file: nothing, if it would change what is not prose."""
        return [splice for _, splices in self.by_piece(start, end, replacement).values() for splice in splices]

    def by_piece(self, start: int, end: int, replacement: str) -> dict[Prose, tuple[str, list[Splice]]]:
        """For each piece that the edit changes, its new text and its splices."""
        changes = self._changes(start, end, replacement)
        if not all(self._places(at) for at in changes):
            return {}
        splices: dict[Prose, list[Splice]] = defaultdict(list)
        for at, new in changes.items():
            piece, own = self.piece_at(at), [_splice(place, self.text[at], new) for place in self._places(at)]
            splices[piece] += own + (piece.enclose(self._changed(piece, changes), own[0].text) if piece.enclose else [])
        return {piece: (self._changed(piece, changes), list(dict.fromkeys(own))) for piece, own in splices.items()}

    def correction(self, edits: Iterable[Edit]) -> Correction:
        """Without the margins, which belong to other stretches."""
        shift = len(self.before)
        moved = [replace(edit, start=edit.start - shift, end=edit.end - shift) for edit in edits]
        return correction_of(_joined(self.pieces), moved)

    def _span_of(self, piece: Prose) -> range:
        start = len(self.before) + sum(len(other.text) + 1 for other in self.pieces[: self.pieces.index(piece)])
        return range(start, start + len(piece.text))

    def _changes(self, start: int, end: int, replacement: str) -> dict[int, str]:
        """What each character becomes. Markup and line breaks between the characters stay where they are."""
        original = self.text[start:end]
        if len(original) != len(replacement):
            while original[:1] and original[:1] == replacement[:1]:
                start, original, replacement = start + 1, original[1:], replacement[1:]
            while original[-1:] and original[-1:] == replacement[-1:]:
                original, replacement = original[:-1], replacement[:-1]
            end = start + len(original)
        if start == end:
            # It joins a neighbour: the one that more copies of the text share, if they differ.
            places = len(self._places(start - 1)) if start and not self.text[start - 1].isspace() else 0
            if places >= max(len(self._places(start)), 1):
                return {start - 1: self.text[start - 1] + replacement}
            return {start: replacement + self.text[start : start + 1]}
        offsets = list(range(start, end))
        if len(original) != len(replacement):
            offsets = [at for at in offsets if self.text[at] not in "\r\n"] or offsets
        parts = [*(replacement[at : at + 1] for at in range(len(offsets) - 1)), replacement[len(offsets) - 1 :]]
        return {at: new for at, new in zip(offsets, parts, strict=True) if new != self.text[at]}

    def _changed(self, piece: Prose, changes: dict[int, str]) -> str:
        span = self._span_of(piece)
        own = [Span(at - span.start, at + 1 - span.start, new) for at, new in changes.items() if at in span]
        return with_changes(piece.text, own)

    def _places(self, offset: int) -> tuple[Place, ...]:
        if offset >= len(self.text):
            return ()
        at = self._run_at(offset)
        return self._runs[at][0].places_of(offset - self._starts[at])

    def _run_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self._runs)) - 1

    @cached_property
    def _runs(self) -> list[tuple[Run, Prose]]:
        first, last = self.pieces[0], self.pieces[-1]
        runs = [(run, piece) for piece in self.pieces for run in [*piece.runs, Run("\n")]]
        return [(Run(self.before), first), *runs[:-1], (Run(self.after), last)]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(run.text) for run, _ in self._runs)]


def _splice(place: Place, old: str, new: str) -> Splice:
    """A character that stays beside an insertion keeps its own bytes."""
    start, end = place.start, place.start + place.width
    if new.startswith(old):
        return Splice(end, end, -2, place.spell(new[1:]))
    if new.endswith(old):
        return Splice(start, start, 2, place.spell(new[:-1]))
    return Splice(start, end, 0, place.spell(new))


def stretches(prose: Iterable[Prose]) -> Iterator[Stretch]:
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
            group, size = [], 0
        group.append(piece)
        size += length
    if group:
        yield group


def _parted_at_silences(prose: Iterable[Prose]) -> Iterator[Prose]:
    """No word runs on over a long silence. Times may be in milliseconds, so it is measured against the speech too."""
    last = None
    for piece in prose:
        if last and piece.times:
            spoken = last[1] - last[0] + piece.times[1] - piece.times[0]
            if piece.times[0] - last[1] > max(LONGEST_PAUSE, spoken):
                piece = replace(piece, continues=False)
        last = piece.times
        yield piece


def _shortened(prose: Prose) -> Iterator[Prose]:
    """In pieces that a corrector takes, cut after a sentence where there is one."""
    text, cuts = prose.text, [0]
    while (limit := cuts[-1] + LONGEST_PIECE) < len(text):
        cuts.append(max(text.rfind(mark, limit - LONGEST_PIECE // 2, limit) for mark in "。！？") + 1 or limit)
    return prose.cut(cuts[1:]) if cuts[1:] else iter([prose])


def _joined(group: Sequence[Prose]) -> str:
    return "\n".join(piece.text for piece in group)


MOST_WARNINGS = 10


@dataclass(frozen=True)
class Proposal:
    edit: Edit
    splices: list[Splice]


@dataclass
class Proposer:
    corrector: Corrector
    codec: str
    is_one_text: bool  # or else the rows of a table, unless they are timed
    on_progress: Callable[[int], object]
    _done: int = field(default=0, init=False)
    left_out: int = field(default=0, init=False)

    def propose(self, prose: Iterable[Prose]) -> Iterator[tuple[Stretch, list[Proposal]]]:
        for section in sections(stretches(prose), lambda stretch: len(stretch.text)):
            texts, margins = [each.text for each in section], [(len(each.before), len(each.after)) for each in section]
            is_one_text = self.is_one_text or section[0].pieces[0].continues
            corrections = self.corrector.correct_document(texts, margins, is_one_text, self._advance)
            for stretch, correction in zip(section, corrections, strict=True):
                yield stretch, list(self._placed(stretch, correction.edits))

    def _advance(self, characters: int) -> None:
        self._done += characters
        self.on_progress(self._done)

    def obstacle(self, stretch: Stretch, edit: Edit, splices: list[Splice], removed: int = 0) -> str | None:
        """Why the file cannot take this edit, when earlier edits have `removed` so many characters of its line."""
        piece, shortening = stretch.piece_at(edit.start), len(edit.original) - len(edit.replacement)
        if piece.keeps_length and shortening:
            return "it would move the offsets or timings of its row"
        if piece.needs_text and shortening > 0 and removed + shortening >= len(piece.text.strip()):
            return "it would leave its cue with an empty line"
        try:
            "".join(splice.text for splice in splices).encode(self.codec)
        except UnicodeEncodeError:
            return f"{self.codec} cannot write it"
        return None

    def _placed(self, stretch: Stretch, edits: list[Edit]) -> Iterator[Proposal]:
        removed: Counter[Prose] = Counter()
        for edit in edits:
            splices = stretch.splices(edit.start, edit.end, edit.replacement)
            if not splices:
                continue
            piece = stretch.piece_at(edit.start)
            if why := self.obstacle(stretch, edit, splices, removed[piece]):
                self.left_out += 1
                if self.left_out <= MOST_WARNINGS:
                    change = f"{edit.original!r} → {edit.replacement!r}"
                    log.warning("%s: the edit %s was left out, since %s.", piece.where, change, why)
                continue
            removed[piece] += len(edit.original) - len(edit.replacement)
            yield Proposal(edit, splices)
