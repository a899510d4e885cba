"""Run a network with PyTorch."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tongyin.encoding.windows import Window
from tongyin.model.hardware import Hardware
from tongyin.model.networks import Network
from tongyin.model.packing import pack, split_evenly
from tongyin.model.sound_embedding import MASKED_SOUND
from tongyin.model.weights import load_base, load_correction_network, load_task_network

__all__ = ["MaskBackend", "TorchBackend", "load_correction_network", "load_task_network"]


class TorchBackend:
    def __init__(self, network: Network) -> None:
        self._hardware = Hardware.detect()
        self.network = network.to(self._hardware.device)
        self.positions: int = network.bert.config.max_position_embeddings

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        return self.outputs(windows)[0]

    def outputs(self, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
        self.network.eval()
        # Not inference_mode: autocast then converts each weight once, instead of once for each pass.
        with torch.no_grad(), self._hardware.autocast():
            parts = split_evenly([len(window) for window in windows], self._hardware.tokens_per_pass)
            states = [self.network.hidden(pack(windows[part], self._hardware.device)) for part in parts]
            logits = torch.cat([self.network.head(each) for each in states])
            return logits.float().cpu().numpy(), torch.cat(states).float().cpu().numpy()

    def arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """The weights under transformers' names, and the configuration."""
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        return weights, json.loads(self.network.bert.config.to_json_string())


class MaskBackend:
    """A pretrained model's token logits at the masks among the positions that are read."""

    def __init__(self, folder: Path, mask_id: int) -> None:
        self._device, self._mask_id = Hardware.detect().device, mask_id
        self._network = load_base(folder, need_token_head=True).to(self._device).eval()
        self._network.sound = self._network.parallel_sound
        if self._network.sound is not None:  # in pretraining, a masked token's sound is mostly masked with it
            self._network.sound.of_token[mask_id] = MASKED_SOUND
        self.positions: int = self._network.bert.config.max_position_embeddings

    @torch.no_grad()
    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        at_masks = (replace(w, read=w.read[w.choices.ids[w.read, 0] == self._mask_id]) for w in windows)
        hidden = torch.cat([self._network.hidden(pack([w], self._device)) for w in at_masks if len(w.read)])
        return self._network.masked_logits(hidden)[0].cpu().numpy()
