"""BERT's forward pass as ONNX operators.

It is written a second time here, beside nn/encoder.py, because tracing that one would need torch and half a minute,
where the default install has no torch and a corrector builds its graph when it first starts.
"""

from typing import Any, NamedTuple

import numpy as np

from tongyin.backends.onnx_writer import ELEMENT_TYPES, RUNTIME, GraphWriter
from tongyin.backends.weight_arrays import BertWeights
from tongyin.errors import TongyinError
from tongyin.nn.architectures import SHARING_POSITIONS, Probe, is_frozen

ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "gelu": ("Gelu", {}),
    "gelu_new": ("Gelu", {"approximate": "tanh"}),
    "gelu_pytorch_tanh": ("Gelu", {"approximate": "tanh"}),
    "relu": ("Relu", {}),
    "tanh": ("Tanh", {}),
}
INPUTS = {
    "ids": ("int64", ["batch", "length", "choices"]),
    "weights": ("float32", ["batch", "length", "choices"]),
    "segments": ("int64", ["batch", "length"]),
    "mask": ("int32", ["batch", "length"]),
    "read": ("int64", ["rows"]),
}


class Packing(NamedTuple):
    """The names of the values that move tokens between the padded and the packed layout.

    Only attention needs a rectangle, so all else runs on the real tokens, laid end to end.
    """

    real: str  # where each packed token lies in the flattened rectangle
    places: str  # the reverse; padding repeats a real token
    head_rows: str  # [batch, heads, length]: where each head's part of a token lies, in packed rows cut into heads
    padding_bias: str  # [batch, 1, 1, length], added to the scores of attention


