"""Results on standard output."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tongyin.defaults import IN_SCOPE

if TYPE_CHECKING:
    from rich.table import Column

    from tongyin import CorpusSource, Correction, Doubt, Entity, Evaluation, Export
    from tongyin.evaluation.results import Estimate
    from tongyin.inference.predictor import Prediction

log = logging.getLogger(__name__)

CHANGES_SHOWN = 5


def print_prediction(prediction: "Prediction", as_json: bool, is_for_a_person: bool = False) -> None:
    from tongyin import Correction, Interpretation

    if as_json:
        print_json_line(prediction.to_dict())
    elif isinstance(prediction, Correction):
        _print_correction(prediction)
    elif isinstance(prediction, Interpretation) and (is_for_a_person or sys.stdout.isatty()):
        print(*map(on_one_line, _cells(vars(prediction) | {"reason": None, "in_scope": None})), sep="\t")
        print(on_one_line(f"  → {_decision(prediction.to_dict())}"))
    else:  # a pipe gets one line for each text
        print(*map(on_one_line, _cells(vars(prediction))), sep="\t")


def _decision(result: dict[str, Any]) -> str:
    if result["commands"]:
        return f"{', then '.join(map(_command, result['commands']))} (confidence {result['confidence']:.2f})"
    words = "".join(f" {each['text']}" for each in result["unexplained"])
    reason = f" ({result['reason']}{words})" if result["reason"] else ""
    suggestions = " or ".join(map(_command, result["suggestions"]))
    return f"no command{reason}" + (f"; perhaps {suggestions}" if suggestions else "")


def _command(command: dict[str, Any]) -> str:
    return f"{command['label']}({', '.join(f'{slot}={value}' for slot, value in command['slots'].items())})"


def _cells(result: dict[str, Any]) -> Iterator[str]:
    yield result["text"]
    yield from filter(None, [result.get("text_pair")])
    if "label" in result:
        yield from (result["label"], f"{result['score']:.3f}")
    yield from (f"{label} ({result['scores'][label]:.3f})" for label in result.get("labels", ()))
    yield from map(_entity, result.get("entities", ()))
    if result.get("reason"):
        yield f"no command ({result['reason']})"
    in_scope = result.get("in_scope")
    if in_scope is not None and in_scope < IN_SCOPE:
        yield f"probably out of scope ({in_scope:.3f})"


def _print_correction(correction: "Correction") -> None:
    """Print a correction with its edits marked. A pipe gets the corrected text alone, a line for each text."""
    if not sys.stdout.isatty():
        print(re.sub("[\r\n]", " ", correction.corrected))
        return
    from rich.console import Console
    from rich.text import Text

    line = Text()
    done = 0
    for edit in correction.edits:
        line.append(on_one_line(correction.text[done : edit.start]))
        line.append(edit.original and f"[{edit.original}]", "red strike").append(edit.replacement, "bold green")
        done = edit.end
    Console(soft_wrap=True).print(line.append(on_one_line(correction.text[done:])))


def print_export(export: "Export") -> None:
    agreement = export.agreement
    print(f"The export gives the original's answer on {agreement.same_answers:.1%} of {agreement.texts} texts.")
    if export.evaluation:
        _print_table(export.evaluation)


def print_json_line(content: object) -> None:
    # Valid in JSON, but a reader that splits lines as Unicode does would cut there.
    line = json.dumps(content, ensure_ascii=False)
    print(re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line))


def print_fillings(text: str, masks: list[dict[str, float]], as_json: bool) -> None:
    if as_json:
        print_json_line({"text": text, "masks": masks})
        return
    answers = (", ".join(f"{token} {score:.3f}" for token, score in mask.items()) for mask in masks)
    print(*map(on_one_line, [text, *answers]), sep="\t")


def print_sources(sources: "list[CorpusSource]") -> None:
    from rich.table import Column

    rows = []
    for source in sources:
        dropped = "\n".join(f"{reason}: {count:,}" for reason, count in source.dropped.most_common())
        rows.append([source.name, f"{source.lines:,}", f"{source.characters:,}", dropped])
    counts = (Column(title, justify="right", no_wrap=True) for title in ("Lines", "Characters"))
    _print_rows([Column("Source", overflow="fold"), *counts, "Dropped"], rows)


def _entity(entity: "Entity") -> str:
    restored = "" if entity.restored == entity.text else f"→{entity.restored}"
    entry = f", id {entity.match.id}" if entity.match and entity.match.id is not None else ""
    return f"{entity.text}{restored} ({entity.label}, {entity.start}-{entity.end}{entry})"


def on_one_line(text: str) -> str:
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def print_evaluation(evaluation: "Evaluation", as_json: bool) -> None:
    if as_json:
        print(json.dumps(evaluation.to_dict(), ensure_ascii=False))
    else:
        _print_table(evaluation)
        for line in (*_comparison(evaluation), *_advice(evaluation, evaluation.models[-1])):
            print(on_one_line(line))
    for warning in evaluation.warnings:
        log.warning("%s", warning)
    for note in evaluation.notes:
        log.info("%s", note)


def _comparison(evaluation: "Evaluation") -> Iterator[str]:
    from tongyin.evaluation.results import main_changes

    yield from filter(None, [evaluation.verdict])
    for (model, condition), rows in main_changes(evaluation).items():
        for verb, is_mended in (("broke", False), ("mended", True)):
            own = [row for row in rows if row.is_mended == is_mended]
            if own:
                first = f", of which the first {CHANGES_SHOWN} are" * (len(own) > CHANGES_SHOWN)
                yield f"With {condition.lower()}, {model} {verb} {len(own)}{first}:"
                yield from (f"  line {r.line}: {r.text:.60}  {r.before} → {r.after}" for r in own[:CHANGES_SHOWN])


def print_doubts(doubts: "list[Doubt]", as_json: bool) -> None:
    for each in doubts:
        if as_json:
            print_json_line(vars(each))
        else:
            cells = each.text, each.label or "-", each.suggested, f"{each.doubt:.3f}"
            print(each.line, *map(on_one_line, cells), sep="\t")


def _advice(evaluation: "Evaluation", model: str) -> Iterator[str]:
    missed = evaluation.missed_names.get(model, ())
    names = [each.name for each in missed if each.helps and not each.listed]
    if names:
        yield f"Misheard names to add to the hot words: {', '.join(names[:8])}"
    aliases = [f"{alias} for {each.name}" for each in missed for alias in each.aliases]
    if aliases:
        yield f"Aliases to add: {', '.join(aliases[:8])}"
    confusions = evaluation.confusions.get(model)
    if confusions:
        costly = (f"{each.said or '∅'} → {each.heard or '∅'} ({each.count})" for each in confusions[:5])
        yield f"The mishearings that cost {model} most: {', '.join(costly)}"
    scope = evaluation.scope.get(model)
    if scope and scope.suggested.turned_away:
        point = scope.suggested
        yield (
            f"With in_scope at {point.threshold:g} or more, {model} passes {point.passed:.0%} of the rows in scope "
            f"and turns away {point.turned_away:.0%} of the others."
        )


def _print_table(evaluation: "Evaluation") -> None:
    from rich.table import Column

    from tongyin.evaluation.results import METRIC_NAMES, conditions
    from tongyin.tasks.datasets import TASKS

    metrics = list(evaluation.scores[0].metrics) if TASKS[evaluation.task].needs_every_metric else [evaluation.metric]
    rows = []
    for title, scores in conditions(evaluation).items():
        cells = [[_interval(score.metrics[metric]) for score in scores] for metric in metrics]
        if len(metrics) > 1:
            rows += [[title], *([f"  {evaluation.name_of(m)}", *own] for m, own in zip(metrics, cells, strict=True))]
        else:
            rows.append([title if evaluation.transcript_scores else f"{100 * scores[0].noise:g}%", *cells[0]])
    heading = "Scores" if len(metrics) > 1 else METRIC_NAMES[evaluation.metric]
    print(f"{heading} on {evaluation.examples} examples, with 95% intervals")
    models = (Column(model, overflow="fold") for model in evaluation.models)
    _print_rows(["Text" if evaluation.transcript_scores or len(metrics) > 1 else "Noise", *models], rows)


def _interval(estimate: "Estimate") -> str:
    return f"{100 * estimate.value:5.1f} ({100 * estimate.low:.1f}-{100 * estimate.high:.1f})"


def _print_rows(columns: "list[Column | str]", rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 120).print(table)
