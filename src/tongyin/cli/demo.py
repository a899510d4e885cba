"""The command `demo`."""

from typing import Annotated

from typer import Option

from tongyin.cli import options
from tongyin.cli.printing import print_evaluation
from tongyin.defaults import DEFAULT_BASE


def demo(
    out: Annotated[str, Option(metavar="DIR", help="The folder for both models and the report.")] = "runs/demo",
    base: options.Base = DEFAULT_BASE,
) -> None:
    """Compare a plain and a robust model on a small intent set."""
    from tongyin.demo import run_demo

    print_evaluation(run_demo(out, base), as_json=False)
