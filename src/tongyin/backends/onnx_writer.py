"""Write an ONNX file. The `onnx` package is 23 MB, and the six messages of onnx.proto that a graph needs are few."""

from collections.abc import Mapping, Sequence
from itertools import count
from struct import pack
from typing import Any

import numpy as np

from tongyin.errors import TongyinError

IR_VERSION = 9
RUNTIME = "com.microsoft"  # ONNX Runtime's fused operators
OPSETS = {"": 20, RUNTIME: 1}
ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
LARGEST_FILE = 2**31 - 1

# A Protocol Buffers message in pieces, so that weights are copied only once, when the file is joined.
Message = list[bytes | memoryview]


class GraphWriter:
    """Collects a graph's nodes. The numbers in calls of `_message` are those of the fields in onnx.proto."""

    def __init__(self) -> None:
        self._graph = _message({2: "tongyin"})
        self._names = map(str, count())

    def node(self, operator: str, *inputs: Any, domain: str = "", output: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is the name of a value, or else a constant."""
        names = tuple(each if isinstance(each, str) else self.constant(_array(each)) for each in inputs)
        output = output or next(self._names)
        settings = tuple(_attribute(name, value) for name, value in attributes.items())
        self._graph += _message({1: _message({1: names, 2: output, 4: operator, 5: settings, 7: domain})})
        return output

    def constant(self, array: np.ndarray) -> str:
        data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data
        name = next(self._names)
        tensor = {1: array.shape, 2: ELEMENT_TYPES[array.dtype.name], 8: name, 9: [data]}
        self._graph += _message({5: _message(tensor)})
        return name

    def input(self, name: str, element: str, axes: Sequence[str]) -> str:
        self._graph += _message({11: _declaration(name, element, axes)})
        return name

    def output(self, name: str, value: str, axes: Sequence[str]) -> None:
        self._graph += _message({12: _declaration(self.node("Identity", value, output=name), "float32", axes)})

    def serialised(self, metadata: Mapping[str, str]) -> bytes:
        opsets = tuple(_message({1: domain, 2: version}) for domain, version in OPSETS.items())
        entries = tuple(_message({1: key, 2: value}) for key, value in metadata.items())
        model = _message({1: IR_VERSION, 2: "tongyin", 7: self._graph, 8: opsets, 14: entries})
        if sum(map(len, model)) > LARGEST_FILE:
            raise TongyinError("An ONNX file holds at most 2 GB, and this model needs more. Export it with --int8.")
        return b"".join(model)


def _array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array


def _attribute(name: str, value: float | int | str | tuple[int, ...]) -> Message:
    field, kind = {float: (2, 1), int: (3, 2), str: (4, 3), tuple: (8, 7)}[type(value)]
    return _message({1: name, field: value, 20: kind})


def _declaration(name: str, element: str, axes: Sequence[str]) -> Message:
    shape = _message({1: tuple(_message({2: axis}) for axis in axes)})
    return _message({1: name, 2: _message({1: _message({1: ELEMENT_TYPES[element], 2: shape})})})


def _message(fields: Mapping[int, Any]) -> Message:
    """Encode fields by their numbers. A value is a number, a string or a message, and a tuple is a repeated field."""
    pieces: Message = []
    for number, values in fields.items():
        for value in values if isinstance(values, tuple) else [values]:
            if isinstance(value, int):
                pieces.append(_varint(number << 3) + _varint(value))
            elif isinstance(value, float):
                pieces.append(_varint(number << 3 | 5) + pack("<f", value))
            else:
                content = [value.encode()] if isinstance(value, str) else value
                pieces += [_varint(number << 3 | 2) + _varint(sum(map(len, content))), *content]
    return pieces


def _varint(number: int) -> bytes:
    """Encode an integer seven bits at a time, the lowest first. A negative one is in two's complement."""
    number %= 2**64
    digits = []
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])
