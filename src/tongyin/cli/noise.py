"""The commands `noise` and `confusions`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options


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
        file, out, rate=rate, errors=errors, confusions=confusions, language=language or "cmn", seed=seed,
        encoding=encoding, columns=columns,
    )  # fmt: skip


def confusions(
    pairs: Annotated[list[str], Argument(help="Tables of source (as recognised) and target (as meant), or logs.")],
    out: options.OutFile,
    min_count: Annotated[int, Option(metavar="N", help="Leave out errors seen less often than this.")] = 1,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """List the errors that your recogniser makes."""
    tongyin.confusions(pairs, out, min_count=min_count, encoding=encoding, columns=columns)
