"""The command `predict`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.inputs import read_arguments
from tongyin.cli.printing import print_prediction


def predict(
    model: Annotated[str, Argument(help="A folder that train or export wrote.")],
    text: Annotated[list[str] | None, Argument(help="The texts. A model of pairs takes them two by two.")] = None,
    file: options.Input = None,
    as_json: options.JsonLines = False,
    markers: options.Markers = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    hotwords: options.Hotwords = None,
    backend: options.Backend = None,
    add_hotwords: Annotated[str | None, Option(metavar="FILE", help="One user's names, on top of the list.")] = None,
    now: Annotated[str | None, Option(metavar="ISO-TIME", help="When the texts were said. Default: now.")] = None,
    expect: Annotated[str | None, Option(metavar="SLOT", help="Read a bare answer as this slot.")] = None,
) -> None:
    """Label texts with a trained model."""
    from tongyin.hotwords.index import as_hotwords
    from tongyin.inference.predictor import examples_of_arguments

    examples = read_arguments(text, file, encoding, columns)
    loaded = tongyin.load(model, markers=markers, backend=backend)
    names, added = (as_hotwords(each, loaded.language, encoding) for each in (hotwords, add_hotwords))
    inputs = examples_of_arguments(loaded, text) if text else examples
    for prediction in loaded.stream(inputs, hotwords=names, add_hotwords=added, now=now, expect=expect):
        print_prediction(prediction, as_json)
