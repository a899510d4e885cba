"""Test the three papers' claims on a small BERT: pretrain each row from scratch, and fine-tune it with three seeds.

Finished runs are kept in --out, so a stopped study goes on where it was. It ends by printing a table of claims.
"""

import os
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import tongyin
from benchmarks.datasets.suites import THESAURUS, THESAURUS_ENCODING, Suite
from benchmarks.harness import parser
from benchmarks.papers.claims import print_claims, print_scores, read_scores, scores_path
from benchmarks.papers.runs import SEEDS, Job, keep_scores, run_jobs
from benchmarks.papers.study_data import EVERYDAY_CANTONESE, write_cantonese_corpora, write_task, write_vocabulary
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output

VOCABULARY = "vocabulary"
SMALL_RUN = """
sequence_length = 128
batch_size = 32
dropout = 0.0
learning_rate = 1e-3
new_weights_rate_factor = 1
weight_decay = 0.01
adam_epsilon = 1e-6
"""


@dataclass(frozen=True)
class Base:
    recipe: str
    changes: str = ""
    corpus: str = "mandarin"
    continues: str | None = None  # another base, for one epoch; or else it starts from scratch


# PmBERT's controls mask as much as it does, so that the rows differ in pinyin alone.
BASES = {
    "no pretraining": Base("bert"),
    "markbert+pmbert": Base("markbert+pmbert"),
    "markbert": Base("markbert"),
    "markbert without detection": Base("markbert", "detection.swapped = 0"),
    "whole words": Base("bert", "masking.whole_words = 0.5"),
    "masked LM": Base("bert", "masking.rate = 0.45"),
    "confusion set": Base("pmbert", 'sound.use = "confusion set"'),
    "pmbert": Base("pmbert"),
    "pmbert with tones": Base("pmbert", 'sound.representation = "syllable+tone"'),
    "more Mandarin": Base("cantonese", corpus="control", continues="masked LM"),
    "cantonese": Base("cantonese", corpus="cantonese", continues="masked LM"),
    "all three": Base("markbert+pmbert+cantonese", corpus="cantonese", continues="masked LM"),
}
# A row is a base fine-tuned with --plain. This one is also given --markers.
MARKED_CONTROL = "whole words, then markers"
_PINYIN = ("masked LM", "confusion set", "pmbert", "pmbert with tones", "markbert+pmbert")
_MARKERS = ("whole words", MARKED_CONTROL, "markbert without detection", "markbert")
_CANTONESE = ("more Mandarin", "cantonese", "all three")


@dataclass(frozen=True)
class Tuning:
    rows: tuple[str, ...]
    epochs: int
    batch_size: int
    learning_rate: float
    language: str = "cmn"


# Chosen on the dev data of a control row.
TASKS = {
    "msra": Tuning(("no pretraining", *_PINYIN, *_MARKERS), 4, 32, 2.5e-3),
    "smp2017": Tuning(("no pretraining", *_PINYIN), 12, 32, 1.5e-3),
    "tnews": Tuning(("no pretraining", *_MARKERS), 3, 32, 1e-3),
    "openrice": Tuning(("no pretraining", *_CANTONESE), 6, 16, 5e-4, "yue"),
    "lihkg": Tuning(("no pretraining", *_CANTONESE), 12, 16, 1e-3, "yue"),
}


def base_of(row: str) -> str:
    return "whole words" if row == MARKED_CONTROL else row


def pretrain(name: str, corpus: Path, options: Namespace) -> None:
    base = BASES[name]
    folder = options.out / "bases" / name
    folder.parent.mkdir(exist_ok=True)
    recipe = folder.with_name(f"{name.replace('+', ' and ')}.toml")
    workers = f"workers = {options.loaders}"
    Output(recipe).write_text(f'extends = "{base.recipe}"{SMALL_RUN}{workers}\n{base.changes}\n')
    is_random = name == "no pretraining"  # one step too small to change a weight
    tongyin.pretrain(
        corpus,
        folder,
        recipe=recipe,
        resume=True,
        base=folder.with_name(base.continues) if base.continues else options.out / VOCABULARY,
        from_scratch=None if base.continues else options.size,
        steps=1 if is_random else None if base.continues else options.steps,
        learning_rate=1e-12 if is_random else None,
        synonyms=options.data / THESAURUS if "markbert" in base.recipe and not base.changes else None,
        synonyms_encoding=THESAURUS_ENCODING,
    )


def fine_tune(row: str, task: str, seed: int, suite: Suite, out: Path) -> None:
    tuning = TASKS[task]
    with TemporaryDirectory() as scratch:
        tongyin.train(
            suite.train,
            Path(scratch, "model"),
            dev=suite.dev,
            base=out / "bases" / base_of(row),
            plain=True,
            markers=True if row == MARKED_CONTROL else None,
            language=tuning.language,
            epochs=tuning.epochs,
            batch_size=tuning.batch_size,
            learning_rate=tuning.learning_rate,
            seed=seed,
        )
        keep_scores(Path(scratch, "model"), suite, scores_path(out, row, task, seed))


def jobs(options: Namespace) -> Iterator[Job]:
    out = options.out
    bases = out / "bases"
    mandarin = options.corpus or options.data / "mandarin-text"
    corpora = {"mandarin": mandarin} | write_cantonese_corpora(options.data, EVERYDAY_CANTONESE, [mandarin], out)
    if not (out / VOCABULARY).exists():
        write_vocabulary(options.base, corpora.values(), out / VOCABULARY)
    tuned = {base_of(row) for task in options.tasks for row in TASKS[task].rows}
    continued = {BASES[name].continues for name in tuned}
    for name, base in BASES.items():
        if name in tuned or name in continued:
            work = partial(pretrain, name, corpora[base.corpus], options)
            yield Job(bases / name, work, needs=bases / base.continues if base.continues else None)
    suites = {task: write_task(task, options.data, out / "tasks") for task in options.tasks}
    for seed, task in product(SEEDS, options.tasks):
        for row in TASKS[task].rows:
            work = partial(fine_tune, row, task, seed, suites[task], out)
            yield Job(scores_path(out, row, task, seed), work, needs=bases / base_of(row))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--size", default="tiny", help="as pretrain's --from-scratch")
    arguments.add_argument("--steps", type=int, default=7000, help="from scratch; the default reads 20 million tokens")
    arguments.add_argument("--corpus", type=Path, help="in place of the data folder's mandarin-text")
    arguments.add_argument("--base", default=DEFAULT_BASE, help="for its vocabulary")
    arguments.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    arguments.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time, on a core each")
    arguments.add_argument("--loaders", type=int, default=0, help="workers of each pretraining run; 2 suits a GPU")
    options = arguments.parse_args()
    options.out = options.out / f"study-{options.size}-{options.steps}"
    options.out.mkdir(parents=True, exist_ok=True)
    run_jobs(jobs(options), options.jobs)
    scores = read_scores(options.out, {task: tuning.rows for task, tuning in TASKS.items()}, SEEDS)
    print_claims(scores)
    print_scores(scores)


if __name__ == "__main__":
    main()
