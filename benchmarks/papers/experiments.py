"""Run a table of the PmBERT or MarkBERT paper: pretrain each row, fine-tune it, and score it.

Finished pretraining runs and scores are kept in --out, and shared between tables with the same budget.
"""

import json
import logging
from argparse import Namespace
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure
from safetensors.torch import load_file

import tongyin
from benchmarks.datasets.suites import PYCORRECTOR, SUITES, Suite, homophone_list
from benchmarks.harness import parser, print_header, print_row, score
from benchmarks.papers.baselines import TUNINGS
from benchmarks.papers.tables import TABLES, Row, Table
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise
from tongyin.storage.folders import find_model, marker_kind
from tongyin.storage.workspace import Workspace
from tongyin.tasks.datasets import Dataset, read_dataset
from tongyin.tasks.examples import Example
from tongyin.training.job import Settings, TrainingJob, hold_out, tokenizer_for
from tongyin.training.pretrain.recipe import read_recipe
from tongyin.training.training_data import TrainingData

Scores = dict[tuple[str, str], list[float]]  # by row and data set, one for each rate


def digest(content: object) -> str:
    return sha256(repr(content).encode()).hexdigest()[:16]


def pretrained(row: Row, options: Namespace) -> Path:
    if row.recipe is None:
        return find_model(options.base)
    recipe = options.out / f"{digest(row.recipe)}.toml"
    Output(recipe).write_text(row.recipe)
    plan = read_recipe(recipe)
    corpus = options.corpus or options.data / "mandarin-text"
    folder = options.out / f"base-{digest((plan, options.base, corpus.resolve(), options.steps, options.seed))}"
    if not folder.exists():
        synonyms = options.data / "cilin/cilin.txt" if plan.detects and plan.detection.by_synonym else None
        tongyin.pretrain(
            corpus,
            folder,
            recipe=recipe,
            base=options.base,
            steps=options.steps,
            seed=options.seed,
            synonyms=synonyms,
            synonyms_encoding="gbk",
            resume=Workspace.beside(folder).checkpoint.exists(),
        )
    return folder


def fine_tuned(base: Path, row: Row, data: Dataset, dev: list[Example], epochs: int | None, seed: int) -> tongyin.Model:
    """The best epoch is put together here, since `tongyin.load` does not know the baselines' networks."""
    job = TrainingJob(
        data=data,
        dev=dev,
        base=base,
        tokenizer=tokenizer_for(base, data.examples),
        language="cmn",
        plain=True,
        settings=Settings.choose(data.examples, epochs, None, None),
        seed=seed,
        markers=marker_kind(base, row.markers),
    )
    tuning = TUNINGS[row.tuning](job)
    with TemporaryDirectory() as scratch:
        space = Workspace(Path(scratch))
        space.model.mkdir()
        tuning.fit(space, TrainingData(job, tuning.task), dev)
        network = tuning.network()
        network.load_state_dict(load_file(space.model / "model.safetensors"))
    return tongyin.Model(tuning.manifest({}), tuning.labeller(network))


def with_noise(examples: list[Example], noise: Noise, rate: float) -> list[Example]:
    random = Random(0)
    return [example.with_noise(noise, rate, random)[0] for example in examples]


def run_cell(table: Table, row: Row, suite: Suite, base: Path, options: Namespace) -> list[float]:
    def read(path: Path) -> Dataset:
        data = read_dataset(path, columns=suite.columns)
        size = min(len(data.examples), options.examples or len(data.examples))
        return replace(
            data, examples=[data.examples[at] for at in sorted(Random(0).sample(range(len(data.examples)), size))]
        )

    data, dev = (
        (read(suite.train), read(suite.dev).examples) if suite.dev else hold_out(read(suite.train), options.seed)
    )
    listed = Noise(confusions=read_confusions(homophone_list(options.data / PYCORRECTOR, 3, options.out)))
    scores = []
    model = None
    for rate in table.rates:
        if model is None or table.trains_on_noise:
            noisy = (with_noise(part, Noise(), rate * table.trains_on_noise) for part in (data.examples, dev))
            model = fine_tuned(
                base, row, replace(data, examples=next(noisy)), next(noisy), options.epochs, options.seed
            )
        fixed = suite.tests.get(f"{rate:.0%}")
        test = read(fixed).examples if fixed else with_noise(read(suite.tests["Clean"]).examples, listed, rate)
        scores.append(score(model, test, table.class_metric))
    return scores


def plot(table: Table, suites: list[str], scores: Scores, path: Path) -> None:
    figure = Figure(figsize=(1 + 4 * len(suites), 4), layout="constrained")
    for axes, suite in zip(figure.subplots(1, len(suites), squeeze=False)[0], suites, strict=True):
        axes.set(title=suite, ylabel="Score")
        if len(table.rates) == 1:
            axes.plot(list(table.rows), [scores[name, suite][0] for name in table.rows], "o-")
            axes.tick_params("x", rotation=60)
            continue
        for name in table.rows:
            axes.plot([100 * rate for rate in table.rates], scores[name, suite], "o-", label=name)
        axes.set_xlabel("Wrong characters, %")
        axes.legend()
    figure.savefig(path)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("table", choices=TABLES)
    arguments.add_argument("--steps", type=int, default=200, help="of pretraining, for each row")
    arguments.add_argument("--epochs", type=int, help="of fine-tuning")
    arguments.add_argument("--examples", type=int, help="the most that are read from each file")
    arguments.add_argument("--suites", nargs="+", choices=SUITES, help="in place of the table's data sets")
    arguments.add_argument("--corpus", type=Path, help="in place of the data folder's mandarin-text")
    arguments.add_argument("--base", default=DEFAULT_BASE)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tongyin").setLevel(logging.INFO)
    table = TABLES[options.table]
    scores = Scores()
    suites = {name: SUITES[name](options.data, options.out) for name in options.suites or table.suites}
    for name in [name for name, suite in suites.items() if not suite.train.exists()]:
        logging.warning("%s is left out: there is no %s.", name, suites.pop(name).train)
    print_header(["Model", *(f"{name} {rate:.0%}" for name in suites for rate in table.rates)])
    for title, row in table.rows.items():
        base = pretrained(row, options)
        for name, suite in suites.items():
            cell = base, row.tuning, row.markers, name, replace(table, rows={}, suites=())
            record = options.out / f"scores-{digest((cell, options.epochs, options.examples, options.seed))}.json"
            if not record.exists():
                Output(record).write_text(json.dumps(run_cell(table, row, suite, base, options)))
            scores[title, name] = json.loads(record.read_text())
        print_row(title, *(value for name in suites for value in scores[title, name]))
    plot(table, list(suites), scores, options.out / f"{options.table}.png")


if __name__ == "__main__":
    main()
