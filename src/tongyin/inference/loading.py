"""Open a saved model, with the back end that its folder calls for."""

from pathlib import Path
from typing import Any

from tongyin.assistant.commands import Schema
from tongyin.backends.opening import LabelHead, open_backend, open_tokenizer
from tongyin.correction.corrector import Corrector
from tongyin.encoding.examples import ExampleEncoder
from tongyin.encoding.markers import markers_for
from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath
from tongyin.inference.corrector_loading import corrector_parts
from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import Model
from tongyin.inference.resolver import Resolver
from tongyin.inference.scope import ScopeDetector
from tongyin.restoration.restorer import Restorer
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.storage.folders import find_model, marker_kind
from tongyin.storage.manifest import Manifest, reading
from tongyin.tasks.registry import LABEL_TASKS, TASKS
from tongyin.tasks.task import Labels


def load(model: StrPath, *, markers: bool | None = None, backend: str | None = None) -> Model:
    """Open what `train` or `export` saved, by folder or hub name. Word markers are as trained, unless set here."""
    manifest = Manifest.load(folder := find_model(model))
    if manifest is None or manifest.task is None:
        raise TongyinError(
            f"{model} is not a model that `tongyin train` wrote. If it is a pretrained BERT, train from it with "
            "--base, or correct with it."
        )
    return Model(*load_parts(folder, markers=markers, backend=backend))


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
    return manifest, load_labeller(folder, manifest, markers, backend)


def load_labeller(
    folder: Path, manifest: Manifest, markers: bool | None = None, backend: str | None = None
) -> Labeller:
    with reading(folder):
        task, tokenizer = LABEL_TASKS[str(manifest.task)], open_tokenizer(folder, manifest)
        head = LabelHead(len(task.outputs(Labels.of(manifest))), task.per_token)
        network = open_backend(folder, manifest, tokenizer, head, backend)
        restorer = Restorer.load(folder) if manifest.restores else None
        resolver = Resolver.load(folder, manifest)
        syllables = SyllableClassifier.load(folder, manifest.language) if manifest.syllables else None
        scope = ScopeDetector.load(folder) if manifest.scope else None
        schema = Schema.load(folder) if manifest.commands else Schema() if task.gives_commands else None
    marking = markers_for(tokenizer, manifest.language, marker_kind(folder, markers))
    encoder = ExampleEncoder(tokenizer, network.positions, task, restorer, marking, manifest.normaliser)
    return Labeller(task, Labels.of(manifest), manifest.language, encoder, network, syllables, resolver, scope, schema)
