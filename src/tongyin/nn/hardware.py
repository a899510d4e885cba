"""The device and the precision that suit this machine."""

import os
from dataclasses import dataclass
from functools import cache, partial

import torch

from tongyin.errors import TongyinError, require_choice
from tongyin.nn.cpus import thread_limit

KERNELS_KEPT = 160
# Training BERT-base holds under 1 MB a token in a pass, so this leaves half of a GPU's memory for the rest.
GPU_BYTES_PER_TOKEN = 2**21
MOST_GPU_TOKENS = 32_768
BASE_WIDTH = 768
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str = "fp32"

    @classmethod
    def detect(cls) -> "Hardware":
        """Choose CUDA if there is one, and half precision only where it is native: emulated, it is far slower."""
        name = os.environ.get("TONGYIN_DEVICE", "cuda" if torch.cuda.is_available() else "cpu")
        require_choice("TONGYIN_DEVICE", name, ("cpu", "cuda"))
        _configure_cpu()
        if name == "cpu":
            fastest = "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "fp32"
        elif torch.cuda.is_available():
            without_bf16 = "fp16" if torch.cuda.get_device_capability() >= (7, 0) else "fp32"  # V100 and T4
            fastest = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else without_bf16
        else:
            raise TongyinError("TONGYIN_DEVICE is cuda, but PyTorch finds no GPU.")
        precision = os.environ.get("TONGYIN_PRECISION", fastest)
        require_choice("TONGYIN_PRECISION", precision, PRECISIONS)
        return cls(torch.device(name), precision)

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    @property
    def tokens_per_pass(self) -> int:
        """These keep the device busy, and are few enough to train BERT-base within 4 GB on a processor."""
        if self.device.type == "cpu":
            return 640
        return min(torch.cuda.get_device_properties(self.device).total_memory // GPU_BYTES_PER_TOKEN, MOST_GPU_TOKENS)

    def tokens_per_pass_at(self, width: int) -> int:
        """Return the tokens in a pass at a width. A narrower network fits more, and needs more to keep a GPU busy."""
        return max(self.tokens_per_pass, min(self.tokens_per_pass * BASE_WIDTH // width, MOST_GPU_TOKENS))

    def autocast(self) -> torch.autocast:
        is_half = self.precision != "fp32"
        return torch.autocast(self.device.type, dtype=self.dtype if is_half else None, enabled=is_half)

    def __str__(self) -> str:
        where = f"{torch.get_num_threads()} CPU threads" if self.device.type == "cpu" else torch.cuda.get_device_name()
        return f"{where} in {self.precision}"


@cache
def _configure_cpu() -> None:
    # oneDNN and torch each keep 1,024 compiled kernels, which come to a gigabyte. They read these on first use.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(KERNELS_KEPT))
    limit = None if "OMP_NUM_THREADS" in os.environ else thread_limit()
    if limit and limit < torch.get_num_threads():
        torch.set_num_threads(limit)
    if hasattr(os, "register_at_fork"):  # a forked process would wait for ever for its parent's OpenMP threads
        os.register_at_fork(after_in_child=partial(torch.set_num_threads, 1))
