"""The review page: one HTML file that holds the document, its edits, and the place of each character in the file.

The page keeps a line as three slots for each character: what is written before it, in place of it, and after it. An
edit and a typed change both fill slots, and the page makes the file from the slots alone.
"""

import hashlib
import json
import logging
import re
import string
from base64 import b64encode
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tongyin.corrector.edits import Conversion
from tongyin.corrector.rules import Forced
from tongyin.documents.proposals import Proposal, Proposer
from tongyin.documents.stretches import Change, Side, Stretch
from tongyin.errors import TongyinError
from tongyin.io.documents.opening import STANDARD_STREAM
from tongyin.io.documents.prose import Document, Part, Place, Prose, Run, Spelling, Splice
from tongyin.io.files import SUFFIXES, Format, StrPath
from tongyin.io.outputs import old_name, page_kind
from tongyin.io.tables.separated import FORMULA, SEPARATORS
from tongyin.names.files import term_line
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN, segment

log = logging.getLogger(__name__)

REVIEW_PAGE = page_kind("review page", "Review · tongyin")
MAX_REVIEWED_BYTES = 20_000_000
CONTEXT_CHARACTERS = 18
MOST_ALTERNATIVES = 3
PAGE_FOLDER = Path(__file__).with_name("page")

_REASONS = {Forced: "your rule", Conversion: "script"}
_IN_NO_BARE_CELL = f'{SEPARATORS}"'
_WIDTHS = string.digits + string.ascii_lowercase  # One character stands for a number of bytes.

_WORD_BEFORE = re.compile(r"(?:(?:[A-Za-z\d]+|\S) ?)?\Z")
_WORD_AFTER = re.compile(r"(?: ?(?:[A-Za-z\d]+|\S))?")
_HAN_BEFORE = re.compile(f"[{HAN}]*$")
_HAN_AFTER = re.compile(f"[{HAN}]*")


class _Slot(NamedTuple):
    """What a choice writes in one slot of one of the page's lines."""

    line: int
    slot: int
    text: str


class _PageLine(NamedTuple):
    prose: Prose
    part: int


