"""The command `export`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_export


def export(
    model: Annotated[str, Argument(help="A trained model, or a pretrained BERT to correct with.")],
    out: options.OutFolder,
    format: Annotated[str, Option(metavar="onnx|transformers", help="ONNX keeps everything.")] = "onnx",
    int8: Annotated[bool, Option("--int8", help="A quarter of the size, and faster.")] = False,
    data: Annotated[str | None, Option(metavar="FILE", help="Labelled data to score both models on.")] = None,
    hotwords: options.Hotwords = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Steps of learning to do without the restorer, for transformers.")
    ] = None,
    language: options.Language = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Write a model that runs without torch, or in transformers with no custom code."""
    result = tongyin.export(
        model,
        out,
        format=format,
        int8=int8,
        data=data,
        hotwords=hotwords,
        steps=steps,
        language=language,
        encoding=encoding,
        columns=columns,
    )
    print_export(result)
