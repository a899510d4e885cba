"""The commands `train` and `distill`."""

from typing import Annotated

from typer import Argument, Option

import tongyin
from tongyin.cli import options
from tongyin.defaults import DEFAULT_BASE


def train(
    data: Annotated[
        list[str],
        Argument(help="Templates; logs; a table of labels, entities or pairs; CoNLL; or a folder of classes."),
    ],
    out: options.OutFolder,
    task: Annotated[
        str | None, Option(metavar="classify|ner|nlu|correct", help="Default: as the file suggests.")
    ] = None,
    dev: Annotated[str | None, Option(metavar="FILE", help="Picks the best epoch. Default: a tenth of DATA.")] = None,
    base: options.Base = DEFAULT_BASE,
    language: options.Language = None,
    text: Annotated[list[str] | None, Option(metavar="CORPUS...", help="Clean unlabelled text of your field.")] = None,
    hotwords: options.Hotwords = None,
    confusions: options.Confusions = None,
    plain: Annotated[bool, Option("--plain", help="Ordinary fine-tuning, as a baseline.")] = False,
    markers: options.Markers = None,
    marker_positions: Annotated[
        str | None, Option(metavar="own|shared", help="Give own for a base that others pretrained with markers.")
    ] = None,
    layers: Annotated[int | None, Option(metavar="N", help="Keep only the base's lowest layers, for speed.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Default: 3, and more for small data.")] = None,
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
        data, out, task=task, dev=dev, base=base, language=language, text=text or (), hotwords=hotwords,
        confusions=confusions, plain=plain, markers=markers, layers=layers, epochs=epochs, batch_size=batch_size,
        learning_rate=learning_rate, seed=seed, resume=resume, encoding=encoding, columns=columns, source=source,
        slot_types=slot_types, marker_positions=marker_positions,
    )  # fmt: skip


def distill(
    model: Annotated[str, Argument(help="A classifier or a tagger that train wrote.")],
    data: Annotated[list[str], Argument(help="Its training file, and any other text like it. No labels are needed.")],
    out: options.OutFolder,
    layers: Annotated[int, Option(metavar="N", help="How many layers the copy has.")] = 4,
    neurons: Annotated[
        int | None, Option(metavar="N", help="How many feed-forward neurons each keeps. BERT-base has 3072.")
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="Default: twice as many as train takes.")] = None,
    seed: options.Seed = 0,
    resume: options.Resume = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Make a smaller and faster copy of a model."""
    tongyin.distill(
        model, data, out, layers=layers, neurons=neurons, epochs=epochs, seed=seed, resume=resume, encoding=encoding,
        columns=columns,
    )  # fmt: skip
