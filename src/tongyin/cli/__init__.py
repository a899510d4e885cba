"""The `tongyin` command: arguments in, results out."""

import io
import logging
import sys
from collections.abc import Sequence

from typer.main import get_command

from tongyin.cli.commands import app
from tongyin.errors import TongyinError
from tongyin.training.engine.launch import exit_on_termination, is_first_process


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tongyin.progress import console

        console().print(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would get a code page, which may lack Chinese. Line by line, a closed pipe is met within
        # the command, where Typer ends it quietly.
        sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)
    log = logging.getLogger("tongyin")
    handler = _ConsoleHandler()
    log.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    log.addHandler(handler)
    exit_on_termination()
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
    """Rewrite `--text a b` as `--text a --text b`. Typer gives an option one value, and a shell pattern gives many.

    If DATA stands nowhere else, it is the last of those values.
    """
    if list(arguments[:1]) != ["train"] or not any(argument.startswith("--text") for argument in arguments):
        return list(arguments)
    parameters = get_command(app).commands["train"].params  # type: ignore[attr-defined]
    with_value = {name for each in parameters if not getattr(each, "is_flag", True) for name in each.opts}
    option = ""  # the last one that was given
    is_value = False
    has_data = False
    further = []  # the places of the values that follow the first one of a --text
    for at, argument in enumerate(arguments[1:], 1):
        if is_value:
            is_value = False
        elif argument == "--":
            has_data |= at + 1 < len(arguments)
            break
        elif argument.startswith("-") and argument != "-":
            option = argument.partition("=")[0]
            is_value = argument in with_value
        elif option == "--text":
            further.append(at)
        else:
            has_data = True
    texts = further if has_data else further[:-1]
    rewritten = []
    for at, argument in enumerate(arguments):
        rewritten += ["--text", argument] if at in texts else [argument]
    return rewritten
