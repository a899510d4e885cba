"""Run a network with PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from safetensors.torch import load_file

from tongyin.backends.backend import pause_point
from tongyin.nn.architectures import require_bert
from tongyin.nn.encoder import pack, split_evenly
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import MASKED_SOUND, Network
from tongyin.nn.weights import load_base, load_correction_network, load_task_network
from tongyin.nn.windows import Window

__all__ = ["MaskBackend", "TorchBackend", "load_correction_network", "load_task_network", "read_arrays"]


class TorchBackend:
    def __init__(self, network: Network, force_cpu: bool = False) -> None:
        """With `force_cpu` it runs on the processor in fp32, so that every machine gives the same answers."""
        self._force_cpu = force_cpu
        self._hardware = Hardware.detect()
        if force_cpu:
            self._hardware = replace(self._hardware, device=torch.device("cpu"), precision="fp32")
        self.network = network.to(self._hardware.device)
        self.positions: int = network.positions

    def __reduce__(self) -> tuple[Callable[[bytes, bool], "TorchBackend"], tuple[bytes, bool]]:
        """Pickle it as bytes. Another process may have another device, and tensors would fill shared memory."""
        saved = BytesIO()
        torch.save(self.network, saved)
        return _unpickled, (saved.getvalue(), self._force_cpu)

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        return self.outputs(windows)[0]

    def outputs(self, windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray]:
        self.network.eval()
        passes = []
        # Not inference_mode: autocast then converts each weight once, instead of once for each pass.
        with torch.no_grad(), self._hardware.autocast():
            for part in split_evenly([len(window) for window in windows], self._hardware.tokens_per_pass):
                pause_point()
                passes.append(self.network.outputs(pack(windows[part], self._hardware.device)))
        logits, states = (torch.cat(each).float().cpu().numpy() for each in zip(*passes, strict=True))
        return logits, states


class MaskBackend:
    """Gives a pretrained model's token logits at the masks among the positions that are read."""

    def __init__(self, folder: Path, mask_id: int) -> None:
        require_bert(folder, "Filling masks")
        self._device = Hardware.detect().device
        self._mask_id = mask_id
        self._network = load_base(folder, need_token_head=True).to(self._device).eval()
        self._network.sound = self._network.parallel_sound
        if self._network.sound is not None:  # in pretraining, a masked token's sound is mostly masked with it
            self._network.sound.of_token[mask_id] = MASKED_SOUND
        self.positions: int = self._network.positions

    @torch.no_grad()
    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        states = []
        for window in windows:
            masks = window.read[window.ids_read == self._mask_id]
            if len(masks):
                states.append(self._network.hidden(pack([replace(window, read=masks)], self._device)))
        token_logits, _ = self._network.masked_logits(torch.cat(states))
        return token_logits.cpu().numpy()


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Read a file of weights that NumPy cannot read by itself."""
    try:
        tensors = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (EOFError, UnpicklingError):
        raise ValueError(f"{path.name} is not a file of tensors") from None
    return {name: (each.float() if each.is_floating_point() else each).numpy() for name, each in tensors.items()}


def _unpickled(saved: bytes, force_cpu: bool) -> TorchBackend:
    return TorchBackend(torch.load(BytesIO(saved), "cpu", weights_only=False), force_cpu)
