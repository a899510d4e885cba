"""`pretrain`: go on training a BERT on unlabelled text."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_choice, require_extra, require_positive, require_seed
from tongyin.io.files import Data, StrPath, as_paths, as_sources, is_path
from tongyin.io.synonyms import Synonyms, read_synonyms
from tongyin.nn.architectures import require_bert
from tongyin.storage.folders import find_model, language_of
from tongyin.storage.identity import Identity, digest, digest_of_files, digest_of_model, flattened
from tongyin.storage.manifest import Manifest
from tongyin.storage.workspace import Workspace, check_out, workspace

if TYPE_CHECKING:
    from tongyin.training.pretrain.recipe import Recipe
    from tongyin.training.pretrain.recipe_run import RecipeRun

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pretraining:
    """The result of `pretrain`.

    `path` can be a `base`. The losses are on held-out text, and None where the corpus was too small to spare any.
    """

    path: Path
    steps: int
    loss_before: float | None
    loss_after: float | None


def pretrain(
    corpus: Data | Sequence[Data],
    out: StrPath,
    *,
    recipe: StrPath = "pmbert",
    synonyms: StrPath | None = None,
    synonyms_encoding: str | None = None,
    base: StrPath = DEFAULT_BASE,
    from_scratch: str | None = None,
    layers: int | None = None,
    language: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    resume: bool = False,
    encoding: str = "utf-8",
) -> Pretraining:
    """Continue pretraining `base` on files, folders or tables of text, and save it in the folder `out`.

    The arguments are those of `tongyin pretrain`. With no `steps`, `minutes` or `epochs`, it reads the corpus once.
    With `from_scratch`, a BERT of that size starts from random weights, and only the vocabulary is that of `base`.
    With `layers`, only that many of the lowest layers are kept and trained.
    """
    require_positive(steps=steps, minutes=minutes, epochs=epochs)
    require_positive(layers=layers, batch_size=batch_size, learning_rate=learning_rate)
    require_seed(seed)
    if sum(limit is not None for limit in (steps, minutes, epochs)) > 1:
        raise TongyinError("Give only one of --steps, --minutes and --epochs.")
    require_extra("train", "torch", "transformers", "pydantic", "tensorboardX", "loky")
    from tongyin.training.pretrain.from_scratch import SIZES
    from tongyin.training.pretrain.recipe import read_recipe

    options = {"learning_rate": learning_rate, "batch_size": batch_size, "cpu_batch_size": batch_size}
    if from_scratch is not None:
        require_choice("--from-scratch", from_scratch, SIZES)
        options["new_weights_rate_factor"] = 1.0  # all of them are new
    plan = read_recipe(recipe).model_copy(update={key: value for key, value in options.items() if value})
    sources = as_sources(corpus)
    folder = check_out(out, *corpus_files(sources), synonyms, *str(recipe).split("+"), base=base)
    similar = _synonyms_for(plan, synonyms, synonyms_encoding or encoding)
    from tongyin.training.engine.processes import join_processes
    from tongyin.training.pretrain.recipe_run import RecipeRun

    processes = join_processes()
    base_folder = find_model(base)
    require_bert(base_folder, "Pretraining")
    language = language_of(base_folder, language or plan.language or None)
    job = RecipeRun(
        recipe=plan,
        base=base_folder,
        language=language,
        corpus=sources,
        encoding=encoding,
        synonyms=similar,
        layers=layers,
        steps=steps,
        minutes=minutes,
        epochs=epochs,
        seed=seed,
        processes=processes,
        corpus_digest=_digest_of_corpus(sources) if processes.is_first else "",
        from_scratch=from_scratch,
        hub_name=None if from_scratch or Path(base).is_dir() else str(base),
    )
    # The first process alone checks, and writes.
    guard = workspace(folder, _identity(job, synonyms), resume, *sources) if processes.is_first else None
    with guard or nullcontext(Workspace.beside(folder)) as space:
        processes.wait_for_preparation()
        if not processes.from_first(space.is_done):
            job.run(space)
        processes.wait()
    processes.wait()
    log.info("The model is in %s. Train from it with --base %s.", out, out)
    return _outcome(folder)


def _identity(job: "RecipeRun", synonyms: StrPath | None) -> Identity:
    inputs = {
        "corpus": job.corpus_digest,
        "synonyms": digest_of_files(as_paths(synonyms or ())),
        "base weights": f"random and {job.from_scratch}" if job.from_scratch else digest_of_model(job.base),
    }
    options = {name: getattr(job, name) for name in ("encoding", "language", "steps", "minutes", "epochs", "seed")}
    # Only keys that both runs have are compared, so the layers are part of a key that every run has.
    command = f"pretrain --layers {job.layers}" if job.layers else "pretrain"
    return {"command": command, **inputs, **flattened(job.recipe.what_is_learnt()), **options}


def _digest_of_corpus(sources: Sequence[Data]) -> str:
    of_files = digest_of_files(corpus_files(sources))
    tables = [each for each in sources if not is_path(each)]
    return digest(chain([of_files], read_documents(tables))) if tables else of_files


def _outcome(folder: Path) -> Pretraining:
    manifest = Manifest.of(folder)
    before = manifest.training["held_out_before"]
    after = manifest.training["held_out"]
    return Pretraining(
        path=folder,
        steps=manifest.training["steps"],
        loss_before=sum(before.values()) if before else None,
        loss_after=sum(after.values()) if after else None,
    )


def _synonyms_for(recipe: "Recipe", path: StrPath | None, encoding: str) -> Synonyms | None:
    if not (recipe.detects and recipe.detection.by_synonym):
        if path is not None:
            log.warning("This recipe swaps no words for synonyms, so %s is not used.", path)
        return None
    if path is not None:
        return read_synonyms(path, encoding)
    if not recipe.detection.by_sound:
        raise TongyinError(
            "This recipe swaps words for synonyms only. Give a thesaurus or word vectors with --synonyms."
        )
    log.warning("With no --synonyms file, words are swapped by sound only.")
    return None
