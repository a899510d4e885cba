"""`train`: check everything that the user gave, then fine-tune."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from typing import Any

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.correction.weights import SOURCES
from tongyin.defaults import DEFAULT_BASE, LANGUAGES
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.vocabulary import missing_characters, tokens_to_add
from tongyin.errors import TongyinError, error_at, require_choice, require_positive, require_seed, require_torch
from tongyin.formats.files import StrPath, as_paths
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.inference.loading import load
from tongyin.inference.predictor import Model
from tongyin.noising.confusions import read_confusions
from tongyin.restoration.lexicon import NgramCounts
from tongyin.storage.folders import find_model, language_of, marker_kind
from tongyin.storage.identity import digest, digest_of_files, digest_of_model
from tongyin.storage.manifest import reading
from tongyin.storage.workspace import check_out, workspace
from tongyin.tasks.datasets import Dataset, read_dataset
from tongyin.tasks.examples import Example, digest_of_examples
from tongyin.tasks.ner import cuts_a_token
from tongyin.text.script import HAN_RUN
from tongyin.training.data_checks import warn_of_data_problems
from tongyin.training.engine.launch import process_count
from tongyin.training.settings import PLAIN, Method, Settings

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1000
# Past this share of entities that end inside a Latin word or a number, such words are read letter by letter.
CUT_TOKENS_SHARE = 0.005
MOST_UNIQUE_LABELS = 50


def train(
    data: StrPath,
    out: StrPath,
    *,
    task: str | None = None,
    dev: StrPath | None = None,
    base: StrPath = DEFAULT_BASE,
    language: str | None = None,
    text: StrPath | Sequence[StrPath] = (),
    hotwords: HotwordSource | None = None,
    confusions: StrPath | None = None,
    plain: bool = False,
    markers: bool | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
    columns: str | None = None,
    source: str = "typed",
) -> Model:
    """Train a classifier, an entity tagger or a corrector on `data`, save it in the folder `out`, and return it.

    The arguments are those of `tongyin train`. A mistake in them or in a file raises `TongyinError` before training.
    """
    require_positive(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    require_seed(seed)
    require_choice("The source", source, SOURCES)
    if language is not None:
        require_choice("The language", language, LANGUAGES)
    if plain and (text or hotwords or confusions):
        raise TongyinError("--plain is ordinary fine-tuning, which has no use for --text, --hotwords or --confusions.")
    if process_count() > 1:
        raise TongyinError("train runs in one process. Only pretrain can be started by torchrun.")
    folder = check_out(out)
    dataset = read_dataset(data, task, encoding, columns)
    corrects = dataset.task.name == "correct"
    _check_learnable(dataset, plain, markers)
    if dev is None:
        dataset, dev_examples = hold_out(dataset, seed)
    else:
        dev_examples = _checked_dev(read_dataset(dev, dataset.task.name, encoding, columns), dataset)
    listed = None if confusions is None else read_confusions(confusions, encoding)
    lines = (line for document in read_documents(as_paths(text), encoding) for line in document)
    if corrects:  # a corrector trains on the text itself
        more = [Example(line, label=line) for line in lines if line.strip()]
        dataset = replace(dataset, examples=dataset.examples + more)
    corpus = NgramCounts.count(lines)
    corpus.forget_rare()
    require_torch()
    base_folder = find_model(base)
    if base_folder.resolve().is_relative_to(folder):
        raise TongyinError(f"{out} holds the base, which the new model would replace. Name another folder.")
    language = language_of(base_folder, language)
    names = as_hotwords(hotwords, language, encoding)
    tokenizer = tokenizer_for(base_folder, dataset.examples, grown=language == "yue" and not plain)
    warn_of_data_problems(dataset, dev_examples if dev else [], tokenizer, language)
    settings = Settings.choose(dataset.examples, epochs, batch_size, learning_rate, corrects)
    method, marking = PLAIN if plain else Method(), marker_kind(base_folder, markers)
    from tongyin.training.corrector.tuning import CorrectionTuning
    from tongyin.training.finetune.fine_tuning import FineTuning

    shared: dict[str, Any] = dict(  # noqa: C408
        dev=dev_examples, base=base_folder, tokenizer=tokenizer, language=language, settings=settings, seed=seed,
        hotwords=names, confusions=listed,
    )  # fmt: skip
    job = (
        CorrectionTuning(pairs=dataset.examples, source=source, plain=plain, **shared)
        if corrects
        else FineTuning(data=dataset, method=method, corpus=corpus, markers=marking, **shared)
    )
    run = {
        "command": "train", "task": dataset.task.name, "data": digest_of_examples(dataset.examples),
        "dev data": digest_of_examples(dev_examples), "text": digest_of_files(corpus_files(as_paths(text))),
        "hot words": digest(names.names() if names else ()), "confusions": digest(listed.entries() if listed else ()),
        "base weights": digest_of_model(base_folder), "language": language, "plain": plain, "markers": marking,
        "source": source, "seed": seed, **asdict(settings),
    }  # fmt: skip
    with workspace(folder, run, resume) as space:
        if not space.is_done:
            job.run(space)
    log.info("The model is in %s.", out)
    return load(folder)


def _check_learnable(dataset: Dataset, plain: bool, markers: bool | None) -> None:
    labels = dataset.labels()
    if dataset.task.name == "correct":
        if markers:
            raise TongyinError("A corrector reads no word markers: a wrong character would move them.")
        if not any(HAN_RUN.search(pair.label) for pair in dataset.examples):
            raise TongyinError(f"{dataset.path} has no Chinese text to learn from.")
        if plain and not labels:
            raise TongyinError(f"{dataset.path} has no errors, and --plain generates none.")
        return
    if dataset.task.per_token and not labels:
        raise TongyinError(f"{dataset.path} marks no entities, so there is nothing to learn.")
    if not dataset.task.per_token and len(labels) < 2:
        first, last = dataset.examples[0].line, dataset.examples[-1].line
        raise TongyinError(
            f"{dataset.path}, lines {first} to {last}: every label is {labels[0]!r}. A classifier needs two or more."
        )
    if not dataset.task.per_token and len(labels) > max(0.8 * len(dataset.examples), MOST_UNIQUE_LABELS):
        raise TongyinError(
            f"{dataset.path}: nearly every row has a label of its own, such as {labels[0][:30]!r}. If the columns are "
            "swapped, or are a corrector's source and target, say so with --columns."
        )


def hold_out(dataset: Dataset, seed: int) -> tuple[Dataset, list[Example]]:
    """A share of each label's examples. Rare labels stay whole in training, and equal texts stay together."""
    by_labels: dict[tuple[str, ...], dict[tuple[str, ...], None]] = defaultdict(dict)
    corrects = dataset.task.name == "correct"

    def key(example: Example) -> tuple[str, ...]:
        return (example.label,) if corrects else example.texts

    for example in dataset.examples:
        labels = () if corrects else tuple(sorted({span.label for span in dataset.task.gold(example)}))
        by_labels[labels][key(example)] = None
    share, random = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(dataset.examples)), Random(seed)
    chosen = {texts for group in by_labels.values() for texts in random.sample(list(group), int(share * len(group)))}
    dev = [example for example in dataset.examples if key(example) in chosen]
    rest = replace(dataset, examples=[example for example in dataset.examples if key(example) not in chosen])
    purpose = "fit the scores" if corrects else "choose the best epoch"
    if not dev or not (corrects or rest.labels() == dataset.labels()):
        log.warning("%s has too few examples to hold some out to %s.", dataset.path, purpose)
        return dataset, []
    log.info("Holding out %d examples to %s.", len(dev), purpose)
    return rest, dev


def _checked_dev(dev: Dataset, dataset: Dataset) -> list[Example]:
    if dev.has_pairs != dataset.has_pairs:
        raise error_at(dev.path, dev.examples[0].line, f"only one of this file and {dataset.path} has text pairs.")
    if dataset.task.name != "correct":
        dev.compare_labels(dataset.labels(), str(dataset.path))
    return dev.examples


def tokenizer_for(base: Path, examples: Sequence[Example], grown: bool = False) -> Tokenizer:
    with reading(base):
        tokenizer = Tokenizer.load(base)
    if grown:
        missing = missing_characters((list(example.texts) for example in examples), tokenizer)
        learnable = [character for character, count in missing.items() if count > 1]
        log.info("Adding %d characters to the vocabulary.", len(learnable))
        tokenizer = Tokenizer(tokenizer.vocabulary + tokens_to_add(learnable, tokenizer))
    tokenized = ((example, tokenizer.tokenize(example.text)) for example in examples if example.spans)
    cuts = [cuts_a_token(span, tokens) for example, tokens in tokenized for span in example.spans]
    return Tokenizer(tokenizer.vocabulary, spell_out=True) if sum(cuts) > CUT_TOKENS_SHARE * len(cuts) else tokenizer
