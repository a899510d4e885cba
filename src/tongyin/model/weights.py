"""Networks from and to folders of weights."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import BertConfig, BertForPreTraining, BertModel
from transformers.utils import logging as transformers_logging

from tongyin.errors import TongyinError
from tongyin.formats.files import replacing
from tongyin.model.networks import CorrectionNetwork, LanguageNetwork, Network, TaskNetwork
from tongyin.model.sound_embedding import SoundEmbedding
from tongyin.storage.layout import CONFIG_FILE, GRAPH_FILE, WEIGHTS_FILE


@contextmanager
def _quietly() -> Iterator[None]:
    """transformers lists every head that it adds or drops, which is expected here."""
    verbosity, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()


def load_base(folder: Path, need_token_head: bool = False) -> LanguageNetwork:
    """Any BERT checkpoint, with the sound embedding and the heads that `pretrain` may have added."""
    if (folder / GRAPH_FILE).exists() and not (folder / CONFIG_FILE).exists():
        raise TongyinError(f"{folder} is an ONNX export, which can only predict. Name the model that it was made from.")
    try:
        kind = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")).get("model_type", "bert")
        if kind != "bert":
            raise TongyinError(f"{folder} is a {kind} model. The base must have BERT's architecture.")
        with _quietly():
            stock, report = BertForPreTraining.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    except (OSError, RuntimeError, SafetensorError, json.JSONDecodeError) as error:
        raise TongyinError(f"{folder} is damaged or is not a BERT model: {error}") from None
    missing = sorted(report["missing_keys"])
    if lost := [name for name in missing if name.startswith(("bert.encoder", "bert.embeddings"))]:
        raise TongyinError(f"{folder} is damaged: it lacks {lost[0]} and {len(lost) - 1} other weights.")
    if need_token_head and any(name.startswith("cls.predictions.transform") for name in missing):
        raise TongyinError(f"{folder} has no language-model head. Start from a pretrained model, not a fine-tuned one.")
    added = _added_weights(folder)
    network = LanguageNetwork(stock.bert, _sound_embedding(added, stock.config), stock.cls.predictions)
    network.sound_head, network.detection_head = _head(added, "sound_head"), _head(added, "detection_head")
    return network


def _added_weights(folder: Path) -> dict[str, torch.Tensor]:
    if not (folder / WEIGHTS_FILE).exists():
        return {}
    with safe_open(folder / WEIGHTS_FILE, "pt") as file:
        names = file.keys()
        return {n: file.get_tensor(n) for n in names if n.startswith(("sound", "detection"))}


def _head(weights: dict[str, torch.Tensor], name: str) -> nn.Linear | None:
    if f"{name}.weight" not in weights:
        return None
    outputs, width = weights[f"{name}.weight"].shape
    head = nn.Linear(width, outputs)
    head.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return head


def _sound_embedding(weights: dict[str, torch.Tensor], config: BertConfig) -> SoundEmbedding | None:
    if "sound.weight" not in weights:
        return None
    return SoundEmbedding(weights["sound.of_token"], weights["sound.weight"], **config.sound)


def load_task_network(folder: Path, outputs: int, per_token: bool) -> TaskNetwork:
    weights, config = load_file(folder / WEIGHTS_FILE), BertConfig.from_json_file(folder / CONFIG_FILE)
    sound = _sound_embedding(weights, config)
    with torch.device("meta"):  # random weights would only be thrown away
        network = TaskNetwork(BertModel(config), sound, outputs, per_token)
    network.load_state_dict(weights, assign=True)
    # Index buffers that are never saved, and that the packed encoder has no use for.
    network.bert.embeddings.position_ids = network.bert.embeddings.token_type_ids = None
    return network.eval()


def load_correction_network(folder: Path, answers: np.ndarray) -> CorrectionNetwork:
    return CorrectionNetwork(load_base(folder, need_token_head=True), torch.from_numpy(answers)).eval()


def distinct_weights(network: nn.Module) -> dict[str, torch.Tensor]:
    """Each tensor once: the decoder is tied to the word embeddings, and safetensors refuses shared memory."""
    by_address: dict[int, tuple[str, torch.Tensor]] = {}
    for name, tensor in network.state_dict().items():
        by_address.setdefault(tensor.data_ptr(), (name, tensor))
    return dict(by_address.values())


def save_tensors(tensors: dict[str, torch.Tensor], path: Path, metadata: dict[str, str]) -> None:
    try:
        save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise OSError(f"{path} could not be written: {error}") from None


def save_network(network: Network, folder: Path) -> None:
    sound, config = network.sound, network.bert.config
    config.sound = None if sound is None else {"representation": sound.representation, "parallel": sound.parallel}
    config.to_json_file(folder / CONFIG_FILE)
    with replacing(folder / WEIGHTS_FILE) as scratch:
        save_tensors(distinct_weights(network), scratch, {"format": "pt"})
        shutil.copymode(folder / CONFIG_FILE, scratch)  # safetensors makes its file private to its owner
