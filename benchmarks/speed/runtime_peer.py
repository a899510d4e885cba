"""A transformers classifier as ONNX Runtime's own tools quantise it. As a script: its labels for a file of texts."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

BATCH_SIZE = 32
INPUTS = ["input_ids", "attention_mask"]


def quantise(source: Path, out: Path, layers: int) -> None:
    """Trace the lowest `layers`, fuse them with the runtime's optimiser and quantise them, as its guide does."""
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(source)
    tokenizer.save_pretrained(out)
    model = AutoModelForSequenceClassification.from_pretrained(
        source, attn_implementation="eager", num_hidden_layers=layers
    )
    sample = tokenizer(["明天会下雨吗", "好"], padding=True, return_tensors="pt")
    traced = out / "fp32.onnx"
    axes = {name: {0: "batch", 1: "length"} for name in INPUTS}
    inputs = tuple(sample[name] for name in INPUTS)
    torch.onnx.export(model, inputs, traced, input_names=INPUTS, dynamic_axes=axes, opset_version=17, dynamo=False)
    optimize_model(str(traced), "bert", opt_level=0).save_model_to_file(str(traced))
    quantize_dynamic(traced, out / "model.onnx", extra_options={"DefaultTensorType": 1})
    traced.unlink()


def classifier(folder: Path) -> Callable[[list[str]], list[int]]:
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    options = SessionOptions()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    session = InferenceSession(folder / "model.onnx", options)
    tokenizer.enable_padding()

    def predict(texts: list[str]) -> list[int]:
        encoded = tokenizer.encode_batch(texts)
        arrays = np.array([each.ids for each in encoded]), np.array([each.attention_mask for each in encoded])
        return session.run(None, dict(zip(INPUTS, arrays, strict=True)))[0].argmax(axis=1).tolist()

    return predict


if __name__ == "__main__":
    lines = sorted(Path(sys.argv[2]).read_text("utf-8").splitlines(), key=len)
    run = classifier(Path(sys.argv[1]))
    for start in range(0, len(lines), BATCH_SIZE):
        print(*run(lines[start : start + BATCH_SIZE]), sep="\n")
