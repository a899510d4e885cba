"""Open a folder's network with the back end that suits it."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tongyin.backends.backend import Backend
from tongyin.backends.bert_graph import ACTIVATIONS
from tongyin.backends.onnx_backend import OnnxBackend
from tongyin.backends.onnx_graph import LanguageHead, build_graph
from tongyin.backends.weight_arrays import BertWeights, WeightArrays
from tongyin.errors import TongyinError, require_choice, require_torch
from tongyin.nn.architectures import ARCHITECTURES, read_config, require_bert, require_token_head
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.manifest import GRAPH_FILE, Manifest

log = logging.getLogger(__name__)

BACKENDS = ("onnx", "torch")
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
    """With "onnx", a folder of weights gets its graph built here: in int8 for a language model, and else in fp32."""
    if backend is not None:
        require_choice("The back end", backend, BACKENDS)
    if manifest.export.get("format") == "onnx":
        if backend == "torch":
            raise TongyinError(f"{folder} is an ONNX export, which torch cannot run. Name the model it was made from.")
        return OnnxBackend((folder / GRAPH_FILE).read_bytes())
    language_head = head if isinstance(head, LanguageHead) else None
    if language_head:
        require_bert(folder, "Correction")
    config = read_config(folder)
    if (backend or _default_backend(config, head)) == "onnx":
        weights = WeightArrays(folder)
        if language_head:
            require_token_head(folder, config, weights)
        return OnnxBackend(build_graph(BertWeights(weights, config), tokenizer, bool(language_head), language_head))
    require_torch()
    from tongyin.backends.torch_backend import TorchBackend, load_correction_network, load_task_network

    if isinstance(head, LanguageHead):
        return TorchBackend(load_correction_network(folder, head.answers, head.probe))
    return TorchBackend(load_task_network(folder, head.outputs, head.per_token))


def _default_backend(config: Mapping[str, Any], head: LabelHead | LanguageHead) -> str:
    if chosen := [name for name in TORCH_VARIABLES if name in os.environ]:
        log.debug("Running with torch, since %s is set.", chosen[0])
        return "torch"
    if config["model_type"] not in ARCHITECTURES or config.get("hidden_act", "gelu") not in ACTIVATIONS:
        return "torch"
    # A corrector reads each character several times, so an int8 graph that takes two seconds to build pays at once.
    has_torch = find_spec("torch") and find_spec("transformers")
    return "torch" if has_torch and isinstance(head, LabelHead) else "onnx"
