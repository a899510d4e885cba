"""`distill`: teach a few of a model's layers to do the work of all of them, on clean and noisy text."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace

from tongyin.errors import TongyinError, require_positive, require_seed, require_torch
from tongyin.formats.files import StrPath, as_paths
from tongyin.inference.loading import load, load_labeller
from tongyin.inference.predictor import Model, check_shape
from tongyin.storage.folders import find_model
from tongyin.storage.identity import digest_of_model
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import check_out, workspace
from tongyin.tasks.datasets import read_inputs
from tongyin.tasks.examples import digest_of_examples
from tongyin.tasks.registry import LABEL_TASKS
from tongyin.training.settings import Settings

log = logging.getLogger(__name__)

LEARNING_RATE = 2e-4
EPOCHS_FOR_EACH = 2  # epoch that fine-tuning would take


def distill(
    model: StrPath,
    data: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    layers: int = 4,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> Model:
    """Save a smaller copy of a classifier or a tagger in `out`, and return it. `data` needs no labels."""
    require_positive(layers=layers, epochs=epochs)
    require_seed(seed)
    target, folder = check_out(out), find_model(model)
    if target == folder.resolve():
        raise TongyinError(f"{out} is the model itself. Name another folder.")
    read = (example for path in as_paths(data) for example in read_inputs(path, encoding, columns))
    examples = [example for example in read if example.text.strip()]
    if not examples:
        raise TongyinError("There is no text to learn from.")
    require_torch()
    from tongyin.training.distill.student import Student

    manifest = Manifest.load(folder)
    if manifest is None or manifest.task not in LABEL_TASKS or manifest.export:
        raise TongyinError(f"Only a classifier or a tagger that train wrote can be distilled, and {model} is neither.")
    teacher = load_labeller(folder, manifest, backend="torch")
    check_shape(Model(manifest, teacher), examples)
    settings = Settings.choose(examples, epochs, None, LEARNING_RATE)
    settings = replace(settings, epochs=epochs or EPOCHS_FOR_EACH * settings.epochs)
    student = Student(manifest, teacher, layers, examples, settings, seed)
    inputs = {"data": digest_of_examples(examples), "base weights": digest_of_model(folder)}
    run = {"command": "distill", **inputs, "layers": layers, "seed": seed, **asdict(settings)}
    with workspace(target, run, resume) as space:
        if not space.is_done:
            student.run(folder, space)
    log.info("The model is in %s. See what it loses with: tongyin evaluate %s %s --data FILE", out, model, out)
    return load(target)
