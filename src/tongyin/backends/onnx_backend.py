"""Run an ONNX graph, with no torch. Nothing else starts ONNX Runtime."""

import mmap
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from tongyin.backends.backend import Progress, pause_point
from tongyin.nn.cpus import thread_limit
from tongyin.nn.windows import Window


def open_session(graph: bytes) -> Any:
    """With no telemetry, and no more threads than this process may use."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read once, when the library starts
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    onnxruntime.disable_telemetry_events()  # for Windows, and for a program that started the library itself
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # a failure is raised, and need not be printed too
    options.intra_op_num_threads = thread_limit() or 0
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Python has work to do between passes
    if not graph:
        raise ValueError("the graph is empty")
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.InvalidProtobuf) as error:
        raise ValueError(str(error).split(" : ")[-1]) from None
    session.disable_fallback()
    session._model_bytes = None  # kept only to fall back on another provider, and as large as the weights
    return session


class Stage:
    """The graph from one exit to the next. It waits on disk, for its first text, for a forked process or a pickle."""

    def __init__(self, graph: bytes) -> None:
        self._sessions: dict[int, Any] = {}
        self._graph: bytes | mmap.mmap = graph
        with suppress(OSError, ValueError), TemporaryFile() as file:  # else it stays in memory
            file.write(graph)
            file.flush()
            self._graph = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return Stage, (self._content(),)

    @property
    def session(self) -> Any:
        """A forked process has none of its parent's threads. It keeps that session, since closing it would hang."""
        if os.getpid() not in self._sessions:
            self._sessions[os.getpid()] = open_session(self._content())
        return self._sessions[os.getpid()]

    def _content(self) -> bytes:
        content = self._graph[:]
        if isinstance(self._graph, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._graph.madvise(mmap.MADV_DONTNEED)
        return content


# Enough to keep the processor busy, and few enough for a layer's values to stay in its cache.
TOKENS_PER_PASS = 384
# Only attention reads padding. Reading the weights once more costs about as much as this many tokens of it.
PADDING_PER_PASS = 256


class OnnxBackend:
    def __init__(self, stages: Sequence[Stage], exits: Sequence[int] = ()) -> None:
        """There is a stage before each of the layers `exits`, and one after the last."""
        self._stages, self._starts = stages, [0, *exits]
        self.positions = int(stages[0].session.get_modelmeta().custom_metadata_map["positions"])

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        return self._to_the_end(windows, ["logits"], None)[0]

    def outputs(self, windows: Sequence[Window], progress: Progress | None = None) -> tuple[np.ndarray, np.ndarray]:
        logits, states = self._to_the_end(windows, ["logits", "states"], progress)
        return logits, states

    def advance(self, windows: Sequence[Window], layers: int, progress: Progress | None = None) -> Progress:
        progress = progress or Progress(0, [])
        while progress.layers < layers:
            (hidden,) = self._run(windows, ["hidden after"], progress, list(map(len, windows)))
            progress = Progress(self._starts[self._starts.index(progress.layers) + 1], hidden)
        return progress

    def _to_the_end(self, windows: Sequence[Window], names: list[str], progress: Progress | None) -> list[np.ndarray]:
        progress, rows = self.advance(windows, self._starts[-1], progress), [len(window.read) for window in windows]
        return list(map(np.concatenate, self._run(windows, names, progress, rows)))

    def _run(
        self, windows: Sequence[Window], names: list[str], progress: Progress, rows: list[int]
    ) -> list[list[np.ndarray]]:
        """The stage that follows `progress`. Each of its outputs has so many `rows` for each window."""
        session = self._stages[self._starts.index(progress.layers)].session
        found: list[dict[int, np.ndarray]] = [{} for _ in names]
        for batch in _batches(list(map(len, windows))):
            pause_point()
            inputs, ends = graph_inputs([windows[at] for at in batch]), np.cumsum([rows[at] for at in batch])
            if progress.layers:
                inputs["hidden before"] = np.concatenate([progress.hidden[at] for at in batch])
            for of_window, output in zip(found, session.run(names, inputs), strict=True):
                of_window.update(zip(batch, np.split(output, ends)[:-1], strict=True))
        return [[of_window[at] for at in range(len(windows))] for of_window in found]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Of like lengths, the longest first."""
    batch: list[int] = []
    tokens = 0
    for at in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        tokens += lengths[at]
        if batch and (tokens > TOKENS_PER_PASS or lengths[batch[0]] * (len(batch) + 1) - tokens > PADDING_PER_PASS):
            yield batch
            batch, tokens = [], lengths[at]
        batch.append(at)
    if batch:
        yield batch


def graph_inputs(windows: list[Window]) -> dict[str, np.ndarray]:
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
