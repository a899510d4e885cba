"""Test the three papers on the lowest layers of the real BERT, which a processor can pretrain.

Short pilots choose PmBERT's settings on dev data. `pmbert-short`, which they gave, is then run beside the paper's and
plain masked LM. The other parts measure Cantonese pretraining and word markers. A base is scored by a plain method,
and by tongyin's own `train`.

Finished runs are kept in --out and a stopped pretraining run resumes, so the same command goes on where it was.
"""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import tongyin
from benchmarks.datasets.suites import Suite
from benchmarks.harness import parser, print_header, print_row
from benchmarks.papers.claims import lead, read_runs, scores_path, share_won_back
from benchmarks.papers.cross_validation import cross_validate
from benchmarks.papers.real_bert_data import CANTONESE_TASKS, SMP2017_DEV, StudyData
from benchmarks.papers.runs import SEEDS, Job, keep_scores, run_jobs
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.storage.folders import find_model
from tongyin.storage.identity import digest

PARTS = ("pilots", "markers", "cantonese", "pmbert")
TASKS = (SMP2017_DEV, "smp2017", "msra-1500", "weibo", "cais", *CANTONESE_TASKS)
TESTS = ("Clean", "20%", "50%")
PLAIN = "plain"
DEFAULT = "default"
FROZEN = "frozen"  # the default, less its fine-tuning
CROSS_VALIDATED = "cross-validated"
TRAININGS = (PLAIN, DEFAULT, FROZEN, CROSS_VALIDATED)
# A step is then 2,016 tokens, on a GPU too.
MANDARIN_STEP = "pack_documents = true\nbatch_size = 16"


@dataclass(frozen=True)
class Row:
    """A base, and whether it is fine-tuned with markers. With no `recipe`, the layers are left untouched."""

    title: str
    recipe: str | None = None
    changes: tuple[str, ...] = ()  # lines of TOML
    corpus: str = "mandarin"
    steps: int | None = None
    markers: bool | None = None

    @property
    def toml(self) -> str:
        return "\n".join([f'extends = "{self.recipe}"', *self.changes])

    @property
    def name(self) -> str:
        """It changes with the settings, so that no result outlives them."""
        settings = digest([self.recipe, self.changes, self.corpus, self.steps])
        return f"{self.title} {settings[-6:]}"


@dataclass(frozen=True)
class Comparison:
    """Each control is compared with the rows that come after it."""

    controls: Sequence[Row]
    methods: Sequence[Row]
    tasks: Sequence[str]
    trainings: Sequence[str]

    @property
    def rows(self) -> list[Row]:
        return [*self.controls, *self.methods]


UNTOUCHED = Row("untouched")
MASKED_LM = Row("masked LM", "bert", ("masking.rate = 0.45",))  # as much as PmBERT masks
PMBERT = Row("pmbert", "pmbert")
PMBERT_SHORT = Row("pmbert-short", "pmbert-short")
MORE_HOMOPHONES = ("masking.masked = 0.3", "masking.replaced = 0.6")
WARM_START = ("sound.start_from_homophones = 2",)
PILOTS = [
    Row("sounds learn faster", "pmbert", ("new_weights_rate_factor = 100",)),
    Row("more homophones", "pmbert", MORE_HOMOPHONES),
    Row("sounds start from homophones", "pmbert", WARM_START),
    Row("both", "pmbert", (*MORE_HOMOPHONES, *WARM_START)),
    Row(
        "more of both", "pmbert", ("masking.masked = 0.1", "masking.replaced = 0.8", "sound.start_from_homophones = 4")
    ),
]
MARKERS = Comparison([UNTOUCHED], [Row("--markers", markers=True)], ("msra-1500", "weibo", "cais"), (PLAIN, DEFAULT))
CANTONESE = [
    Row("as much Mandarin", "cantonese", corpus="control"),
    Row("cantonese", "cantonese", corpus="cantonese"),
    Row("with Jyutping", "pmbert+cantonese", corpus="cantonese"),
]


def for_steps(rows: Sequence[Row], steps: int) -> list[Row]:
    return [replace(row, changes=(MANDARIN_STEP, *row.changes), steps=steps) for row in rows]


