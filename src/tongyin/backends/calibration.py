"""How large each channel of BERT's activations gets, from its fp32 graph on a few sentences."""

from dataclasses import replace

import numpy as np

from tongyin.backends.bert_graph import BertGraph
from tongyin.backends.onnx_backend import graph_inputs
from tongyin.backends.onnx_runtime import open_session
from tongyin.backends.weight_arrays import BertWeights
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Window

# Short and long, both scripts, Latin text and digits. Which channels are large depends little on the text.
SENTENCES = (
    "好",
    "明天上海会下雨吗",
    "帮我订两张10月3号去成都的火车票，要靠窗的。",
    "這間餐廳嘅叉燒好好食，不過等位等咗成個鐘！",
    "据报道，该公司去年的营业收入增长了12.5%，其中海外市场贡献最大；分析人士认为，这与它推出的新款iPhone配件有关。",
    "医生说：“按时吃药，多喝水，过几天就好了。”可是他总觉得头晕，晚上也睡不着，只好又去了一趟人民医院。",
    "当事人对判决不服的，有权在十五日内向上一级法院提起上诉",
)
MASK_EVERY = 9


def channel_peaks(weights: BertWeights, words: np.ndarray, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    """For the input of the encoder's products, by the product's name. A layer at a time, which keeps memory low."""
    windows = [_window(text, tokenizer, weights.positions) for text in SENTENCES]
    windows[-1] = replace(windows[-1], segments=windows[-1].segments + 1)
    inputs, probe, peaks = graph_inputs(windows), _Probe(weights), dict[str, np.ndarray]()
    hidden, _ = probe.run(probe.embeddings(words), inputs)
    for number in range(weights.config["num_hidden_layers"]):
        probe = _Probe(weights)
        hidden, of_layer = probe.run(probe.layer(probe.constant(hidden), number), inputs)
        peaks |= of_layer
    return peaks


def _window(text: str, tokenizer: Tokenizer, positions: int) -> Window:
    ids = np.array([tokenizer.cls_id, *tokenizer.tokenize(text).ids[: positions - 2], tokenizer.sep_id])
    ids[MASK_EVERY - 1 :: MASK_EVERY] = tokenizer.mask_id
    return Window(Choices.certain(ids), np.zeros_like(ids), np.arange(len(ids)))


class _Probe(BertGraph):
    """A part of the graph that is run once, and that reports the peaks of what its dense layers read."""

    def __init__(self, weights: BertWeights) -> None:
        self._matrices: dict[str, np.ndarray] = {}
        self._watched: list[str] = []
        super().__init__(weights)

    def constant(self, array: np.ndarray) -> str:
        """A matrix is passed in, which saves copying it into the graph and out again."""
        if array.ndim != 2:
            return super().constant(array)
        name = f"matrix {len(self._matrices)}"
        self._matrices[name] = array
        return self.input(name, "float32", [f"rows of {name}", f"columns of {name}"])

    def dense(self, values: str, *names: str) -> list[str]:
        self._watched.append(names[0])
        self.output(names[0], self.node("ReduceMax", self.node("Abs", values), [0], keepdims=0), ["width"])
        return super().dense(values, *names)

    def run(self, hidden: str, inputs: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        self.output("hidden", hidden, ["tokens", "width"])
        states, *peaks = open_session(self.serialised({})).run(["hidden", *self._watched], inputs | self._matrices)
        return states, dict(zip(self._watched, peaks, strict=True))
