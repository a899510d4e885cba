"""`distill`: a model labels some text, and `train` learns those labels on the model's own lowest layers."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace
from operator import eq
from pathlib import Path
from random import Random

from tongyin.backends.frozen import thawed
from tongyin.defaults import is_out_of_scope
from tongyin.errors import TongyinError, require_positive, require_seed, require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load, load_labeller
from tongyin.inference.predictor import Model, check_shape, in_groups
from tongyin.io.files import Data, StrPath, as_sources
from tongyin.phonetics.noise import Noise
from tongyin.storage.checksums import is_saved
from tongyin.storage.folders import find_model
from tongyin.storage.identity import Identity, digest_of_model
from tongyin.storage.manifest import PARTS, SCOPE_FILE, SYLLABLES_FILE, Manifest
from tongyin.storage.workspace import check_out, workspace
from tongyin.tasks.datasets import LABEL_TASKS, Dataset, read_inputs
from tongyin.tasks.examples import Example, LoggedCommand, Slot, digest_of_examples
from tongyin.tasks.logs import with_commands
from tongyin.tasks.nlu import NetworkReading
from tongyin.training.choosing import train_labeller, why_not_frozen
from tongyin.training.job import Settings, TrainingJob, hold_out

log = logging.getLogger(__name__)

LEARNING_RATE = 2e-4
EPOCHS_FOR_EACH = 2  # epoch that fine-tuning all the layers would take
SAMPLE_CHARACTERS = 10_000  # on which neurons are chosen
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
    target = check_out(out, *sources, base=model)
    folder = find_model(model)
    read = (example for source in sources for example in read_inputs(source, encoding, columns))
    examples = [example for example in read if example.text.strip()]
    if not examples:
        raise TongyinError("There is no text to learn from.")
    manifest = Manifest.load(folder)
    if manifest is None or manifest.task not in LABEL_TASKS or manifest.export:
        raise TongyinError(f"Only a classifier or a tagger that train wrote can be distilled, and {model} is neither.")
    teacher = load_labeller(folder, manifest)
    check_shape(Model(manifest, teacher), examples)
    settings = Settings.choose(examples, epochs, None, LEARNING_RATE)
    settings = replace(settings, epochs=epochs or EPOCHS_FOR_EACH * settings.epochs)
    inputs = {"data": digest_of_examples(examples), "base weights": digest_of_model(folder)}
    size: Identity = {"layers": layers, "neurons": neurons or "all"}
    run: Identity = {"command": "distill", **inputs, **size, "seed": seed, **asdict(settings)}
    with workspace(target, run, resume, model, *sources) as space:
        if not space.is_done:
            dataset = Dataset(f"The text that {model} labelled", teacher.task, labelled_by(teacher, examples))
            _check_coverage(dataset, teacher)
            base = _narrowed(folder, teacher, layers, neurons, examples, space.folder) if neurons else folder
            may_be_frozen = manifest.restores and not (epochs or why_not_frozen(dataset, base))
            dev: list[Example] = []
            if not space.fixed_settings():  # an earlier release held nothing out, and its steps are counted so
                dataset, dev = hold_out(dataset, seed)
            job = TrainingJob(
                data=dataset,
                dev=dev,
                labels=teacher.labels,
                reads_clauses=bool(teacher.labels.layers),
                base=base,
                tokenizer=teacher.encoder.tokenizer,
                language=manifest.language,
                normaliser=manifest.normaliser,
                markers=manifest.markers,
                plain=not manifest.restores,
                layers=layers,
                starts_frozen=may_be_frozen,
                fine_tunes=None if may_be_frozen else True,
                settings=settings,
                seed=seed,
            )
            train_labeller(replace(job, **space.fixed_settings()), space)
            student = _with_parts_of(folder, manifest, space.model)
            # Its dev scores are against the teacher's labels, and would be taken for accuracy.
            record = {key: value for key, value in student.training.items() if not key.startswith(("dev_", "choice"))}
            record |= {"distilled_to_neurons": neurons} if neurons else {}
            student_model = Model(student, load_labeller(space.model, student))
            record["metrics"] = _agreement(Model(manifest, teacher), student_model, dev or examples)
            replace(student, training=record).save(space.model)
            write_card(space.model)
    log.info("The model is in %s. See what it loses with: tongyin evaluate %s %s --data FILE", out, model, out)
    return load(target)


def labelled_by(teacher: Labeller, examples: Sequence[Example]) -> list[Example]:
    task = teacher.task
    results = (result for group in in_groups(examples, task.characters_at_once) for result in teacher.by_network(group))
    labelled = []
    for example, result in zip(examples, results, strict=True):
        if teacher.labels.layers:
            labelled.append(_with_clauses(example, result))
            continue
        answer = task.predicted(result)
        classes = tuple(span.label for span in answer if span.start == span.end)
        labelled.append(
            Example(
                example.text,
                example.pair,
                label=classes[0] if task.chooses_label else "",
                labels=classes if task.sigmoid else (),
                spans=tuple(span for span in answer if span.start < span.end),
                line=example.line,
            )
        )
    return labelled


def _with_clauses(example: Example, reading: NetworkReading) -> Example:
    commands = []
    for clause in reading.learnt_commands():
        said = (Slot(each.label, each.text) for each in reading.entities if clause.start <= each.start < clause.end)
        if not is_out_of_scope(clause.label):
            commands.append(
                LoggedCommand(clause.label, (*said, *clause.implied), example.text[clause.start : clause.end])
            )
    row = with_commands(Example(example.text, line=example.line, shares_words=True), tuple(commands))
    return row if commands else replace(row, label=reading.label)


def _check_coverage(dataset: Dataset, teacher: Labeller) -> None:
    missing = sorted({*teacher.labels.names, *teacher.labels.slots} - {*dataset.labels()})
    if missing:
        log.warning("No text gets the label %s, so the copy will not learn it.", ", ".join(map(repr, missing[:5])))


def _narrowed(
    folder: Path, teacher: Labeller, layers: int, neurons: int, examples: Sequence[Example], scratch: Path
) -> Path:
    """Return a base in `scratch` that has the model's lowest layers, with fewer neurons in each."""
    require_torch()
    from tongyin.nn.hardware import Hardware
    from tongyin.nn.weights import load_base, save_network
    from tongyin.training.distill.neurons import check_neurons, keep_neurons

    with thawed(folder, with_head=False) as weights:
        network = load_base(weights)
    check_neurons(network, neurons)
    network.keep_layers(min(layers, network.bert.config.num_hidden_layers))
    sample = next(in_groups(Random(0).sample(examples, len(examples)), SAMPLE_CHARACTERS))
    windows = [window for item in teacher.encoder.encode(sample) for window in item.windows]
    keep_neurons(network, neurons, windows, Hardware.detect())
    base = scratch / "narrowed"
    base.mkdir(exist_ok=True)
    save_network(network, base)
    teacher.encoder.tokenizer.save(base)
    Manifest.of(folder).for_other_weights().save(base)
    return base


def _with_parts_of(teacher: Path, manifest: Manifest, student: Path) -> Manifest:
    """Give the student the teacher's restorer, names and commands, which hold what the text alone does not."""
    for name in PARTS:
        if name not in (SCOPE_FILE, SYLLABLES_FILE) and is_saved(teacher, name):
            shutil.copyfile(teacher / name, student / name)
    saved = Manifest.of(student)
    return replace(saved, slot_values=manifest.slot_values, commands=manifest.commands)


def _agreement(teacher: Model, student: Model, examples: Sequence[Example]) -> dict[str, dict[str, float]]:
    random = Random(0)
    noise = Noise(teacher.language)
    task = LABEL_TASKS[teacher.task]
    sample = random.sample(list(examples), min(COMPARED_TEXTS, len(examples)))
    noisy = [example.with_noise(noise, COMPARED_NOISE, random)[0] for example in sample]
    wanted = map(task.predicted, teacher.stream(noisy))
    given = map(task.predicted, student.stream(noisy))
    same = sum(map(eq, wanted, given))
    return {f"Texts at {COMPARED_NOISE:.0%} noise": {"same_answer_as_teacher": same / len(noisy)}}
