"""`load` and `correct`: open a saved model or a pretrained BERT."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tongyin.assistant.network_reader import NetworkReader
from tongyin.assistant.schema import Schema
from tongyin.assistant.templates import Templates, read_templates
from tongyin.backends.opening import LabelHead, open_backend, open_tokenizer
from tongyin.corrector.corrector import Corrector
from tongyin.corrector.loading import check_correction_options, corrector_parts
from tongyin.corrector.rules import Rules, RuleSource, read_rules
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_choice
from tongyin.inference.assistant import Assistant, manifest_of, open_templates, saved_templates
from tongyin.inference.exits import load_exits
from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import Model, as_examples
from tongyin.inference.resolver import Resolver
from tongyin.inference.scope import ScopeDetector
from tongyin.io.files import StrPath, checked_path, is_path, require_file
from tongyin.names.files import read_terms
from tongyin.names.index import HotwordSource, as_hotwords
from tongyin.nn.examples import ExampleEncoder
from tongyin.nn.windows import markers_for
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.restorer.restorer import Restorer
from tongyin.storage.checksums import saved_checksums
from tongyin.storage.folders import find_model, marker_kind
from tongyin.storage.manifest import CONFIG_FILE, MANIFEST, Manifest, loading_from
from tongyin.tasks.correct import Correction
from tongyin.tasks.datasets import LABEL_TASKS, TASKS
from tongyin.tasks.task import Labels
from tongyin.text.script import SCRIPTS
from tongyin.text.spans import Terms

ModelSource = StrPath | Mapping[str, Any] | Sequence[StrPath | Mapping[str, Any]]


def load(
    model: ModelSource,
    *,
    markers: bool | None = None,
    backend: str | None = None,
    early_exit: bool = True,
    hotwords: HotwordSource | None = None,
    encoding: str = "utf-8",
) -> Model:
    """Open what `train` or `export` saved, by folder or hub name. Word markers are as trained, unless set here.

    Templates in hassil's format open as they are: a file, a folder, a dict, or a list of those. `hotwords` stand in
    place of a saved list. Without `early_exit`, every text goes through every layer, also in an older model that
    has early exits.
    """
    templates = templates_in(model, encoding)
    if templates:
        return load_templates(templates, hotwords, encoding)
    folder = find_model(model)  # type: ignore[arg-type]
    manifest = Manifest.load(folder)
    if manifest is None or manifest.task is None:
        raise TongyinError(
            f"{model} is not a model that `tongyin train` wrote. If it is a pretrained BERT, train from it with "
            "--base, or correct with it."
        )
    manifest, engine = _load_folder(folder, manifest, markers, backend)
    if isinstance(engine, Labeller) and not early_exit:
        engine = replace(engine, exits=())
    return Model(manifest, engine, as_hotwords(hotwords, manifest.language, encoding))


def load_templates(templates: Templates, hotwords: HotwordSource | None, encoding: str = "utf-8") -> Model:
    """Return templates that have been read as a model."""
    reader = open_templates(templates, None, as_hotwords(hotwords, templates.language, encoding))
    return Model(manifest_of(reader), Assistant(reader))


def templates_in(model: object, encoding: str = "utf-8") -> Templates | None:
    """Return the templates that stand in the place of a model, or None for a model's folder or name."""
    sources = list(model) if isinstance(model, list | tuple) else [model]
    if len(sources) == 1 and is_path(sources[0]):
        path = checked_path(sources[0])
        if (path / MANIFEST).exists() or (path / CONFIG_FILE).exists():
            return None
        if not path.exists() and path.suffix.lower() in (".yaml", ".yml", ".json"):
            require_file(path)
    templates, others = read_templates(sources, encoding)
    if not sources or (others and not is_path(model)):
        raise TongyinError(f"{others[0] if others else 'An empty list'!s:.80} holds no templates in hassil's format.")
    return templates


def load_parts(
    model: ModelSource, *, markers: bool | None = None, backend: str | None = None, **of_corrector: Any
) -> tuple[Manifest, Labeller | Corrector | Assistant]:
    """Open anything that can answer, and return its manifest and its engine. A pretrained BERT opens as a corrector."""
    templates = templates_in(model)
    if templates:
        reader = open_templates(templates, templates.language or of_corrector.get("language"), None)
        return manifest_of(reader), Assistant(reader)
    folder = find_model(model)  # type: ignore[arg-type]
    return _load_folder(folder, Manifest.load(folder), markers, backend, **of_corrector)


