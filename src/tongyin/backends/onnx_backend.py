"""Run an ONNX graph, with no torch. Nothing else starts ONNX Runtime."""

import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from tongyin.backends.backend import pause_point
from tongyin.nn.cpus import thread_limit
from tongyin.nn.windows import Window

HIDDEN_BEFORE = "hidden before"
HIDDEN_AFTER = "hidden after"


def open_session(graph: bytes | Path) -> Any:
    """Start a session with no telemetry, and with no more threads than this process may use."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the library starts
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    onnxruntime.disable_telemetry_events()  # for Windows, and for a program that started the library itself
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # a failure is raised, and need not be printed too
    options.intra_op_num_threads = thread_limit() or 0
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Python has work to do between passes
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.InvalidProtobuf) as error:
        raise ValueError(re.split(" : | failed:", str(error))[-1]) from None
    session.disable_fallback()
    return session


class Stage:
    """An ONNX graph of some or all of a network's layers.

    Its session starts on first use. The graph is kept in a temporary file, for a forked process or a pickle to use.
    """

    def __init__(self, graph: bytes) -> None:
        if not graph:
            raise ValueError("the graph is empty")
        self._sessions: dict[int, Any] = {}
        self._graph: bytes | mmap.mmap = graph
        with suppress(OSError), TemporaryFile() as file:  # else it stays in memory
            file.write(graph)
            file.flush()
            self._graph = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Stage, (self._content(),)

    @property
    def session(self) -> Any:
        """Return this process's own session.

        A forked process has none of its parent's threads. It keeps the parent's session, since closing it would hang.
        """
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = self._start_session()
        return self._sessions[os.getpid()]

    def run(
        self, windows: Sequence[Window], names: list[str], hidden: Sequence[np.ndarray] = ()
    ) -> list[list[np.ndarray]]:
        """Return each named output, window by window. A later stage needs the `hidden` states of the one before."""
        found: dict[str, dict[int, np.ndarray]] = {name: {} for name in names}
        for batch in _batches(list(map(len, windows))):
            pause_point()
            inputs = graph_inputs([windows[at] for at in batch])
            if hidden:
                inputs[HIDDEN_BEFORE] = np.concatenate([hidden[at] for at in batch])
            for name, output in zip(names, self.session.run(names, inputs), strict=True):
                start = 0
                for at in batch:
                    end = start + len(windows[at] if name == HIDDEN_AFTER else windows[at].read)
                    found[name][at] = output[start:end]
                    start = end
        return [[found[name][at] for at in range(len(windows))] for name in names]

    def _start_session(self) -> Any:
        """Start a session from a file if one can be written. ONNX Runtime would keep bytes beside its own copy."""
        with suppress(OSError), TemporaryDirectory() as folder:
            path = Path(folder, "graph.onnx")
            path.write_bytes(self._content())
            return open_session(path)
        return open_session(self._content())

    def _content(self) -> bytes:
        content = self._graph[:]
        if isinstance(self._graph, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._graph.madvise(mmap.MADV_DONTNEED)
        return content


# Enough to keep the processor busy, and few enough for a layer's values to stay in its cache.
TOKENS_PER_PASS = 384
# Only attention reads padding. Reading the weights once more costs about as much as this many tokens of it.
PADDING_PER_PASS = 256


class Progress(NamedTuple):
    """Windows that are part of the way through the network."""

    layers: int  # that they have passed
    hidden: list[np.ndarray]  # for each, [tokens, width]


class OnnxBackend:
    def __init__(self, stages: Sequence[Stage], exits: Sequence[int] = ()) -> None:
        """There is a stage before each of the layers `exits`, and one after the last."""
        self._stages = stages
        self._first_layers = [0, *exits]
        self.positions = int(stages[0].session.get_modelmeta().custom_metadata_map["positions"])

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        return self._to_the_end(windows, ["logits"], None)[0]

    def outputs(self, windows: Sequence[Window], progress: Progress | None = None) -> tuple[np.ndarray, np.ndarray]:
        logits, states = self._to_the_end(windows, ["logits", "states"], progress)
        return logits, states

    def advance(self, windows: Sequence[Window], layers: int, progress: Progress | None = None) -> Progress:
        """Run the windows as far as an exit."""
        progress = progress or Progress(0, [])
        while progress.layers < layers:
            stage = self._first_layers.index(progress.layers)
            (hidden,) = self._stages[stage].run(windows, [HIDDEN_AFTER], progress.hidden)
            progress = Progress(self._first_layers[stage + 1], hidden)
        return progress

    def _to_the_end(self, windows: Sequence[Window], names: list[str], progress: Progress | None) -> list[np.ndarray]:
        progress = self.advance(windows, self._first_layers[-1], progress)
        return list(map(np.concatenate, self._stages[-1].run(windows, names, progress.hidden)))


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Yield the indices of windows of similar length in batches, the longest first."""
    batch: list[int] = []
    tokens = 0
    for at in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        tokens += lengths[at]
        padding = lengths[batch[0]] * (len(batch) + 1) - tokens if batch else 0
        if batch and (tokens > TOKENS_PER_PASS or padding > PADDING_PER_PASS):
            yield batch
            batch = []
            tokens = lengths[at]
        batch.append(at)
    if batch:
        yield batch


def graph_inputs(windows: list[Window]) -> dict[str, np.ndarray]:
    """Pad the windows to one length, and return them as the graph's named inputs."""
    lengths = np.array(list(map(len, windows)))
    real = np.arange(lengths.max()) < lengths[:, None]

    def padded(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
        whole = np.zeros((*real.shape, *arrays[0].shape[1:]), dtype)
        whole[real] = np.concatenate(arrays)
        return whole

    read = np.concatenate([window.read + row * real.shape[1] for row, window in enumerate(windows)])
    return {
        "ids": padded([window.choices.ids for window in windows], np.int64),
        "weights": padded([window.choices.weights for window in windows], np.float32),
        "segments": padded([window.segments for window in windows], np.int64),
        "mask": real.astype(np.int32),
        "read": read if len(read) else np.zeros(1, np.int64),  # int8 products fail on no rows, so one is thrown away
    }