@dataclass
class Review:
    """Gathers a document's lines and edits, and writes the page."""

    proposer: Proposer
    name: str  # of the file that the page saves
    keep: Sequence[str]
    _lines: list[_PageLine] = field(default_factory=list, init=False)
    _line_of_piece: dict[Prose, int] = field(default_factory=dict, init=False)
    _lines_with_prose: set[int] = field(default_factory=set, init=False)
    _edits: list[dict[str, Any]] = field(default_factory=list, init=False)
    _spellings: dict[str, int] = field(default_factory=dict, init=False)  # each as JSON, with its number

    def __post_init__(self) -> None:
        # Markdown is shown as its author typed it, so that a link or a block of HTML can be read and mended too.
        self._shows_source = self._document.format is Format.MARKDOWN
        source = self._document.marked_up_lines if self._shows_source else None
        source_lines = [line for line in source or () if line.text.strip()]
        self._lines += [_PageLine(line.as_prose(), 0) for line in source_lines]
        self._line_starts = [line.start for line in source_lines]

    @property
    def _document(self) -> Document:
        return self.proposer.document

    def add(self, part: Part, stretch: Stretch, proposals: Sequence[Proposal]) -> None:
        for piece in stretch.pieces:
            place = next((run.places[0] for run in piece.runs if run.places), None)
            if place and self._shows_source:
                self._lines_with_prose.add(self._source_line_at(place))
            elif place and (piece.text.strip() or proposals):
                self._line_of_piece[piece] = len(self._lines)
                self._lines.append(_PageLine(piece, self._document.parts.index(part)))
        self._edits += [self._edit(stretch, proposal) for proposal in proposals]

    def html(self, in_place: bool) -> bytes:
        document = self._document
        offsets = self._byte_offsets()
        # UTF-16 and UTF-32 need their byte-order mark. The list is in the document's encoding, as --keep reads it.
        mark = "\ufeff" if document.codec.startswith(("utf-16", "utf-32")) else ""
        parts = [{"name": part.name, "data": b64encode(part.content()).decode()} for part in document.parts]
        lines = [self._line(number, line, offsets[line.part]) for number, line in enumerate(self._lines)]
        content = {
            "name": self.name,
            "inPlace": in_place,
            "zipped": document.zipped,
            "parts": parts,
            "kept": self._encoded(mark + "".join(f"{term_line(term)}\n" for term in self.keep)),
            "lines": lines,
            "edits": self._edits,
            "spellings": list(map(json.loads, self._spellings)),
            "encoding": {"name": document.codec, "table": None if document.codec == "utf-8" else self._byte_table()},
            "formula": f"^(?:{FORMULA.pattern})",
            # The browser keeps a reviewer's work under this key. It leaves out the edits, which another run may change.
            "key": hashlib.sha256(json.dumps([document.codec, lines]).encode()).hexdigest()[:16],
        }
        pieces = {path.name: path.read_text(encoding="utf-8") for path in PAGE_FOLDER.iterdir()}
        pieces["content"] = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        page = re.sub(r"\{\{ (\S+) \}\}", lambda slot: pieces[slot[1]], pieces["index.html"])
        return page.encode(errors="replace")

    def _edit(self, stretch: Stretch, proposal: Proposal) -> dict[str, Any]:
        edit = proposal.edit
        choices = [self._choice(edit.replacement, edit.score, proposal.changes)]
        likeliest = sorted(edit.alternatives, key=lambda text: -edit.alternatives[text])[:MOST_ALTERNATIVES]
        for text in likeliest:
            changes = stretch.changes(edit.start, edit.end, text)
            if text != edit.replacement and changes and not self.proposer.obstacle(changes):
                choices.append(self._choice(text, edit.alternatives[text], changes))
        before = stretch.text[max(edit.start - CONTEXT_CHARACTERS, 0) : edit.start]
        after = stretch.text[edit.end : edit.end + CONTEXT_CHARACTERS]
        return {
            "original": edit.original,
            "reason": _REASONS.get(type(edit), ""),
            "termLine": self._encoded(f"{term_line(_term_to_keep(before, edit, after))}\n"),
            "choices": choices,
        }

    def _choice(self, text: str, score: float, changes: Sequence[Change]) -> dict[str, Any]:
        return {"text": text, "score": round(score, 4), "slots": [self._slot(change) for change in changes]}

    def _slot(self, change: Change) -> _Slot:
        if not self._shows_source:
            return _Slot(self._line_of_piece[change.piece], len(Side) * change.offset + change.side, change.text)
        (place,) = change.places
        line = self._source_line_at(place)
        offset = place.start - self._line_starts[line]
        return _Slot(line, len(Side) * offset + change.side, place.spell(change.text))

    def _source_line_at(self, place: Place) -> int:
        return bisect_right(self._line_starts, place.start) - 1

    def _byte_offsets(self) -> list[dict[int, int]]:
        """Return, for each part, the offset in bytes of every place that the page needs."""
        wanted: list[set[int]] = [set() for _ in self._document.parts]
        for prose, part in self._lines:
            wanted[part].update(place.start for run in prose.runs for place in run.places)
            # A formula with a quote in it needs all that a cell could ever need around it.
            for splice in prose.enclose("=", '"') if prose.enclose else ():
                wanted[part].update((splice.start, splice.end))
        return [part.byte_offsets(own) for part, own in zip(self._document.parts, wanted, strict=True)]

    def _line(self, number: int, line: _PageLine, offsets: dict[int, int]) -> dict[str, Any]:
        """Return a line with all that the page needs to write another text in its place."""
        prose = line.prose
        runs = [[len(run.text), *(self._copy(run, place, offsets) for place in run.places)] for run in prose.runs]
        described: dict[str, Any] = {"part": line.part, "where": prose.where, "text": prose.text, "runs": runs}
        if self._shows_source:
            described["markdown"] = "prose" if number in self._lines_with_prose else "other"
        if prose.keeps_length:
            described["keepsLength"] = True
        if prose.needs_text:
            described["needsText"] = True
        if prose.enclose:
            described["cell"] = {
                "separators": "".join(mark for mark in _IN_NO_BARE_CELL if prose.enclose("", mark)),
                "quotes": self._in_bytes(prose.enclose("", '"'), offsets),
                "apostrophe": self._in_bytes(prose.enclose("=", ""), offsets),
            }
        return described

    def _copy(self, run: Run, place: Place, offsets: dict[int, int]) -> tuple[int, int, str]:
        """Return where one copy of a run starts, the number of its spelling, and the bytes of each character."""
        written = run.text if place.width == 1 else ["\\" * place.width] * len(run.text)  # An escape is in ASCII.
        widths = "".join(_WIDTHS[len(each.encode(self._document.codec))] for each in written)
        spelling = self._spellings.setdefault(_described(place.spell), len(self._spellings))
        return offsets[place.start], spelling, widths

    def _in_bytes(self, splices: Iterable[Splice], offsets: dict[int, int]) -> list[dict[str, Any]]:
        return [
            {
                "start": offsets[each.start],
                "end": offsets[each.end],
                "rank": each.rank,
                "data": self._encoded(each.text),
            }
            for each in splices
        ]

    def _byte_table(self) -> dict[str, str]:
        """Return the bytes of each character, since a browser writes no encoding but UTF-8."""
        proposed = "".join(choice["text"] for edit in self._edits for choice in edit["choices"])
        characters = [*map(chr, range(0x20, 0x10000)), *proposed]
        return {each: self._encoded(each) for each in characters if each.encode(self._document.codec, "ignore")}

    def _encoded(self, text: str) -> str:
        return b64encode(text.encode(self._document.codec, errors="replace")).decode()


