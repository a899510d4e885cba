"""The review page: one HTML file that holds the document, and the bytes that each choice would change in it."""

import hashlib
import json
import logging
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from tongyin.corrector.rules import Forced
from tongyin.documents.proposals import Proposal, Proposer, Stretch
from tongyin.errors import TongyinError
from tongyin.io.documents.opening import STANDARD_STREAM
from tongyin.io.documents.prose import Document, Part, Splice
from tongyin.io.files import SUFFIXES, StrPath
from tongyin.io.outputs import old_name, page_kind
from tongyin.names.files import term_line
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN, segment

log = logging.getLogger(__name__)

REVIEW_PAGE = page_kind("review page", "Review · tongyin")
MAX_REVIEWED_BYTES = 20_000_000
CONTEXT_CHARACTERS = 18
MOST_ALTERNATIVES = 3

_HAN_BEFORE, _HAN_AFTER = re.compile(f"[{HAN}]*$"), re.compile(f"[{HAN}]*")


@dataclass
class Review:
    document: Document
    name: str  # of the file that the page saves
    proposer: Proposer
    keep: Sequence[str]
    _edits: list[dict[str, Any]] = field(default_factory=list, init=False)

    def add(self, part: Part, stretch: Stretch, proposal: Proposal) -> None:
        edit, text = proposal.edit, stretch.text
        choices = [(edit.replacement, edit.score, proposal.splices)]
        for other, score in sorted(edit.alternatives.items(), key=lambda item: -item[1])[:MOST_ALTERNATIVES]:
            splices = stretch.splices(edit.start, edit.end, other)
            if splices and not self.proposer.obstacle(stretch, replace(edit, replacement=other), splices):
                choices.append((other, score, splices))
        start, end = max(edit.start - CONTEXT_CHARACTERS, 0), edit.end + CONTEXT_CHARACTERS
        before, after = text[start : edit.start], text[edit.end : end]
        self._edits.append(
            {
                "part": self.document.parts.index(part),
                "where": stretch.piece_at(edit.start).where,
                "before": "…" * (start > 0) + before,
                "original": edit.original,
                "after": after + "…" * (end < len(text)),
                "rule": isinstance(edit, Forced),
                "term": (term := _term_to_keep(before, edit, after)),
                "termLine": self._encoded(f"{term_line(term)}\n"),
                "choices": [{"text": new, "score": round(score, 4), "splices": own} for new, score, own in choices],
            }
        )

    def page(self, in_place: bool) -> bytes:
        # UTF-16 and UTF-32 need their byte-order mark. The list is in the document's encoding, as --keep reads it.
        mark = "\ufeff" * self.document.codec.startswith(("utf-16", "utf-32"))
        content = {
            "name": self.name,
            "inPlace": in_place,
            "zipped": self.document.zipped,
            "parts": [{"name": part.name, "data": b64encode(part.content()).decode()} for part in self.document.parts],
            "kept": self._encoded(mark + "".join(f"{term_line(term)}\n" for term in self.keep)),
            "edits": [edit for at in range(len(self.document.parts)) for edit in self._in_bytes(at)],
        }
        content["key"] = hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
        folder = files(__package__)
        pieces = {name: (folder / f"review.{name}").read_text(encoding="utf-8") for name in ("css", "js")}
        pieces["content"] = json.dumps(content, ensure_ascii=False).replace("<", "\\u003c")
        page = (folder / "review.html").read_text(encoding="utf-8")
        return re.sub(r"\{\{ (\w+) \}\}", lambda slot: pieces[slot[1]], page).encode(errors="replace")

    def _in_bytes(self, index: int) -> list[dict[str, Any]]:
        """A browser writes no encoding but UTF-8, so it is given bytes."""
        edits = [edit for edit in self._edits if edit["part"] == index]
        splices = [splice for edit in edits for choice in edit["choices"] for splice in choice["splices"]]
        offsets = self.document.parts[index].byte_offsets({at for splice in splices for at in splice[:2]})

        def converted(splice: Splice) -> list[Any]:
            return [offsets[splice.start], offsets[splice.end], splice.rank, self._encoded(splice.text)]

        return [
            edit | {"choices": [own | {"splices": list(map(converted, own["splices"]))} for own in edit["choices"]]}
            for edit in edits
        ]

    def _encoded(self, text: str) -> str:
        return b64encode(text.encode(self.document.codec, errors="replace")).decode()


def keep_earlier_page(path: Path, document: Document) -> None:
    """After a run in place, its page holds the only copy of the original. So a later page does not replace it."""
    earlier = path.read_bytes() if path.is_file() else b""
    if b'"parts": [' not in earlier or b'"inPlace": false' in earlier:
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
    return left[max(len(left) - back, 0) :] + original + right[:forth]
