"""Networks from and to folders of weights."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import nn
from transformers import BertConfig, BertForPreTraining, BertModel
from transformers.utils import logging as transformers_logging

from tongyin.errors import TongyinError
from tongyin.model.networks import LanguageNetwork, Network, TaskNetwork
from tongyin.model.sound_embedding import SoundEmbedding
from tongyin.text.files import replacing

WEIGHTS = "model.safetensors"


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
    """Any BERT checkpoint, with the sound embedding and sound head that `pretrain` may have added."""
    try:
        kind = json.loads((folder / "config.json").read_text(encoding="utf-8")).get("model_type", "bert")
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
    sound_head = None
    if "sound_head.weight" in added:
        sound_head = nn.Linear(*reversed(added["sound_head.weight"].shape))
        sound_head.load_state_dict({name: added[f"sound_head.{name}"] for name in ("weight", "bias")})
    return LanguageNetwork(stock.bert, _sound_embedding(added), stock.cls.predictions, sound_head)


def _added_weights(folder: Path) -> dict[str, torch.Tensor]:
    if not (folder / WEIGHTS).exists():
        return {}
    with safe_open(folder / WEIGHTS, "pt") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names if name.startswith("sound")}


def _sound_embedding(weights: dict[str, torch.Tensor]) -> SoundEmbedding | None:
    if "sound.weight" not in weights:
        return None
    sound = SoundEmbedding(len(weights["sound.of_token"]), *weights["sound.weight"].shape)
    sound.load_state_dict({name: weights[f"sound.{name}"] for name in ("weight", "of_token")})
    return sound


def load_task_network(folder: Path, outputs: int, per_token: bool) -> TaskNetwork:
    weights = load_file(folder / WEIGHTS)
    sound = _sound_embedding(weights)
    with torch.device("meta"):  # random weights would only be thrown away
        network = TaskNetwork(BertModel(BertConfig.from_json_file(folder / "config.json")), sound, outputs, per_token)
    network.load_state_dict(weights, assign=True)
    # Index buffers that are never saved, and that the packed encoder has no use for.
    network.bert.embeddings.position_ids = network.bert.embeddings.token_type_ids = None
    return network.eval()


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
    network.bert.config.to_json_file(folder / "config.json")
    with replacing(folder / WEIGHTS) as scratch:
        save_tensors(distinct_weights(network), scratch, {"format": "pt"})
        shutil.copymode(folder / "config.json", scratch)  # safetensors makes its file private to its owner