@lru_cache(maxsize=64)
def _described(spell: Spelling) -> str:
    """Return a format's way of writing text, as JSON that the page can follow."""
    escapes = {each: spell(each) for each in map(chr, range(0x7F)) if spell(each) != each}
    letter_case = {"\\u4e2d": "lower", "\\u4E2D": "upper"}.get(spell("中"))
    return json.dumps({"escapes": escapes, "unicode": letter_case})


def keep_earlier_page(path: Path, document: Document) -> None:
    """Rename the review page of an earlier run in place, since it holds the only copy of the original."""
    earlier = path.read_bytes() if path.is_file() else b""
    if not re.search(rb'"parts": ?\[', earlier) or re.search(rb'"inPlace": ?false', earlier):
        return
    if not all(b'"%s"' % b64encode(part.content()) in earlier for part in document.parts):
        kept = path.resolve().rename(old_name(path.resolve()))
        log.warning(
            "The earlier page holds the document as it was before, with your review of it, and is now %s.", kept
        )


def require_reviewable(document: Document) -> None:
    size = sum(part.size() for part in document.parts)
    if size > MAX_REVIEWED_BYTES:
        raise TongyinError(
            f"A review page holds the whole document, and its limit is {MAX_REVIEWED_BYTES / 1e6:.0f} MB; "
            f"this one has {size / 1e6:,.0f} MB. Split it, or leave out --review."
        )


def saved_name(path: StrPath, out: StrPath | None, document: Document) -> str:
    """Return the name that the page offers for the reviewed file."""
    if out is not None and out != STANDARD_STREAM:
        name = Path(out).name
    elif path != STANDARD_STREAM:
        name = f"corrected-{Path(path).name}"
    else:
        name = "corrected" + SUFFIXES.get(document.format, (".txt",))[0]
    return re.sub(r"(?i)\.(?:bz2|xz)$", "", name)  # A browser can compress with gzip only.


def _term_to_keep(before: str, edit: Edit, after: str) -> str:
    """Return the words that the edit would have made, as they were written. A lone character would shield too much."""
    left = next(_HAN_BEFORE.finditer("".join(before.split())))[0]
    right = next(_HAN_AFTER.finditer("".join(after.split())))[0]
    original = " ".join(edit.original.split())
    end = len(left) + len(edit.replacement)
    word_ends = [0, *accumulate(length for length, _ in segment(left + edit.replacement + right, "cmn"))]
    back = len(left) - max(bound for bound in word_ends if bound <= len(left))
    forth = min((bound for bound in word_ends if bound >= end), default=end) - end
    # A term shields from an insertion only within it, and from a rule only if it is longer than the rule's.
    if not original or isinstance(edit, Forced) or back + len(original) + forth < 2:
        back = max(back, 1)
        forth = max(forth, 1)
        if not (left or right) or not re.fullmatch(f"[{HAN} ]*", original):  # Beside other letters, spaces count.
            return next(_WORD_BEFORE.finditer(before))[0] + original + next(_WORD_AFTER.finditer(after))[0]
    return left[max(len(left) - back, 0) :] + original + right[:forth]
