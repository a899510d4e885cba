"""Results on standard output."""

import json
import logging
import re
import sys
from itertools import product
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Column

    from tongyin import Classification, CorpusSource, Correction, Entity, Evaluation, Export, Tagging

log = logging.getLogger(__name__)


def print_prediction(prediction: "Classification | Tagging | Correction", as_json: bool) -> None:
    from tongyin import Correction, Tagging

    if as_json:
        _print_json_line(prediction.to_dict())
        return
    if isinstance(prediction, Correction):
        _print_correction(prediction)
        return
    if isinstance(prediction, Tagging):
        cells = [prediction.text, *map(_entity, prediction.entities)]
    else:
        cells = [*filter(None, [prediction.text_pair]), prediction.label, f"{prediction.score:.3f}"]
        cells.insert(0, prediction.text)
    print(*map(_on_one_line, cells), sep="\t")


def _print_correction(correction: "Correction") -> None:
    """A pipe gets the corrected text alone, a line for each text."""
    if not sys.stdout.isatty():
        print(re.sub("[\r\n]", " ", correction.corrected))
        return
    from rich.console import Console
    from rich.text import Text

    line, done = Text(), 0
    for edit in correction.edits:
        line.append(_on_one_line(correction.text[done : edit.start]))
        line.append(edit.original and f"[{edit.original}]", "red strike").append(edit.replacement, "bold green")
        done = edit.end
    Console(soft_wrap=True).print(line.append(_on_one_line(correction.text[done:])))


def print_export(export: "Export") -> None:
    agreement = export.agreement
    print(f"The export gives the original's answer on {agreement.same_answers:.1%} of {agreement.texts} texts.")
    if export.evaluation:
        _print_table(export.evaluation)


def _print_json_line(content: object) -> None:
    # Valid in JSON, but a reader that splits lines as Unicode does would cut there.
    line = json.dumps(content, ensure_ascii=False)
    print(re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line))


def print_fillings(text: str, masks: list[dict[str, float]], as_json: bool) -> None:
    if as_json:
        _print_json_line({"text": text, "masks": masks})
        return
    answers = (", ".join(f"{token} {score:.3f}" for token, score in mask.items()) for mask in masks)
    print(*map(_on_one_line, [text, *answers]), sep="\t")


def print_sources(sources: "list[CorpusSource]") -> None:
    from rich.table import Column

    rows = [
        [s.name, f"{s.lines:,}", f"{s.characters:,}", "\n".join(f"{why}: {n:,}" for why, n in s.dropped.most_common())]
        for s in sources
    ]
    counts = (Column(title, justify="right", no_wrap=True) for title in ("Lines", "Characters"))
    _print_rows([Column("Source", overflow="fold"), *counts, "Dropped"], rows)


def _entity(entity: "Entity") -> str:
    restored = "" if entity.restored == entity.text else f"→{entity.restored}"
    return f"{entity.text}{restored} ({entity.label}, {entity.start}-{entity.end})"


def _on_one_line(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def print_evaluation(evaluation: "Evaluation", as_json: bool) -> None:
    if as_json:
        print(json.dumps(evaluation.to_dict(), ensure_ascii=False))
    else:
        _print_table(evaluation)
    for note in evaluation.notes:
        log.info("%s", note)


def _print_table(evaluation: "Evaluation") -> None:
    from rich.table import Column

    from tongyin.evaluation.results import METRIC_NAMES

    # No one figure says whether a corrector is safe to use.
    metrics = list(evaluation.scores[0].metrics) if evaluation.task == "correct" else [evaluation.metric]
    named, rows = len(metrics) > 1, []
    for rate, metric in product(evaluation.rates, metrics):
        scores = (evaluation.score(model, rate).metrics[metric] for model in evaluation.models)
        cells = (f"{100 * e.value:5.1f} ({100 * e.low:.1f}-{100 * e.high:.1f})" for e in scores)
        rows.append([f"{100 * rate:g}%", *[METRIC_NAMES[metric]] * named, *cells])
    title = "Scores" if named else METRIC_NAMES[evaluation.metric]
    print(f"{title} on {evaluation.examples} examples, with 95% intervals")
    _print_rows(["Noise", *["Metric"] * named, *(Column(model, overflow="fold") for model in evaluation.models)], rows)


def _print_rows(columns: "list[Column | str]", rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)
