"""All that a run needs to go on from where it stopped, in one file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import nn

from tongyin.formats.outputs import Output
from tongyin.model.weights import distinct_weights, save_tensors
from tongyin.storage.checksums import seal
from tongyin.storage.manifest import reading


@dataclass
class RunState:
    step: int = 0
    seconds: float = 0.0
    loss: float = 0.0  # a moving average
    notes: dict[str, Any] = field(default_factory=dict)


def save_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, state: RunState) -> None:
    tensors = {f"network/{name}": tensor for name, tensor in distinct_weights(network).items()}
    for name, parameter in network.named_parameters():
        tensors |= {f"{kind}/{name}": tensor for kind, tensor in optimiser.state.get(parameter, {}).items()}
    with Output(path).replacing() as scratch:
        save_tensors(tensors, scratch, {"state": json.dumps(asdict(state))})
        seal(path, scratch)


def load_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> RunState:
    weights, parameters = distinct_weights(network), dict(network.named_parameters())
    with reading(path.parent), safe_open(path, "pt") as file:
        keys = file.keys()
        for key in keys:
            kind, name = key.split("/")
            if kind == "network":
                weights[name].copy_(file.get_tensor(key))
            else:
                optimiser.state[parameters[name]][kind] = file.get_tensor(key).to(parameters[name].device, copy=True)
        return RunState(**json.loads(file.metadata()["state"]))
