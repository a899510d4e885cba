"""Pretrain the real bert-base-chinese with pmbert, fine-tune it on the way, and plot how much robustness it has gained.

Finished runs are kept in --out, so a stopped benchmark goes on where it was.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.papers.claims import read_scores, scores_path
from benchmarks.papers.study import keep_scores
from benchmarks.papers.study_data import write_task
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.storage.manifest import KEPT_STEP

TASK, POINTS = "smp2017", 3
PAPERS_SHARE = 0.52


def fine_tune(base: Path | str, step: int, epochs: int | None, data: Path, out: Path) -> None:
    """With --plain, so that any robustness is the pretraining's."""
    if not (path := scores_path(out, str(step), TASK, 0)).exists():
        suite = write_task(TASK, data, out)
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            tongyin.train(suite.train, folder, dev=suite.dev, base=base, plain=True, epochs=epochs)
            keep_scores(folder, suite, path)


def plot(steps: list[int], shares: np.ndarray, path: Path) -> None:
    """`shares` has a row for each step: the share, and the ends of its interval."""
    figure = Figure(figsize=(6, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(steps, shares[:, 1], shares[:, 2], color="#0072b2", alpha=0.15, linewidth=0, label="95% interval")
    axes.plot(steps, shares[:, 0], "o-", color="#0072b2", label="pmbert")
    axes.axhline(PAPERS_SHARE, color="#d55e00", linestyle="--", label="The paper, after 400,000 steps of 1,024")
    axes.axhline(0, color="grey", linewidth=0.5)
    axes.set(
        xlabel="Steps of 16 sequences", ylabel="BERT's loss at 20% noise, won back", xticks=steps, ylim=(None, 0.9)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False, loc="upper left")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--interval", type=int, default=150, help="steps between two points")
    arguments.add_argument("--epochs", type=int, help="of fine-tuning")
    options = arguments.parse_args()
    out = options.out / f"real-bert-{options.interval}-{options.epochs or 'default'}"
    steps = [point * options.interval for point in range(POINTS + 1)]
    out.mkdir(parents=True, exist_ok=True)
    Output(recipe := out / "pmbert.toml").write_text(f'extends = "pmbert"\nkeep_every = {options.interval}\n')
    tongyin.pretrain(options.data / "mandarin-text", out / "pmbert", recipe=recipe, steps=steps[-1], resume=True)
    for step in steps:
        base = out / "pmbert" / f"{KEPT_STEP}{step}" if step else DEFAULT_BASE
        fine_tune(base, step, options.epochs, options.data, out)
    scores = {key: runs[0] for key, runs in read_scores(out, {TASK: map(str, steps)}, [0]).items()}
    clean, noisy = scores["0", TASK, "Clean"], scores["0", TASK, "20%"]
    print_header(["Steps", "Clean", "20%", "50%", "Won back at 20%"])
    shares = []
    for step in steps:
        share = (scores[str(step), TASK, "20%"] - noisy) / (clean - noisy)
        shares.append([share[0], *np.percentile(share[1:], [2.5, 97.5])])
        accuracies = (scores[str(step), TASK, test][0] for test in ("Clean", "20%", "50%"))
        print_row(step, *accuracies, "{:.0%} ({:.0%} to {:.0%})".format(*shares[-1]) if step else "")
    plot(steps, np.array(shares), out / "won-back.svg")


if __name__ == "__main__":
    main()
