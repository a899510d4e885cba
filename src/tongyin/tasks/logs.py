"""Make examples from a caller's inputs and from the rows of a recogniser's log, with their N-best lists."""

import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tongyin.defaults import NO_INTENT, is_out_of_scope
from tongyin.errors import TongyinError, error_at, place
from tongyin.io.entities import read_spans
from tongyin.io.files import check_text
from tongyin.io.tables.table import Row, Table, cell_text, is_blank, nested
from tongyin.tasks.examples import Example, Hypothesis, LoggedCommand, Slot
from tongyin.tasks.task import log_softmax

log = logging.getLogger(__name__)

MOST_HYPOTHESES = 100
_HYPOTHESES_FORM = 'hypotheses must be a list of strings, or of objects such as {"text": "你好", "score": -0.2}.'


def read_input(table: Table, row: Row) -> Example:
    text, pair = _texts(table, row)
    try:
        hypotheses = read_hypotheses(table.value(row, "hypotheses"))
    except TongyinError as error:
        raise error_at(table.path, row.line, str(error)) from None
    return Example(text, pair, line=row.line, hypotheses=hypotheses)


def input_of(item: Any) -> Example:
    """Make an example from a string, a pair of strings, or a row of a log."""
    if isinstance(item, Example):
        return item
    if isinstance(item, str):
        return Example(check_text(str(item)))
    if isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        first, second = item
        return Example(check_text(str(first)), check_text(str(second)))
    if isinstance(item, Mapping):
        fields = {str(name).casefold(): value for name, value in item.items()}
        hypotheses = read_hypotheses(fields.get("hypotheses"))
        text = fields.get("text")
        pair = fields.get("text_pair")
        if text is None and hypotheses:
            text = max(hypotheses, key=lambda each: each.score or 0).text
        if isinstance(text, str) and isinstance(pair, str | None):
            return Example(check_text(text), pair and check_text(pair), hypotheses=hypotheses)
    raise TongyinError(f"Each input must be a string, a pair of strings, or a dict with a text, not {item!r:.60}.")


def read_hypotheses(cell: Any) -> tuple[Hypothesis, ...]:
    entries = nested(cell)
    if entries is None:
        return ()
    if not isinstance(entries, list):
        raise TongyinError(_HYPOTHESES_FORM)
    if len(entries) > MOST_HYPOTHESES:
        raise TongyinError(f"there are {len(entries):,} hypotheses; the limit is {MOST_HYPOTHESES}.")
    hypotheses = tuple(map(_hypothesis, entries))
    scores = [each.score for each in hypotheses if each.score is not None]
    # Google leaves out the confidence of all but the first.
    if 0 < len(scores) < len(hypotheses) and (hypotheses[0].score is None or not are_confidences(scores)):
        raise TongyinError("either every hypothesis has a score, or none has.")
    return hypotheses


def are_confidences(scores: Sequence[float]) -> bool:
    """Return whether scores are from 0 to 1, unlike log probabilities and Kaldi's large log likelihoods."""
    return all(0 <= score <= 1 for score in scores)


def _hypothesis(entry: Any) -> Hypothesis:
    """Read a hypothesis from a mapping, from a pair of a text and a score, or from a text alone."""
    if isinstance(entry, Mapping):
        fields = {str(name).casefold(): value for name, value in entry.items()}
        text = fields.get("text", fields.get("transcript"))
        score = fields.get("score", fields.get("confidence"))
    elif isinstance(entry, list | tuple) and len(entry) == 2:
        text, score = entry
    else:
        text = entry
        score = None
    if isinstance(score, str) and re.fullmatch(r"\s*[-+]?\d*\.?\d+([eE][-+]?\d+)?\s*", score):
        score = float(score)
    if not isinstance(text, str) or isinstance(score, bool) or not isinstance(score, int | float | None):
        raise TongyinError(_HYPOTHESES_FORM)
    if score is not None and not -math.inf < score < math.inf:
        raise TongyinError(f"a hypothesis has the score {score}, which is no finite number.")
    return Hypothesis(check_text(text), score)


