"""The command `evaluate`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_evaluation
from tongyin.errors import TongyinError

_RATES = "Shares of characters to get wrong. Default: 0,0.1,0.2,0.5, or 0 for data with real errors."


def evaluate(
    model: Annotated[list[str], Argument(help="The models. Gains are measured against the first.")],
    data: Annotated[str, Option(metavar="FILE", help="Labelled test data, or logs.")],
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
    hotwords: options.Hotwords = None,
    backend: options.Backend = None,
) -> None:
    """Score models side by side, on real errors or on injected ones."""
    try:
        rates = None if noise is None else [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise TongyinError(f"--noise takes rates such as 0,0.2,0.5, not {noise!r}.") from None
    evaluation = tongyin.evaluate(
        model, data, noise=rates, errors=errors, confusions=confusions, report=report, seed=seed, encoding=encoding,
        columns=columns, language=language, source=source, threshold=threshold, hotwords=hotwords, backend=backend,
    )  # fmt: skip
    print_evaluation(evaluation, as_json)
