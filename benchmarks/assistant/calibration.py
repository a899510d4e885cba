"""How well a confidence says the share of answers that are right."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

SURE = 0.9
BANDS = (0, 0.5, 0.7, 0.9, 0.97, 1.01)


def plot_calibration(curves: dict[str, Sequence[tuple[float, bool]]], path: Path) -> None:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="#999999", label="Perfect calibration")
    for (title, judged), colour in zip(curves.items(), ("#0072b2", "#d55e00", "#009e73"), strict=False):
        means, right, counts = np.array(calibration(judged)).T
        centre = (right * counts + 2) / (counts + 4)  # so that a band that is all right still has an interval
        axes.errorbar(means, right, np.sqrt(centre * (1 - centre) / (counts + 4)), fmt="o-", color=colour, label=title)
    axes.set(xlabel="Confidence", ylabel="Share that was wholly right", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def calibration(judged: Sequence[tuple[float, bool]]) -> list[tuple[float, float, int]]:
    confidences, right = np.array(judged, float).T
    bands = np.digitize(confidences, BANDS)
    return [
        (confidences[bands == b].mean(), right[bands == b].mean(), int((bands == b).sum())) for b in np.unique(bands)
    ]


def print_calibration(judged: Sequence[tuple[float, bool]]) -> None:
    sure = [is_right for confidence, is_right in judged if confidence >= SURE]
    print(f"Of {len(judged)} with a command, {len(sure)} had {SURE} or more, of which {sure.count(False)} were wrong.")
    print(", ".join(f"{mean:.2f} is right in {right:.0%} of {count}" for mean, right, count in calibration(judged)))
