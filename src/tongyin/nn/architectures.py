"""The kinds of encoder, and what a checkpoint must hold. Nothing here needs torch."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.errors import TongyinError
from tongyin.storage.checksums import is_saved
from tongyin.storage.manifest import CONFIG_FILE, GRAPH_FILE, loading_from

# A key of config.json: the ids of the word markers, if they take no position of their own.
SHARING_POSITIONS = "markers_sharing_positions"
# A key of config.json: whether the layers are a base's own, in int8, under a head that reads their mean state.
FROZEN = "frozen"


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """An encoder that computes what BERT does, under other names. Only these can be written as an ONNX graph."""

    class_prefix: str  # of its classes in transformers
    prefix: str  # of its weights
    # transformers' head for a whole text is a dense layer, this activation and the output layer.
    pooler: str
    pooler_activation: str
    text_classifier: str = "classifier"
    # For BERT's name of a part of a weight's name, or of a setting, the name here.
    parts: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)
    positions_follow_padding: bool = False  # the first position's row comes after the padding token's id

    def first_position(self, padding_id: int | None) -> int:
        if not self.positions_follow_padding:
            return 0
        return 2 if padding_id is None else padding_id + 1


BERT = Architecture(class_prefix="Bert", prefix="bert", pooler="bert.pooler.dense", pooler_activation="tanh")
_ROBERTA = Architecture(
    class_prefix="Roberta",
    prefix="roberta",
    pooler="classifier.dense",
    pooler_activation="tanh",
    text_classifier="classifier.out_proj",
    positions_follow_padding=True,
)
ARCHITECTURES = {
    "bert": BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": replace(_ROBERTA, class_prefix="XLMRoberta"),
    "electra": Architecture(
        class_prefix="Electra",
        prefix="electra",
        pooler="classifier.dense",
        pooler_activation="gelu",
        text_classifier="classifier.out_proj",
    ),
    "distilbert": Architecture(
        class_prefix="DistilBert",
        prefix="distilbert",
        pooler="pre_classifier",
        pooler_activation="relu",
        parts={
            "encoder.layer": "transformer.layer",
            "self.query": "q_lin",
            "self.key": "k_lin",
            "self.value": "v_lin",
            "attention.output.dense": "attention.out_lin",
            "attention.output.LayerNorm": "sa_layer_norm",
            "intermediate.dense": "ffn.lin1",
            "output.dense": "ffn.lin2",
            "output.LayerNorm": "output_layer_norm",
        },
        settings={
            "hidden_size": "dim",
            "num_hidden_layers": "n_layers",
            "num_attention_heads": "n_heads",
            "hidden_act": "activation",
        },
    ),
}


def read_config(folder: Path) -> dict[str, Any]:
    if (folder / GRAPH_FILE).exists() and not is_saved(folder, CONFIG_FILE):
        raise TongyinError(f"{folder} is an ONNX export, which can only predict. Name the model that it was made from.")
    with loading_from(folder):
        return {"model_type": "bert", **json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))}


def is_frozen(config: Mapping[str, Any]) -> bool:
    return bool(config.get(FROZEN))


def require_bert(folder: Path, feature: str) -> None:
    """Refuse another architecture than BERT's, before any work. `feature` starts the message, as "Pretraining" does."""
    if not (folder / CONFIG_FILE).exists():
        return
    kind = read_config(folder)["model_type"]
    if kind != "bert":
        raise TongyinError(
            f"{feature} needs a base with BERT's own architecture, such as bert-base-chinese, and {folder} is {kind}. "
            "Other encoders can be trained as classifiers and taggers."
        )


def require_known(config: Mapping[str, Any], feature: str) -> Architecture:
    kind = config.get("model_type", "bert")
    if kind not in ARCHITECTURES:
        raise TongyinError(f"{feature} works for {', '.join(ARCHITECTURES)}, and this model is {kind}.")
    return ARCHITECTURES[kind]


_PARTS = ("transform.dense.weight", "transform.dense.bias", "transform.LayerNorm.weight", "transform.LayerNorm.bias")
_BIASES = ("cls.predictions.bias", "cls.predictions.transform.dense.bias", "cls.predictions.transform.LayerNorm.bias")


def require_token_head(
    folder: Path, config: Mapping[str, Any], weights: Mapping[str, Any], missing: Collection[str] = ()
) -> None:
    """Refuse a checkpoint with no trained language-model head.

    `weights` are arrays or tensors, of which transformers has made up those that are `missing`.
    """
    needed = [f"cls.predictions.{part}" for part in (*_PARTS, "bias")]
    if not config.get("tie_word_embeddings", True):
        needed.append("cls.predictions.decoder.weight")
    if any(name in missing or name not in weights for name in needed):
        raise TongyinError(f"{folder} has no language-model head. Start from a pretrained model, not a fine-tuned one.")
    # Biases start at zero. A head that was added to a trained encoder, and saved, still has them there. What tongyin
    # saved has a "sound" entry, and was checked when its own base was read.
    encoder_is_trained = "sound" not in config and weights["bert.embeddings.LayerNorm.bias"].any()
    if encoder_is_trained and not any(weights[name].any() for name in _BIASES):
        raise TongyinError(
            f"{folder} has no language-model head that was trained: its head still has random starting weights. "
            "Name a base that was saved with its head, such as bert-base-chinese."
        )


@dataclass(frozen=True)
class Probe:
    """A linear probe on a network's feed-forward neurons.

    Each output has a bias and some terms. A term is a layer, a neuron in that layer, and a weight.
    """

    biases: list[float]
    terms: list[list[tuple[int, int, float]]]

    def of_layer(self, layer: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the neurons that are read in a layer, and their weights as [neurons, outputs]."""
        neurons = []
        rows = []
        for output, terms in enumerate(self.terms):
            for term_layer, neuron, weight in terms:
                if term_layer == layer:
                    row = [0.0] * len(self.biases)
                    row[output] = weight
                    neurons.append(neuron)
                    rows.append(row)
        return np.array(neurons, dtype=np.int64), np.array(rows, dtype=np.float32).reshape(-1, len(self.biases))
