"""A model as transformers knows it, with no custom code, and what its card must say about that."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save

from tongyin.backends.weight_arrays import WORDS, BertWeights, WeightArrays
from tongyin.evaluation.results import METRIC_NAMES, Evaluation
from tongyin.exporting.agreement import NOISE, Agreement
from tongyin.io.outputs import Output
from tongyin.nn.tokens import SETTINGS, Tokenizer, write_json
from tongyin.storage.manifest import CONFIG_FILE, WEIGHTS_FILE, Manifest
from tongyin.tasks.datasets import LABEL_TASKS, TASKS
from tongyin.tasks.task import Labels

# For each pipeline, the end of its class's name.
_CLASSES = {
    "text-classification": "ForSequenceClassification",
    "token-classification": "ForTokenClassification",
    "fill-mask": "ForMaskedLM",
}
# The pipeline groups only B and I tags.
_BIO = {"S": "B", "E": "I"}
_OUR_WEIGHTS = ("sound", "detection")


def write_transformers(
    source: Path, config: Mapping[str, Any], manifest: Manifest, tokenizer: Tokenizer, folder: Path
) -> None:
    """Write the weights and settings that transformers reads into `folder`, which has the tokenizer's files."""
    task = LABEL_TASKS.get(str(manifest.task))
    stored = WeightArrays(source)
    weights = BertWeights(stored, config, None if task else tokenizer.mask_id)
    arrays = {name: _in_fp32(stored[name]) for name in stored if not name.startswith(_OUR_WEIGHTS)}
    arrays[weights.stored_name(WORDS)] = weights.word_rows()
    model_class = weights.architecture.class_prefix + _CLASSES[str(TASKS[str(manifest.task)].transformers_head)]
    config = {**config, "architectures": [model_class], "sound": None}
    if task:
        names = task.outputs(Labels.of(manifest))
        names = [_BIO.get(name[0], name[0]) + name[1:] for name in names] if task.per_token else names
        config |= {"id2label": dict(enumerate(names)), "label2id": {name: names.index(name) for name in names}}
        config["problem_type"] = "multi_label_classification" if task.sigmoid else None
    else:  # the decoder keeps the embeddings as they were before the sounds were added
        config["tie_word_embeddings"] = False
        arrays.setdefault("cls.predictions.decoder.weight", stored[WORDS])
        arrays["cls.predictions.decoder.bias"] = stored["cls.predictions.bias"]
    Output(folder / CONFIG_FILE).write_text(json.dumps(config, ensure_ascii=False, indent=2))
    settings = json.loads((folder / SETTINGS).read_text(encoding="utf-8")) | {"model_max_length": weights.positions}
    if config["model_type"] not in ("bert", "electra"):  # the others have no row for the second text of a pair
        settings["model_input_names"] = ["input_ids", "attention_mask"]
    write_json(folder / SETTINGS, settings)
    (folder / WEIGHTS_FILE).write_bytes(save(arrays, {"format": "pt"}))


def _in_fp32(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32) if array.dtype == np.float16 else array


def what_is_lost(original: Manifest, agreement: Agreement, scores: Evaluation | None) -> str:
    """Return the card's paragraph on what the export leaves out, and on what that costs."""
    task = TASKS[str(original.task)]
    parts = {
        "restoration and hot words": original.restores,
        "the syllable classifier": original.syllables,
        "the score for being in scope": original.scope,
        "slot values": original.slot_values,
        "the normalising of punctuation and digits": original.normaliser and original.normaliser.spoken,
        "the corrector's search and scoring": task.edits_text,
        "word markers": original.markers != "none",
        "reading Latin words letter by letter": original.spell_out,
        "windows over long texts": True,
        "stand-ins for characters that the vocabulary lacks": True,
    }
    sentences = [f"This export leaves out {'; '.join(part for part, has in parts.items() if has)}."]
    if scores:
        for rate in scores.rates[1:]:
            before, after = (100 * scores.score(name, rate).metrics[scores.metric].value for name in scores.models)
            sentences.append(f"At {rate:.0%} noise it scores {after:.1f} and the original {before:.1f}.")
        sentences.append(f"The metric is {METRIC_NAMES[scores.metric]}, on {scores.examples} examples.")
    elif not task.edits_text:
        sentences.append(
            f"At {NOISE:.0%} noise it keeps {agreement.export_under_noise:.0%} of its answers and the original "
            f"{agreement.original_under_noise:.0%}, on general sentences that may be unlike its task's."
        )
    return " ".join(sentences)


def usage(original: Manifest, lost: str) -> str:
    """Return the card's section on using the export, in Markdown."""
    task = TASKS[str(original.task)]
    label_task = LABEL_TASKS.get(task.name)
    options = ""
    if label_task and label_task.per_token:
        options += ', aggregation_strategy="simple"'
    if label_task and label_task.sigmoid:
        options += ", top_k=None"
    call = f'pipeline("{task.transformers_head}", "this/folder"{options})'
    paragraphs = [f"```python\nfrom transformers import pipeline\n\nmodel = {call}\n```"]
    if original.restores:
        paragraphs.append("Its weights were taught to do a part of the restorer's work, so its scores differ.")
    paragraphs += [lost, "`tongyin export --format onnx` keeps everything."]
    return "\n\n".join(paragraphs)
