"""Narrow a network's feed-forward layers to the neurons that matter on some text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from tongyin.errors import TongyinError
from tongyin.nn.encoder import encode, pack, split_evenly
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import Network
from tongyin.nn.windows import Window

# As a share of a neuron's mean variance. It keeps the fit sound where there are fewer tokens than neurons.
RIDGE = 0.01


def check_neurons(network: Network, neurons: int) -> None:
    config = network.bert.config
    if network.architecture is None or network.architecture.parts:
        raise TongyinError(f"--neurons needs layers that are built as BERT's, and this model is {config.model_type}.")
    if neurons >= config.intermediate_size:
        raise TongyinError(f"A layer has {config.intermediate_size} neurons, so --neurons must be under that.")


@torch.no_grad()
def keep_neurons(network: Network, neurons: int, sample: Sequence[Window], hardware: Hardware) -> None:
    """Keep the neurons that move a layer's output most on `sample`, and let them stand in for the others."""
    means, covariances = _moments(network.to(hardware.device).eval(), sample, hardware)
    for layer, mean, covariance in zip(network.bert.encoder.layer, means, covariances, strict=True):
        _narrow(layer, neurons, mean, covariance)
    network.bert.config.intermediate_size = neurons


def _moments(network: Network, sample: Sequence[Window], hardware: Hardware) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the means [layers, neurons] and covariances [layers, neurons, neurons] over all tokens."""
    layers = network.bert.config.num_hidden_layers
    width = network.bert.config.intermediate_size
    sums = torch.zeros(layers, width, device=hardware.device)
    products = torch.zeros(layers, width, width, device=hardware.device)

    def watch(layer: int, values: torch.Tensor) -> None:
        sums[layer] += values.sum(dim=0)
        products[layer].addmm_(values.T, values)

    lengths = list(map(len, sample))
    for part in split_evenly(lengths, hardware.tokens_per_pass):
        packed = pack(sample[part], hardware.device)
        packed = replace(packed, read=torch.arange(len(packed.ids), device=hardware.device))
        encode(network.bert, network.embed(packed), packed, watch=watch)
    means = sums / sum(lengths)
    return means, products.div_(sum(lengths)).baddbmm_(means[:, :, None], means[:, None], alpha=-1)


def _narrow(layer: Any, neurons: int, mean: torch.Tensor, covariance: torch.Tensor) -> None:
    into = layer.intermediate.dense
    out = layer.output.dense
    order = (covariance.diagonal() * out.weight.square().sum(dim=0)).argsort(descending=True, stable=True)
    kept = order[:neurons]
    dropped = order[neurons:]
    among_kept = covariance[kept][:, kept]
    among_kept.diagonal().add_(RIDGE * among_kept.diagonal().mean() + 1e-8)
    # Each dropped neuron as a least-squares mix of the kept ones.
    mix = torch.linalg.solve(among_kept, covariance[kept][:, dropped]).T
    lost = out.weight[:, dropped]
    _set(into, into.weight[kept], into.bias[kept])
    _set(out, out.weight[:, kept] + lost @ mix, out.bias + lost @ (mean[dropped] - mix @ mean[kept]))


def _set(linear: nn.Linear, weight: torch.Tensor, bias: torch.Tensor) -> None:
    linear.weight = nn.Parameter(weight)
    linear.bias = nn.Parameter(bias)
    linear.out_features, linear.in_features = weight.shape
