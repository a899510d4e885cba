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
# The columns that an audit adds to the user's own.
SUGGESTED = "audit_suggests"
DOUBT = "audit_doubt"
TIMES = "audit_times"


@dataclass(frozen=True)
class Doubt:
    """One row of an audit. `label` is empty if it has none, and it then stands for `times` rows with the same text."""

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
    """Return the `top` unlabelled rows most worth labelling, and then every labelled row, the most doubtful first.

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
    rows = []
    examples = []
    for row in table.rows:
        example = _labelled(table, row)
        if example.text.strip() or example.label:
            rows.append(row)
            examples.append(example)
    if not examples:
        raise TongyinError(f"{table.path} has no texts.")
    check_shape(loaded, examples)
    results = list(loaded.stream(examples, hotwords=as_hotwords(hotwords, loaded.language, encoding)))
    found = dict(list(_worth_labelling(examples, results).items())[:top])
    doubts = _doubtful(examples, results, loaded)
    if LABEL_TASKS[loaded.task].gives_commands:
        doubts |= {at: _disputed(each, results[at]) for at, each in enumerate(examples) if each.commands is not None}
    for at in sorted(doubts, key=lambda at: -doubts[at].doubt):
        found[at] = doubts[at]
    if target:
        _write(target, table, [(rows[at].values, doubt) for at, doubt in found.items()])
    return list(found.values())


def _labelled(table: Table, row: Row) -> Example:
    commands = read_commands(table, row)
    example = replace(read_heard(table, row), label=read_label(table, row))
    return example if commands is None else with_commands(example, commands)


def _disputed(example: Example, result: Interpretation) -> Doubt:
    """Judge a row of commands as a whole, so that one which differs only in its slots is doubted too."""
    given = ", ".join(command.label for command in example.commands or ()) or NO_INTENT
    suggested = ", ".join(command.label for command in result.commands or result.suggestions) or NO_INTENT
    if has_right_commands(example, result):
        return Doubt(example.line, example.text, given, given, (1 - result.confidence) / 2)
    if suggested == given and result.commands:
        suggested = LABEL_TASKS[Nlu.name].describe(result)
    return Doubt(example.line, example.text, given, suggested, (1 + result.confidence) / 2)


def _worth_labelling(examples: Sequence[Example], results: Sequence[Any]) -> dict[int, Doubt]:
    """Return the unlabelled examples by index, the most useful first.

    A text that is often said is worth more, and one that has a label elsewhere is left out.
    """
    alike = defaultdict(list)
    for at, example in enumerate(examples):
        alike[tuple(map(comparable, example.texts))].append(at)
    found = {}
    for places in alike.values():
        if any(examples[at].label for at in places):
            continue
        first = places[0]
        example = examples[first]
        result = results[first]
        sure = min(result.score, getattr(result, "confidence", 1), 1 if result.in_scope is None else result.in_scope)
        found[first] = Doubt(example.line, example.text, "", result.label, 1 - sure, len(places))
    by_worth = sorted(found, key=lambda at: -found[at].doubt * found[at].times ** 0.5)
    return {at: found[at] for at in by_worth}


def _doubtful(examples: Sequence[Example], results: Sequence[Any], model: Model) -> dict[int, Doubt]:
    """Return the doubt in each labelled example, by index.

    A model may repeat the wrong labels that it learnt, so each row is also judged by the other rows alone.
    """
    places = [at for at, example in enumerate(examples) if example.label]
    if not places:
        return {}
    labels = sorted({*model.labels, *(examples[at].label for at in places)})
    chances = np.array([[results[at].scores.get(label, 0) for label in labels] for at in places])
    others = _by_other_rows([examples[at] for at in places], labels, model.language)
    chances = np.where(others.any(axis=1, keepdims=True), (chances + others) / 2, chances)
    found = {}
    for at, own in zip(places, chances, strict=True):
        example = examples[at]
        doubt = 1 - own[labels.index(example.label)]
        found[at] = Doubt(example.line, example.text, example.label, labels[own.argmax()], float(doubt))
    return found


def _by_other_rows(examples: Sequence[Example], labels: list[str], language: str) -> np.ndarray:
    """Return each label's probability under a syllable classifier that has not seen the row.

    A row is all zeros where the other rows cannot tell.
    """
    said = [replace(each, text=each.transcript or each.text) for each in examples]
    fold_of = {text: at % FOLDS for at, text in enumerate(dict.fromkeys(each.text for each in said))}
    chances = np.zeros((len(said), len(labels)))
    for fold in range(FOLDS):
        rest = [each for each in said if fold_of[each.text] != fold]
        known, counts = np.unique([each.label for each in rest], return_counts=True)
        if len(known) < 2 or examples[0].pair is not None:  # words alone cannot say how two texts relate
            continue
        classifier = fit_syllables(rest, known.tolist(), language)
        rare = set(known[counts < LEAST_FOR_A_LABEL])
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
    unlabelled = sum(not doubt.label for _, doubt in rows)
    disputed = sum(doubt.label not in ("", doubt.suggested) for _, doubt in rows)
    log.info("Wrote %s: %d rows to label, and then %d labels to check.", out, unlabelled, disputed)
