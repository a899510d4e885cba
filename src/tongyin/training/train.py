"""`train`: check everything that the user gave, then fine-tune."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.correction.weights import SOURCES
from tongyin.defaults import DEFAULT_BASE, LANGUAGES
from tongyin.errors import TongyinError, error_at, require_choice, require_positive, require_seed, require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.formats.data import Data, as_sources, is_path
from tongyin.formats.files import StrPath
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.inference.loading import load
from tongyin.inference.predictor import Model
from tongyin.model.architectures import require_bert
from tongyin.noising.confusions import read_confusions
from tongyin.restoration.lexicon import NgramCounts
from tongyin.storage.folders import find_model, language_of, marker_kind
from tongyin.storage.identity import Identity, digest, digest_of_files, digest_of_model
from tongyin.storage.workspace import Workspace, check_out, workspace
from tongyin.tasks.datasets import Dataset, read_dataset
from tongyin.tasks.examples import Example, digest_of_examples
from tongyin.training.data_checks import warn_of_data_problems
from tongyin.training.engine.launch import process_count
from tongyin.training.job import TrainingJob
from tongyin.training.preprocessing import normaliser_for, tokenizer_for
from tongyin.training.settings import Settings
from tongyin.training.splitting import hold_out

log = logging.getLogger(__name__)


def train(
    data: Data,
    out: StrPath,
    *,
    task: str | None = None,
    dev: Data | None = None,
    base: StrPath = DEFAULT_BASE,
    language: str | None = None,
    text: Data | Sequence[Data] = (),
    hotwords: HotwordSource | None = None,
    confusions: Data | None = None,
    plain: bool = False,
    markers: bool | None = None,
    layers: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
    columns: str | None = None,
    source: str = "typed",
) -> Model:
    """Train a model on `data`, save it in the folder `out`, and return it. The task follows from the columns.

    The arguments are those of `tongyin train`. A mistake in them or in a file raises `TongyinError` before training.
    """
    require_positive(layers=layers, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    require_seed(seed)
    require_choice("The source", source, SOURCES)
    if language is not None:
        require_choice("The language", language, LANGUAGES)
    texts = as_sources(text)
    if plain and (texts or hotwords is not None or confusions is not None):
        raise TongyinError("--plain is ordinary fine-tuning, which has no use for --text, --hotwords or --confusions.")
    if process_count() > 1:
        raise TongyinError("train runs in one process. Only pretrain can be started by torchrun.")
    folder = check_out(out, data, dev, hotwords, confusions, *corpus_files(texts), base=base)
    dataset = read_dataset(data, task, encoding, columns)
    corrects = dataset.task.edits_text
    _check_learnable(dataset, plain, markers, layers)
    if dev is None:
        dataset, dev_examples = hold_out(dataset, seed)
    else:
        dev_examples = _checked_dev(read_dataset(dev, dataset.task.name, encoding, columns), dataset)
    listed = None if confusions is None else read_confusions(confusions, encoding)
    lines = (line for document in read_documents(texts, encoding) for line in document)
    if corrects:  # a corrector trains on the text itself
        more = [Example(line, label=line) for line in lines if line.strip()]
        dataset = replace(dataset, examples=dataset.examples + more)
    corpus = NgramCounts.count(lines)
    corpus.forget_rare()
    require_torch()
    base_folder = find_model(base)
    if corrects or markers:
        require_bert(base_folder, "Training a corrector" if corrects else "Marking words")
    language = language_of(base_folder, language)
    normaliser = None if plain or corrects else normaliser_for(dataset.examples, language)
    job = TrainingJob(
        data=dataset, dev=dev_examples, base=base_folder, language=language, seed=seed, plain=plain, corpus=corpus,
        tokenizer=tokenizer_for(base_folder, dataset.examples, language == "yue" and not plain, normaliser),
        settings=Settings.choose(dataset.examples, epochs, batch_size, learning_rate, corrects),
        hotwords=as_hotwords(hotwords, language, encoding), confusions=listed, normaliser=normaliser,
        markers=marker_kind(base_folder, markers), layers=layers, source=source,
        base_name=None if Path(base).is_dir() else str(base),
    )  # fmt: skip
    warn_of_data_problems(dataset, dev_examples if dev is not None else [], job.tokenizer, language)
    with workspace(folder, _identity(job, texts), resume, data, dev, hotwords, *texts) as space:
        if not space.is_done:
            _run(job, space)
    log.info("The model is in %s.", out)
    return load(folder)


def _run(job: TrainingJob, space: Workspace) -> None:
    from tongyin.training.corrector.tuning import CorrectionTuning
    from tongyin.training.finetune.fine_tuning import FineTuning

    (CorrectionTuning if job.data.task.edits_text else FineTuning)(job).run(space)
    write_card(space.model)


def _identity(job: TrainingJob, texts: Sequence[Data]) -> Identity:
    return {
        "command": "train", "task": job.data.task.name, "data": digest_of_examples(job.data.examples),
        "dev data": digest_of_examples(job.dev), "text": digest_of_files(corpus_files(texts)),
        "text in memory": digest(read_documents([source for source in texts if not is_path(source)], "utf-8")),
        "hot-word entries": digest(job.hotwords.rows() if job.hotwords else ()),
        "hot words": digest(job.hotwords.names() if job.hotwords else ()),
        "confusions": digest(job.confusions.entries() if job.confusions else ()),
        "base weights": digest_of_model(job.base), "language": job.language, "plain": job.plain,
        "markers": job.markers, "layers": job.layers or "all", "source": job.source, "seed": job.seed,
        **asdict(job.settings),
    }  # fmt: skip


def _check_learnable(dataset: Dataset, plain: bool, markers: bool | None, layers: int | None) -> None:
    dataset.task.check_learnable(dataset.examples, dataset.path)
    if dataset.task.edits_text and markers:
        raise TongyinError("A corrector reads no word markers: a wrong character would move them.")
    if dataset.task.edits_text and layers:
        raise TongyinError("A corrector takes no --layers: its language-model head reads the last layer.")
    if dataset.task.edits_text and plain and not dataset.labels():
        raise TongyinError(f"{dataset.path} has no errors, and --plain generates none.")


def _checked_dev(dev: Dataset, dataset: Dataset) -> list[Example]:
    if dev.task is not dataset.task:
        raise TongyinError(f"Only one of {dev.path} and {dataset.path} has several labels for a text.")
    if dev.has_pairs != dataset.has_pairs:
        raise error_at(dev.path, dev.examples[0].line, f"only one of this file and {dataset.path} has text pairs.")
    if not dataset.task.edits_text:
        dev.compare_labels(dataset.labels(), str(dataset.path))
    return dev.examples
