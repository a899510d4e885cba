"""The command `corpus`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_sources


def corpus(
    source: Annotated[list[str], Argument(help="Files, folders, or hkcancor, cantomap, ctcpc or common_voice.")],
    out: options.OutFile,
    language: Annotated[str | None, Option(metavar="cmn|yue", help="Skip transcripts without this language.")] = None,
    script: Annotated[str | None, Option(metavar="simplified|traditional", help="Default: as written.")] = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Clean Wikipedia dumps, CHAT transcripts and other text into one file."""
    print_sources(tongyin.build_corpus(source, out, language=language, script=script, seed=seed, encoding=encoding))
