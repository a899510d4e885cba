"""The `tongyin` command: arguments in, results out."""

import io
import logging
import sys
from collections.abc import Sequence

from tongyin.cli.commands import app
from tongyin.errors import TongyinError
from tongyin.training.engine.launch import is_first_process


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tongyin.progress import console

        console().print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would get a code page, which may lack Chinese. Line by line, a closed pipe is met within
        # the command, where Typer ends it quietly.
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    log, handler = logging.getLogger("tongyin"), _ConsoleHandler()
    log.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    log.addHandler(handler)
    try:
        app(_repeat_text_option(sys.argv[1:] if arguments is None else arguments), prog_name="tongyin")
    except TongyinError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {_described(error)}")
    except MemoryError:
        sys.exit("Error: out of memory. Close other programs, or split the input.")
    finally:
        log.removeHandler(handler)


def _described(error: OSError) -> str:
    cause = (error.strerror or str(error)).rstrip(".")
    advice = " Free some space and run the command again." if "No space left" in cause else ""
    return (f"{error.filename}: " if error.filename else "") + f"{cause}.{advice}"


def _repeat_text_option(arguments: Sequence[str]) -> list[str]:
    """`--text a b` as `--text a --text b`, since Typer gives an option one value and a shell pattern gives many."""
    spread: list[str] = []
    for argument in arguments:
        # With no DATA yet, a bare word is DATA.
        has_data = len(spread) > 1 and spread[0] == "train" and not spread[1].startswith("-")
        is_another = has_data and spread[-2] == "--text" and not argument.startswith("-")
        spread += ["--text", argument] if is_another else [argument]
    return spread
