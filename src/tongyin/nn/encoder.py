"""An encoder's own weights, run on windows laid end to end, so that no matrix product is spent on padding.

transformers' forward pass multiplies padding and runs the last layer for every token, so BERT's layers are driven from
here. An encoder whose layers are made otherwise runs through its own forward pass.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

from tongyin.nn.architectures import ARCHITECTURES, SHARING_POSITIONS
from tongyin.nn.transfer import to_device
from tongyin.nn.windows import Window

# Attention alone needs rectangles. A window joins one while it is at least this share of the longest there.
GROUP_FILL = 0.6
# On a GPU, each group costs the host several launches in every layer, so a rectangle up to this size is not split.
GPU_GROUP_POSITIONS = 8192


@dataclass(frozen=True)
class AttentionGroup:
    rows: torch.Tensor  # [windows, length]: where each position lies in the packed sequence
    real: torch.Tensor  # [windows, length]: False for padding


@dataclass(frozen=True)
class Packed:
    ids: torch.Tensor  # [tokens, choices]
    weights: torch.Tensor  # [tokens, choices]
    positions: torch.Tensor  # [tokens]
    segments: torch.Tensor  # [tokens]
    read: torch.Tensor  # the tokens whose outputs are wanted, window by window
    groups: list[AttentionGroup]
    grouped: torch.Tensor  # the rows of the groups, laid end to end
    ungroup: torch.Tensor  # [tokens]: where each token lies in `grouped`


def pack(windows: Sequence[Window], device: torch.device) -> Packed:
    return to_device(pack_on_host(windows, device), device)


def pack_on_host(windows: Sequence[Window], device: torch.device) -> Packed:
    """Lay the windows out to suit `device` without touching it, so that a worker process can do this."""
    lengths = np.array([len(window) for window in windows])
    starts = np.cumsum(lengths) - lengths
    groups = []
    ungroup = np.empty(lengths.sum(), dtype=np.int64)
    filled = 0
    for members in _of_like_length(lengths, device):
        offsets = np.arange(lengths[members[0]])
        real = offsets < lengths[members, None]
        rows = starts[members, None] + offsets * real
        ungroup[rows[real]] = filled + np.flatnonzero(real)
        filled += real.size
        groups.append(AttentionGroup(torch.from_numpy(rows), torch.from_numpy(real)))
    return Packed(
        ids=joined([window.choices.ids for window in windows]),
        weights=joined([window.choices.weights for window in windows]),
        positions=joined([np.arange(length) for length in lengths]),
        segments=joined([window.segments for window in windows]),
        read=joined([window.read + start for window, start in zip(windows, starts, strict=True)]),
        groups=groups,
        grouped=torch.cat([group.rows.flatten() for group in groups]),
        ungroup=torch.from_numpy(ungroup),
    )


def joined(arrays: Sequence[np.ndarray]) -> torch.Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _of_like_length(lengths: np.ndarray, device: torch.device) -> Iterator[np.ndarray]:
    """Yield the numbers of the windows in each group, the longest first."""
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        longest = lengths[remaining[0]]
        size = int(np.sum(lengths[remaining] >= GROUP_FILL * longest))
        if device.type != "cpu":
            size = max(size, GPU_GROUP_POSITIONS // longest)
        yield remaining[:size]
        remaining = remaining[size:]


def split_evenly(sizes: Sequence[int], limit: int) -> list[slice]:
    """Cut a batch into passes of about equal size and at most about `limit` tokens, which bounds memory."""
    if not sizes:
        return []
    ends = np.cumsum(sizes)
    parts = -(-ends[-1] // limit)
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(1, parts) * ends[-1] / parts, side="right"), len(sizes)])
    return [slice(int(start), int(end)) for start, end in pairwise(cuts)]


# oneDNN compiles and keeps a kernel for each shape of product. Spare rows, which nothing reads, keep the shapes few.
ROWS_AT_A_TIME = 32
# From this length on, attention would hold as much memory as the rest of a layer, though it is quick to redo.
LONG_ATTENTION = 32


def encode(
    bert: Any,
    embedded: torch.Tensor,
    batch: Packed,
    layers: int | None = None,
    recompute: bool = False,
    watch: Callable[[int, torch.Tensor], object] | None = None,
) -> torch.Tensor:
    """Return hidden states [len(batch.read), width] after `layers` layers, from token embeddings [tokens, width].

    With `recompute`, a layer's activations are not kept, but computed again for the backward pass. `watch` is shown
    each layer's number, and its feed-forward neurons at the positions that are read.
    """
    kind = ARCHITECTURES.get(bert.config.model_type)
    if kind is None or kind.parts:
        return _encode_padded(bert, embedded, batch)
    tables = bert.embeddings
    positions = _positions(bert.config, batch) + kind.first_position(bert.config.pad_token_id)
    segments = batch.segments.clamp(max=bert.config.type_vocab_size - 1)
    embedded = embedded + tables.position_embeddings(positions) + tables.token_type_embeddings(segments)
    hidden = _dropout(tables.LayerNorm(_rounded_up(embedded) if _rounds_up(bert) else embedded), tables.dropout)
    if hasattr(bert, "embeddings_project"):  # the small ELECTRA's embeddings are narrower than its layers
        hidden = bert.embeddings_project(hidden).float()
    wanted = len(batch.read)
    stack = bert.encoder.layer[:layers]
    if _rounds_up(bert):
        hidden = _rounded_up(hidden) if len(hidden) % ROWS_AT_A_TIME else hidden
        batch = replace(batch, read=_rounded_up(batch.read), ungroup=_rounded_up(batch.ungroup))
    for number, layer in enumerate(stack):
        is_last = layer is stack[-1]
        arguments = layer, hidden, batch, is_last
        hidden, neurons = checkpoint(_layer, *arguments, use_reentrant=False) if recompute else _layer(*arguments)
        if watch:
            watch(number, (neurons if is_last else neurons[batch.read])[:wanted])
        del neurons
    return hidden[:wanted]


def _positions(config: Any, batch: Packed) -> torch.Tensor:
    """Return each token's position.

    A marker may share the position of the token before it, so that characters stay as far apart as without it.
    """
    markers = getattr(config, SHARING_POSITIONS, None)
    if markers is None:
        return batch.positions
    is_marker = torch.stack([batch.ids[:, 0] == marker for marker in markers]).any(dim=0)
    passed = is_marker.cumsum(dim=0)
    starts = torch.arange(len(passed), device=passed.device) - batch.positions
    return batch.positions - (passed - passed[starts])


def _encode_padded(model: Any, embedded: torch.Tensor, batch: Packed) -> torch.Tensor:
    states = []
    for group in batch.groups:
        inputs = {"inputs_embeds": embedded[group.rows], "attention_mask": group.real.long()}
        if getattr(model.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = batch.segments[group.rows]
        with _without_cudnn(embedded.device):
            states.append(model(**inputs).last_hidden_state.flatten(0, 1))
    return torch.cat(states)[batch.ungroup[batch.read]]


def _rounds_up(bert: Any) -> bool:
    """Return whether to add spare rows. In fp32 prediction they would only slow a lone sentence."""
    return bert.training or torch.is_autocast_enabled("cpu")


def _rounded_up(rows: torch.Tensor) -> torch.Tensor:
    return torch.cat([rows, rows.new_zeros((-len(rows) % ROWS_AT_A_TIME, *rows.shape[1:]))])


def _layer(layer: Any, hidden: torch.Tensor, batch: Packed, is_last: bool) -> tuple[torch.Tensor, torch.Tensor]:
    context = _attend(layer.attention.self, hidden, batch)
    if is_last:  # nothing attends to the last layer, so only the wanted rows go on
        context = context.index_select(0, batch.read)
        hidden = hidden.index_select(0, batch.read)
    hidden = _add_and_normalise(layer.attention.output, context, hidden)
    neurons = layer.intermediate(hidden)
    return _add_and_normalise(layer.output, neurons, hidden), neurons


def _add_and_normalise(block: Any, update: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    return block.LayerNorm(_dropout(block.dense(update), block.dropout) + hidden)


def _dropout(values: torch.Tensor, module: torch.nn.Dropout) -> torch.Tensor:
    """Apply dropout with one random number for eight units. On a processor, one for each takes a tenth of a step."""
    if values.device.type != "cpu" or not (module.training and module.p):
        return module(values)
    dropped = round(256 * module.p)
    draws = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    mask = draws.view(torch.uint8)[: values.numel()].ge_(dropped).view(values.shape)
    return values * mask.to(values.dtype).mul_(256 / (256 - dropped))


def _attend(attention: Any, hidden: torch.Tensor, batch: Packed) -> torch.Tensor:
    if torch.is_autocast_enabled(hidden.device.type):  # once, instead of once for each projection
        hidden = hidden.to(torch.get_autocast_dtype(hidden.device.type))
    sizes = [group.rows.numel() for group in batch.groups]
    projections = attention.query, attention.key, attention.value
    projected = [project(hidden).index_select(0, batch.grouped).split(sizes) for project in projections]
    contexts = []
    for group, *parts in zip(batch.groups, *projected, strict=True):
        shape = (*group.rows.shape, attention.num_attention_heads, -1)
        query, key, value = (part.view(shape).transpose(1, 2) for part in parts)
        context = _mix(query, key, value, group.real[:, None, None], attention.dropout)
        contexts.append(context.transpose(1, 2).flatten(2).flatten(0, 1))
    return torch.cat(contexts).index_select(0, batch.ungroup)


def _mix(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, real: torch.Tensor, dropout: torch.nn.Dropout
) -> torch.Tensor:
    rate = dropout.p if dropout.training else 0.0
    if query.device.type != "cpu" or not (rate or query.requires_grad):
        with _without_cudnn(query.device):
            return functional.scaled_dot_product_attention(query, key, value, real, rate)
    if not rate:  # in bf16, the fused kernel's backward pass can take three times as long
        with torch.autocast("cpu", enabled=False):
            return functional.scaled_dot_product_attention(query.float(), key.float(), value.float(), real).to(value)
    if query.shape[2] >= LONG_ATTENTION:
        return checkpoint(_mix_with_dropout, query, key, value, real, dropout, use_reentrant=False)
    return _mix_with_dropout(query, key, value, real, dropout)


# PyTorch keeps one choice of kernels for the process, and two threads would restore each other's.
_KERNEL_CHOICE = threading.Lock()


@contextmanager
def _without_cudnn(device: torch.device) -> Iterator[None]:
    """Keep attention off cuDNN, which plans anew for each shape, and give the caller's choice back afterwards."""
    if device.type == "cpu":
        yield
        return
    with _KERNEL_CHOICE, sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


def _mix_with_dropout(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, real: torch.Tensor, dropout: torch.nn.Dropout
) -> torch.Tensor:
    """Compute attention step by step, since the processor's fused kernel has no dropout."""
    with torch.autocast("cpu", enabled=False):
        scores = query.float() @ key.float().transpose(2, 3)
        scores = torch.add(torch.where(real, 0.0, -torch.inf), scores, alpha=query.shape[-1] ** -0.5)
        return (_dropout(scores.softmax(dim=-1), dropout) @ value.float()).to(value.dtype)
