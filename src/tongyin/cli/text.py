"""The commands that need no training: `correct`, `lookup`, `noise` and `confusions`."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.options import read_arguments
from tongyin.cli.printing import on_one_line, print_json_line, print_prediction
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError

log = logging.getLogger(__name__)

Document = Annotated[
    str | None,
    Option("--input", metavar="FILE", help="Text, Markdown, subtitles, a transcript or a table; - is standard input."),
]
Out = Annotated[
    str | None,
    Option(metavar="FILE", help="Write the document back with only its prose changed; - is standard output."),
]
Review = Annotated[str | None, Option(metavar="FILE.html", help="Write a page on which to accept or reject each edit.")]
Rules = Annotated[str | None, Option(metavar="FILE", help="Replacements always to make, one a line: wrong,right.")]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="The document's format, if its name does not tell: text, markdown, srt, ass, csv..."),
]
Source = Annotated[
    str | None,
    Option(metavar="typed|speech", help="Where the errors come from. Default: speech in a recogniser's format."),
]
KeepLength = Annotated[bool, Option("--keep-length", help="Never insert or delete, so each character keeps its place.")]


def correct(
    text: Annotated[list[str] | None, Argument(help="The texts.")] = None,
    file: Document = None,
    out: Out = None,
    review: Review = None,
    format: Format = None,
    model: Annotated[str, Option("--model", metavar="MODEL", help="A pretrained BERT or a corrector.")] = DEFAULT_BASE,
    language: options.Language = None,
    source: Source = None,
    keep: Annotated[str | None, Option(metavar="FILE", help="Terms never to touch, one a line.")] = None,
    rules: Rules = None,
    hotwords: options.Hotwords = None,
    threshold: options.Threshold = None,
    keep_length: KeepLength = False,
    script: Annotated[str | None, Option(metavar="simplified|traditional", help="One script throughout.")] = None,
    tidy: Annotated[bool, Option("--tidy", help="Also take out stutters and fillers.")] = False,
    backend: options.Backend = None,
    as_json: options.JsonLines = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Fix wrong, missing and extra characters, in texts or in a whole document. It needs no training."""
    settings: dict[str, Any] = {
        "model": model,
        "language": language,
        "source": source,
        "keep": keep,
        "rules": rules,
        "hotwords": hotwords,
        "threshold": threshold,
        "keep_length": keep_length,
        "script": script,
        "tidy": tidy,
        "backend": backend,
        "encoding": encoding,
    }
    show = partial(print_prediction, as_json=as_json)
    is_written = out is not None or review is not None
    if (is_written or format is not None) and (text or file is None):
        raise TongyinError(
            "--out, --review and --format need a document: give --input FILE, or --input - for a pipe, and no texts."
        )
    if bool(text) == (file is not None):
        raise TongyinError("Give either texts or --input FILE.")
    if as_json and "-" in (out, review):
        raise TongyinError("--json prints on standard output, so the document cannot go there too. Name a file.")
    if file is None:
        settings["source"] = "typed" if source is None else source
        for correction in tongyin.correct(text or [], **settings):
            show(correction)
        return

    from tongyin.documents.correcting import correct_file, correct_lines

    settings |= {"format": format, "columns": columns}
    with _tidy_termination():
        if not is_written:
            correct_lines(file, show, **settings)
            return
        done = correct_file(file, out, review=review, on_correction=show if as_json else None, **settings)
    edits = "1 edit" if done.edits == 1 else f"{done.edits:,} edits"
    left_out = f"; {done.left_out:,} left out" if done.left_out else ""
    log.info("%s in %s characters of %s%s.", edits, f"{done.characters:,}", done.format, left_out)
    if review not in (None, "-"):
        log.info("Open %s in a browser to review them.", review)


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Have a terminated run remove its half-written file, as one stopped by Ctrl-C does."""
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


if TYPE_CHECKING:
    from tongyin.names.entries import Lookup, Match


def lookup(
    hotwords: Annotated[str, Option(metavar="FILE", help="The list: one term a line, a table, or a saved index.")],
    text: Annotated[list[str] | None, Argument(help="Names, or short requests with a name in them.")] = None,
    file: options.Input = None,
    label: Annotated[str | None, Option(metavar="NAME", help="Only the entries that may fill this slot.")] = None,
    top: Annotated[int, Option(metavar="N", help="How many candidates to show.")] = 5,
    threshold: Annotated[float, Option(metavar="X", help="The least score of a match.")] = 0.5,
    language: options.Language = None,
    save: Annotated[
        str | None, Option(metavar="FILE", help="Save the index as .safetensors, which opens fast.")
    ] = None,
    as_json: options.JsonLines = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Find the listed name that each text stands for, if any."""
    from tongyin.names.index import Hotwords

    examples = [] if save and not text and file is None else read_arguments(text, file, encoding, columns)
    listed = Hotwords(hotwords, language=language, encoding=encoding)
    if save:
        listed.save(save)
    for each in text or (example.text for example in examples):
        _print(listed.lookup(each, label=label, top=top, threshold=threshold), as_json)


def _print(found: "Lookup", as_json: bool) -> None:
    """Print the text, the match or a dash, and the other candidates."""
    if as_json:
        print_json_line(found.to_dict())
        return
    cells = [found.text, _shown(found.match) if found.match else "-"]
    others = found.candidates[1:] if found.match else found.candidates
    if others:
        cells.append(", ".join(map(_shown, others)))
    print(*map(on_one_line, cells), sep="\t")


def _shown(match: "Match") -> str:
    key = f" [{match.id}]" if match.id else ""
    return f"{match.name}{key} {match.score:.3f}"


def noise(
    file: Annotated[str, Argument(help="A table, a log, an annotation tool's export, CoNLL or plain text.")],
    out: options.OutFile,
    rate: Annotated[float, Option(metavar="X", help="The share of characters to get wrong.")] = 0.2,
    errors: options.Errors = "homophone",
    confusions: options.Confusions = None,
    language: options.Language = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Copy a file with wrong characters put in."""
    tongyin.noise(
        file,
        out,
        rate=rate,
        errors=errors,
        confusions=confusions,
        language=language or "cmn",
        seed=seed,
        encoding=encoding,
        columns=columns,
    )


def confusions(
    pairs: Annotated[list[str], Argument(help="Tables of source (as recognised) and target (as meant), or logs.")],
    out: options.OutFile,
    min_count: Annotated[int, Option(metavar="N", help="Leave out errors seen less often than this.")] = 1,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """List the errors that your recogniser makes."""
    tongyin.confusions(pairs, out, min_count=min_count, encoding=encoding, columns=columns)