def pretrain(row: Row, corpus: list[Path], base: Path, layers: int, folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        recipe = Path(scratch, "recipe.toml")
        Output(recipe).write_text(row.toml)
        tongyin.pretrain(corpus, folder, recipe=recipe, base=base, layers=layers, steps=row.steps, resume=True)


def train(row: Row, base: Path, layers: int, suite: Suite, training: str, seed: int, result: Path) -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        tongyin.train(
            suite.train,
            folder,
            dev=suite.dev,
            base=base,
            language=suite.language,
            layers=layers,
            plain=training == PLAIN,
            fine_tune=False if training == FROZEN else None,
            markers=row.markers,
            seed=seed,
        )
        keep_scores(folder, suite, result)


class Study:
    def __init__(self, options: Namespace) -> None:
        self._options = options
        self._base = find_model(options.base)
        self._seeds = range(options.seeds)
        settings = digest([options.base, options.layers, options.rows])
        self._out = options.out / f"real-bert-{settings[-6:]}"
        (self._out / "data").mkdir(parents=True, exist_ok=True)
        self._data = StudyData(options.data, self._out / "data", options.rows)
        self._suite = cache(self._data.suite)

    def comparison(self, part: str) -> Comparison:
        if part == "pilots":
            controls = [UNTOUCHED, *for_steps([PMBERT], self._options.pilot_steps)]
            return Comparison(controls, for_steps(PILOTS, self._options.pilot_steps), [SMP2017_DEV], [PLAIN])
        if part == "pmbert":
            control, *methods = for_steps([MASKED_LM, PMBERT, PMBERT_SHORT], self._options.steps)
            return Comparison([UNTOUCHED, control], methods, ("smp2017", "msra-1500"), (PLAIN, DEFAULT))
        if part == "cantonese":
            control, *methods = [replace(row, steps=self._options.cantonese_steps) for row in CANTONESE]
            return Comparison([UNTOUCHED, control], methods, tuple(CANTONESE_TASKS), (CROSS_VALIDATED, FROZEN))
        return MARKERS

    def _results(self, row: Row, task: str, training: str) -> list[Path]:
        return [scores_path(self._out, f"{training} {row.name}", task, seed) for seed in self._seeds]

    def _chosen(self, comparison: Comparison) -> list[tuple[str, str]]:
        """Return each task with each way of training on it, of those that were asked for."""
        tasks = [task for task in comparison.tasks if task in self._options.tasks]
        trainings = [training for training in comparison.trainings if training in self._options.trainings]
        return list(product(tasks, trainings))

    def jobs(self, comparison: Comparison) -> Iterator[Job]:
        """Yield each row's pretraining before its scoring, so that a study that stops early has whole rows."""
        layers = self._options.layers
        for row in comparison.rows:
            if row.title in self._options.skip:
                continue
            base = self._base
            if row.recipe:
                base = self._out / "bases" / row.name
                yield Job(base, partial(pretrain, row, self._data.corpus(row.corpus), self._base, layers, base))
            for task, training in self._chosen(comparison):
                results = dict(zip(self._seeds, self._results(row, task, training), strict=True))
                if training == CROSS_VALIDATED:
                    work = partial(cross_validate, base, layers, self._data.all_rows(task), results)
                    yield Job(results[self._seeds[-1]], work, needs=base)
                    continue
                for seed, result in results.items():
                    work = partial(train, row, base, layers, self._suite(task), training, seed, result)
                    yield Job(result, work, needs=base)

    def print_tables(self, comparison: Comparison) -> None:
        """Print the scores and the leads of the rows that have all their seeds."""
        for task, training in self._chosen(comparison):
            found = {row: read_runs(self._results(row, task, training)) for row in comparison.rows}
            runs = {row: scores for row, scores in found.items() if scores}
            print()
            print_header([f"{task}, {training}", *TESTS, "Won back at 20%"])
            for row, scores in runs.items():
                has_control = row != UNTOUCHED and UNTOUCHED in runs
                share = share_won_back(scores, runs[UNTOUCHED], "20%") if has_control else None
                won_back = "{:.0%} ({:.0%} to {:.0%})".format(*share) if share else ""
                print_row(row.title, *(scores[test][:, 0].mean() for test in TESTS), won_back)
            for place, control in enumerate(comparison.controls):
                for row in comparison.rows[place + 1 :]:
                    if row in runs and control in runs:
                        leads = (lead(runs[row][test], runs[control][test]) for test in TESTS)
                        cells = ("{:+.1f} ({:+.1f} to {:+.1f})".format(*each) for each in leads)
                        print_row(f"{row.title}, less {control.title}", *cells, "")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, help="only these, of each part's")
    arguments.add_argument("--trainings", nargs="+", choices=TRAININGS, default=TRAININGS, help="likewise")
    arguments.add_argument("--skip", nargs="+", default=(), metavar="ROW", help="leave these rows for later")
    arguments.add_argument("--base", default=DEFAULT_BASE)
    arguments.add_argument("--layers", type=int, default=4)
    arguments.add_argument("--pilot-steps", type=int, default=125, help="the default reads 250,000 tokens")
    arguments.add_argument("--steps", type=int, default=1000, help="the default reads 2 million tokens")
    arguments.add_argument("--cantonese-steps", type=int, default=400, help="of eight sequences of up to 512 tokens")
    arguments.add_argument("--seeds", type=int, default=len(SEEDS), help="how many, of fine-tuning")
    arguments.add_argument("--rows", type=int, help="the most of each file and corpus, to try the study out")
    arguments.add_argument("--jobs", type=int, default=os.cpu_count(), help="runs at a time, on a core each")
    arguments.add_argument("--report", action="store_true", help="print what has finished, and run nothing")
    options = arguments.parse_args()
    study = Study(options)
    for part in options.parts:
        comparison = study.comparison(part)
        if not options.report:
            run_jobs(study.jobs(comparison), options.jobs)
        study.print_tables(comparison)


if __name__ == "__main__":
    main()
