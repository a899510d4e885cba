"""Open a saved model, with the back end that its folder calls for."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_choice, require_torch
from tongyin.inference.backend import Backend
from tongyin.inference.correction.corrector import Corrector, Learnt
from tongyin.inference.correction.language_model import LanguageModel, answer_ids
from tongyin.inference.correction.weights import SOURCES, Weights
from tongyin.inference.encoding import ExampleEncoder
from tongyin.inference.folders import Manifest, find_model, language_of, marker_kind, reading
from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import Model
from tongyin.inference.weight_arrays import WeightArrays
from tongyin.layout import GRAPH_FILE, WEIGHTS_FILE
from tongyin.sound.names import Names
from tongyin.sound.restoration import Restorer
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.text.files import StrPath
from tongyin.text.markers import markers_for
from tongyin.text.tokens import Tokenizer


def load(model: StrPath, *, markers: bool | None = None) -> Model:
    """Open what `train` or `export` saved, by folder or hub name. Word markers are as trained, unless set here."""
    folder = find_model(model)
    manifest = Manifest.load(folder)
    if manifest is None or manifest.task is None:
        raise TongyinError(
            f"{model} is not a model that `tongyin train` wrote. If it is a pretrained BERT, train from it with "
            "--base, or correct with it."
        )
    if manifest.task == "correct":
        return load_corrector(folder)
    with reading(folder):
        task, tokenizer = LABEL_TASKS[manifest.task], _tokenizer(folder, manifest)
        backend = _backend(folder, manifest, tokenizer)
        restorer = Restorer.load(folder) if manifest.restores else None
        names = Names.load(folder, manifest.language) if manifest.restores and task.per_token else None
        syllables = SyllableClassifier.load(folder, manifest.language) if manifest.syllables else None
    marking = markers_for(tokenizer, manifest.language, marker_kind(folder, markers))
    encoder = ExampleEncoder(tokenizer, backend.positions, task.per_token, restorer, names, marking)
    return Model(manifest, Labeller(task, manifest.labels, encoder, backend, syllables))


def load_any(model: StrPath, **of_corrector: Any) -> Model:
    """A pretrained BERT opens as a corrector."""
    return load_corrector(model, **of_corrector) if task_of(model) in (None, "correct") else load(model)


def task_of(model: StrPath) -> str | None:
    manifest = Manifest.load(find_model(model))
    return manifest.task if manifest else None


def load_corrector(
    model: StrPath,
    *,
    language: str | None = None,
    source: str = "typed",
    keep: Sequence[str] = (),
    hotwords: Sequence[str] = (),
    threshold: float | None = None,
    exact: bool = False,
) -> Model:
    """A trained corrector, or any BERT with a language-model head. A trained one has its own idea of the source.

    Unless it is to be `exact`, it runs in int8.
    """
    check_correction_options(source, threshold)
    folder = find_model(model)
    saved, language = Manifest.load(folder), language_of(folder, language)
    if saved and saved.task not in (None, "correct"):
        raise TongyinError(
            f"{model} was trained for {saved.task} and has no language-model head, so it cannot correct. "
            "Name a pretrained BERT or a model trained with --task correct."
        )
    with reading(folder):
        tokenizer = _tokenizer(folder, saved)
        manifest = saved or Manifest(task=None, language=language, vocabulary_size=len(tokenizer.vocabulary))
        learnt = Learnt.load(folder) if manifest.restores else Learnt(Weights.default(source, language))
        manifest = replace(manifest, task="correct", language=language)
        language_model = LanguageModel(tokenizer, _backend(folder, manifest, tokenizer, exact))
    learnt = replace(learnt, hotwords=[*learnt.hotwords, *hotwords])
    return Model(manifest, Corrector(language_model, language, learnt, keep, threshold))


def check_correction_options(source: str, threshold: float | None) -> None:
    require_choice("The source", source, SOURCES)
    if threshold is not None and not 0 <= threshold <= 1:
        raise TongyinError(f"The threshold is a probability from 0 to 1, such as 0.8, not {threshold:g}.")


def _tokenizer(folder: Path, manifest: Manifest | None) -> Tokenizer:
    tokenizer = Tokenizer.load(folder, bool(manifest and manifest.spell_out))
    if manifest and len(tokenizer.vocabulary) != manifest.vocabulary_size:
        raise ValueError("vocab.txt has the wrong length")
    return tokenizer


def _backend(folder: Path, manifest: Manifest, tokenizer: Tokenizer, exact: bool = False) -> Backend:
    if manifest.export.get("format") == "onnx":
        from tongyin.inference.onnx_backend import OnnxBackend

        return OnnxBackend(folder / GRAPH_FILE)
    if manifest.task == "correct" and not exact and (built := _built_backend(folder, tokenizer)):
        return built
    require_torch()
    from tongyin.inference.torch_backend import TorchBackend, load_correction_network, load_task_network

    if manifest.task == "correct":
        return TorchBackend(load_correction_network(folder, answer_ids(tokenizer)))
    task = LABEL_TASKS[str(manifest.task)]
    return TorchBackend(load_task_network(folder, len(task.outputs(manifest.labels)), task.per_token))


def _built_backend(folder: Path, tokenizer: Tokenizer) -> Backend | None:
    """A corrector reads each character several times, so an int8 graph that takes two seconds to build pays at once.

    None where the user has chosen a device or a precision, or where only transformers can read the checkpoint.
    """
    if {"TONGYIN_DEVICE", "TONGYIN_PRECISION"} & os.environ.keys() or not (folder / WEIGHTS_FILE).exists():
        return None
    from tongyin.inference.onnx_backend import OnnxBackend
    from tongyin.inference.onnx_graph import build_graph

    weights = WeightArrays(folder)
    if not (weights.is_ordinary and "cls.predictions.transform.dense.weight" in weights):
        return None
    return OnnxBackend(build_graph(weights, weights.config, tokenizer, True, answer_ids(tokenizer)).SerializeToString())
