"""The command `serve`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options


def serve(
    model: Annotated[list[str], Argument(help="Trained models, exports, or a pretrained BERT to correct with.")],
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name under which a proxy offers the server. Repeat for more.")
    ] = None,
    language: options.Language = None,
    source: options.Source = "typed",
    hotwords: options.Hotwords = None,
    encoding: options.Encoding = "utf-8",
    backend: Annotated[
        str | None, Option(metavar="onnx|torch", help="What runs the networks. Default: what suits each model.")
    ] = None,
) -> None:
    """Answer over HTTP, with a page to try the models on."""
    tongyin.serve(
        model,
        host=host,
        port=port,
        allow_hosts=allow_host or (),
        language=language,
        source=source,
        hotwords=hotwords,
        encoding=encoding,
        backend=backend,
    )
