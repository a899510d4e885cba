"""What a model reads from a row: its text, its pair, and the recogniser's other hypotheses."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import check_text
from tongyin.formats.tables.cells import nested
from tongyin.formats.tables.table import Row, Table
from tongyin.tasks.examples import Example, Hypothesis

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
    """From a string, a pair of strings, or a row of a log."""
    if isinstance(item, Example):
        return item
    if isinstance(item, str):
        return Example(check_text(str(item)))
    if isinstance(item, tuple | list) and len(item) == 2 and all(isinstance(text, str) for text in item):
        return Example(check_text(str(item[0])), check_text(str(item[1])))
    if isinstance(item, Mapping):
        fields = {str(name).casefold(): value for name, value in item.items()}
        hypotheses, text, pair = read_hypotheses(fields.get("hypotheses")), fields.get("text"), fields.get("text_pair")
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
    """As against log probabilities, which are negative, and Kaldi's log likelihoods, which are large."""
    return all(0 <= score <= 1 for score in scores)


def _hypothesis(entry: Any) -> Hypothesis:
    if isinstance(entry, Mapping):
        fields = {str(name).casefold(): value for name, value in entry.items()}
        entry = [fields.get("text", fields.get("transcript")), fields.get("score", fields.get("confidence"))]
    text, score = entry if isinstance(entry, list | tuple) and len(entry) == 2 else (entry, None)
    if isinstance(score, str) and re.fullmatch(r"\s*[-+]?\d*\.?\d+([eE][-+]?\d+)?\s*", score):
        score = float(score)
    if not isinstance(text, str) or isinstance(score, bool) or not isinstance(score, int | float | None):
        raise TongyinError(_HYPOTHESES_FORM)
    if score is not None and not -math.inf < score < math.inf:
        raise TongyinError(f"a hypothesis has the score {score}, which is no finite number.")
    return Hypothesis(check_text(text), score)


def _texts(table: Table, row: Row) -> tuple[str, str | None]:
    """A row's text and its pair. Two of CLUE's tasks keep part of their input in other fields."""
    text = table.text(row, "text")
    if "text_pair" in table.roles:
        return text, table.text(row, "text_pair")
    keywords, target = row.values.get("keyword"), row.values.get("target")
    if table.roles["text"] == "abst" and isinstance(keywords, list):  # CSL
        return text, "，".join(map(str, keywords))
    if isinstance(target, dict) and "span1_index" in target:  # WSC
        try:
            return text, _mark_mentions(text, target)
        except (KeyError, TypeError):
            raise error_at(table.path, row.line, "target needs the index and text of span1 and span2.") from None
    return text, None


def _mark_mentions(text: str, target: dict[str, Any]) -> str:
    marks = []
    for span, (opening, closing) in {"span1": ("_", "_"), "span2": ("[", "]")}.items():
        start = target[f"{span}_index"]
        marks += [(start, 1, opening), (start + len(target[f"{span}_text"]), 0, closing)]
    for position, _, mark in sorted(marks, reverse=True):
        text = text[:position] + mark + text[position:]
    return text