def _texts(table: Table, row: Row) -> tuple[str, str | None]:
    """Return a row's text and its pair. Two of CLUE's tasks keep part of their input in other fields."""
    text = table.text(row, "text")
    if "text_pair" in table.roles:
        return text, table.text(row, "text_pair")
    keywords = row.values.get("keyword")
    target = row.values.get("target")
    if table.roles["text"] == "abst" and isinstance(keywords, list):  # CSL
        return text, "，".join(map(str, keywords))
    if isinstance(target, dict) and "span1_index" in target:  # WSC
        try:
            return text, _mark_mentions(text, target)
        except (KeyError, TypeError):
            raise error_at(table.path, row.line, "target needs the index and text of span1 and span2.") from None
    return text, None


def _mark_mentions(text: str, target: dict[str, Any]) -> str:
    """Write the two mentions of a WSC row into its text, as _noun_ and [pronoun]."""
    marks = []
    for span, (opening, closing) in {"span1": ("_", "_"), "span2": ("[", "]")}.items():
        start = target[f"{span}_index"]
        end = start + len(target[f"{span}_text"])
        marks += [(start, 1, opening), (end, 0, closing)]  # where two meet, the closing one stands first
    for position, _, mark in sorted(marks, reverse=True):
        text = text[:position] + mark + text[position:]
    return text


_SLOTS_FORM = 'slots must be a list such as [{"label": "destination", "value": "虹桥机场"}].'
_COMMANDS_FORM = 'commands must be a list such as [{"label": "on", "slots": {"name": "空调"}}].'
# A result's commands can be logged as they are.
_COMMAND_FIELDS = {"label", "intent", "slots", "text", "start", "end", "response", "metadata", "captures", "sentence"}


def is_log(table: Table) -> bool:
    return not table.roles.keys().isdisjoint({"transcript", "slots", "hypotheses", "commands"})


def read_heard(table: Table, row: Row) -> Example:
    """Read a row's input, and its transcript if it has one."""
    said = table.text(row, "transcript")
    return replace(read_input(table, row), transcript=said if said.strip() else None)


def with_entities(example: Example, table: Table, row: Row) -> Example:
    """Return the example with the row's entities: their offsets if it has them, and else its slots' values."""
    offsets = table.value(row, "entities")
    values = table.value(row, "slots")
    try:
        slots = _read_slots(values)
        if "entities" in table.roles and (nested(offsets) or "slots" not in table.roles):
            return replace(example, spans=read_spans(offsets, example.text), slots=slots or None)
    except ValueError as error:
        raise error_at(table.path, row.line, str(error)) from None
    if slots is None and nested(offsets) == []:  # the row says that it has none
        slots = ()
    return replace(example, slots=slots, has_offsets=False)


def read_commands(table: Table, row: Row) -> tuple[LoggedCommand, ...] | None:
    """Return the commands that a row lists, or None if its cell is empty."""
    entries = nested(table.value(row, "commands"))
    if entries is None:
        return None
    try:
        if not isinstance(entries, list | Mapping):
            raise ValueError(_COMMANDS_FORM)
        commands = tuple(map(_command, [entries] if isinstance(entries, Mapping) else entries))
    except (ValueError, TongyinError) as error:
        raise error_at(table.path, row.line, str(error)) from None
    return tuple(command for command in commands if not is_out_of_scope(command.label))


def with_commands(example: Example, commands: tuple[LoggedCommand, ...]) -> Example:
    slots = tuple(dict.fromkeys(slot for command in commands for slot in command.slots))
    label = commands[0].label if commands else NO_INTENT
    return replace(example, label=label, slots=slots, spans=(), has_offsets=False, commands=commands)


def _command(entry: Any) -> LoggedCommand:
    if not isinstance(entry, Mapping):
        raise ValueError(_COMMANDS_FORM)
    fields = {str(name).strip().casefold(): value for name, value in entry.items()}
    label = fields.get("label", fields.get("intent"))
    if isinstance(label, list | Mapping) or not cell_text(label).strip():
        raise ValueError(f"each command needs a label, but one is {dict(entry)!r:.80}.")
    for name in fields.keys() - _COMMAND_FIELDS:
        if not is_blank(fields[name]):  # it may be a slot, which would be lost in silence
            raise ValueError(f"a command has a label, slots and a text, but no {name!r:.40}. {_COMMANDS_FORM}")
    text = fields.get("text")
    if not (isinstance(text, str) or is_blank(text)):
        raise ValueError(f"a command's text must be a string, not {text!r:.60}.")
    clause = check_text(cell_text(text)).strip() or None
    return LoggedCommand(check_text(cell_text(label)).strip(), _read_slots(fields.get("slots")) or (), clause)


