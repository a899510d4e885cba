"""`distill`: teach a few of a model's layers to do the work of all of them, on clean and noisy text."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import eq
from random import Random

from tongyin.errors import TongyinError, require_positive, require_seed, require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.inference.loading import load, load_labeller
from tongyin.inference.predictor import Model, check_shape
from tongyin.io.files import Data, StrPath, as_sources
from tongyin.phonetics.noise import Noise
from tongyin.storage.folders import find_model
from tongyin.storage.identity import Identity, digest_of_model
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import check_out, copy_parts, workspace
from tongyin.tasks.datasets import LABEL_TASKS, read_inputs
from tongyin.tasks.examples import Example, digest_of_examples
from tongyin.training.job import Settings
from tongyin.training.scope_fitting import add_scope

log = logging.getLogger(__name__)

LEARNING_RATE = 2e-4
EPOCHS_FOR_EACH = 2  # epoch that fine-tuning would take
COMPARED_TEXTS = 200
COMPARED_NOISE = 0.2


def distill(
    model: StrPath,
    data: Data | Sequence[Data],
    out: StrPath,
    *,
    layers: int = 4,
    neurons: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> Model:
    """Save a smaller copy of a classifier or a tagger in `out`, and return it. `data` needs no labels."""
    require_positive(layers=layers, neurons=neurons, epochs=epochs)
    require_seed(seed)
    sources = as_sources(data)
    target, folder = check_out(out, *sources, base=model), find_model(model)
    read = (example for source in sources for example in read_inputs(source, encoding, columns))
    examples = [example for example in read if example.text.strip()]
    if not examples:
        raise TongyinError("There is no text to learn from.")
    require_torch()
    from tongyin.nn.weights import save_network
    from tongyin.training.distill.student import smaller_student
    from tongyin.training.fast_path import add_int8

    manifest = Manifest.load(folder)
    if manifest is None or manifest.task not in LABEL_TASKS or manifest.export:
        raise TongyinError(f"Only a classifier or a tagger that train wrote can be distilled, and {model} is neither.")
    teacher = load_labeller(folder, manifest, backend="torch")
    check_shape(Model(manifest, teacher), examples)
    settings = Settings.choose(examples, epochs, None, LEARNING_RATE)
    settings = replace(settings, epochs=epochs or EPOCHS_FOR_EACH * settings.epochs)
    student = smaller_student(teacher, layers, neurons, examples, settings, seed)
    inputs = {"data": digest_of_examples(examples), "base weights": digest_of_model(folder)}
    size: Identity = {"layers": layers, "neurons": neurons or "all"}
    run: Identity = {"command": "distill", **inputs, **size, "seed": seed, **asdict(settings)}
    with workspace(target, run, resume, model, *sources) as space:
        if not space.is_done:
            log.info("Distilling on %d texts for %d epochs, on %s.", len(examples), settings.epochs, student.hardware)
            student.learn(space.checkpoint)
            copy_parts(folder, space.model)
            save_network(student.network, space.model)
            teacher.encoder.tokenizer.save(space.model)
            # The teacher's scores are not the student's.
            record = {"examples": len(examples), "seed": seed, **asdict(settings), "distilled_to_layers": layers}
            record |= {"distilled_to_neurons": neurons} if neurons else {}
            replace(manifest, training=record, exits=[], int8=False).save(space.model)
            if manifest.scope:
                add_scope(space.model, examples)
            saved = add_int8(space.model, examples)
            metrics = _agreement(Model(manifest, teacher), load(space.model), examples)
            replace(saved, training=record | {"metrics": metrics}).save(space.model)
            write_card(space.model)
    log.info("The model is in %s. See what it loses with: tongyin evaluate %s %s --data FILE", out, model, out)
    return load(target)


def _agreement(teacher: Model, student: Model, examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    random, noise, task = Random(0), Noise(teacher.language), LABEL_TASKS[teacher.task]
    sample = random.sample(list(examples), min(COMPARED_TEXTS, len(examples)))
    noisy = [example.with_noise(noise, COMPARED_NOISE, random)[0] for example in sample]
    same = sum(map(eq, *(map(task.predicted, model.stream(noisy)) for model in (teacher, student))))
    return {f"Training texts at {COMPARED_NOISE:.0%} noise": {"same_answer_as_teacher": same / len(noisy)}}