class BertGraph(GraphWriter):
    """Writes the forward pass in fp32. A subclass changes how the large matrix products are done."""

    def __init__(self, weights: BertWeights) -> None:
        super().__init__()
        self.weights = weights
        self.config = weights.config
        for name, declaration in INPUTS.items():
            self.input(name, *declaration)
        self._packing = self._pack()
        self._neurons: list[str] = []  # of each layer

    def layers(self, hidden: str, numbers: range) -> str:
        """Add some layers. After the last one of a network that is not frozen, only the rows to read are left."""
        last = None if is_frozen(self.config) else self.config["num_hidden_layers"] - 1
        for number in numbers:
            hidden = self.layer(hidden, number, is_last=number == last)
        return hidden

    def embeddings(self) -> str:
        table, shares = self.word_table()
        rows = self.node("Cast", self.node("Gather", table, "ids"), to=ELEMENT_TYPES["float32"])
        hidden = self.node("Squeeze", self.node("MatMul", self.node("Unsqueeze", shares, [2]), rows), [2])
        hidden = self.node("Add", hidden, self._position_rows(len(table)))
        segments = self.weights.segment_rows()
        if segments is not None:
            hidden = self.node("Add", hidden, self.node("Gather", segments, "segments"))
        hidden = self.normalised(self._rows(hidden, self._packing.real), "bert.embeddings.LayerNorm")
        is_narrow = "bert.embeddings_project.weight" in self.weights  # as in the small ELECTRA
        return self.exact(hidden, "bert.embeddings_project") if is_narrow else hidden

    def layer(self, hidden: str, number: int, is_last: bool = False) -> str:
        name = f"bert.encoder.layer.{number}"
        wanted = self._packing.real
        projected = self.dense(hidden, *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        context = self._attention(*projected)
        if is_last:  # nothing attends to the last layer, so only the wanted rows go on
            wanted = "read"
            hidden = self.node("Gather", hidden, self.node("Gather", self._packing.places, "read"))
        (update,) = self.dense(self._rows(context, wanted), f"{name}.attention.output.dense")
        hidden = self.normalised(update, f"{name}.attention.output.LayerNorm", residual=hidden)
        inner = self.activated(*self.dense(hidden, f"{name}.intermediate.dense"))
        self._neurons.append(inner)
        update = self.after_activation(inner, f"{name}.output.dense")
        return self.normalised(update, f"{name}.output.LayerNorm", residual=hidden)

    def mean_states(self, hidden: str) -> str:
        """Return [windows, width]: the mean over each window's tokens, scaled to a mean of 0 and a variance of 1."""
        places = self.node("Reshape", self._packing.places, self.node("Shape", "mask"))
        is_real = self.node("Unsqueeze", self.node("Cast", "mask", to=ELEMENT_TYPES["float32"]), [1])
        sums = self.node("Squeeze", self.node("MatMul", is_real, self.node("Gather", hidden, places)), [1])
        return self.node("LayerNormalization", sums, np.ones(self.config["hidden_size"], np.float32))

    def label_logits(self, hidden: str) -> str:
        if "bert.pooler.dense.weight" in self.weights:
            activation = self.weights.architecture.pooler_activation
            hidden = self.activated(self.exact(hidden, "bert.pooler.dense"), activation)
        return self.exact(hidden, "classifier")

    def token_logits(self, hidden: str, answers: np.ndarray) -> str:
        hidden = self.activated(self.exact(hidden, "cls.predictions.transform.dense"))
        hidden = self.normalised(hidden, "cls.predictions.transform.LayerNorm")
        untied = "cls.predictions.decoder.weight"
        decoder = self.weights[untied if untied in self.weights else "bert.embeddings.word_embeddings.weight"]
        bias = next(name for name in ("cls.predictions.decoder.bias", "cls.predictions.bias") if name in self.weights)
        return self.decoder(hidden, decoder[answers], self.weights[bias][answers])

    def probed(self, probe: Probe) -> str:
        """Return the probe's outputs as [rows that are read, outputs]. The layers must have been added."""
        terms = []
        rows = self.node("Gather", self._packing.places, "read")
        for number, neurons in enumerate(self._neurons):
            read, weights = probe.of_layer(number)
            if len(read):
                term = self.node("MatMul", self.node("Gather", neurons, read, axis=1), weights)
                terms.append(term if neurons == self._neurons[-1] else self.node("Gather", term, rows))
        return self.node("Sum", *terms, np.array(probe.biases, np.float32))

    def word_table(self) -> tuple[np.ndarray, str]:
        """Return the embedding table, and the name of the factors by which the rows that are found are multiplied."""
        return self.weights.word_rows(), "weights"

    def dense(self, values: str, *names: str) -> list[str]:
        """Add several dense layers that read the same values, and return the output of each."""
        return [self.exact(values, name) for name in names]

    def after_activation(self, values: str, name: str) -> str:
        return self.exact(values, name)

    def decoder(self, values: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.node("Gemm", values, weight, bias, transB=1)

    def exact(self, values: str, name: str) -> str:
        """Add a dense layer that is never quantised."""
        return self.node("Gemm", values, *self.parameters(name), transB=1)

    def activated(self, values: str, activation: str | None = None) -> str:
        activation = activation or self.config.get("hidden_act", "gelu")
        if activation not in ACTIVATIONS:
            raise TongyinError(f"A model whose activation is {activation} cannot be written as an ONNX graph.")
        operator, attributes = ACTIVATIONS[activation]
        return self.node(operator, values, **attributes)

    def normalised(self, values: str, name: str, residual: str | None = None) -> str:
        epsilon = float(self.config.get("layer_norm_eps", 1e-12))
        if residual is None:
            return self.node("LayerNormalization", values, *self.parameters(name), epsilon=epsilon)
        inputs = values, residual, *self.parameters(name)  # fused, it takes a seventh of the time
        return self.node("SkipLayerNormalization", *inputs, epsilon=epsilon, domain=RUNTIME)

    def parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def _position_rows(self, tokens: int) -> str:
        rows = self.weights.position_rows()
        markers = self.config.get(SHARING_POSITIONS)
        if markers is None:
            return self.node("Slice", rows, [0], self.node("Shape", "segments", start=1), [0])
        advances = np.isin(np.arange(tokens), markers, invert=True).astype(np.int32)
        steps = self.node("Gather", advances, self.node("Gather", "ids", 0, axis=2))
        return self.node("Gather", rows, self.node("Sub", self.node("CumSum", steps, 1), np.int32(1)))

    def _pack(self) -> Packing:
        heads = self.config["num_attention_heads"]
        mask = self.node("Reshape", "mask", [-1])
        places = self.node("Sub", self.node("CumSum", mask, 0), np.int32(1))
        rectangle = self.node("Unsqueeze", self.node("Reshape", places, self.node("Shape", "mask")), [1])
        of_head = np.arange(heads, dtype=np.int32).reshape(1, -1, 1)
        bias = self.node("Where", self.node("Equal", "mask", np.int32(1)), 0.0, -1e9)
        return Packing(
            real=self.node("Reshape", self.node("NonZero", mask), [-1]),
            places=places,
            head_rows=self.node("Add", self.node("Mul", rectangle, np.int32(heads)), of_head),
            padding_bias=self.node("Unsqueeze", bias, [1, 2]),
        )

    def _attention(self, *projected: str) -> str:
        """Return attention's output as [batch, length, heads, size], from packed queries, keys and values.

        ONNX Runtime's fused operator is not used, since with a mask it takes twice as long.
        """
        size = self.config["hidden_size"] // self.config["num_attention_heads"]
        query, key, value = (
            self.node("Gather", self.node("Reshape", each, [-1, size]), self._packing.head_rows) for each in projected
        )
        scores = self.node("FusedMatMul", query, key, alpha=size**-0.5, transB=1, domain=RUNTIME)
        shares = self.node("Softmax", self.node("Add", scores, self._packing.padding_bias))
        return self.node("Transpose", self.node("MatMul", shares, value), perm=(0, 2, 1, 3))

    def _rows(self, rectangle: str, places: str) -> str:
        return self.node("Gather", self.node("Flatten", rectangle, axis=2), places)
