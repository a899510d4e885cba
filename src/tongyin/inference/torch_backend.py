"""Run a network with PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch

from tongyin.model.hardware import Hardware
from tongyin.model.networks import TaskNetwork
from tongyin.model.packing import pack, split_evenly
from tongyin.model.weights import load_task_network
from tongyin.text.windows import Window

__all__ = ["TorchBackend", "load_task_network"]


class TorchBackend:
    def __init__(self, network: TaskNetwork) -> None:
        self._hardware = Hardware.detect()
        self._network = network.to(self._hardware.device)
        self.positions: int = network.bert.config.max_position_embeddings

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        self._network.eval()
        # Not inference_mode: autocast then converts each weight once, instead of once for each pass.
        with torch.no_grad(), self._hardware.autocast():
            parts = split_evenly([len(window) for window in windows], self._hardware.tokens_per_pass)
            return (
                torch.cat([self._network(pack(windows[part], self._hardware.device)) for part in parts]).cpu().numpy()
            )
