"""The one place that starts ONNX Runtime."""

import os
from typing import Any

from tongyin.model.cpus import thread_limit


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
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.InvalidProtobuf) as error:
        raise ValueError(str(error).split(" : ")[-1]) from None
