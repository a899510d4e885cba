"""Windows laid end to end, so that no matrix product is spent on padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from tongyin.encoding.windows import Window

# Attention alone needs rectangles. A window joins one while it is at least this share of the longest there.
GROUP_FILL = 0.6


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
    ungroup: torch.Tensor  # [tokens]: where each token lies in the groups laid end to end


def pack(windows: Sequence[Window], device: torch.device) -> Packed:
    def joined(arrays: list[np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(device)

    lengths = np.array([len(window) for window in windows])
    starts = np.cumsum(lengths) - lengths
    groups, ungroup, filled = [], np.empty(lengths.sum(), dtype=np.int64), 0
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        offsets = np.arange(lengths[remaining[0]])
        members, remaining = np.split(remaining, [int(np.sum(lengths[remaining] >= GROUP_FILL * len(offsets)))])
        real = offsets < lengths[members, None]
        rows = starts[members, None] + offsets * real
        ungroup[rows[real]] = filled + np.flatnonzero(real)
        filled += real.size
        groups.append(AttentionGroup(joined([rows]), joined([real])))
    return Packed(
        ids=joined([window.choices.ids for window in windows]),
        weights=joined([window.choices.weights for window in windows]),
        positions=joined([np.arange(length) for length in lengths]),
        segments=joined([window.segments for window in windows]),
        read=joined([window.read + start for window, start in zip(windows, starts, strict=True)]),
        groups=groups,
        ungroup=joined([ungroup]),
    )


def split_evenly(sizes: Sequence[int], limit: int) -> list[slice]:
    """Consecutive runs of about equal size and at most about `limit` tokens, which bounds memory."""
    if not sizes:
        return []
    ends = np.cumsum(sizes)
    parts = -(-ends[-1] // limit)
    cuts = np.unique([0, *np.searchsorted(ends, np.arange(1, parts) * ends[-1] / parts, side="right"), len(sizes)])
    return [slice(int(start), int(end)) for start, end in pairwise(cuts)]
