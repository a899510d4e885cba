"""`pretrain`: go on training a BERT on unlabelled text."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_positive, require_seed, require_torch
from tongyin.inference.folders import Manifest, find_model, language_of, reading
from tongyin.text.files import StrPath, as_paths
from tongyin.text.tokens import Tokenizer
from tongyin.training.recipe import read_recipe
from tongyin.training.sequences import Sequences
from tongyin.training.workspace import check_out, digest, workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pretraining:
    """`path` can be a `base`. The losses are on held-out text, and None where the corpus was too small to spare any."""

    path: Path
    steps: int
    loss_before: float | None
    loss_after: float | None


def pretrain(
    corpus: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    recipe: StrPath = "pmbert",
    base: StrPath = DEFAULT_BASE,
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
    """Continue pretraining `base` on files or folders of text, and save it in the folder `out`.

    The arguments are those of `tongyin pretrain`. With no `steps`, `minutes` or `epochs`, it reads the corpus once.
    """
    require_positive(steps=steps, minutes=minutes, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate)
    require_seed(seed)
    if sum(limit is not None for limit in (steps, minutes, epochs)) > 1:
        raise TongyinError("Give only one of --steps, --minutes and --epochs.")
    plan = read_recipe(recipe)
    plan = replace(plan, batch_size=batch_size or plan.batch_size, learning_rate=learning_rate or plan.learning_rate)
    files, folder = corpus_files(as_paths(corpus)), check_out(out)
    require_torch()
    from tongyin.model.weights import load_base
    from tongyin.training.loop import Schedule
    from tongyin.training.recipe_run import run_recipe

    base_folder = find_model(base)
    language = language_of(base_folder, language)
    with reading(base_folder):
        tokenizer = Tokenizer.load(base_folder)
    network = load_base(base_folder, need_token_head=True)
    length = min(plan.sequence_length, network.bert.config.max_position_embeddings)
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, since the system's temporary folder may be small or held in memory.
    with TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent, ignore_cleanup_errors=True) as scratch:
        log.info("Reading the corpus.")
        sequences = Sequences(read_documents(files, encoding), tokenizer, length - 2, Path(scratch, "tokens"), seed)
        if minutes is None:
            steps = steps or (epochs or 1) * sequences.steps_per_epoch(plan.batch_size)
        schedule = Schedule(steps=steps, minutes=minutes, warmup=plan.warmup)
        run = {
            "corpus": digest(sequences.checksum),
            "base": str(base_folder.resolve()),
            "setting": digest((plan, language, schedule, seed)),
        }
        with workspace(folder, run, resume) as space:
            result = Pretraining(
                folder, *run_recipe(network, tokenizer, language, plan, sequences, schedule, seed, space)
            )
            record = {"recipe": asdict(plan), "seed": seed, **asdict(result)}
            del record["path"]
            tokenizer.save(space.model)
            size = len(tokenizer.vocabulary)
            Manifest(task=None, language=language, vocabulary_size=size, training=record).save(space.model)
    log.info("The model is in %s. Train from it with --base %s.", out, out)
    return result
