"""One HTML page that needs nothing else."""

import re
from io import StringIO
from itertools import cycle

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tongyin.evaluation.results import METRIC_NAMES, Evaluation, conditions, main_changes
from tongyin.evaluation.trials import TYPICAL_RATE, Listing
from tongyin.io.outputs import Output
from tongyin.tasks.datasets import TASKS

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
CHANGES_SHOWN = 10  # of the broken rows, and of the mended ones


def write_report(out: Output, evaluation: Evaluation, listings: list[Listing]) -> None:
    colours = dict(zip(evaluation.models, cycle(COLOURS)))
    scored = conditions(evaluation)
    templates = Environment(loader=PackageLoader("tongyin.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["points"] = lambda share, sign="": f"{100 * share:{sign}.1f}"
    first, *others = scored
    typical = sorted(others, key=lambda title: scored[title][0].noise and abs(scored[title][0].noise - TYPICAL_RATE))
    page = templates.get_template("report.html.jinja").render(
        evaluation=evaluation,
        conditions=scored,
        compared=[first, *typical[:1]],
        listings=listings,
        label_groups=_label_groups(evaluation),
        most_changes=CHANGES_SHOWN,
        changes=main_changes(evaluation),
        colours=colours,
        short=_short_names(evaluation.models),
        metrics={metric: evaluation.name_of(metric) for metric in evaluation.scores[0].metrics},
        chart=Markup(_chart(evaluation, colours)) if others else None,
    )
    out.write_text(page)


def _label_groups(evaluation: Evaluation) -> dict[str, dict[str, int]]:
    if TASKS[evaluation.task].edits_text:
        usual = "kind of error"
    elif evaluation.slot_labels:
        usual = "intent"
    else:
        usual = "label"
    groups: dict[str, dict[str, int]] = {usual: {}}
    for label, count in evaluation.labels.items():
        groups.setdefault("slot" if label in evaluation.slot_labels else usual, {})[label] = count
    return {title: own for title, own in groups.items() if own}


def _short_names(models: list[str]) -> dict[str, str]:
    """Return the fewest last folders of each path that tell the models apart."""
    parts = [re.split(r"[/\\]", model.rstrip("/\\")) for model in models]
    tails = (["/".join(each[-count:]) for each in parts] for count in range(1, max(map(len, parts)) + 1))
    return dict(zip(models, next((names for names in tails if len(set(names)) == len(models)), models), strict=True))


def _chart(evaluation: Evaluation, colours: dict[str, str]) -> str:
    """Return the chart as SVG. The legend is left to the page, so that no text of the user's enters it."""
    figure = Figure(figsize=(4.8, 2.5), layout="constrained")
    axes = figure.subplots()
    draw = _bars if evaluation.transcript_scores else _curves
    draw(axes, evaluation, colours)
    axes.set(ylabel=METRIC_NAMES[evaluation.metric], axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    svg = StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "tongyin"}):
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]


def _curves(axes: Axes, evaluation: Evaluation, colours: dict[str, str]) -> None:
    rates = [100 * rate for rate in evaluation.rates]
    for model, colour in colours.items():
        points = [evaluation.score(model, rate).metrics[evaluation.metric] for rate in evaluation.rates]
        axes.plot(rates, [100 * point.value for point in points], "o-", color=colour)
        lows = [100 * point.low for point in points]
        highs = [100 * point.high for point in points]
        axes.fill_between(rates, lows, highs, fc=colour, alpha=0.15)
    axes.set(xlabel="Noise rate (%)", xticks=rates)


def _bars(axes: Axes, evaluation: Evaluation, colours: dict[str, str]) -> None:
    scored = conditions(evaluation)
    width = 0.7 / len(colours)
    for at, colour in enumerate(colours.values()):
        heights = [100 * scores[at].metrics[evaluation.metric].value for scores in scored.values()]
        places = np.arange(len(scored)) + width * (at - (len(colours) - 1) / 2)
        axes.bar_label(axes.bar(places, heights, 0.92 * width, color=colour), fmt="%.1f")
    axes.set(xticks=range(len(scored)), xticklabels=list(scored), ylim=(0, 108))
