"""Results on standard output."""

import json
import logging
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.table import Column

    from tongyin import Classification, CorpusSource, Entity, Evaluation, Tagging

log = logging.getLogger(__name__)


def print_prediction(prediction: "Classification | Tagging", as_json: bool) -> None:
    from tongyin import Tagging

    if as_json:
        _print_json_line(prediction.to_dict())
        return
    if isinstance(prediction, Tagging):
        cells = [prediction.text, *map(_entity, prediction.entities)]
    else:
        cells = [*filter(None, [prediction.text_pair]), prediction.label, f"{prediction.score:.3f}"]
        cells.insert(0, prediction.text)
    print(*map(_on_one_line, cells), sep="\t", flush=True)


def _print_json_line(content: object) -> None:
    # Valid in JSON, but a reader that splits lines as Unicode does would cut there.
    line = json.dumps(content, ensure_ascii=False)
    print(re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line), flush=True)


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

    rows = []
    for rate in evaluation.rates:
        scores = (evaluation.score(model, rate).metrics[evaluation.metric] for model in evaluation.models)
        rows.append(
            [f"{100 * rate:g}%", *(f"{100 * e.value:5.1f} ({100 * e.low:.1f}-{100 * e.high:.1f})" for e in scores)]
        )
    print(f"{METRIC_NAMES[evaluation.metric]} on {evaluation.examples} examples, with 95% intervals")
    _print_rows(["Noise", *(Column(model, overflow="fold") for model in evaluation.models)], rows)


def _print_rows(columns: "list[Column | str]", rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)
