"""Each command passes its arguments to the function of the same name."""

import json
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_evaluation, print_fillings, print_prediction, print_sources
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError
from tongyin.training.launch import is_first_process

_RECIPES = "pmbert, markbert, cantonese, denoise, bert or a file. Combine them with +, as in markbert+pmbert."

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("tongyin", version("tongyin"))
        raise Exit


@app.callback()
def _top(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Chinese text models that keep working when a recogniser or a keyboard picks the wrong character."""


@app.command()
def train(
    data: Annotated[str, Argument(help="A table of text with label or entities, or a CoNLL file.")],
    out: options.OutFolder,
    task: Annotated[str | None, Option(metavar="classify|ner", help="Inferred from the file by default.")] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Picks the best epoch. Default: a tenth of DATA.")] = None,
    base: options.Base = DEFAULT_BASE,
    language: options.Language = None,
    text: Annotated[list[str] | None, Option(metavar="CORPUS...", help="Clean unlabelled text of your field.")] = None,
    hotwords: Annotated[str | None, Option(metavar="FILE", help="Names to match by sound, one a line.")] = None,
    confusions: options.Confusions = None,
    plain: Annotated[bool, Option("--plain", help="Ordinary fine-tuning, as a baseline.")] = False,
    markers: options.Markers = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Default: 3, and more for small data.")] = None,
    batch_size: options.BatchSize = None,
    learning_rate: options.LearningRate = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Train a classifier or an entity tagger."""
    tongyin.train(
        data, out, task=task, dev=dev, base=base, language=language, text=text or (), hotwords=hotwords,
        confusions=confusions, plain=plain, markers=markers, epochs=epochs, batch_size=batch_size,
        learning_rate=learning_rate, seed=seed, resume=resume, encoding=encoding, columns=columns,
    )  # fmt: skip


@app.command()
def predict(
    model: Annotated[str, Argument(help="A folder that train wrote.")],
    text: Annotated[list[str] | None, Argument(help="The texts. A model of pairs takes them two by two.")] = None,
    file: Annotated[str | None, Option("--input", metavar="FILE", help="One text a line, or a table.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one line of JSON for each text.")] = False,
    markers: options.Markers = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Label texts with a trained model."""
    from tongyin.inference.predictor import examples_of_arguments, predict_examples
    from tongyin.tasks.datasets import read_inputs

    if bool(text) == (file is not None):
        raise TongyinError("Give either texts or --input FILE.")
    examples = [] if file is None else read_inputs(file, encoding, columns)
    loaded = tongyin.load(model, markers=markers)
    for prediction in predict_examples(loaded, examples_of_arguments(loaded, text) if text else examples):
        print_prediction(prediction, as_json)


@app.command()
def evaluate(
    model: Annotated[list[str], Argument(help="The models. Gains are measured against the first.")],
    data: Annotated[str, Option(metavar="FILE", help="Labelled test data.")],
    noise: Annotated[str, Option(metavar="RATES", help="Shares of characters to get wrong.")] = "0,0.1,0.2,0.5",
    errors: options.Errors = "homophone",
    confusions: options.Confusions = None,
    report: Annotated[str | None, Option(metavar="FILE.html", help="Also write a self-contained page.")] = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Score models side by side, on clean and noisy text."""
    try:
        rates = [float(rate) for rate in noise.split(",")]
    except ValueError:
        raise TongyinError(f"--noise takes rates such as 0,0.2,0.5, not {noise!r}.") from None
    evaluation = tongyin.evaluate(
        model, data, noise=rates, errors=errors, confusions=confusions, report=report, seed=seed, encoding=encoding,
        columns=columns,
    )  # fmt: skip
    print_evaluation(evaluation, as_json)


@app.command()
def pretrain(
    corpus: Annotated[list[str], Argument(help="Files or folders of unlabelled text.")],
    out: options.OutFolder,
    recipe: Annotated[str, Option(metavar="NAME|FILE.toml", help=_RECIPES)] = "pmbert",
    synonyms: Annotated[str | None, Option(metavar="FILE", help="A thesaurus or word vectors, for markbert.")] = None,
    synonyms_encoding: Annotated[str | None, Option(metavar="NAME", help="Default: that of --encoding.")] = None,
    base: options.Base = DEFAULT_BASE,
    language: options.Language = None,
    steps: Annotated[int | None, Option(metavar="N", help="Stop after this many steps.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="Stop after this many minutes.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Stop after this many passes. Default: 1.")] = None,
    batch_size: options.BatchSize = None,
    learning_rate: options.LearningRate = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Continue pretraining a BERT, for use as --base."""
    result = tongyin.pretrain(
        corpus, out, recipe=recipe, base=base, language=language, steps=steps, minutes=minutes, epochs=epochs,
        batch_size=batch_size, learning_rate=learning_rate, seed=seed, resume=resume, encoding=encoding,
        synonyms=synonyms, synonyms_encoding=synonyms_encoding,
    )  # fmt: skip
    if is_first_process():
        print(json.dumps({"steps": result.steps, "loss_before": result.loss_before, "loss_after": result.loss_after}))


@app.command()
def corpus(
    source: Annotated[list[str], Argument(help="Files, folders, or hkcancor, cantomap, ctcpc or common_voice.")],
    out: options.OutFile,
    language: Annotated[str | None, Option(metavar="cmn|yue", help="Skip transcripts without this language.")] = None,
    script: Annotated[str | None, Option(metavar="simplified|traditional", help="Default: as written.")] = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Clean Wikipedia dumps, CHAT transcripts and other text into one file."""
    print_sources(tongyin.build_corpus(source, out, language=language, script=script, seed=seed, encoding=encoding))


@app.command()
def vocab(
    corpus: Annotated[list[str], Argument(help="Files or folders of unlabelled text.")],
    base: options.Base = DEFAULT_BASE,
    out: Annotated[str | None, Option(metavar="DIR", help="Also save the base with these characters added.")] = None,
    language: options.Language = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """List the characters that a BERT lacks, with their counts."""
    for character, count in tongyin.vocab(corpus, out, base=base, language=language, encoding=encoding).items():
        print(character, count, sep="\t")


@app.command()
def fill(
    model: Annotated[str, Argument(help="A pretrained BERT: a folder or a hub name.")],
    text: Annotated[list[str], Argument(help="Texts with [MASK] in place of a character.")],
    top: Annotated[int, Option(metavar="N", help="How many answers to show for each mask.")] = 5,
    as_json: options.Json = False,
) -> None:
    """Show what a pretrained model would put at each [MASK]."""
    for each, masks in zip(text, tongyin.fill(model, text, top=top), strict=True):
        print_fillings(each, masks, as_json)


@app.command()
def noise(
    file: Annotated[str, Argument(help="A table, a CoNLL file or plain text.")],
    out: options.OutFile,
    rate: Annotated[float, Option(metavar="X", help="The share of characters to get wrong.")] = 0.2,
    errors: options.Errors = "homophone",
    confusions: options.Confusions = None,
    language: options.Language = None,
    seed: options.Seed = 0,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Copy a file with wrong characters put in."""
    tongyin.noise(
        file, out, rate=rate, errors=errors, confusions=confusions, language=language or "cmn", seed=seed,
        encoding=encoding, columns=columns,
    )  # fmt: skip


@app.command()
def confusions(
    pairs: Annotated[list[str], Argument(help="Tables of source (as recognised) and target (as meant).")],
    out: options.OutFile,
    min_count: Annotated[int, Option(metavar="N", help="Leave out errors seen less often than this.")] = 1,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """List the errors that your recogniser makes."""
    tongyin.confusions(pairs, out, min_count=min_count, encoding=encoding, columns=columns)


@app.command()
def demo(
    out: Annotated[str, Option(metavar="DIR", help="The folder for both models and the report.")] = "runs/demo",
    base: options.Base = DEFAULT_BASE,
) -> None:
    """Compare a plain and a robust model on a small intent set."""
    from tongyin.demo import run_demo

    print_evaluation(run_demo(out, base), as_json=False)
