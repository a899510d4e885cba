"""How large each channel of BERT's activations gets, from a plain NumPy pass over a few sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tongyin.encoding.tokens import Tokenizer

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


def channel_peaks(
    weights: Mapping[str, np.ndarray], table: np.ndarray, config: Mapping[str, Any], tokenizer: Tokenizer
) -> dict[str, np.ndarray]:
    """For the input of each of the encoder's products, by the product's name. `table` holds the word embeddings."""
    peaks, longest = {}, config["max_position_embeddings"] - 2
    rows = [[tokenizer.cls_id, *tokenizer.tokenize(text).ids[:longest], tokenizer.sep_id] for text in SENTENCES]
    ids, positions = np.concatenate(rows), np.concatenate([np.arange(len(row)) for row in rows])
    ids[positions % MASK_EVERY == MASK_EVERY - 1] = tokenizer.mask_id
    sentence = np.cumsum(positions == 0)
    apart = np.where(sentence[:, None] == sentence, 0, -np.inf).astype(np.float32)

    def dense(values: np.ndarray, name: str) -> np.ndarray:
        peaks[name] = np.abs(values).max(axis=0)
        return values @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalised(values: np.ndarray, name: str) -> np.ndarray:
        values = (values - values.mean(axis=1, keepdims=True)) / (values.std(axis=1, keepdims=True) + 1e-9)
        return values * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    hidden = table[ids].astype(np.float32) + weights["bert.embeddings.position_embeddings.weight"][positions]
    segments = weights["bert.embeddings.token_type_embeddings.weight"]
    hidden = normalised(hidden + segments[np.where(sentence == sentence[-1], -1, 0)], "bert.embeddings")
    for number in range(config["num_hidden_layers"]):
        layer, shape = f"bert.encoder.layer.{number}", (len(ids), config["num_attention_heads"], -1)
        query, key, value = (
            dense(hidden, f"{layer}.attention.self.{part}").reshape(shape).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5 + apart
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        context = (scores @ value / scores.sum(axis=-1, keepdims=True)).swapaxes(0, 1).reshape(hidden.shape)
        hidden = normalised(dense(context, f"{layer}.attention.output.dense") + hidden, f"{layer}.attention.output")
        inner = dense(hidden, f"{layer}.intermediate.dense")
        inner *= (1 + np.tanh(0.8 * inner + 0.035 * inner * inner * inner)) / 2  # near enough to GELU
        hidden = normalised(dense(inner, f"{layer}.output.dense") + hidden, f"{layer}.output")
    return peaks
