"""`load` and `correct`: open a saved model or a pretrained BERT."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tongyin.assistant.commands import Schema
from tongyin.backends.opening import LabelHead, open_backend, open_tokenizer
from tongyin.corrector.corrector import Corrector
from tongyin.corrector.loading import check_correction_options, corrector_parts
from tongyin.corrector.rules import Rules, RuleSource, read_rules
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_choice
from tongyin.inference.exits import load_exits
from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import Model, as_examples
from tongyin.inference.resolver import Resolver
from tongyin.inference.scope import ScopeDetector
from tongyin.io.files import StrPath
from tongyin.names.files import read_terms
from tongyin.names.index import HotwordSource, as_hotwords
from tongyin.nn.examples import ExampleEncoder
from tongyin.nn.windows import markers_for
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.restorer.restorer import Restorer
from tongyin.storage.checksums import saved_checksums
from tongyin.storage.folders import find_model, marker_kind
from tongyin.storage.manifest import Manifest, loading_from
from tongyin.tasks.correct import Correction
from tongyin.tasks.datasets import LABEL_TASKS, TASKS
from tongyin.tasks.task import Labels
from tongyin.text.script import SCRIPTS
from tongyin.text.spans import Terms


def load(model: StrPath, *, markers: bool | None = None, backend: str | None = None, early_exit: bool = True) -> Model:
    """Open what `train` or `export` saved, by folder or hub name. Word markers are as trained, unless set here.

    Without `early_exit`, every text goes through every layer, also in an older model that has early exits.
    """
    manifest = Manifest.load(folder := find_model(model))
    if manifest is None or manifest.task is None:
        raise TongyinError(
            f"{model} is not a model that `tongyin train` wrote. If it is a pretrained BERT, train from it with "
            "--base, or correct with it."
        )
    manifest, engine = load_parts(folder, markers=markers, backend=backend)
    return Model(manifest, replace(engine, exits=()) if isinstance(engine, Labeller) and not early_exit else engine)


def load_parts(
    model: StrPath, *, markers: bool | None = None, backend: str | None = None, **of_corrector: Any
) -> tuple[Manifest, Labeller | Corrector]:
    """A pretrained BERT opens as a corrector."""
    folder = find_model(model)
    manifest = Manifest.load(folder)
    if manifest and manifest.task not in (None, *TASKS):
        raise TongyinError(
            f"{model} is for the task {manifest.task!r:.40}, which this version of tongyin does not have."
        )
    if manifest is None or manifest.task not in LABEL_TASKS:
        return corrector_parts(folder, backend=backend, **of_corrector)
    if not (manifest.export or saved_checksums(folder)):
        # Whoever changes the weights deletes the checksums. What was fitted to the old weights is then out of date.
        manifest = replace(manifest, exits=[], int8=False)
    return manifest, load_labeller(folder, manifest, markers, backend)


def load_labeller(
    folder: Path, manifest: Manifest, markers: bool | None = None, backend: str | None = None
) -> Labeller:
    with loading_from(folder):
        task, tokenizer = LABEL_TASKS[str(manifest.task)], open_tokenizer(folder, manifest)
        head = LabelHead(len(task.outputs(Labels.of(manifest))), task.per_token)
        network = open_backend(folder, manifest, tokenizer, head, backend)
        restorer = Restorer.load(folder) if manifest.restores else None
        resolver = Resolver.load(folder, manifest)
        syllables = SyllableClassifier.load(folder, manifest.language) if manifest.syllables else None
        scope = ScopeDetector.load(folder) if manifest.scope else None
        schema = Schema.load(folder) if manifest.commands else Schema() if task.gives_commands else None
        kind = marker_kind(folder, markers)
        exits = load_exits(folder, manifest.exits if kind == manifest.markers else ())
    marking = markers_for(tokenizer, manifest.language, kind)
    encoder = ExampleEncoder(tokenizer, network.positions, task, restorer, marking, manifest.normaliser)
    labels = Labels.of(manifest)
    return Labeller(task, labels, manifest.language, encoder, network, syllables, resolver, scope, schema, exits)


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
    """One result for each text, in order.

    `keep` holds terms never to touch, as a list or a file with one a line. `rules` are replacements always to make, as
    a file or a dict. `hotwords` is a `Hotwords`, its rows or its file, and stands in place of a trained corrector's
    list. With `keep_length`, no character is added or removed. `script` converts to simplified or traditional
    characters, and `tidy` takes out stutters and fillers. A pretrained BERT stays loaded between calls.
    """
    examples = as_examples(texts)
    corrector = open_corrector(
        model, language=language, source=source, keep=keep, rules=rules, hotwords=hotwords, threshold=threshold,
        encoding=encoding, keep_length=keep_length, script=script, tidy=tidy, backend=backend,
    )  # fmt: skip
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
    check_correction_options(source, threshold)
    require_choice("--script", script or SCRIPTS[0], SCRIPTS)
    if tidy and keep_length:
        raise TongyinError("--tidy deletes words, which --keep-length forbids.")
    kept, forced = Terms(read_terms(keep, encoding)), Rules(read_rules(rules, encoding, keep_length))
    manifest, corrector = corrector_parts(model, language=language, source=source, backend=backend)
    if hotwords is not None:
        corrector = replace(corrector, hotwords=as_hotwords(hotwords, manifest.language, encoding))
    return manifest, replace(
        corrector, keep=kept, rules=forced, threshold=threshold, keep_length=keep_length, script=script, tidy=tidy
    )
