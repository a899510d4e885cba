"""The command `correct`."""

from typing import Annotated

from typer import Argument, Option

from tongyin.cli import options
from tongyin.cli.inputs import read_arguments
from tongyin.cli.printing import print_prediction
from tongyin.defaults import DEFAULT_BASE


def correct(
    text: Annotated[list[str] | None, Argument(help="The texts.")] = None,
    file: options.Input = None,
    model: Annotated[str, Option("--model", metavar="MODEL", help="A pretrained BERT or a corrector.")] = DEFAULT_BASE,
    language: options.Language = None,
    source: options.Source = "typed",
    keep: Annotated[str | None, Option(metavar="FILE", help="Terms never to touch, one a line.")] = None,
    hotwords: options.Hotwords = None,
    threshold: options.Threshold = None,
    as_json: options.JsonLines = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Fix wrong, missing and extra characters. It needs no training."""
    from tongyin.inference.correcting import open_corrector
    from tongyin.inference.predictor import as_examples

    examples = read_arguments(text, file, encoding, columns)
    corrector = open_corrector(model, language, source, keep, hotwords, threshold, encoding)
    for correction in corrector.stream(as_examples(text) if text else examples):
        print_prediction(correction, as_json)
