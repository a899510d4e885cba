"""The commands that use a trained model: `predict`, `evaluate`, `audit`, `export`, `serve` and `demo`."""

from typing import Annotated

from typer import Argument, Exit, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.options import read_arguments
from tongyin.cli.printing import print_doubts, print_evaluation, print_export, print_prediction
from tongyin.errors import TongyinError


def predict(
    model: Annotated[str, Argument(help="A folder that train or export wrote, or templates.")],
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
    context: options.Context = None,
) -> None:
    """Label texts with a trained model."""
    from tongyin.inference.predictor import examples_of_arguments
    from tongyin.names.index import as_hotwords

    examples = read_arguments(text, file, encoding, columns)
    loaded = tongyin.load(model, markers=markers, backend=backend, hotwords=hotwords, encoding=encoding)
    added = as_hotwords(add_hotwords, loaded.language, encoding)
    inputs = examples_of_arguments(loaded, text) if text else examples
    for prediction in loaded.stream(inputs, add_hotwords=added, now=now, expect=expect, context=context):
        print_prediction(prediction, as_json)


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
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with status 3 if the last model is surely worse than the first.")
    ] = False,
    context: options.Context = None,
) -> None:
    """Score models side by side, on real errors or on injected ones."""
    if fail_if_worse and len(set(model)) < 2:
        raise TongyinError("--fail-if-worse compares two models. Name the old one, and then the new one.")
    try:
        rates = None if noise is None else [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise TongyinError(f"--noise takes rates such as 0,0.2,0.5, not {noise!r}.") from None
    evaluation = tongyin.evaluate(
        model,
        data,
        noise=rates,
        errors=errors,
        confusions=confusions,
        report=report,
        seed=seed,
        encoding=encoding,
        columns=columns,
        language=language,
        source=source,
        threshold=threshold,
        hotwords=hotwords,
        backend=backend,
        context=context,
    )
    print_evaluation(evaluation, as_json)
    if fail_if_worse and evaluation.is_worse:
        raise Exit(3)


def audit(
    model: Annotated[str, Argument(help="A classifier or an assistant model.")],
    data: Annotated[str, Argument(help="Labelled rows, unlabelled ones, or both.")],
    out: Annotated[str | None, Option(metavar="FILE", help="A table to fill in, and then to train on.")] = None,
    top: Annotated[int, Option(metavar="N", help="How many unlabelled rows to give.")] = 100,
    hotwords: options.Hotwords = None,
    as_json: options.JsonLines = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Find the labels that are probably wrong, and the rows that are most worth labelling."""
    doubts = tongyin.audit(model, data, out, top=top, hotwords=hotwords, encoding=encoding, columns=columns)
    if out is None or as_json:
        print_doubts([each for each in doubts if each.label != each.suggested], as_json)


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


def serve(
    model: Annotated[
        list[str] | None, Argument(help="Templates, trained models, exports, or a pretrained BERT to correct with.")
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 picks a free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name under which a proxy offers the server. Repeat for more.")
    ] = None,
    language: options.Language = None,
    source: options.Source = "typed",
    hotwords: options.Hotwords = None,
    encoding: options.Encoding = "utf-8",
    backend: options.Backend = None,
    log_requests: Annotated[
        str | None, Option(metavar="FILE.jsonl", help="Add each text and its answer to this file.")
    ] = None,
    wyoming: Annotated[
        int | None, Option(metavar="PORT", help="Also be a Wyoming intent service, for Home Assistant.")
    ] = None,
    home_assistant: Annotated[
        str | None, Option(metavar="URL", help="Use its templates, devices and rooms. Its token is in HASS_TOKEN.")
    ] = None,
) -> None:
    """Answer over HTTP, with a page to try the models on, and be a voice assistant for Home Assistant."""
    tongyin.serve(
        model or (),
        host=host,
        port=port,
        allow_hosts=allow_host or (),
        language=language,
        source=source,
        hotwords=hotwords,
        encoding=encoding,
        backend=backend,
        log_requests=log_requests,
        wyoming=wyoming,
        home_assistant=home_assistant,
    )


def demo(
    out: Annotated[str, Option(metavar="DIR", help="The folder for the model and the report.")] = "runs/demo",
    base: Annotated[str | None, Option(metavar="MODEL", help="Also train a network on logs, from this model.")] = None,
) -> None:
    """Turn templates into commands, and compare them with hassil's."""
    from tongyin.demo import run_demo

    found = run_demo(out, base)
    print_evaluation(found.evaluation, as_json=False)
    print()
    for answer in found.answers:
        print_prediction(answer, as_json=False, is_for_a_person=True)
