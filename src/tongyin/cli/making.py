"""The commands that write a model."""

import json
from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_evaluation, print_export
from tongyin.defaults import DEFAULT_BASE
from tongyin.training.launch import is_first_process

_RECIPES = "pmbert, markbert, cantonese, denoise, bert or a file. Combine them with +, as in markbert+pmbert."


def train(
    data: Annotated[str, Argument(help="A table of labels, entities or pairs; CoNLL; or a folder of classes.")],
    out: options.OutFolder,
    task: Annotated[str | None, Option(metavar="classify|ner|correct", help="Default: as the file suggests.")] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Picks the best epoch. Default: a tenth of DATA.")] = None,
    base: options.Base = DEFAULT_BASE,
    language: options.Language = None,
    text: Annotated[list[str] | None, Option(metavar="CORPUS...", help="Clean unlabelled text of your field.")] = None,
    hotwords: options.Hotwords = None,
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
    source: options.Source = "typed",
) -> None:
    """Train a classifier, an entity tagger or a corrector."""
    tongyin.train(
        data, out, task=task, dev=dev, base=base, language=language, text=text or (), hotwords=hotwords,
        confusions=confusions, plain=plain, markers=markers, epochs=epochs, batch_size=batch_size,
        learning_rate=learning_rate, seed=seed, resume=resume, encoding=encoding, columns=columns, source=source,
    )  # fmt: skip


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


def distill(
    model: Annotated[str, Argument(help="A classifier or a tagger that train wrote.")],
    data: Annotated[list[str], Argument(help="Its training file, and any other text like it. No labels are needed.")],
    out: options.OutFolder,
    layers: Annotated[int, Option(metavar="N", help="How many layers the copy has.")] = 4,
    epochs: Annotated[int | None, Option(metavar="N", help="Default: twice as many as train takes.")] = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Make a smaller and faster copy of a model."""
    tongyin.distill(
        model, data, out, layers=layers, epochs=epochs, seed=seed, resume=resume, encoding=encoding, columns=columns
    )


def export(
    model: Annotated[str, Argument(help="A trained model, or a pretrained BERT to correct with.")],
    out: options.OutFolder,
    format: Annotated[str, Option(metavar="onnx|transformers", help="ONNX keeps everything.")] = "onnx",
    int8: Annotated[bool, Option("--int8", help="A quarter of the size, and faster.")] = False,
    data: Annotated[str | None, Option(metavar="FILE", help="Labelled data to score both models on.")] = None,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Write a model that runs without torch, or in stock transformers."""
    print_export(tongyin.export(model, out, format=format, int8=int8, data=data, encoding=encoding, columns=columns))


def demo(
    out: Annotated[str, Option(metavar="DIR", help="The folder for both models and the report.")] = "runs/demo",
    base: options.Base = DEFAULT_BASE,
) -> None:
    """Compare a plain and a robust model on a small intent set."""
    from tongyin.demo import run_demo

    print_evaluation(run_demo(out, base), as_json=False)
