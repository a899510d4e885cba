"""Open a folder's network with the back end that suits it."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.backends.weight_arrays import WeightArrays
from tongyin.encoding.tokens import Tokenizer
from tongyin.errors import require_choice, require_torch
from tongyin.storage.layout import GRAPH_FILE, WEIGHTS_FILE
from tongyin.storage.manifest import Manifest

BACKENDS = ("onnx", "torch")


@dataclass(frozen=True)
class LabelHead:
    outputs: int
    per_token: bool


@dataclass(frozen=True)
class LanguageHead:
    """The language-model head, cut down to the tokens `answers`."""

    answers: np.ndarray


def open_tokenizer(folder: Path, manifest: Manifest | None) -> Tokenizer:
    tokenizer = Tokenizer.load(folder, bool(manifest and manifest.spell_out))
    if manifest and len(tokenizer.vocabulary) != manifest.vocabulary_size:
        raise ValueError("vocab.txt has the wrong length")
    return tokenizer


def open_backend(
    folder: Path, manifest: Manifest, tokenizer: Tokenizer, head: LabelHead | LanguageHead, backend: str | None = None
) -> Backend:
    if backend is not None:
        require_choice("The back end", backend, BACKENDS)
    if manifest.export.get("format") == "onnx":
        from tongyin.backends.onnx_backend import OnnxBackend

        return OnnxBackend(folder / GRAPH_FILE)
    if isinstance(head, LanguageHead) and backend != "torch" and (built := _built_backend(folder, tokenizer, head)):
        return built
    require_torch()
    from tongyin.backends.torch_backend import TorchBackend, load_correction_network, load_task_network

    if isinstance(head, LanguageHead):
        return TorchBackend(load_correction_network(folder, head.answers))
    return TorchBackend(load_task_network(folder, head.outputs, head.per_token))


def _built_backend(folder: Path, tokenizer: Tokenizer, head: LanguageHead) -> Backend | None:
    """A corrector reads each character several times, so an int8 graph that takes two seconds to build pays at once.

    None where the user has chosen a device or a precision, or where only transformers can read the checkpoint.
    """
    if {"TONGYIN_DEVICE", "TONGYIN_PRECISION"} & os.environ.keys() or not (folder / WEIGHTS_FILE).exists():
        return None
    from tongyin.backends.onnx_backend import OnnxBackend
    from tongyin.backends.onnx_graph import build_graph

    weights = WeightArrays(folder)
    if not (weights.is_ordinary and "cls.predictions.transform.dense.weight" in weights):
        return None
    return OnnxBackend(build_graph(weights, weights.config, tokenizer, True, head.answers).SerializeToString())
