"""The review page: one HTML file that holds the document, and the bytes that each choice would change in it."""

import hashlib
import json
import logging
import re
import string
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

from tongyin.corrector.edits import Conversion
from tongyin.corrector.rules import Forced
from tongyin.documents.proposals import Proposer, Stretch
from tongyin.errors import TongyinError
from tongyin.io.documents.opening import STANDARD_STREAM
from tongyin.io.documents.prose import Document, Part, Place, Prose, Run, Spelling, Splice
from tongyin.io.files import SUFFIXES, StrPath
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
_WIDTHS = string.digits + string.ascii_lowercase  # one character for a number of bytes

_WORD_BEFORE, _WORD_AFTER = re.compile(r"(?:(?:[A-Za-z\d]+|\S) ?)?\Z"), re.compile(r"(?: ?(?:[A-Za-z\d]+|\S))?")
_HAN_BEFORE, _HAN_AFTER = re.compile(f"[{HAN}]*$"), re.compile(f"[{HAN}]*")


@dataclass
class Review:
    """Splices are gathered at offsets in characters, and given to the page in bytes."""

    document: Document
    name: str  # of the file that the page saves
    proposer: Proposer
    keep: Sequence[str]
    _lines: dict[Prose, tuple[int, int]] = field(default_factory=dict, init=False)  # its number, and its part's
    _edits: list[dict[str, Any]] = field(default_factory=list, init=False)
    _spellings: dict[str, int] = field(default_factory=dict, init=False)  # each as JSON, with its number

    def add(self, part: Part, stretch: Stretch, edits: Sequence[Edit]) -> None:
        for piece in stretch.pieces:
            self._lines[piece] = len(self._lines), self.document.parts.index(part)
        for edit in edits:
            choices = {edit.replacement: edit.score}
            for other, score in sorted(edit.alternatives.items(), key=lambda item: -item[1])[:MOST_ALTERNATIVES]:
                splices = stretch.splices(edit.start, edit.end, other)
                if splices and not self.proposer.obstacle(stretch, replace(edit, replacement=other), splices):
                    choices.setdefault(other, score)
            before = stretch.text[max(edit.start - CONTEXT_CHARACTERS, 0) : edit.start]
            term = _term_to_keep(before, edit, stretch.text[edit.end : edit.end + CONTEXT_CHARACTERS])
            self._edits.append(
                {
                    "original": edit.original,
                    "reason": _REASONS.get(type(edit), ""),
                    "termLine": self._encoded(f"{term_line(term)}\n"),
                    "choices": [
                        {"text": new, "score": round(score, 4), "lines": stretch.by_piece(edit.start, edit.end, new)}
                        for new, score in choices.items()
                    ],
                }
            )

    def page(self, in_place: bool) -> bytes:
        # UTF-16 and UTF-32 need their byte-order mark. The list is in the document's encoding, as --keep reads it.
        codec, offsets = self.document.codec, self._byte_offsets()
        mark = "\ufeff" * codec.startswith(("utf-16", "utf-32"))
        content = {
            "name": self.name,
            "inPlace": in_place,
            "zipped": self.document.zipped,
            "parts": [{"name": part.name, "data": b64encode(part.content()).decode()} for part in self.document.parts],
            "kept": self._encoded(mark + "".join(f"{term_line(term)}\n" for term in self.keep)),
            "lines": [self._line(piece, part, offsets[part]) for piece, (_, part) in self._lines.items()],
            "edits": [
                edit | {"choices": [self._choice(each, offsets) for each in edit["choices"]]} for edit in self._edits
            ],
            "spellings": list(map(json.loads, self._spellings)),
            "encoding": {"name": codec, "table": None if codec == "utf-8" else self._byte_table()},
            "formula": f"^(?:{FORMULA.pattern})",
        }
        content["key"] = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
        pieces = {path.name: path.read_text(encoding="utf-8") for path in PAGE_FOLDER.iterdir()}
        pieces["content"] = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        return re.sub(r"\{\{ (\S+) \}\}", lambda slot: pieces[slot[1]], pieces["index.html"]).encode(errors="replace")

    def _byte_offsets(self) -> list[dict[int, int]]:
        """For each part, of every offset that the page needs."""
        wanted: list[set[int]] = [set() for _ in self.document.parts]
        edited = (each for edit in self._edits for choice in edit["choices"] for each in choice["lines"].items())
        for piece, splices in [*((piece, own) for piece, (_, own) in edited), *((p, _around(p)) for p in self._lines)]:
            wanted[self._lines[piece][1]].update(at for splice in splices for at in splice[:2])
        for piece, (_, part) in self._lines.items():
            wanted[part].update(place.start for run in piece.runs for place in run.places)
        return [part.byte_offsets(own) for part, own in zip(self.document.parts, wanted, strict=True)]

    def _choice(self, choice: dict[str, Any], offsets: list[dict[int, int]]) -> dict[str, Any]:
        lines = {}
        for piece, (text, splices) in choice["lines"].items():
            number, part = self._lines[piece]
            lines[number] = {"change": _change(piece.text, text), "splices": self._in_bytes(splices, offsets[part])}
        return choice | {"lines": lines}

    def _line(self, piece: Prose, part: int, offsets: dict[int, int]) -> dict[str, Any]:
        """With all that the page needs to write a text that is typed in its place."""
        codec = self.document.codec

        def copy(run: Run, place: Place) -> list[Any]:
            written = run.text if place.width == 1 else ["\\" * place.width] * len(run.text)  # an escape is in ASCII
            widths = "".join(_WIDTHS[len(each.encode(codec))] for each in written)
            return [
                offsets[place.start],
                self._spellings.setdefault(_described(place.spell), len(self._spellings)),
                widths,
            ]

        runs = [[len(run.text), *(copy(run, place) for place in run.places)] for run in piece.runs]
        line: dict[str, Any] = {"part": part, "where": piece.where, "text": piece.text, "runs": runs}
        line |= {"keepsLength": True} if piece.keeps_length else {}
        line |= {"needsText": True} if piece.needs_text else {}
        if enclose := piece.enclose:
            separators = "".join(mark for mark in _IN_NO_BARE_CELL if enclose("", mark))
            quotes, apostrophe = (self._in_bytes(enclose(*asked), offsets) for asked in (("", '"'), ("=", "")))
            line["cell"] = {"separators": separators, "quotes": quotes, "apostrophe": apostrophe}
        return line

    def _in_bytes(self, splices: Iterable[Splice], offsets: dict[int, int]) -> list[list[Any]]:
        return [[offsets[start], offsets[end], rank, self._encoded(text)] for start, end, rank, text in splices]

    def _byte_table(self) -> dict[str, str]:
        characters = (chr(point) for point in range(0x20, 0x10000))
        return {each: self._encoded(each) for each in characters if each.encode(self.document.codec, "ignore")}

    def _encoded(self, text: str) -> str:
        return b64encode(text.encode(self.document.codec, errors="replace")).decode()


