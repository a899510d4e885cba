"""The README.md of a model folder, which the Hugging Face Hub shows as its card."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tongyin.evaluation.results import METRIC_NAMES
from tongyin.nn.architectures import read_config
from tongyin.storage.manifest import CARD_FILE, Manifest
from tongyin.tasks.datasets import TASKS

LANGUAGES = {"cmn": ("Mandarin", "zh"), "yue": ("Cantonese", "yue")}
SETTINGS = (
    "examples", "layers", "epochs", "steps", "batch_size", "learning_rate", "seed", "distilled_to_layers",
    "distilled_to_neurons", "from_scratch",
)  # fmt: skip
RESTORER_NOTE = "The restorer holds n-grams of the training text, from which whole sentences can be pieced together."


class Metric(NamedTuple):
    data: str
    name: str
    value: float


def write_card(folder: Path, usage: str | None = None) -> None:
    """Write a folder's card from its manifest. `usage` is Markdown, in place of the example for tongyin.

    The manifest's `training["metrics"]` and `export["metrics"]` may hold scores, as `{data: {metric: value}}`.
    """
    from huggingface_hub import EvalResult, ModelCard, ModelCardData

    manifest = Manifest.of(folder)
    task = TASKS.get(str(manifest.task))
    language, code = LANGUAGES[manifest.language]
    noun = task.noun if task else "pretrained BERT"
    pipeline = (task.transformers_head or "token-classification") if task else "fill-mask"
    kind = manifest.export.get("format")
    metrics = list(_metrics(manifest))
    results = [
        EvalResult(pipeline, "custom", data, name, round(value, 4), dataset_config=data)
        for data, name, value in metrics
    ]
    header = ModelCardData(
        language=code,
        library_name="transformers" if kind == "transformers" else "tongyin",
        pipeline_tag=pipeline,
        tags=["tongyin", "homophones", *(["onnx"] if kind == "onnx" else [])],
        base_model=manifest.training.get("base"),
        model_name=f"{language} {noun}" if results else None,
        eval_results=results or None,
    )
    sections = [
        f"# A {language} {noun}",
        "tongyin made this model, for text in which a speech recogniser or a pinyin keyboard picks wrong characters.",
        usage or _usage(manifest),
        *([] if task or usage else _in_transformers(folder, manifest)),
        *_labels(manifest),
        *_scores(metrics),
        *_training(manifest),
        *([RESTORER_NOTE] if manifest.restores else []),
        "The licences of the base model and the training data still apply.",
    ]
    ModelCard(f"---\n{header.to_yaml()}\n---\n\n" + "\n\n".join(sections) + "\n").save(folder / CARD_FILE)


def _usage(manifest: Manifest) -> str:
    text = '[("名天会下鱼吗", "明天天气")]' if manifest.pairs else '"名天会下鱼吗"'
    call = f"tongyin.load(name).predict({text})" if manifest.task else f"tongyin.correct({text}, model=name)"
    return f'```python\nimport tongyin\n\nname = "this/folder"  # or its name on the Hub\nprint({call})\n```'


def _in_transformers(folder: Path, manifest: Manifest) -> Iterator[str]:
    """Yield the paragraphs on using a pretrained base without tongyin."""
    sound = read_config(folder).get("sound")
    has_sounds = bool(sound and sound["parallel"])
    yield "## In transformers"
    if has_sounds:
        yield (
            "transformers opens this folder, but drops its sound embedding, and the answers are then worse. "
            "Export it first. That adds each token's sound to its embedding, which loses nothing."
        )
        yield "```sh\ntongyin export this/folder --format transformers --out exported\n```"
    name = "exported" if has_sounds else "this/folder"
    yield f'```python\nfrom transformers import AutoModel\n\nmodel = AutoModel.from_pretrained("{name}")\n```'
    if manifest.markers != "none":
        yield "transformers inserts no word markers, so the model reads text as it does with `--no-markers`."


def _labels(manifest: Manifest) -> Iterator[str]:
    """Yield the labels as one line of JSON in a code block, where no label can become markup."""
    for title, labels in (("Labels", manifest.labels), ("Slots", manifest.slot_labels)):
        if labels:
            yield f"## {title}\n\n```json\n{json.dumps(labels, ensure_ascii=False)}\n```"


def _metrics(manifest: Manifest) -> Iterator[Metric]:
    record = manifest.training
    prefix = "Before export: " if manifest.export else ""
    for key, history in record.items():
        if key.startswith("dev_") and history and "best_epoch" in record:
            for condition, value in history[record["best_epoch"] - 1].items():
                yield Metric(f"{prefix}{condition} dev data".capitalize(), key.removeprefix("dev_"), value)
    for start, scores in ((prefix, record.get("metrics", {})), ("", manifest.export.get("metrics", {}))):
        for data, values in scores.items():
            yield from (Metric(start + data, name, value) for name, value in values.items())


def _scores(metrics: list[Metric]) -> Iterator[str]:
    if not metrics:
        yield "## Scores\n\nNo data was held out to score this model. `tongyin evaluate` scores it on labelled data."
        return
    rows = (f"| {data} | {METRIC_NAMES.get(name) or _words(name)} | {value:.3f} |" for data, name, value in metrics)
    yield "\n".join(["## Scores", "", "| Data | Metric | Value |", "| --- | --- | --- |", *rows])
    if any("dev data" in each.data.lower() for each in metrics):
        yield "The dev data also guided training, so expect a little less on new text."


def _training(manifest: Manifest) -> Iterator[str]:
    rows = [f"| {_words(key)} | {manifest.training[key]} |" for key in SETTINGS if key in manifest.training]
    if rows:
        yield "\n".join(["## Training", "", "| Setting | Value |", "| --- | --- |", *rows])
    if "choice" in manifest.training:
        yield manifest.training["choice"]


def _words(key: str) -> str:
    return key.replace("_", " ").capitalize()
