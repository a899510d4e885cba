"""A recipe's batches and objective, outside a training run."""

from pathlib import Path

import torch

from benchmarks.datasets.suites import THESAURUS, THESAURUS_ENCODING
from tongyin.io.synonyms import read_synonyms
from tongyin.nn.hardware import Hardware
from tongyin.storage.identity import digest_of_files
from tongyin.storage.workspace import Workspace
from tongyin.training.engine.processes import ALONE
from tongyin.training.pretrain.objectives import Objective
from tongyin.training.pretrain.recipe import Recipe
from tongyin.training.pretrain.recipe_run import RecipeRun
from tongyin.training.pretrain.sequences import Sequences


def set_up(
    recipe: Recipe, base: Path, corpus: Path, data: Path, scratch: Path
) -> tuple[RecipeRun, Objective, Sequences]:
    synonyms = read_synonyms(data / THESAURUS, THESAURUS_ENCODING) if recipe.detects else None
    run = RecipeRun(
        recipe=recipe,
        base=base,
        language=recipe.language or "cmn",
        corpus=[corpus],
        encoding="utf-8",
        synonyms=synonyms,
        steps=None,
        minutes=None,
        epochs=None,
        seed=0,
        processes=ALONE,
        corpus_digest=digest_of_files([corpus]),
    )
    scratch.mkdir(parents=True, exist_ok=True)
    return run, *run.set_up(Workspace(scratch), Hardware(torch.device("cpu")))
