"""The commands that run a model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_evaluation, print_fillings, print_prediction
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError

if TYPE_CHECKING:
    from tongyin.tasks.examples import Example

_RATES = "Shares of characters to get wrong. Default: 0,0.1,0.2,0.5, or 0 for pairs with errors."


def predict(
    model: Annotated[str, Argument(help="A folder that train or export wrote.")],
    text: Annotated[list[str] | None, Argument(help="The texts. A model of pairs takes them two by two.")] = None,
    file: options.Input = None,
    as_json: options.JsonLines = False,
    markers: options.Markers = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Label texts with a trained model."""
    from tongyin.inference.predictor import examples_of_arguments, predict_examples

    examples = _inputs(text, file, encoding, columns)
    loaded = tongyin.load(model, markers=markers)
    for prediction in predict_examples(loaded, examples_of_arguments(loaded, text) if text else examples):
        print_prediction(prediction, as_json)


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
    from tongyin.inference.predictor import as_examples, predict_examples

    examples = _inputs(text, file, encoding, columns)
    corrector = open_corrector(model, language, source, keep, hotwords, threshold, encoding)
    for correction in predict_examples(corrector, as_examples(text) if text else examples):
        print_prediction(correction, as_json)


def evaluate(
    model: Annotated[list[str], Argument(help="The models. Gains are measured against the first.")],
    data: Annotated[str, Option(metavar="FILE", help="Labelled test data.")],
    noise: Annotated[str | None, Option(metavar="RATES", help=_RATES)] = None,
    errors: options.Errors = "homophone",
    confusions: options.Confusions = None,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a self-contained page.")] = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    language: options.Language = None,
    source: options.Source = "typed",
    threshold: options.Threshold = None,
) -> None:
    """Score models side by side, on clean and noisy text."""
    try:
        rates = None if noise is None else [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise TongyinError(f"--noise takes rates such as 0,0.2,0.5, not {noise!r}.") from None
    evaluation = tongyin.evaluate(
        model, data, noise=rates, errors=errors, confusions=confusions, report=report, seed=seed, encoding=encoding,
        columns=columns, language=language, source=source, threshold=threshold,
    )  # fmt: skip
    print_evaluation(evaluation, as_json)


def serve(
    model: Annotated[list[str], Argument(help="Trained models, exports, or a pretrained BERT to correct with.")],
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    source: options.Source = "typed",
) -> None:
    """Answer over HTTP, with a page to try the models on."""
    tongyin.serve(model, host=host, port=port, source=source)


def fill(
    model: Annotated[str, Argument(help="A pretrained BERT: a folder or a hub name.")],
    text: Annotated[list[str], Argument(help="Texts with [MASK] in place of a character.")],
    top: Annotated[int, Option(metavar="N", help="How many answers to show for each mask.")] = 5,
    as_json: options.Json = False,
) -> None:
    """Show what a pretrained model would put at each [MASK]."""
    for each, masks in zip(text, tongyin.fill(model, text, top=top), strict=True):
        print_fillings(each, masks, as_json)


def _inputs(text: list[str] | None, file: str | None, encoding: str, columns: str | None) -> "Iterable[Example]":
    from tongyin.tasks.datasets import read_inputs

    if bool(text) == (file is not None):
        raise TongyinError("Give either texts or --input FILE.")
    return [] if file is None else read_inputs(file, encoding, columns)