def _load_folder(
    folder: Path, manifest: Manifest | None, markers: bool | None, backend: str | None, **of_corrector: Any
) -> tuple[Manifest, Labeller | Corrector | Assistant]:
    if manifest and manifest.task not in (None, *TASKS):
        raise TongyinError(
            f"{folder} is for the task {manifest.task!r:.40}, which this version of tongyin does not have."
        )
    if manifest is None or manifest.task not in LABEL_TASKS:
        return corrector_parts(folder, backend=backend, **of_corrector)
    if not (manifest.export or saved_checksums(folder)):
        # Whoever changes the weights deletes the checksums. What was fitted to the old weights is then out of date.
        manifest = replace(manifest, exits=[], int8=False)
    schema, resolver = load_schema_and_resolver(folder, manifest)
    if not schema.templates:
        return manifest, _labeller(folder, manifest, schema, resolver, markers, backend)
    with loading_from(folder):
        reader = saved_templates(manifest, schema, resolver)
    if schema.has_logs:
        return manifest, Assistant(reader, _labeller(folder, manifest, schema, resolver, markers, backend))
    return replace(manifest_of(reader), export=manifest.export, training=manifest.training), Assistant(reader)


def load_schema_and_resolver(folder: Path, manifest: Manifest) -> tuple[Schema, Resolver]:
    """Load the two parts that a folder's templates and its network share. Only an assistant's schema holds anything."""
    with loading_from(folder):
        schema = Schema.load(folder) if manifest.commands else Schema()
        return schema, Resolver.load(folder, manifest)


def load_labeller(
    folder: Path, manifest: Manifest, markers: bool | None = None, backend: str | None = None
) -> Labeller:
    """Open a folder's network, with the parts that `manifest` says it has."""
    schema, resolver = load_schema_and_resolver(folder, manifest)
    return _labeller(folder, manifest, schema, resolver, markers, backend)


def _labeller(
    folder: Path, manifest: Manifest, schema: Schema, resolver: Resolver, markers: bool | None, backend: str | None
) -> Labeller:
    with loading_from(folder):
        task = LABEL_TASKS[str(manifest.task)]
        labels = Labels.of(manifest)
        tokenizer = open_tokenizer(folder, manifest)
        head = LabelHead(len(task.outputs(labels)), task.per_token)
        network = open_backend(folder, manifest, tokenizer, head, backend)
        restorer = Restorer.load(folder) if manifest.restores else None
        syllables = SyllableClassifier.load(folder, manifest.language) if manifest.syllables else None
        scope = ScopeDetector.load(folder) if manifest.scope else None
        reader = NetworkReader(schema, manifest.language) if manifest.commands else None
        kind = marker_kind(folder, markers)
        exits = load_exits(folder, manifest.exits if kind == manifest.markers else ())
    marking = markers_for(tokenizer, manifest.language, kind)
    encoder = ExampleEncoder(tokenizer, network.positions, task, restorer, marking, manifest.normaliser)
    return Labeller(task, labels, manifest.language, encoder, network, syllables, resolver, scope, reader, exits)


TermSource = StrPath | Iterable[str] | None


def correct(
    texts: str | Iterable[str],
    *,
    model: StrPath = DEFAULT_BASE,
    language: str | None = None,
    source: str = "typed",
    keep: TermSource = None,
    rules: RuleSource | None = None,
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
    keep_length: bool = False,
    script: str | None = None,
    tidy: bool = False,
    backend: str | None = None,
) -> list[Correction]:
    """Correct the texts, and return one result for each, in order.

    `keep` holds terms never to touch, as a list or a file with one a line. `rules` are replacements always to make, as
    a file or a dict. `hotwords` is a `Hotwords`, its rows or its file, and stands in place of a trained corrector's
    list. With `keep_length`, no character is added or removed. `script` converts to simplified or traditional
    characters, and `tidy` takes out stutters and fillers. A pretrained BERT stays loaded between calls.
    """
    examples = as_examples(texts)
    corrector = open_corrector(
        model,
        language=language,
        source=source,
        keep=keep,
        rules=rules,
        hotwords=hotwords,
        threshold=threshold,
        encoding=encoding,
        keep_length=keep_length,
        script=script,
        tidy=tidy,
        backend=backend,
    )
    return list(Model(*corrector).stream(examples))


def open_corrector(
    model: StrPath = DEFAULT_BASE,
    *,
    language: str | None = None,
    source: str = "typed",
    keep: TermSource = None,
    rules: RuleSource | None = None,
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
    keep_length: bool = False,
    script: str | None = None,
    tidy: bool = False,
    backend: str | None = None,
) -> tuple[Manifest, Corrector]:
    """Open a corrector with the options of `correct`."""
    check_correction_options(source, threshold)
    require_choice("--script", script or SCRIPTS[0], SCRIPTS)
    if tidy and keep_length:
        raise TongyinError("--tidy deletes words, which --keep-length forbids.")
    kept = Terms(read_terms(keep, encoding))
    forced = Rules(read_rules(rules, encoding, keep_length))
    manifest, corrector = corrector_parts(model, language=language, source=source, backend=backend)
    if hotwords is not None:
        corrector = replace(corrector, hotwords=as_hotwords(hotwords, manifest.language, encoding))
    return manifest, replace(
        corrector, keep=kept, rules=forced, threshold=threshold, keep_length=keep_length, script=script, tidy=tidy
    )