def _around(piece: Prose) -> list[Splice]:
    """All that a cell could ever need around it."""
    return piece.enclose("=", '"') if piece.enclose else []


def _change(old: str, new: str) -> tuple[int, int, str]:
    """The one stretch in which the two differ."""
    start = Prefix.similarity(old, new)
    shared = Postfix.similarity(old[start:], new[start:])
    return start, len(old) - shared, new[start : len(new) - shared]


@lru_cache(maxsize=64)
def _described(spell: Spelling) -> str:
    """A format's way of writing text, as JSON that the page can follow."""
    escapes = {each: spell(each) for each in map(chr, range(0x20, 0x7F)) if spell(each) != each}
    return json.dumps({"escapes": escapes, "unicode": {"\\u4e2d": "lower", "\\u4E2D": "upper"}.get(spell("中"))})


def keep_earlier_page(path: Path, document: Document) -> None:
    """After a run in place, its page holds the only copy of the original. So a later page does not replace it."""
    earlier = path.read_bytes() if path.is_file() else b""
    if not re.search(rb'"parts": ?\[', earlier) or re.search(rb'"inPlace": ?false', earlier):
        return
    if not all(b'"%s"' % b64encode(part.content()) in earlier for part in document.parts):
        kept = path.resolve().rename(old_name(path.resolve()))
        log.warning("The earlier page holds the document as it was before, and is now %s.", kept)


def require_reviewable(document: Document) -> None:
    if (size := sum(part.size() for part in document.parts)) > MAX_REVIEWED_BYTES:
        raise TongyinError(
            f"A review page holds the whole document, and its limit is {MAX_REVIEWED_BYTES / 1e6:.0f} MB; "
            f"this one has {size / 1e6:,.0f} MB. Split it, or leave out --review."
        )


def saved_name(path: StrPath, out: StrPath | None, document: Document) -> str:
    """The name that the page offers for the reviewed file. A browser can compress with gzip only."""
    suffix = SUFFIXES.get(document.format, (".txt",))[0]
    given = [Path(name).name for name in (out, path) if name not in (None, STANDARD_STREAM)]
    name = re.sub(r"(?i)\.(?:bz2|xz)$", "", given[0]) if given else f"corrected{suffix}"
    return f"corrected-{name}" if given and out in (None, STANDARD_STREAM) else name


def _term_to_keep(before: str, edit: Edit, after: str) -> str:
    """The words that the edit would have made, as they were written. A lone character would shield too much."""
    left = next(_HAN_BEFORE.finditer("".join(before.split())))[0]
    right = next(_HAN_AFTER.finditer("".join(after.split())))[0]
    original = " ".join(edit.original.split())
    corrected, end = left + edit.replacement + right, len(left) + len(edit.replacement)
    bounds = [0]
    for length, _ in segment(corrected, "cmn"):
        bounds.append(bounds[-1] + length)
    back = len(left) - max(bound for bound in bounds if bound <= len(left))
    forth = min((bound for bound in bounds if bound >= end), default=end) - end
    # A term shields from an insertion only within it, and from a rule only if it is longer than the rule's.
    if not original or isinstance(edit, Forced) or back + len(original) + forth < 2:
        back, forth = max(back, 1), max(forth, 1)
        if not (left or right) or not re.fullmatch(f"[{HAN} ]*", original):  # beside other letters, spaces count
            return next(_WORD_BEFORE.finditer(before))[0] + original + next(_WORD_AFTER.finditer(after))[0]
    return left[max(len(left) - back, 0) :] + original + right[:forth]
