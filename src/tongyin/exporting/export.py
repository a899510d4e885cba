"""`export`: write a model for ONNX Runtime or for transformers, and measure it against the original."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tongyin.backends.onnx_graph import build_graph
from tongyin.backends.weight_arrays import BertWeights, WeightArrays
from tongyin.correction.language_model import answer_ids
from tongyin.encoding.tokens import Tokenizer
from tongyin.errors import TongyinError, require_choice, require_torch
from tongyin.evaluation.results import Evaluation
from tongyin.evaluation.sweep import evaluate
from tongyin.exporting.agreement import NOISE, Agreement, compare
from tongyin.exporting.transformers_format import write_card, write_stock
from tongyin.formats.files import StrPath
from tongyin.inference.loading import load_any, load_parts, task_of
from tongyin.inference.predictor import Model
from tongyin.model.architectures import read_config
from tongyin.storage.folders import find_model
from tongyin.storage.layout import GRAPH_FILE
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import check_out, copy_parts, workspace
from tongyin.tasks.datasets import read_dataset

log = logging.getLogger(__name__)

FORMATS = ("onnx", "transformers")
AGREEMENT_FLOOR = 0.95


@dataclass(frozen=True)
class Export:
    """`evaluation` holds the scores of "original" and "export" on the `data`, if any was given."""

    path: Path
    agreement: Agreement
    evaluation: Evaluation | None


def export(
    model: StrPath,
    out: StrPath,
    *,
    format: str = "onnx",
    int8: bool = False,
    data: StrPath | None = None,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> Export:
    """Write `model` to the folder `out`. The arguments are those of `tongyin export`."""
    require_choice("The format", format, FORMATS)
    if int8 and format != "onnx":
        raise TongyinError("--int8 is for --format onnx.")
    target, folder = _checked_out(out), find_model(model)
    saved = Manifest.load(folder)
    if saved and saved.export:
        raise TongyinError(f"{model} is an export already. Export the model that it was made from.")
    examples = None if data is None else read_dataset(data, task_of(folder) or "correct", encoding, columns).examples
    require_torch()
    trained, engine = load_parts(folder, backend="torch")
    original = Model(trained, engine)
    with workspace(target, {}, resume=False) as space:
        manifest = replace(trained, export={"format": format, "int8": int8})
        weights, config = WeightArrays(folder), read_config(folder)
        tokenizer = Tokenizer.load(folder)
        tokenizer.save(space.model)
        if format == "onnx":
            answers = answer_ids(tokenizer) if original.task == "correct" else None
            (space.model / GRAPH_FILE).write_bytes(build_graph(BertWeights(weights, config), tokenizer, int8, answers))
            copy_parts(folder, space.model)
        else:
            manifest = write_stock(weights, config, replace(manifest, task=task_of(folder)), tokenizer, space.model)
        manifest.save(space.model)
        exported = load_any(space.model, backend=None if format == "onnx" else "torch")
        agreement = compare(original, exported, examples)
        both = {"original": original, "export": exported}
        scores = None if data is None else evaluate(both, data, noise=(0, NOISE), encoding=encoding, columns=columns)
        replace(manifest, export=manifest.export | vars(agreement)).save(space.model)
        if format == "transformers":
            log.info("%s", write_card(trained, manifest, agreement, scores, space.model))
    if format == "onnx" and agreement.same_answers < AGREEMENT_FLOOR:
        advice = "Score it with --data, or export without --int8." if int8 else "Please report this."
        log.warning("Under %.0f%% of the export's answers are the original's. %s", 100 * AGREEMENT_FLOOR, advice)
    log.info("The export is in %s.", out)
    return Export(target, agreement, scores)


def _checked_out(out: StrPath) -> Path:
    target = check_out(out)
    there = Manifest.load(target)
    if there and not there.export:
        raise TongyinError(f"{out} holds a trained model, which an export would replace. Name another folder.")
    return target
