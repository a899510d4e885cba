"""Draw the README's plot from the robustness table in docs/benchmarks.md, so that the two cannot disagree."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"
PANELS = {"SMP2017, accuracy": "Intents (SMP2017), accuracy", "`msra-1500`, F1": "Entities (MSRA), F1"}
RATES = {"Clean": 0, "20%": 20, "50%": 50}
MODELS = {"plain BERT": "#d55e00", "tongyin": "#0072b2"}


def scores(title: str) -> list[list[float]]:
    """The row with this title and the one under it, at each rate."""
    lines = (DOCS / "benchmarks.md").read_text(encoding="utf-8").splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line.startswith("|")]
    first = [row[0] for row in rows].index(title)
    return [[float(row[rows[0].index(rate)]) for rate in RATES] for row in rows[first : first + 2]]


def main() -> None:
    figure = Figure(figsize=(8, 2.7), layout="constrained")
    for axes, (row, title) in zip(figure.subplots(1, 2, sharey=True), PANELS.items(), strict=True):
        for (name, colour), values in zip(MODELS.items(), scores(row), strict=True):
            axes.plot(list(RATES.values()), values, "o-", color=colour)
            axes.text(52, values[-1], f"{name}\n{values[-1]}", color=colour, va="center")
        axes.set(title=title, xlabel="Wrong characters", xlim=(-3, 67), ylim=(25, 100))
        axes.set_xticks(list(RATES.values()), [f"{rate}%" for rate in RATES.values()])
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin"}):
        figure.savefig(DOCS / "headline.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
