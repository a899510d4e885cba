"""How much of the machine's best rate of matrix products a job reaches."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import torch

from tongyin.nn.architectures import read_config
from tongyin.nn.hardware import Hardware

# For a token, forwards: two for each weight of BERT-base's layers. Training takes three times as many.
BASE_OPERATIONS = 2 * 12 * 12 * 768**2


def seconds(run: Callable[[], object]) -> float:
    started = time.monotonic()
    run()
    return time.monotonic() - started


def tokens_of(texts: Iterable[str]) -> int:
    return sum(len(text) + 2 for text in texts)


def operations_of(model: Path) -> int:
    config = read_config(model)
    width = config["hidden_size"]
    neurons = config["intermediate_size"]
    return int(2 * config["num_hidden_layers"] * (4 * width**2 + 2 * width * neurons))


def matrix_peak(hardware: Hardware) -> float:
    """Operations a second in the best of several large products."""
    size = 2048 if hardware.device.type == "cpu" else 8192
    square = torch.randn(size, size, device=hardware.device, dtype=hardware.dtype)
    return 2 * size**3 / min(seconds(lambda: (square @ square)[0, 0].item()) for _ in range(10))
