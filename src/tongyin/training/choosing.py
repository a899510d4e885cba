"""Train no more than a task needs: a frozen classifier first, and fine-tuning only where that is likely to gain."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import mean

from tongyin.backends.onnx_graph import has_graph
from tongyin.errors import has_torch, require_torch
from tongyin.installation import install_line
from tongyin.io.files import StrPath
from tongyin.nn.architectures import read_config
from tongyin.storage.checksums import CHECKSUMS_FILE, saved_checksums, verify_checksums, write_checksums
from tongyin.storage.folders import find_model
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace
from tongyin.tasks.datasets import LABEL_TASKS, Dataset
from tongyin.training.frozen_fitting import FrozenFitting
from tongyin.training.job import TrainingJob

log = logging.getLogger(__name__)

# Fine-tuning gains over a point only with this many examples, and where the frozen model scores under this.
LEAST_EXAMPLES = 500
GOOD_ENOUGH = 0.9
# A score that stays under this with so many examples comes from unclear labels, and hours of fine-tuning add nothing.
POOR = 0.65
MANY_EXAMPLES = 10_000
# Fine-tuning makes use of a few layers above the last that gained anything while frozen.
FURTHER_LAYERS = 4


def why_not_frozen(data: Dataset, base: StrPath) -> str | None:
    """Return what stands in the way of a frozen model, if anything does."""
    task = LABEL_TASKS.get(data.task.name)
    if task is None or task.per_token:
        return f"the task {data.task.name} is always fine-tuned"
    if data.has_pairs:
        return "a classifier of pairs is always fine-tuned"
    config = read_config(find_model(base))
    if not has_graph(config):
        return f"a base of the kind {config['model_type']} runs only in torch, and is always fine-tuned"
    return None


def train_labeller(job: TrainingJob, space: Workspace) -> None:
    """Leave a classifier, a tagger or an assistant model in `space.model`."""
    if not job.starts_frozen:
        _fine_tune(job, space)
        return
    frozen = _frozen_model(job, space)
    reason = _why_not_fine_tune(job, frozen)
    if reason:
        _keep_frozen(space, f"Kept the frozen model, since {reason}.")
        return
    if job.fine_tunes is None:
        log.info("Fine-tuning next, which gains over a point on tasks like this one. --no-fine-tune skips it.")
    depth = job.layers or frozen.training["layers"] + FURTHER_LAYERS
    _fine_tune(replace(job, layers=depth), space)
    if job.fine_tunes:
        return
    before = mean(_dev_scores(frozen).values())
    after = mean(_dev_scores(Manifest.of(space.model)).values())
    comparison = f"on the dev data it scores {100 * max(before, after):.1f}, against {100 * min(before, after):.1f}"
    if after > before:
        _record(space.model, f"Kept the fine-tuned model, since {comparison} frozen.")
    else:
        _keep_frozen(space, f"Kept the frozen model, since {comparison} fine-tuned.")


def _frozen_model(job: TrainingJob, space: Workspace) -> Manifest:
    """A resumed run keeps the one that it had."""
    if saved_checksums(space.frozen):
        verify_checksums(space.frozen)
    else:
        space.frozen.mkdir(space.model.stat().st_mode, exist_ok=True)  # as private as the data
        FrozenFitting(job).run(space.frozen)
        write_checksums(space.frozen)
    return Manifest.of(space.frozen)


def _why_not_fine_tune(job: TrainingJob, frozen: Manifest) -> str | None:
    if job.fine_tunes is not None:
        return None if job.fine_tunes else "--no-fine-tune was given"
    scores = _dev_scores(frozen)
    if len(job.data.examples) < LEAST_EXAMPLES:
        return f"fine-tuning seldom adds a point with under {LEAST_EXAMPLES:,} examples"
    if not scores:
        return "there is no dev data on which fine-tuning could show a gain"
    if scores["clean"] >= GOOD_ENOUGH:
        return f"fine-tuning seldom adds a point to a score of {100 * GOOD_ENOUGH:.0f} or more"
    if scores["clean"] < POOR and len(job.data.examples) >= MANY_EXAMPLES:
        return f"fine-tuning seldom adds a point where so many examples give a score under {100 * POOR:.0f}"
    if not has_torch():
        log.info("Fine-tuning might gain one to three points here. To try it: %s", install_line("train"))
        return "torch is not installed"
    return None


def _fine_tune(job: TrainingJob, space: Workspace) -> None:
    require_torch()
    from tongyin.training.finetune.fine_tuning import FineTuning

    FineTuning(job).run(space)


def _dev_scores(manifest: Manifest) -> dict[str, float]:
    history = next(value for key, value in manifest.training.items() if key.startswith("dev_"))
    return history[manifest.training["best_epoch"] - 1]


def _keep_frozen(space: Workspace, choice: str) -> None:
    # A checkpoint must not outlive the weights of its best epoch.
    space.checkpoint.unlink(missing_ok=True)
    shutil.rmtree(space.model)
    space.frozen.rename(space.model)
    (space.model / CHECKSUMS_FILE).unlink()
    _record(space.model, choice)


def _record(folder: Path, choice: str) -> None:
    log.info("%s", choice)
    manifest = Manifest.of(folder)
    replace(manifest, training=manifest.training | {"choice": choice}).save(folder)
