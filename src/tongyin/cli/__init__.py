"""The `tongyin` command: arguments in, results out."""

import io
import logging
import sys
from collections.abc import Sequence

from tongyin.cli.commands import app
from tongyin.errors import TongyinError
from tongyin.training.launch import is_first_process


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tongyin.progress import console

        console().print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows would get a code page, which may lack Chinese
        sys.stdout.reconfigure(encoding="utf-8")
    log, handler = logging.getLogger("tongyin"), _ConsoleHandler()
    log.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    log.addHandler(handler)
    try:
        app(_repeat_text_option(sys.argv[1:] if arguments is None else arguments), prog_name="tongyin")
    except TongyinError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
    finally:
        log.removeHandler(handler)


def _repeat_text_option(arguments: Sequence[str]) -> list[str]:
    """`--text a b` as `--text a --text b`, since Typer gives an option one value and a shell pattern gives many."""
    spread: list[str] = []
    for argument in arguments:
        # With no DATA yet, a bare word is DATA.
        has_data = len(spread) > 1 and spread[0] == "train" and not spread[1].startswith("-")
        is_another = has_data and spread[-2] == "--text" and not argument.startswith("-")
        spread += ["--text", argument] if is_another else [argument]
    return spread
