"""Send a batch's tensors to a GPU in few copies, none of which makes the host wait."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import torch

Batch = TypeVar("Batch")


def to_device(batch: Batch, device: torch.device) -> Batch:
    """Return the batch with its tensors on `device`. All the tensors of one type travel in one copy."""
    if device.type == "cpu":
        return batch
    by_type: dict[torch.dtype, list[torch.Tensor]] = defaultdict(list)
    mapped(batch, torch.Tensor, lambda tensor: by_type[tensor.dtype].append(tensor))
    arrived = {}
    for dtype, tensors in by_type.items():
        # A copy from pinned memory does not wait for the work that is queued on the GPU.
        joined = torch.cat([tensor.flatten() for tensor in tensors]).pin_memory()
        parts = joined.to(device, non_blocking=True).split([tensor.numel() for tensor in tensors])
        arrived[dtype] = iter(parts)
    return mapped(batch, torch.Tensor, lambda tensor: next(arrived[tensor.dtype]).view(tensor.shape))


def mapped(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    """Return `value` with every `kind` converted, at any depth of dataclasses and lists."""
    if isinstance(value, kind):
        return convert(value)
    if isinstance(value, list):
        return [mapped(each, kind, convert) for each in value]
    if is_dataclass(value) and not isinstance(value, type):
        converted = {field.name: mapped(getattr(value, field.name), kind, convert) for field in fields(value)}
        return replace(value, **converted)
    return value
