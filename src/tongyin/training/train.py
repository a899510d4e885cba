"""`train`: check everything that the user gave, then fine-tune."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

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
from tongyin.model.architectures import require_bert
from tongyin.noising.confusions import read_confusions
from tongyin.restoration.lexicon import NgramCounts
from tongyin.storage.folders import find_model, language_of, marker_kind
from tongyin.storage.identity import Identity, digest, digest_of_files, digest_of_model
from tongyin.storage.manifest import reading
from tongyin.storage.workspace import Workspace, check_out, workspace
from tongyin.tasks.datasets import Dataset, read_dataset
from tongyin.tasks.examples import Example, digest_of_examples
from tongyin.tasks.tags import cuts_a_token
from tongyin.text.normalising import Normaliser
from tongyin.training.data_checks import warn_of_data_problems
from tongyin.training.engine.launch import process_count
from tongyin.training.job import TrainingJob
from tongyin.training.settings import Settings
from tongyin.training.splitting import hold_out

log = logging.getLogger(__name__)

# Past this share of entities that end inside a Latin word or a number, such words are read letter by letter.
CUT_TOKENS_SHARE = 0.005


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
    """Train a model on `data`, save it in the folder `out`, and return it. The task follows from the columns.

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
    texts = corpus_files(as_paths(text))
    folder = check_out(out, data, dev, hotwords, confusions, *texts, base=base)
    dataset = read_dataset(data, task, encoding, columns)
    corrects = dataset.task.edits_text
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
    if corrects or markers:
        require_bert(base_folder, "Training a corrector" if corrects else "Marking words")
    language = language_of(base_folder, language)
    normaliser = None if plain or corrects else _normaliser_for(dataset.examples, language)
    job = TrainingJob(
        data=dataset, dev=dev_examples, base=base_folder, language=language, seed=seed, plain=plain, corpus=corpus,
        tokenizer=tokenizer_for(base_folder, dataset.examples, language == "yue" and not plain, normaliser),
        settings=Settings.choose(dataset.examples, epochs, batch_size, learning_rate, corrects),
        hotwords=as_hotwords(hotwords, language, encoding), confusions=listed, normaliser=normaliser,
        markers=marker_kind(base_folder, markers), source=source,
    )  # fmt: skip
    warn_of_data_problems(dataset, dev_examples if dev is not None else [], job.tokenizer, language)
    with workspace(folder, _identity(job, texts), resume) as space:
        if not space.is_done:
            _run(job, space)
    log.info("The model is in %s.", out)
    return load(folder)


def _run(job: TrainingJob, space: Workspace) -> None:
    from tongyin.training.corrector.tuning import CorrectionTuning
    from tongyin.training.finetune.fine_tuning import FineTuning

    (CorrectionTuning if job.data.task.edits_text else FineTuning)(job).run(space)


def _identity(job: TrainingJob, texts: Iterable[Path]) -> Identity:
    return {
        "command": "train", "task": job.data.task.name, "data": digest_of_examples(job.data.examples),
        "dev data": digest_of_examples(job.dev), "text": digest_of_files(texts),
        "hot words": digest(job.hotwords.names() if job.hotwords else ()),
        "confusions": digest(job.confusions.entries() if job.confusions else ()),
        "base weights": digest_of_model(job.base), "language": job.language, "plain": job.plain,
        "markers": job.markers, "source": job.source, "seed": job.seed, **asdict(job.settings),
    }  # fmt: skip


def _check_learnable(dataset: Dataset, plain: bool, markers: bool | None) -> None:
    dataset.task.check_learnable(dataset.examples, dataset.path)
    if dataset.task.edits_text and markers:
        raise TongyinError("A corrector reads no word markers: a wrong character would move them.")
    if dataset.task.edits_text and plain and not dataset.labels():
        raise TongyinError(f"{dataset.path} has no errors, and --plain generates none.")


def _normaliser_for(examples: Sequence[Example], language: str) -> Normaliser | None:
    """Written text is only ever simplified, since the other direction has to guess, and either harms Cantonese."""
    are_logs = any(example.transcript or example.hypotheses or example.slots for example in examples)
    normaliser = Normaliser.fit([example.transcript or example.text for example in examples], are_logs)
    return normaliser if normaliser.spoken or (language, normaliser.script) == ("cmn", "simplified") else None


def _checked_dev(dev: Dataset, dataset: Dataset) -> list[Example]:
    if dev.has_pairs != dataset.has_pairs:
        raise error_at(dev.path, dev.examples[0].line, f"only one of this file and {dataset.path} has text pairs.")
    if not dataset.task.edits_text:
        dev.compare_labels(dataset.labels(), str(dataset.path))
    return dev.examples


def tokenizer_for(
    base: Path, examples: Sequence[Example], grown: bool = False, normaliser: Normaliser | None = None
) -> Tokenizer:
    with reading(base):
        tokenizer = Tokenizer.load(base)
    if grown:
        texts = ([normaliser(text).text if normaliser else text for text in example.texts] for example in examples)
        missing = missing_characters(texts, tokenizer)
        learnable = [character for character, count in missing.items() if count > 1]
        log.info("Adding %d characters to the vocabulary.", len(learnable))
        tokenizer = tokenizer.extended(tokens_to_add(learnable, tokenizer))
    tokenized = ((example, tokenizer.tokenize(example.text)) for example in examples if example.spans)
    cuts = [cuts_a_token(span, tokens) for example, tokens in tokenized for span in example.spans]
    return tokenizer.spelling_out() if sum(cuts) > CUT_TOKENS_SHARE * len(cuts) else tokenizer
