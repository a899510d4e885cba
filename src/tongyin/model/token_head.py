"""Whether a checkpoint has a language-model head that is worth asking."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError

_PARTS = ("transform.dense.weight", "transform.dense.bias", "transform.LayerNorm.weight", "transform.LayerNorm.bias")
_BIASES = ("cls.predictions.bias", "cls.predictions.transform.dense.bias", "cls.predictions.transform.LayerNorm.bias")


def require_token_head(
    folder: Path, config: Mapping[str, Any], weights: Mapping[str, Any], missing: Collection[str] = ()
) -> None:
    """`weights` are arrays or tensors, of which transformers has made up those that are `missing`."""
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
