"""`correct_file`: a document in, the same document out, with its prose corrected."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain
from os import PathLike, fspath
from pathlib import Path
from typing import BinaryIO

from tongyin.corrector.rules import RuleSource, read_rules
from tongyin.defaults import DEFAULT_BASE
from tongyin.documents.proposals import Proposer
from tongyin.documents.review import REVIEW_PAGE, Review, keep_earlier_page, require_reviewable, saved_name
from tongyin.errors import TongyinError
from tongyin.inference.loading import TermSource, open_corrector
from tongyin.io.documents.opening import STANDARD_STREAM, open_document, open_output
from tongyin.io.documents.prose import Document, Part, Splice
from tongyin.io.files import PROSE_FORMATS, StrPath, checked_path
from tongyin.io.outputs import FileKind, Original, Output, is_users_text
from tongyin.names.files import read_terms
from tongyin.names.index import HotwordSource
from tongyin.progress import progress
from tongyin.tasks.correct import Correction


@dataclass
class DocumentPass:
    proposer: Proposer
    review: Review | None
    on_correction: Callable[[Correction], None] | None
    edits: int = 0

    def write(self, document: Document, file: BinaryIO | None) -> None:
        if file:
            document.write(file, self._splices)
        else:
            deque(chain.from_iterable(map(self._splices, document.parts)), maxlen=0)

    def _splices(self, part: Part) -> Iterator[Splice]:
        """In the order of the file, and as soon as no earlier one can follow."""
        waiting: set[Splice] = set()
        for stretch, proposals in self.proposer.propose(part.prose()):
            if not stretch.pieces[0].revisits:
                yield from sorted(waiting)
                waiting.clear()
            for proposal in proposals:
                waiting.update(proposal.splices)
            if self.review:
                self.review.add(part, stretch, [proposal.edit for proposal in proposals])
            if self.on_correction:
                self.on_correction(stretch.correction([proposal.edit for proposal in proposals]))
            self.edits += len(proposals)
        yield from sorted(waiting)


@dataclass(frozen=True)
class CorrectedFile:
    """`characters` counts the prose that was read. `left_out` counts edits that the file could not take."""

    format: str
    characters: int
    edits: int
    left_out: int


def correct_file(
    path: StrPath,
    out: StrPath | None = None,
    *,
    review: StrPath | None = None,
    rules: RuleSource | None = None,
    format: str | None = None,
    columns: str | None = None,
    model: StrPath = DEFAULT_BASE,
    language: str | None = None,
    source: str = "typed",
    keep: TermSource = None,
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    keep_length: bool = False,
    script: str | None = None,
    tidy: bool = False,
    backend: str | None = None,
    encoding: str = "utf-8",
    on_correction: Callable[[Correction], None] | None = None,
) -> CorrectedFile:
    """Write the document at `path` to `out`, with its prose corrected and all else as it was. `out` may be `path`.

    `review` names a page to write, on which a person accepts or rejects each edit. `rules` are forced replacements: a
    file, or a dict from what is written to what should stand there. `on_correction` is called with each stretch of
    prose. `-` is standard input or output, and the other options are those of `correct`.
    """
    lists = [each for each in (rules, keep, hotwords) if isinstance(each, str | PathLike)]
    target, page_target = _outputs(path, out, review, lists)
    kept = read_terms(keep, encoding)
    forced = read_rules(rules, encoding, keep_length)
    with open_document(path, format, encoding, columns, out) as document, ExitStack() as outputs:
        # Parsing is quick, so a fault near the end is found before the model has spent its time on the rest.
        total = sum(len(prose.text) for part in document.parts for prose in part.prose())
        if review is not None:
            require_reviewable(document)
        # The page is put in place first, since it may be about to hold the only copy of the original.
        file = outputs.enter_context(open_output(target)) if target else None
        page = page_target and outputs.enter_context(
            open_output(page_target, partial(keep_earlier_page, page_target.path, document))
        )
        _, corrector = open_corrector(
            model, language=language, source=source, keep=kept, rules=forced, hotwords=hotwords, threshold=threshold,
            encoding=encoding, keep_length=keep_length, script=script, tidy=tidy, backend=backend,
        )  # fmt: skip
        with progress("Correcting") as update:
            is_one_text = document.format in PROSE_FORMATS
            proposer = Proposer(
                corrector, document.codec, is_one_text, lambda done: update(min(done / max(total, 1), 1), "")
            )
            reviewed = Review(document, saved_name(path, out, document), proposer, kept) if page else None
            run = DocumentPass(proposer, reviewed, on_correction)
            run.write(document, file)
        if page and reviewed:
            page.write(reviewed.page(in_place=bool(target and target.is_in_place)))
    return CorrectedFile(str(document.format), total, run.edits, proposer.left_out)


def _outputs(
    path: StrPath, out: StrPath | None, review: StrPath | None, lists: list[StrPath]
) -> tuple[Output | None, Output | None]:
    if out is None and review is None:
        raise TongyinError("Name the file to write with --out, or a page with --review.")
    if out is not None and review is not None and checked_path(out).resolve() == checked_path(review).resolve():
        raise TongyinError(f"--out and --review both name {out}. Give the page a name of its own.")
    original = Original(path)

    def checked(name: StrPath | None, kind: FileKind, *inputs: StrPath) -> Output | None:
        if name is not None and fspath(name) == STANDARD_STREAM:
            return Output(Path(name), original=original)
        return None if name is None else Output.checked(name, kind, *inputs, original=original)

    return checked(out, FileKind("document", is_users_text), *lists), checked(review, REVIEW_PAGE, path, *lists)
