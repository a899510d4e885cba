"""One HTML page that needs nothing else."""

from io import StringIO
from itertools import cycle
from pathlib import Path

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from tongyin.evaluation.flips import TYPICAL_RATE, Flips
from tongyin.evaluation.results import METRIC_NAMES, Evaluation
from tongyin.formats.files import write_text

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def write_report(path: Path, evaluation: Evaluation, flips: Flips | None) -> None:
    colours = dict(zip(evaluation.models, cycle(COLOURS)))
    templates = Environment(loader=PackageLoader("tongyin.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    templates.filters["points"] = lambda share, sign="": f"{100 * share:{sign}.1f}"
    templates.filters["rate"] = lambda rate: f"{100 * rate:g}% noise" if rate else "No noise"
    typical = min(evaluation.rates, key=lambda rate: (rate == 0, abs(rate - TYPICAL_RATE)))
    page = templates.get_template("report.html.jinja").render(
        evaluation=evaluation,
        flips=flips,
        colours=colours,
        metrics={metric: METRIC_NAMES[metric] for metric in evaluation.scores[0].metrics},
        label_rates=sorted({evaluation.rates[0], typical}),
        curves=Markup(_curves(evaluation, colours)) if len(evaluation.rates) > 1 else None,
    )
    write_text(path, page)


def _curves(evaluation: Evaluation, colours: dict[str, str]) -> str:
    """The legend is left to the page, so that no text of the user's enters the picture."""
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes, rates = figure.subplots(), [100 * rate for rate in evaluation.rates]
    for model, colour in colours.items():
        points = [evaluation.score(model, rate).metrics[evaluation.metric] for rate in evaluation.rates]
        axes.plot(rates, [100 * point.value for point in points], "o-", color=colour)
        axes.fill_between(rates, [100 * p.low for p in points], [100 * p.high for p in points], fc=colour, alpha=0.15)
    axes.set(xlabel="Noise rate (%)", ylabel=METRIC_NAMES[evaluation.metric], xticks=rates)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    svg = StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "tongyin"}):
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + svg.getvalue().partition("<svg")[2]
