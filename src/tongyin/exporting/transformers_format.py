"""A model as transformers knows it, with no custom code, and a card that says what that leaves out."""

import json
from pathlib import Path
from typing import Any

from safetensors.numpy import save

from tongyin.backends.weight_arrays import WORDS, BertWeights, WeightArrays
from tongyin.correction.config import CorrectorConfig
from tongyin.encoding.tokens import Tokenizer
from tongyin.evaluation.results import METRIC_NAMES, Evaluation
from tongyin.exporting.agreement import NOISE, Agreement
from tongyin.formats.files import write_text
from tongyin.storage.layout import CONFIG_FILE, WEIGHTS_FILE
from tongyin.storage.manifest import Manifest
from tongyin.tasks.registry import LABEL_TASKS
from tongyin.tasks.task import Labels

_KINDS = {
    "classify": ("BertForSequenceClassification", "text-classification"),
    "ner": ("BertForTokenClassification", "token-classification"),
}
_LANGUAGE_MODEL = ("BertForMaskedLM", "fill-mask")
# The pipeline groups only B and I tags.
_BIO = {"S": "B", "E": "I"}


def write_stock(
    weights: WeightArrays, config: dict[str, Any], manifest: Manifest, tokenizer: Tokenizer, folder: Path
) -> Manifest:
    """Returns the manifest under which tongyin runs the folder as transformers would."""
    task = LABEL_TASKS.get(str(manifest.task))
    stock = {name: array for name, array in weights.items() if not name.startswith("sound")}
    stock[WORDS] = BertWeights(weights, config).word_rows(None if task else tokenizer.mask_id)
    config = config | {"architectures": [_KINDS.get(str(manifest.task), _LANGUAGE_MODEL)[0]], "sound": None}
    if task:
        names = task.outputs(Labels.of(manifest))
        names = [_BIO.get(name[0], name[0]) + name[1:] for name in names] if task.per_token else names
        config |= {"id2label": dict(enumerate(names)), "label2id": {name: names.index(name) for name in names}}
    else:  # the decoder keeps the embeddings as they were before folding
        config["tie_word_embeddings"] = False
        stock.setdefault("cls.predictions.decoder.weight", weights[WORDS])
        stock["cls.predictions.decoder.bias"] = weights["cls.predictions.bias"]
    write_text(folder / CONFIG_FILE, json.dumps(config, ensure_ascii=False, indent=2))
    settings = json.loads((folder / "tokenizer_config.json").read_text(encoding="utf-8"))
    write_text(
        folder / "tokenizer_config.json", json.dumps(settings | {"model_max_length": config["max_position_embeddings"]})
    )
    (folder / WEIGHTS_FILE).write_bytes(save(stock, {"format": "pt"}))
    if manifest.task == "correct":
        CorrectorConfig(None).save(folder)
    return manifest.bare()


def write_card(
    original: Manifest, stock: Manifest, agreement: Agreement, scores: Evaluation | None, folder: Path
) -> str:
    """Returns the part that a user must not miss."""
    corrects = original.task == "correct"
    parts = {
        "restoration and hot words": original.restores,
        "the syllable classifier": original.syllables,
        "the corrector's search and scoring": corrects,
        "word markers": original.markers != "none",
        "reading Latin words letter by letter": original.spell_out,
        "windows over long texts": True,
        "stand-ins for characters that the vocabulary lacks": True,
    }
    warning = f"This export leaves out {'; '.join(part for part, has in parts.items() if has)}. "
    if scores:
        before, after = (100 * scores.score(name, NOISE).metrics[scores.metric].value for name in scores.models)
        warning += f"At {NOISE:.0%} noise it scores {after:.1f} and the original {before:.1f}"
        warning += f" ({METRIC_NAMES[scores.metric]} on {scores.examples} examples)."
    elif stock.task:
        warning += (
            f"At {NOISE:.0%} noise it keeps {agreement.export_under_noise:.0%} of its answers and the original "
            f"{agreement.original_under_noise:.0%}, on general sentences that may be unlike its task's."
        )
    pipeline = _KINDS.get(str(stock.task), _LANGUAGE_MODEL)[1]
    grouping = ', aggregation_strategy="simple"' * (stock.task == "ner")
    card = f"""---
language: {"zh" if stock.language == "cmn" else stock.language}
library_name: transformers
pipeline_tag: {pipeline}
---

# A Chinese BERT exported by tongyin

```python
from transformers import pipeline

model = pipeline("{pipeline}", "path/to/this/folder"{grouping})
```

A sound embedding, if the model had one, is folded into the word embeddings, which changes no output.

{warning}

`tongyin export --format onnx` keeps everything. The licences of the base model and the training data still apply.
"""
    write_text(folder / "README.md", card)
    return warning.strip()
