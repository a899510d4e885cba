"""The commands that make a model: `train`, `distill`, `pretrain`, `vocab`, `fill` and `corpus`."""

import json
from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.cli.printing import print_fillings, print_sources
from tongyin.defaults import DEFAULT_BASE
from tongyin.training.engine.launch import is_first_process


def train(
    data: Annotated[
        list[str],
        Argument(help="Templates; logs; a table of labels, entities or pairs; CoNLL; or a folder of classes."),
    ],
    out: options.OutFolder,
    task: Annotated[
        str | None, Option(metavar="classify|ner|nlu|correct", help="Default: as the file suggests.")
    ] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Picks the best model. Default: a tenth of DATA.")] = None,
    base: options.Base = DEFAULT_BASE,
    language: options.Language = None,
    text: Annotated[list[str] | None, Option(metavar="CORPUS...", help="Clean unlabelled text of your field.")] = None,
    hotwords: options.Hotwords = None,
    confusions: options.Confusions = None,
    plain: Annotated[bool, Option("--plain", help="Ordinary fine-tuning, as a baseline.")] = False,
    fine_tune: Annotated[
        bool | None,
        Option("--fine-tune/--no-fine-tune", show_default=False, help="Default: only where it is likely to gain."),
    ] = None,
    markers: options.Markers = None,
    marker_positions: Annotated[
        str | None, Option(metavar="own|shared", help="Give own for a base that others pretrained with markers.")
    ] = None,
    layers: Annotated[int | None, Option(metavar="N", help="The most layers of the base to keep.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Fine-tune, for this many passes.")] = None,
    batch_size: options.BatchSize = None,
    learning_rate: options.LearningRate = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
    source: options.Source = "typed",
    slot_types: Annotated[
        str | None, Option(metavar="SLOT=KIND,...", help="number, percent, digits, date, time, datetime or duration.")
    ] = None,
) -> None:
    """Train an assistant model, a classifier, an entity tagger or a corrector."""
    tongyin.train(
        data,
        out,
        task=task,
        dev=dev,
        base=base,
        language=language,
        text=text or (),
        hotwords=hotwords,
        confusions=confusions,
        plain=plain,
        markers=markers,
        layers=layers,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
        resume=resume,
        encoding=encoding,
        columns=columns,
        source=source,
        slot_types=slot_types,
        marker_positions=marker_positions,
        fine_tune=fine_tune,
    )


def distill(
    model: Annotated[str, Argument(help="A classifier or a tagger that train wrote.")],
    data: Annotated[list[str], Argument(help="Its training file, and any other text like it. No labels are needed.")],
    out: options.OutFolder,
    layers: Annotated[int, Option(metavar="N", help="The most layers that the copy has.")] = 4,
    neurons: Annotated[
        int | None, Option(metavar="N", help="How many feed-forward neurons each keeps. BERT-base has 3072.")
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Fine-tune, for this many passes.")] = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Make a smaller and faster copy of a model."""
    tongyin.distill(
        model,
        data,
        out,
        layers=layers,
        neurons=neurons,
        epochs=epochs,
        seed=seed,
        resume=resume,
        encoding=encoding,
        columns=columns,
    )


_RECIPES = "pmbert, pmbert-short, markbert, cantonese, denoise, bert, packed or a file. Combine them with +."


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
    layers: Annotated[int | None, Option(metavar="N", help="Keep and train only the base's lowest layers.")] = None,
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
        corpus,
        out,
        recipe=recipe,
        base=base,
        language=language,
        steps=steps,
        minutes=minutes,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
        resume=resume,
        encoding=encoding,
        synonyms=synonyms,
        synonyms_encoding=synonyms_encoding,
        from_scratch=from_scratch,
        layers=layers,
    )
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
