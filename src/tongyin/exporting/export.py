"""`export`: write a model for ONNX Runtime or for transformers, and measure it against the original."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tongyin.assistant.schema import Schema
from tongyin.backends.frozen import thawed
from tongyin.backends.onnx_graph import build_graphs
from tongyin.corrector.loading import language_head
from tongyin.corrector.weights import CorrectorConfig
from tongyin.errors import TongyinError, require_choice, require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.evaluation.results import Evaluation
from tongyin.evaluation.sweep import evaluate
from tongyin.exporting.agreement import NOISE, Agreement, compare
from tongyin.exporting.transformers_format import usage, what_is_lost, write_transformers
from tongyin.inference.assistant import Assistant, saved_templates
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_parts, load_schema_and_resolver
from tongyin.inference.predictor import Model, check_shape
from tongyin.io.files import Data, StrPath, checked_path
from tongyin.names.entries import rows_with_context
from tongyin.names.index import Hotwords, HotwordSource, as_hotwords
from tongyin.nn.architectures import read_config, require_known
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.folders import find_model
from tongyin.storage.manifest import GRAPH_FILE, Manifest
from tongyin.storage.workspace import check_out, copy_parts, workspace
from tongyin.tasks.datasets import TASKS, read_dataset
from tongyin.training.template_folder import save_templates

log = logging.getLogger(__name__)

FORMATS = ("onnx", "transformers")
# The noise that `data` is scored at. Without the restorer, heavy noise is where an export differs most.
RATES = {"onnx": (0, NOISE), "transformers": (0, NOISE, 0.5)}
AGREEMENT_FLOOR = 0.95


@dataclass(frozen=True)
class Export:
    """What `export` wrote. `evaluation` holds the scores of "original" and "export" on the `data`, if there was any."""

    path: Path
    agreement: Agreement
    evaluation: Evaluation | None


def export(
    model: StrPath,
    out: StrPath,
    *,
    format: str = "onnx",
    int8: bool = False,
    data: Data | None = None,
    hotwords: HotwordSource | None = None,
    steps: int | None = None,
    language: str | None = None,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> Export:
    """Write `model` to the folder `out`. The arguments are those of `tongyin export`."""
    _check_options(format, int8, hotwords, steps)
    target = _checked_out(out, model, data, hotwords)
    folder = find_model(model)
    saved = Manifest.load(folder)
    if saved and saved.export:
        raise TongyinError(f"{model} is an export already. Export the model that it was made from.")
    if saved and saved.commands and not Schema.load(folder).has_logs:
        if format != "onnx":
            raise TongyinError(f"transformers has no class for {model}, which holds templates. Use --format onnx.")
        return _export_templates(folder, saved, target, as_hotwords(hotwords, saved.language, encoding))
    require_known(read_config(folder), "An export")
    is_frozen = bool(saved and saved.frozen)
    if format == "transformers" or not is_frozen:
        require_torch()
    trained, engine = load_parts(folder, backend="int8" if is_frozen else "torch", language=language)
    if language not in (None, trained.language):
        raise TongyinError(f"{model} was trained with --language {trained.language}, which an export cannot change.")
    original = Model(trained, engine)
    task = TASKS[str(trained.task)]
    tokenizer = Tokenizer.load(folder)
    if format == "transformers" and task.transformers_head is None:
        raise TongyinError(f"transformers has no class for {model}, whose task is {task.name}. Use --format onnx.")
    data = list(data) if isinstance(data, Iterator) else data  # it is read twice
    examples = None if data is None else read_dataset(data, task.name, encoding, columns).examples
    check_shape(original, examples or ())
    names = as_hotwords(hotwords, trained.language, encoding)
    int8 = int8 or (is_frozen and format == "onnx")  # it has no other weights
    with workspace(target, {}, False, model, hotwords) as space:
        tokenizer.save(space.model)
        if format == "onnx":
            manifest = trained.for_other_weights()
            head = None if isinstance(engine, Labeller | Assistant) else language_head(folder, trained, tokenizer)
            (space.model / GRAPH_FILE).write_bytes(next(build_graphs(folder, tokenizer, int8, head)))
            _copy_with_hotwords(folder, manifest, names, space.model)
        else:  # a pretrained BERT stays one
            manifest = replace(trained.bare(), task=saved.task if saved else None)
            with thawed(folder) as weights:
                write_transformers(weights, read_config(weights), trained, tokenizer, space.model)
            if isinstance(engine, Labeller) and trained.restores:
                from tongyin.training.distill.without_restorer import absorb_restorer

                absorb_restorer(space.model, engine, trained, steps)
            elif manifest.task and task.edits_text:
                manifest = replace(manifest, fitted=True)
                CorrectorConfig(None).save(space.model)
        record: dict[str, Any] = {"format": format, "int8": int8}
        replace(manifest, export=record).save(space.model)
        exported = Model(*load_parts(space.model, backend=None if format == "onnx" else "torch"))
        agreement = compare(original, exported, examples, names)
        scores = None
        if data is not None:
            both = {"original": original, "export": exported}
            scores = evaluate(both, data, noise=RATES[format], hotwords=names, encoding=encoding, columns=columns)
        record |= {**vars(agreement), "metrics": _metrics(agreement, scores)}
        replace(manifest, export=record).save(space.model)
        if format == "transformers":
            lost = what_is_lost(trained, agreement, scores)
            log.info("%s", lost)
            write_card(space.model, usage(trained, lost))
        else:
            write_card(space.model)
    if format == "onnx" and agreement.same_answers < AGREEMENT_FLOOR:
        advice = "Score it with --data, or export without --int8." if int8 and not is_frozen else "Please report this."
        log.warning("Under %.0f%% of the export's answers are the original's. %s", 100 * AGREEMENT_FLOOR, advice)
    log.info("The export is in %s.", out)
    return Export(target, agreement, scores)


def _export_templates(folder: Path, saved: Manifest, target: Path, hotwords: Hotwords | None) -> Export:
    """Copy a folder of templates, which runs without torch as it is."""
    reader = saved_templates(saved, *load_schema_and_resolver(folder, saved))
    original = Model(*load_parts(folder))
    if hotwords is not None:
        reader.hotwords = hotwords
    with workspace(target, {}, False, folder) as space:
        save_templates(reader, space.model, {"format": "onnx", "int8": False})
        agreement = compare(original, Model(*load_parts(space.model)), None, hotwords)
    log.info("Templates have no network to convert. They are copied to %s.", target)
    return Export(target, agreement, None)


def _check_options(format: str, int8: bool, hotwords: object, steps: int | None) -> None:
    require_choice("The format", format, FORMATS)
    if format != "onnx" and (int8 or hotwords is not None):
        raise TongyinError(f"{'--int8' if int8 else '--hotwords'} is for --format onnx.")
    if steps is not None and format != "transformers":
        raise TongyinError("--steps is for --format transformers.")
    if steps is not None and steps < 0:
        raise TongyinError(f"steps must be 0 or more, not {steps}.")


def _checked_out(out: StrPath, model: StrPath, *inputs: object) -> Path:
    there = Manifest.load(checked_path(out))
    if there and not there.export:
        raise TongyinError(f"{out} holds a trained model, which an export would replace. Name another folder.")
    return check_out(out, *inputs, base=model)


def _copy_with_hotwords(source: Path, manifest: Manifest, hotwords: Hotwords | None, folder: Path) -> None:
    copy_parts(source, folder)
    if hotwords is not None and TASKS[str(manifest.task)].edits_text:
        if not manifest.fitted:
            raise TongyinError("Only a trained corrector holds a list. Give --hotwords to `tongyin correct` instead.")
        replace(CorrectorConfig.load(source), hotwords=rows_with_context(hotwords, ())).save(folder)
    elif hotwords is not None:
        schema, resolver = load_schema_and_resolver(source, manifest)
        keys = {*manifest.labels, *manifest.slot_labels}
        if schema.templates:
            keys |= saved_templates(manifest, schema, resolver).context_keys
        replace(resolver, hotwords=hotwords).save(folder, keys)


def _metrics(agreement: Agreement, scores: Evaluation | None) -> dict[str, dict[str, float]]:
    metrics = {f"{agreement.texts} clean and noisy texts": {"same_answer_as_original": agreement.same_answers}}
    for score in scores.scores if scores else ():
        if score.model == "export":
            title = f"Test data at {score.noise:.0%} noise" if score.noise else "Test data"
            metrics[title] = {name: estimate.value for name, estimate in score.metrics.items()}
    return metrics
