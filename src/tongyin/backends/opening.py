"""Open a folder's network with the back end that suits it."""

import logging
import os
import pickle
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tongyin.backends.backend import Backend
from tongyin.backends.frozen import thawed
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
    """Unless a back end or a device is asked for, the choice rests on the folder alone, and never on the machine.

    A graph that the folder lacks is built here. With "onnx", that is in int8 for a language model, and else in fp32.
    """
    if backend is not None:
        require_choice("The back end", backend, BACKENDS)
    if manifest.export.get("format") == "onnx":
        if backend == "torch":
            raise TongyinError(f"{folder} is an ONNX export, which torch cannot run. Name the model it was made from.")
        return _saved_graphs(folder, GRAPH_FILE, manifest)
    if isinstance(head, LanguageHead):
        require_bert(folder, "Correction")
    config = read_config(folder)
    if backend is None and any(name in os.environ for name in TORCH_VARIABLES):
        log.debug("Running with torch, since %s is set.", " or ".join(TORCH_VARIABLES))
        backend = "torch"
    if backend == "torch" or (backend is None and not has_graph(config)):
        return _in_torch(folder, head, force_cpu=backend is None)
    if isinstance(head, LanguageHead):
        return OnnxBackend([Stage(_language_graph(folder, config, tokenizer, head))])
    int8 = backend == "int8" or (backend is None and (manifest.int8 or manifest.frozen))
    if int8 and manifest.int8 and manifest.int8_graph:
        return _saved_graphs(folder, INT8_GRAPH_FILE, manifest)
    graphs = build_graphs(folder, tokenizer, int8, exits=manifest.exits)
    if int8 and manifest.int8:  # quantising fine-tuned weights takes seconds
        return OnnxBackend([Stage(kept_graph(folder, None, lambda: next(graphs)))])
    return OnnxBackend(list(map(Stage, graphs)), manifest.exits)


def _in_torch(folder: Path, head: LabelHead | LanguageHead, force_cpu: bool) -> Backend:
    require_torch()
    from tongyin.backends.torch_backend import TorchBackend, load_correction_network, load_task_network

    if isinstance(head, LanguageHead):
        return TorchBackend(load_correction_network(folder, head.answers, head.probe), force_cpu)
    with thawed(folder) as weights:
        return TorchBackend(load_task_network(weights, head.outputs, head.per_token), force_cpu)


def _saved_graphs(folder: Path, first: str, manifest: Manifest) -> OnnxBackend:
    stages = [Stage((folder / name).read_bytes()) for name in graph_files(first, manifest.exits)]
    return OnnxBackend(stages, manifest.exits)


def _language_graph(folder: Path, config: Mapping[str, Any], tokenizer: Tokenizer, head: LanguageHead) -> bytes:
    def build() -> bytes:
        require_token_head(folder, config, WeightArrays(folder))
        return next(build_graphs(folder, tokenizer, True, head))

    return kept_graph(folder, zlib.crc32(pickle.dumps(head)), build)
