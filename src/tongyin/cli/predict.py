"""The command `predict`."""

from typing import Annotated

from typer import Argument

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
) -> None:
    """Label texts with a trained model."""
    from tongyin.inference.predictor import examples_of_arguments

    examples = read_arguments(text, file, encoding, columns)
    loaded = tongyin.load(model, markers=markers, backend=backend)
    names = None if hotwords is None else tongyin.Hotwords(hotwords, language=loaded.language, encoding=encoding)
    for prediction in loaded.stream(examples_of_arguments(loaded, text) if text else examples, hotwords=names):
        print_prediction(prediction, as_json)
