"""The command `demo`."""

from typing import Annotated

from typer import Option

from tongyin.cli import options
from tongyin.cli.printing import print_evaluation, print_prediction
from tongyin.defaults import DEFAULT_BASE


def demo(
    out: Annotated[str, Option(metavar="DIR", help="The folder for both models and the report.")] = "runs/demo",
    base: options.Base = DEFAULT_BASE,
) -> None:
    """Train an assistant model from small logs, and compare it with plain BERT."""
    from tongyin.demo import run_demo

    found = run_demo(out, base)
    print_evaluation(found.evaluation, as_json=False)
    print()
    for answer in found.answers:
        print_prediction(answer, as_json=False, is_for_a_person=True)
