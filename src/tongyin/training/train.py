"""`train`: check everything that the user gave, then train what the task needs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from tongyin.assistant.templates import is_document, read_templates
from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.corrector.weights import SOURCES
from tongyin.defaults import DEFAULT_BASE, LANGUAGES
from tongyin.errors import TongyinError, error_at, require_choice, require_positive, require_seed, require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.inference.assistant import open_templates, require_lists
from tongyin.inference.loading import load
from tongyin.inference.predictor import Model
from tongyin.io.files import Data, StrPath, as_sources, is_path
from tongyin.names.entries import rows_with_context
from tongyin.names.index import HotwordSource, as_hotwords
from tongyin.nn.architectures import require_bert
from tongyin.phonetics.confusions import read_confusions
from tongyin.restorer.lexicon import NgramCounts
from tongyin.storage.folders import find_model, language_of, marker_kind
from tongyin.storage.identity import Identity, digest, digest_of_files, digest_of_model
from tongyin.storage.workspace import Workspace, check_out, workspace
from tongyin.tasks.classify import Classify
from tongyin.tasks.datasets import TASKS, Dataset, read_dataset
from tongyin.tasks.examples import Example, digest_of_examples
from tongyin.tasks.ner import Ner
from tongyin.tasks.nlu import Nlu
from tongyin.training.choosing import train_labeller, why_not_frozen
from tongyin.training.data_checks import warn_of_data_problems
from tongyin.training.engine.launch import process_count
from tongyin.training.job import ASSISTANT_LAYERS, Settings, TrainingJob, hold_out, normaliser_for, tokenizer_for
from tongyin.training.template_folder import read_slot_types, save_templates

log = logging.getLogger(__name__)


def train(
    data: Data | Sequence[Data],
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
    fine_tune: bool | None = None,
    markers: bool | None = None,
    marker_positions: str | None = None,
    layers: int | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
    columns: str | None = None,
    source: str = "typed",
    slot_types: str | Mapping[str, str] | None = None,
) -> Model:
    """Train a model on `data`, save it in the folder `out`, and return it. The task follows from the columns.

    `data` may be several sources, among them templates in hassil's format.
    The arguments are those of `tongyin train`. A mistake in them or in a file raises `TongyinError` before training.
    """
    require_positive(layers=layers, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    require_seed(seed)
    require_choice("The source", source, SOURCES)
    if language is not None:
        require_choice("The language", language, LANGUAGES)
    markers = _wants_markers(markers, marker_positions)
    texts = as_sources(text)
    list_source = hotwords
    if plain and (texts or hotwords is not None or confusions is not None):
        raise TongyinError("--plain is ordinary fine-tuning, which has no use for --text, --hotwords or --confusions.")
    has_tuning_options = plain or bool(epochs or batch_size or learning_rate)
    if has_tuning_options and fine_tune is False:
        raise TongyinError(
            "--plain, --epochs, --batch-size and --learning-rate are for fine-tuning, which --no-fine-tune turns off."
        )
    if process_count() > 1:
        raise TongyinError("train runs in one process. Only pretrain can be started by torchrun.")

    # Read the templates. If there is nothing else, they are the whole model.
    sources = _sources(data)
    kinds = read_slot_types(slot_types)
    folder = check_out(out, *sources, dev, hotwords, confusions, *corpus_files(texts), base=base)
    templates, tables = read_templates(sources, encoding)
    if templates and (plain or task not in (None, Nlu.name)):
        raise TongyinError("Templates train an assistant model, with no --plain and no other --task.")
    reader = None
    if templates:
        language = language or templates.language
        hotwords = as_hotwords(hotwords, language, encoding)
        reader = open_templates(templates, language, hotwords, kinds)
        require_lists(reader)
    if reader and not tables:
        _check_slot_types(kinds, reader.slot_labels)
        with workspace(folder, {}, False, *sources, list_source) as space:
            save_templates(reader, space.model)
        log.info("Templates need no training. They are saved as a model in %s.", out)
        return load(folder)

    # Read the examples, and set the dev data apart.
    dataset = _joined([read_dataset(each, task, encoding, columns) for each in tables], bool(templates))
    corrects = dataset.task.edits_text
    dev_examples: list[Example] = []
    if not templates:
        _check_learnable(dataset, plain, markers, layers)
    elif not any(example.label for example in dataset.examples):
        raise TongyinError(f"{dataset.path}: no row has a label. Templates need no training, so give them alone.")
    fine_tunes = True if has_tuning_options else fine_tune
    if corrects:  # it is fine-tuned only when that is asked for
        fine_tunes = bool(fine_tunes)
    if dev is None and dataset.examples:
        dataset, dev_examples = hold_out(dataset, seed, is_needed=bool(fine_tunes) or not corrects)
    logged = dataset
    if dev is not None:
        dev_examples = _checked_dev(read_dataset(dev, dataset.task.name, encoding, columns), dataset)
    if kinds and not dataset.task.gives_commands:
        raise TongyinError("--slot-types is for an assistant model, which has intents and slots.")
    logged_slots = {slot.label for example in dataset.examples for slot in example.values} if kinds else set()
    _check_slot_types(kinds, sorted(logged_slots.union(reader.slot_labels if reader else ())))

    # Read what the restorer learns from, beside the examples.
    listed = None if confusions is None else read_confusions(confusions, encoding)
    lines = (line for document in read_documents(texts, encoding) for line in document)
    if corrects:  # a corrector trains on the text itself
        more = [Example(line, label=line) for line in lines if line.strip()]
        dataset = replace(dataset, examples=dataset.examples + more)
    corpus = NgramCounts.count(lines)
    corpus.forget_rare()

    # Only now that the user's files are sound is the base fetched.
    obstacle = why_not_frozen(dataset, base)
    if obstacle and not corrects:
        if fine_tune is False:
            raise TongyinError(f"--no-fine-tune cannot be used here: {obstacle}.")
        fine_tunes = True
    if fine_tunes or corrects:
        require_torch()
    base_folder = find_model(base)
    if corrects or markers:
        require_bert(base_folder, "Training a corrector" if corrects else "Marking words")
    language = language_of(base_folder, language)
    normaliser = None if plain or corrects else normaliser_for(dataset.examples, language)
    is_shallow_assistant = (
        dataset.task.gives_commands
        and (layers or ASSISTANT_LAYERS) <= ASSISTANT_LAYERS
        and Workspace.beside(folder).fixed_settings().get("reads_clauses", True)
    )
    job = TrainingJob(
        data=dataset,
        dev=dev_examples,
        templates=reader,
        slot_types=kinds,
        base=base_folder,
        language=language,
        seed=seed,
        plain=plain,
        corpus=corpus,
        tokenizer=tokenizer_for(base_folder, dataset.examples, language == "yue" and not plain, normaliser),
        settings=Settings.choose(dataset.examples, epochs, batch_size, learning_rate, corrects, is_shallow_assistant),
        hotwords=as_hotwords(hotwords, language, encoding),
        confusions=listed,
        normaliser=normaliser,
        markers=marker_kind(base_folder, markers),
        marker_positions=marker_positions,
        layers=layers,
        source=source,
        starts_frozen=not (obstacle or has_tuning_options),
        fine_tunes=fine_tunes,
        base_name=None if Path(base).is_dir() else str(base),
    )
    if logged.examples:
        warn_of_data_problems(
            dataset if corrects else logged, dev_examples if dev is not None else [], job.tokenizer, language
        )
    with workspace(folder, _identity(job, texts), resume, *sources, dev, list_source, *texts) as space:
        if not space.is_done:
            job = replace(job, **space.fixed_settings())
            if corrects and not job.fine_tunes:  # each row is held out in turn, so the split above only named the run
                learnt = replace(dataset, examples=dataset.examples + (dev_examples if dev is None else []))
                job = replace(job, data=learnt, dev=dev_examples + logged.examples)
            _run(job, space)
    log.info("The model is in %s.", out)
    return load(folder)


def _run(job: TrainingJob, space: Workspace) -> None:
    if job.data.task.edits_text:
        from tongyin.training.corrector.tuning import CorrectionTuning

        CorrectionTuning(job).run(space)
    else:
        train_labeller(job, space)
    write_card(space.model)


_FINE_TUNING = {True: "always", False: "never", None: "where it pays"}


def _identity(job: TrainingJob, texts: Sequence[Data]) -> Identity:
    """Return what a resumed run must share with the one that stopped."""
    identity: dict[str, str | float | None] = {
        "command": "train",
        "task": job.data.task.name,
        "data": digest_of_examples(job.data.examples),
        "dev data": digest_of_examples(job.dev),
        "text": digest_of_files(corpus_files(texts)),
        "text in memory": digest(read_documents([source for source in texts if not is_path(source)], "utf-8")),
        "hot-word entries": digest(rows_with_context(job.hotwords or (), ())),
        "confusions": digest(job.confusions.entries() if job.confusions else ()),
        "base weights": digest_of_model(job.base),
        "language": job.language,
        "plain": job.plain,
        "markers": job.markers,
        "layers": job.layers or "all",
        "source": job.source,
        "seed": job.seed,
        **asdict(job.settings),
    }
    if job.templates:
        identity["templates"] = digest([job.templates.templates.document])
    if job.slot_types:
        identity["slot types"] = digest(sorted(job.slot_types.items()))
    if job.starts_frozen:
        identity["fine-tuning"] = _FINE_TUNING[job.fine_tunes]
    elif job.data.task.edits_text:
        identity["fine-tuning"] = job.fine_tunes
    if job.marker_positions:
        identity["marker positions"] = job.marker_positions
    return identity


def _wants_markers(markers: bool | None, positions: str | None) -> bool | None:
    """Return whether markers were asked for, which choosing their positions implies."""
    if positions is None:
        return markers
    require_choice("--marker-positions", positions, ("own", "shared"))
    if markers is False:
        raise TongyinError("--marker-positions is for a model with markers, so it cannot go with --no-markers.")
    return True


def _sources(data: Any) -> list[Data]:
    """Return the sources in `data`.

    A list of dicts is one table, while a list with a path near its start names several sources.
    """
    are_sources = isinstance(data, list | tuple) and any(is_path(each) or is_document(each) for each in data[:2])
    return list(data) if are_sources else [data]


def _joined(datasets: list[Dataset], has_templates: bool) -> Dataset:
    """Join several data sets into one.

    Beside rows with intents and slots, rows with only one of the two say nothing about the other.
    """
    tasks = {dataset.task.name for dataset in datasets} | ({Nlu.name} if has_templates else set())
    is_mixed = len(tasks) > 1
    can_be_joined = tasks <= {Nlu.name, Classify.name, Ner.name} and not any(each.has_pairs for each in datasets)
    if is_mixed and not can_be_joined:
        found = ", ".join(f"{each.path} for {each.task.name}" for each in datasets)
        raise TongyinError(f"The data is for different tasks: {found}.")
    if len({each.has_pairs for each in datasets}) > 1:
        raise TongyinError("Only some of the data has pairs of texts.")
    examples = [
        replace(example, has_offsets=False) if is_mixed and dataset.task.name == Classify.name else example
        for dataset in datasets
        for example in dataset.examples
    ]
    source = datasets[0].path if len(datasets) == 1 else " and ".join(str(each.path) for each in datasets)
    return Dataset(source, TASKS[Nlu.name if is_mixed else tasks.pop()], examples)


def _check_slot_types(kinds: Mapping[str, str], slots: Sequence[str]) -> None:
    unknown = [slot for slot in kinds if slot not in slots]
    if unknown:
        raise TongyinError(f"--slot-types names {unknown[0]}, but the slots are: {', '.join(slots) or 'none'}.")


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
