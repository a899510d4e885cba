"""The commands `pretrain`, `vocab` and `fill`."""

import json
from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_fillings
from tongyin.defaults import DEFAULT_BASE
from tongyin.training.engine.launch import is_first_process

_RECIPES = "pmbert, markbert, cantonese, denoise, bert or a file. Combine them with +, as in markbert+pmbert."


def pretrain(
    corpus: Annotated[list[str], Argument(help="Files or folders of unlabelled text.")],
    out: options.OutFolder,
    recipe: Annotated[str, Option(metavar="NAME|FILE.toml", help=_RECIPES)] = "pmbert",
    synonyms: Annotated[str | None, Option(metavar="FILE", help="A thesaurus or word vectors, for markbert.")] = None,
    synonyms_encoding: Annotated[str | None, Option(metavar="NAME", help="Default: that of --encoding.")] = None,
    base: options.Base = DEFAULT_BASE,
    from_scratch: Annotated[
        str | None, Option(metavar="tiny|small|base", help="Start from random weights, with the base's vocabulary.")
    ] = None,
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
    """Pretrain a BERT further, or from scratch, for use as --base."""
    result = tongyin.pretrain(
        corpus, out, recipe=recipe, base=base, language=language, steps=steps, minutes=minutes, epochs=epochs,
        batch_size=batch_size, learning_rate=learning_rate, seed=seed, resume=resume, encoding=encoding,
        synonyms=synonyms, synonyms_encoding=synonyms_encoding, from_scratch=from_scratch,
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


def fill(
    model: Annotated[str, Argument(help="A pretrained BERT: a folder or a hub name.")],
    text: Annotated[list[str], Argument(help="Texts with [MASK] in place of a character.")],
    top: Annotated[int, Option(metavar="N", help="How many answers to show for each mask.")] = 5,
    as_json: options.Json = False,
) -> None:
    """Show what a pretrained model would put at each [MASK]."""
    for each, masks in zip(text, tongyin.fill(model, text, top=top), strict=True):
        print_fillings(each, masks, as_json)
