"""`correct_file`: a document in, and the same document out with its prose corrected."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, BinaryIO

from tongyin.corrector.rules import RuleSource, read_rules
from tongyin.defaults import DEFAULT_BASE
from tongyin.documents.printing import printed_corrections
from tongyin.documents.proposals import Proposer
from tongyin.documents.review import REVIEW_PAGE, Review, keep_earlier_page, require_reviewable, saved_name
from tongyin.documents.stretches import splices_of
from tongyin.errors import TongyinError
from tongyin.inference.loading import TermSource, open_corrector
from tongyin.io.documents.opening import STANDARD_STREAM, open_document, open_for_printing, open_output
from tongyin.io.documents.prose import Document, Part, Splice
from tongyin.io.files import StrPath, checked_path
from tongyin.io.outputs import FileKind, Original, Output, is_users_text
from tongyin.names.files import read_terms
from tongyin.names.index import HotwordSource
from tongyin.progress import progress
from tongyin.tasks.correct import Correction

log = logging.getLogger(__name__)

DOCUMENT = FileKind("document", is_users_text)


@dataclass(frozen=True)
class CorrectedFile:
    """The result of correcting a file.

    `characters` counts the prose that was read. `left_out` counts edits that the file could not take.
    """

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
    source: str | None = None,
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
    file, or a dict from what is written to what should stand there. Unless it is given, `source` is speech for a
    recogniser's format and typed for any other. `on_correction` is called with each stretch of prose. `-` is standard
    input or output, and the other options are those of `correct`.
    """
    lists = [each for each in (rules, keep, hotwords) if isinstance(each, str | PathLike)]
    _require_own_names(out, review)
    original = Original(path)
    target = _output(out, DOCUMENT, original, *lists)
    page_target = _output(review, REVIEW_PAGE, original, path, *lists)
    kept = read_terms(keep, encoding)
    forced = read_rules(rules, encoding, keep_length)
    with open_document(path, format, encoding, columns, out) as document, ExitStack() as outputs:
        if review is not None:
            require_reviewable(document)
        # The page is put in place first, since it may be about to hold the only copy of the original.
        file = outputs.enter_context(open_output(target)) if target else None
        page_file = None
        if page_target:
            keep_earlier = partial(keep_earlier_page, page_target.path, document)
            page_file = outputs.enter_context(open_output(page_target, keep_earlier))
        proposer = _proposer(
            document,
            model=model,
            language=language,
            source=source,
            keep=kept,
            rules=forced,
            hotwords=hotwords,
            threshold=threshold,
            encoding=encoding,
            keep_length=keep_length,
            script=script,
            tidy=tidy,
            backend=backend,
        )
        page = Review(proposer, saved_name(path, out, document), kept) if page_file else None
        _write(proposer, file, page, on_correction)
        if page_file and page:
            page_file.write(page.html(in_place=bool(target and target.is_in_place)))
    return CorrectedFile(str(document.format), document.characters, proposer.edits, proposer.left_out)


def correct_lines(
    path: StrPath, show: Callable[[Correction], None], *, format: str | None, columns: str | None, **options: Any
) -> None:
    """Show each line or row of a document with the edits that `correct_file` would write. It takes the same options."""
    with open_for_printing(path, format, options["encoding"], columns) as document:
        for correction in printed_corrections(_proposer(document, **options)):
            show(correction)


def _proposer(document: Document, *, model: StrPath, source: str | None, **options: Any) -> Proposer:
    if source is None and document.is_speech:
        log.info("The file is a recogniser's, so it is read as speech. If it was typed, add --source typed.")
        source = "speech"
    _, corrector = open_corrector(model, source="typed" if source is None else source, **options)
    return Proposer(corrector, document)


def _write(
    proposer: Proposer, file: BinaryIO | None, page: Review | None, on_correction: Callable[[Correction], None] | None
) -> None:
    def splices(part: Part) -> Iterator[Splice]:
        """Yield the splices in the order of the file, as soon as no earlier one can follow."""
        waiting: set[Splice] = set()
        for stretch, proposals in proposer.propose(part):
            if not stretch.pieces[0].revisits:
                yield from sorted(waiting)
                waiting.clear()
            for proposal in proposals:
                waiting.update(splices_of(proposal.changes))
            if page:
                page.add(part, stretch, proposals)
            if on_correction:
                on_correction(stretch.correction(proposal.edit for proposal in proposals))
        yield from sorted(waiting)

    with progress("Correcting") as update:
        proposer.on_progress = lambda share: update(share, "")
        if file:
            proposer.document.write(file, splices)
        else:
            for part in proposer.document.parts:
                deque(splices(part), maxlen=0)


def _require_own_names(out: StrPath | None, review: StrPath | None) -> None:
    if out is None and review is None:
        raise TongyinError("Name the file to write with --out, or a page with --review.")
    if out is not None and review is not None and checked_path(out).resolve() == checked_path(review).resolve():
        raise TongyinError(f"--out and --review both name {out}. Give the page a name of its own.")


def _output(name: StrPath | None, kind: FileKind, original: Original, *inputs: StrPath) -> Output | None:
    if name is None:
        return None
    if fspath(name) == STANDARD_STREAM:
        return Output(Path(name), original=original)
    return Output.checked(name, kind, *inputs, original=original)