def with_implied_slots(examples: Sequence[Example]) -> list[Example]:
    """Take a row that names no slots to have none, if no row of its label has any. Otherwise they stay unknown."""
    may_have_slots = {""} | {example.label for example in examples if example.values}
    return [
        replace(example, slots=()) if example.label not in may_have_slots and not example.knows_entities else example
        for example in examples
    ]


def without_textless(examples: Sequence[Example], table: Table) -> list[Example]:
    """Skip the rows that have no text. One with a transcript is kept, since a recogniser may give nothing."""
    textless = [example.line for example in examples if not (example.text.strip() or example.transcript)]
    if textless and 2 * len(textless) >= len(examples):
        raise error_at(table.path, textless[0], "the text is missing, as in half of the rows or more.")
    if textless:
        log.warning(
            "%s: the text is missing. Such rows were skipped: %d.", place(table.path, textless[0]), len(textless)
        )
    return [example for example in examples if example.text.strip() or example.transcript]


def _read_slots(cell: Any) -> tuple[Slot, ...] | None:
    entries = nested(cell)
    if entries is None:
        return None
    if isinstance(entries, Mapping):
        entries = [entries] if _is_slot(entries) else list(_from_mapping(entries))
    if not isinstance(entries, list):
        raise ValueError(_SLOTS_FORM)
    return tuple(dict.fromkeys(map(_slot, entries)))


def _is_slot(entry: Mapping[Any, Any]) -> bool:
    return {"label", "value"} <= {str(name).casefold() for name in entry}


def _from_mapping(values: Mapping[Any, Any]) -> Iterator[dict[str, Any]]:
    """Yield the slots of a mapping such as `{"destination": "虹桥机场"}`.

    Parquet gives every row every key, so a null is no slot.
    """
    for label, value in values.items():
        each = value if isinstance(value, list) else [value]
        yield from ({"label": label, "value": one} for one in each if cell_text(one).strip())


def _slot(entry: Any) -> Slot:
    if not isinstance(entry, Mapping) or not _is_slot(entry):
        raise ValueError(_SLOTS_FORM)
    fields = {str(name).casefold(): value for name, value in entry.items()}
    parts = [fields[name] for name in Slot._fields]
    if any(isinstance(part, list | Mapping) for part in parts):
        raise ValueError(_SLOTS_FORM)
    slot = Slot(*(check_text(cell_text(part)).strip() for part in parts))
    if not all(slot):
        raise ValueError(f"a slot needs both a label and a value, but one is {dict(entry)!r:.80}.")
    return slot


TEXTS_READ = 5  # each costs a pass of the network
RANK_COST = 0.5  # in log probability, for each place in a list that has no scores
LEAST_CONFIDENCE = 1e-6


def weighted_texts(example: Example) -> dict[str, float]:
    """Return the texts to read for an example, with weights that add up to 1.

    The example's own text comes first and counts as much as the best hypothesis. The likeliest others follow.
    """
    if not example.hypotheses:
        return {example.text: 1.0}
    scores = _log_scores([each.score or 0.0 for each in example.hypotheses])
    chosen = {example.text: max(scores)}
    for at in np.argsort(-np.array(scores), kind="stable"):
        if len(chosen) < TEXTS_READ and example.hypotheses[at].text.strip():
            chosen.setdefault(example.hypotheses[at].text, scores[at])
    weights = np.exp(log_softmax(np.array(list(chosen.values()), dtype=float)))
    return dict(zip(chosen, weights.tolist(), strict=True))


def _log_scores(scores: list[float]) -> list[float]:
    """Return an N-best list's scores as logarithms, whether it gave those, confidences, or nothing but its order."""
    if not any(scores):
        return [-RANK_COST * rank for rank in range(len(scores))]
    if not are_confidences(scores):
        return scores
    # A confidence of 0 was not computed. Such hypotheses share what the best leaves over, and never outvote it.
    best = max(scores)
    unknown = max(min(1 - best, best / 2), LEAST_CONFIDENCE) / max(scores.count(0), 1)
    return [math.log(score or unknown) for score in scores]
