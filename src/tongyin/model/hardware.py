"""The device and the precision that suit this machine."""

import os
from dataclasses import dataclass

import torch

from tongyin.errors import TongyinError, require_choice

KERNELS_KEPT = 160


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    @classmethod
    def detect(cls) -> "Hardware":
        """CUDA when there is one, and bfloat16 only where it is native: emulated, it is several times slower."""
        name = os.environ.get("TONGYIN_DEVICE", "cuda" if torch.cuda.is_available() else "cpu")
        require_choice("TONGYIN_DEVICE", name, ("cpu", "cuda"))
        if name == "cpu":
            # oneDNN and torch each keep 1,024 compiled kernels, which come to a gigabyte. They read these on first use.
            for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
                os.environ.setdefault(cache, str(KERNELS_KEPT))
            native = torch.cpu._is_avx512_bf16_supported()
        elif torch.cuda.is_available():
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            raise TongyinError("TONGYIN_DEVICE is cuda, but PyTorch finds no GPU.")
        precision = os.environ.get("TONGYIN_PRECISION", "bf16" if native else "fp32")
        require_choice("TONGYIN_PRECISION", precision, ("fp32", "bf16"))
        return cls(torch.device(name), precision == "bf16")

    @property
    def tokens_per_pass(self) -> int:
        """Enough to keep the device busy, and few enough to train BERT-base within 4 GB on a processor."""
        return 640 if self.device.type == "cpu" else 4096

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, dtype=torch.bfloat16, enabled=self.bfloat16)

    def __str__(self) -> str:
        where = f"{torch.get_num_threads()} CPU threads" if self.device.type == "cpu" else torch.cuda.get_device_name()
        return f"{where} in {'bf16' if self.bfloat16 else 'fp32'}"
