"""`audit`: which labels are probably wrong, and which unlabelled rows are most worth a label."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tongyin.defaults import NO_INTENT
from tongyin.errors import TongyinError, require_positive
from tongyin.inference.loading import load
from tongyin.inference.predictor import Model, check_shape
from tongyin.io.files import Data, StrPath
from tongyin.io.outputs import DATA, Output
from tongyin.io.reading import held, read_rows
from tongyin.io.tables.table import Row, Table
from tongyin.io.tables.writing import write_table
from tongyin.names.index import HotwordSource, as_hotwords
from tongyin.tasks.classify import label_role, read_label
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import read_commands, read_heard, with_commands
from tongyin.tasks.nlu import Interpretation, Nlu, has_right_commands
from tongyin.tasks.task import log_softmax
from tongyin.text.normalising import comparable
from tongyin.training.syllable_fitting import fit_syllables

log = logging.getLogger(__name__)

FOLDS = 5
LEAST_FOR_A_LABEL = 3  # rows; with fewer, the other rows say nothing of it
SUGGESTED, DOUBT, TIMES = "audit_suggests", "audit_doubt", "audit_times"


@dataclass(frozen=True)
class Doubt:
    """One row. `label` is empty if it has none, and it then stands for `times` rows with the same text."""

    line: int
    text: str
    label: str
    suggested: str
    doubt: float
    times: int = 1


def audit(
    model: StrPath | Model,
    data: Data,
    out: StrPath | None = None,
    *,
    top: int = 100,
    hotwords: HotwordSource | None = None,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> list[Doubt]:
    """The `top` unlabelled rows that are most worth labelling, and then every labelled row, the most doubtful first.

    `out` gets those rows with all their columns, so that it takes the place of `data` once it is filled in.
    """
    require_positive(top=top)
    target = None if out is None else Output.checked(out, DATA, data, hotwords)
    loaded = model if isinstance(model, Model) else load(model)
    if not (loaded.task in LABEL_TASKS and LABEL_TASKS[loaded.task].chooses_label):
        raise TongyinError(
            f"audit needs a model that gives one label for each text, and this one is for {loaded.task}."
        )
    table = held(read_rows(data, encoding, columns))
    table.require("text")
    rows = [(row, _labelled(table, row)) for row in table.rows]
    rows = [(row, example) for row, example in rows if example.text.strip() or example.label]
    if not (examples := [example for _, example in rows]):
        raise TongyinError(f"{table.path} has no texts.")
    check_shape(loaded, examples)
    results = list(loaded.stream(examples, hotwords=as_hotwords(hotwords, loaded.language, encoding)))
    found = dict(list(_worth_labelling(examples, results).items())[:top])
    doubts = _doubtful(examples, results, loaded)
    if LABEL_TASKS[loaded.task].gives_commands:
        doubts |= {at: _disputed(each, results[at]) for at, each in enumerate(examples) if each.commands is not None}
    found |= dict(sorted(doubts.items(), key=lambda item: -item[1].doubt))
    if target:
        _write(target, table, [(rows[at][0].values, doubt) for at, doubt in found.items()])
    return list(found.values())


def _labelled(table: Table, row: Row) -> Example:
    commands = read_commands(table, row)
    example = replace(read_heard(table, row), label=read_label(table, row))
    return example if commands is None else with_commands(example, commands)


def _disputed(example: Example, result: Interpretation) -> Doubt:
    """A row of commands is judged whole, so one that differs only in its slots is doubted too."""
    labels = [[each.label for each in own] for own in (example.commands or (), result.commands or result.suggestions)]
    given, suggested = (", ".join(own) or NO_INTENT for own in labels)
    if has_right_commands(example, result):
        return Doubt(example.line, example.text, given, given, (1 - result.confidence) / 2)
    if suggested == given and result.commands:
        suggested = LABEL_TASKS[Nlu.name].describe(result)
    return Doubt(example.line, example.text, given, suggested, (1 + result.confidence) / 2)


def _worth_labelling(examples: Sequence[Example], results: Sequence[Any]) -> dict[int, Doubt]:
    """By their place among the examples. A text that is often said is worth more, and one that has a label nothing."""
    alike = defaultdict(list)
    for at, example in enumerate(examples):
        alike[tuple(map(comparable, example.texts))].append(at)
    found = {}
    for first, *others in (places for places in alike.values() if not any(examples[at].label for at in places)):
        example, result = examples[first], results[first]
        sure = min(result.score, getattr(result, "confidence", 1), 1 if result.in_scope is None else result.in_scope)
        found[first] = Doubt(example.line, example.text, "", result.label, 1 - sure, 1 + len(others))
    return dict(sorted(found.items(), key=lambda item: -item[1].doubt * item[1].times ** 0.5))


def _doubtful(examples: Sequence[Example], results: Sequence[Any], model: Model) -> dict[int, Doubt]:
    """A model repeats the wrong labels that it learnt, so each row is also judged by the other rows alone."""
    if not (places := [at for at, example in enumerate(examples) if example.label]):
        return {}
    labels = sorted({*model.labels, *(examples[at].label for at in places)})
    chances = np.array([[results[at].scores.get(label, 0) for label in labels] for at in places])
    others = _by_other_rows([examples[at] for at in places], labels, model.language)
    chances, found = np.where(others.any(axis=1, keepdims=True), (chances + others) / 2, chances), {}
    for at, own in zip(places, chances, strict=True):
        example, given = examples[at], labels.index(examples[at].label)
        doubt = (1 + np.delete(own, given).max(initial=0) - own[given]) / 2
        found[at] = Doubt(example.line, example.text, example.label, labels[own.argmax()], float(doubt))
    return found


def _by_other_rows(examples: Sequence[Example], labels: list[str], language: str) -> np.ndarray:
    """Each label's probability under a syllable classifier that has not seen the row. All zeros where none can tell."""
    said = [replace(each, text=each.transcript or each.text) for each in examples]
    fold_of = {text: at % FOLDS for at, text in enumerate(dict.fromkeys(each.text for each in said))}
    chances = np.zeros((len(said), len(labels)))
    for fold in range(FOLDS):
        rest = [each for each in said if fold_of[each.text] != fold]
        known, counts = np.unique([each.label for each in rest], return_counts=True)
        if len(known) < 2 or examples[0].pair is not None:  # words alone cannot say how two texts relate
            continue
        classifier, rare = fit_syllables(rest, known.tolist(), language), set(known[counts < LEAST_FOR_A_LABEL])
        columns = list(map(labels.index, known))
        for at, each in enumerate(said):
            if fold_of[each.text] == fold and each.label in known and each.label not in rare:
                chances[at, columns] = np.exp(log_softmax(classifier.logits(each.text)))
    return chances


def _write(out: Output, table: Table, rows: list[tuple[dict[str, Any], Doubt]]) -> None:
    label = table.roles.get("commands") or table.roles.get(label_role(table), "label")
    header = list(dict.fromkeys([*table.header, label, SUGGESTED, DOUBT, TIMES]))
    records = [
        {label: ""} | values | {SUGGESTED: each.suggested, DOUBT: round(each.doubt, 3), TIMES: each.times}
        for values, each in rows
    ]
    write_table(out, header, records, table.written_names)
    unlabelled, disputed = sum(not d.label for _, d in rows), sum(d.label not in ("", d.suggested) for _, d in rows)
    log.info("Wrote %s: %d rows to label, and then %d labels to check.", out, unlabelled, disputed)
