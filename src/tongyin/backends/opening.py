"""Open a folder's network with the back end that suits it."""

import logging
import os
import pickle
import shutil
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tongyin.backends.backend import Backend
from tongyin.backends.onnx_backend import OnnxBackend, Stage
from tongyin.backends.onnx_graph import LanguageHead, build_graphs, has_graph
from tongyin.backends.weight_arrays import WeightArrays
from tongyin.errors import TongyinError, require_choice, require_torch
from tongyin.io.cache import kept_graph
from tongyin.nn.architectures import read_config, require_bert, require_token_head
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.manifest import GRAPH_FILE, INT8_GRAPH_FILE, Manifest, graph_files

log = logging.getLogger(__name__)

BACKENDS = ("int8", "onnx", "torch")
TORCH_VARIABLES = ("TONGYIN_DEVICE", "TONGYIN_PRECISION")


@dataclass(frozen=True)
class LabelHead:
    outputs: int
    per_token: bool


def open_tokenizer(folder: Path, manifest: Manifest | None) -> Tokenizer:
    tokenizer = Tokenizer.load(folder, bool(manifest and manifest.spell_out))
    if manifest and len(tokenizer.vocabulary) != manifest.vocabulary_size:
        raise ValueError("the vocabulary has the wrong length")
    return tokenizer


def open_backend(
    folder: Path, manifest: Manifest, tokenizer: Tokenizer, head: LabelHead | LanguageHead, backend: str | None = None
) -> Backend:
    """A graph that the folder lacks is built here. With "onnx", that is in int8 for a language model, and else fp32."""
    if backend is not None:
        require_choice("The back end", backend, BACKENDS)
    if manifest.export.get("format") == "onnx":
        if backend == "torch":
            raise TongyinError(f"{folder} is an ONNX export, which torch cannot run. Name the model it was made from.")
        return _saved_graphs(folder, GRAPH_FILE, manifest)
    if isinstance(head, LanguageHead):
        require_bert(folder, "Correction")
    config = read_config(folder)
    backend = backend or _default_backend(manifest, config, isinstance(head, LanguageHead))
    if backend != "torch" and isinstance(head, LanguageHead):
        return OnnxBackend([Stage(_language_graph(folder, config, tokenizer, head))])
    if backend == "int8" and manifest.int8:
        return _saved_graphs(folder, INT8_GRAPH_FILE, manifest)
    if backend != "torch":
        graphs = build_graphs(folder, tokenizer, backend == "int8", exits=manifest.exits)
        return OnnxBackend(list(map(Stage, graphs)), manifest.exits)
    require_torch()
    from tongyin.backends.torch_backend import TorchBackend, load_correction_network, load_task_network

    if isinstance(head, LanguageHead):
        return TorchBackend(load_correction_network(folder, head.answers, head.probe))
    return TorchBackend(load_task_network(folder, head.outputs, head.per_token))


def _saved_graphs(folder: Path, first: str, manifest: Manifest) -> OnnxBackend:
    stages = [Stage((folder / name).read_bytes()) for name in graph_files(first, manifest.exits)]
    return OnnxBackend(stages, manifest.exits)


def _language_graph(folder: Path, config: Mapping[str, Any], tokenizer: Tokenizer, head: LanguageHead) -> bytes:
    def build() -> bytes:
        require_token_head(folder, config, WeightArrays(folder))
        return next(build_graphs(folder, tokenizer, True, head))

    return kept_graph(folder, zlib.crc32(pickle.dumps(head)), build)


def _default_backend(manifest: Manifest, config: Mapping[str, Any], corrects: bool) -> str:
    if chosen := [name for name in TORCH_VARIABLES if name in os.environ]:
        log.debug("Running with torch, since %s is set.", chosen[0])
        return "torch"
    if not has_graph(config):
        return "torch"
    if corrects:
        return "int8"
    has_torch = find_spec("torch") and find_spec("transformers")
    may_have_gpu = has_torch and shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
    if manifest.int8 and not may_have_gpu:
        return "int8"
    return "torch" if has_torch else "onnx"
