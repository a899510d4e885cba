"""The labels and entities that annotation tools export, as plain answers."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

from tongyin.errors import TongyinError, error_at, place
from tongyin.io.conll import TAG, are_words, join_tokens, usual_tag
from tongyin.io.entities import listed_entities, moved, offsets_of, quote_of
from tongyin.io.files import Reread
from tongyin.io.tables.records import from_records
from tongyin.io.tables.table import (
    SPREADSHEET_ERRORS,
    Columns,
    Row,
    Table,
    Unreadable,
    cell_text,
    is_blank,
    nested,
    plain_name,
)
from tongyin.text.script import HAN, segment
from tongyin.text.spans import Span, chunks

log = logging.getLogger(__name__)

_COUNTS_TWICE = re.compile("[\U00010000-\U0010ffff]")
CLEAR_MAJORITY = 4  # times as many entities that fit one way of counting as fit the other


class _DoubtfulEntity(NamedTuple):
    """An entity that lies elsewhere if an emoji counts as two characters, as it does in a browser."""

    entity: Any
    text: str
    as_code_points: Span
    as_units: Span | None  # None if it would cut a character in two

    def covered(self, span: Span | None) -> str | None:
        return self.text[span.start : span.end] if span else None


def with_code_point_offsets(table: Table) -> Table:
    """Return the table with offsets that count code points.

    One file counts in one way. Its quotations show which, or else the way that puts its entities on whole words.
    """
    if "entities" not in table.roles or "text" not in table.roles:
        return table
    # Each of these counts the entities that speak for UTF-16 units, under True, and those that speak against.
    by_quotation = Counter[bool]()
    by_words = Counter[bool]()
    first_unquoted = None
    for row in table.rows:
        for each in _doubtful_entities(table, row):
            quote = quote_of(each.entity)
            if quote is not None:
                by_quotation[quote != each.covered(each.as_code_points)] += 1
            elif not isinstance(each.entity, Mapping) or "start_offset" in each.entity:
                first_unquoted = first_unquoted or (row.line, each)
                gain = _fit(each.text, each.as_units) - _fit(each.text, each.as_code_points)
                if gain:
                    by_words[gain > 0] += 1
    votes = by_quotation or by_words
    if first_unquoted is None or votes[False] > CLEAR_MAJORITY * votes[True]:
        return table
    if votes[True] <= CLEAR_MAJORITY * votes[False]:
        line, each = first_unquoted
        raise error_at(
            table.path,
            line,
            f"an entity is {each.covered(each.as_code_points)!r} if an emoji counts as one, and "
            f"{each.covered(each.as_units)!r} if it counts as two. "
            'Quote one, as in {"start": 4, "end": 6, "label": "LOC", "text": "北京"}, to settle the file.',
        )

    def converted(row: Row) -> dict[str, Any]:
        new = {
            cell_text(each.entity): moved(each.entity, each.as_units, each.text)
            for each in _doubtful_entities(table, row)
            if each.as_units
        }
        if not new:
            return {}
        entities = listed_entities(table.value(row, "entities"))
        return {table.roles["entities"]: [new.get(cell_text(entity), entity) for entity in entities]}

    return table.with_cells(converted)


def _doubtful_entities(table: Table, row: Row) -> Iterator[_DoubtfulEntity]:
    text = cell_text(row.values.get(table.roles["text"]))
    first_wide = _COUNTS_TWICE.search(text)
    if not first_wide:
        return
    units = accumulate((2 if ord(character) > 0xFFFF else 1 for character in text), initial=0)
    offset_of = {unit: offset for offset, unit in enumerate(units)}
    with suppress(ValueError):  # The reader of entities says what is wrong.
        for entity in listed_entities(table.value(row, "entities")):
            span = offsets_of(entity)
            if span.end > first_wide.start():
                is_whole = span.start in offset_of and span.end in offset_of
                as_units = Span(offset_of[span.start], offset_of[span.end], "") if is_whole else None
                yield _DoubtfulEntity(entity, text, span, as_units)


def _fit(text: str, span: Span | None) -> int:
    """Return how many of a span's two ends lie between words. A span that is impossible fits least of all."""
    if span is None or not 0 <= span.start < span.end <= len(text):
        return -1
    start = max(span.start - 10, 0)
    lengths = []
    for han, other in re.findall(f"([{HAN}]+)|([A-Za-z0-9]+|.)", text[start : span.end + 10], re.DOTALL):
        lengths += [length for length, _ in segment(han, "cmn")] if han else [len(other)]
    bounds = set(accumulate(lengths, initial=start))
    covered = text[span.start : span.end]
    return sum(end in bounds and edge.isalnum() for end, edge in ((span.start, covered[0]), (span.end, covered[-1])))


# The columns that are worked out from the tokens. No file names a column so.
JOINED_TEXT = "(tokens)"
TAGGED_ENTITIES = "(tags)"


def with_joined_tokens(table: Table) -> Table:
    """Add the text, and the entities that the tags spell. A table with no tokens stays as it is."""
    roles = {role: name for role, name in table.roles.items() if role not in ("tokens", "tags")}
    column = table.roles.get("tokens", "")
    first = next((row.values for row in table.rows if nested(row.values.get(column))), {}) if column else {}
    if not isinstance(nested(first.get(column)), list) or "entities" in roles:
        return replace(table, roles=roles)
    named = [table.roles[role] for role in ("tags", "labels", "label") if role in table.roles]
    tags = next((name for name in named if name == "ner_tags" or _are_tags(first.get(name), first[column])), None)
    if tags is None and "text" in roles:
        return replace(table, roles=roles)
    roles = {role: name for role, name in roles.items() if name != tags} | {"tokens": column}
    roles.setdefault("text", JOINED_TEXT)
    table = replace(table, roles=roles | ({"entities": TAGGED_ENTITIES, "tags": tags} if tags else {}))
    of_words = are_words(token for row in table.rows for token in _tokens(table, row))

    def joined(row: Row) -> dict[str, Any]:
        text, places = token_places(table, row, of_words)
        return {JOINED_TEXT: text, TAGGED_ENTITIES: _entities(table, row, places) if tags else None}

    return table.with_cells(joined)


def _are_tags(cell: Any, tokens: Any) -> bool:
    tags = nested(cell)
    if not isinstance(tags, list) or len(tags) != len(nested(tokens)):
        return False
    return all(type(tag) is int or TAG.fullmatch(cell_text(tag)) for tag in tags)


def _tokens(table: Table, row: Row) -> list[str]:
    return list(map(cell_text, table.items(row, "tokens") or ()))


def token_places(table: Table, row: Row, of_words: bool) -> tuple[str, list[Span] | None]:
    """Return the row's text, and where each token lies in it, unless they do not spell it."""
    tokens = _tokens(table, row)
    if table.roles["text"] == JOINED_TEXT:
        return join_tokens(tokens, of_words)
    text = table.text(row, "text")
    places = []
    end = 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return text, None
        end = start + len(token)
        places.append(Span(start, end, ""))
    return text, places


def _entities(table: Table, row: Row, places: list[Span] | None) -> list[dict[str, Any]] | Unreadable:
    column = table.roles["tags"]
    tags = nested(row.values.get(column)) or []
    if places is None:
        return Unreadable("", "the tokens do not spell the text.")
    if not isinstance(tags, list) or len(tags) != len(places):
        return Unreadable("", f"{column} must be a list with a tag for each of the {len(places)} tokens.")
    for tag in map(cell_text, tags):
        if not TAG.fullmatch(tag):
            problem = f"{column} holds {tag[:40]!r}, not a tag such as O or B-PER."
            if tag.isdecimal():
                problem += " Spell the tags out, or give the Dataset whose ClassLabel names them."
            return Unreadable("", problem)
    found = chunks([usual_tag(cell_text(tag)) for tag in tags])
    return [Span(places[start].start, places[end - 1].end, label)._asdict() for start, end, label in found]


# Filled in a row that someone has annotated.
ANNOTATION_ID = "annotation_id"
BOOKKEEPING = frozenset(
    {"id", "annotator", ANNOTATION_ID, "created_at", "updated_at", "lead_time", "agreement", "was_cancelled"}
)


def is_label_studio(table: Table) -> bool:
    return {ANNOTATION_ID, "annotator"} <= set(map(plain_name, table.header))


def flattened(table: Table, naming: Columns) -> Table:
    """Return a row for each of Label Studio's annotations, with a column for each question.

    Other tables stay as they are.
    """
    if "data" not in table.header or "text" in table.roles:
        return table
    first = next(iter(table.rows)).values
    if isinstance(first.get("data"), str):  # doccano's earlier name for the text
        return replace(table, roles=table.roles | {"text": "data"})
    if not isinstance(first.get("data"), dict):
        return table
    questions: dict[str, str] = {}
    flat = from_records(table.path, Reread(lambda: _rows(table, questions)), naming, table.format)
    roles = dict(flat.roles)
    # What was annotated outranks a field that was imported with the text.
    for role, kind in {"label": "choices", "entities": "labels"}.items():
        asked = [name for name in questions if questions[name] == kind and name not in naming.renamed.values()]
        if len(asked) == 1 and not {role, "labels" if role == "label" else role} & naming.renamed.keys():
            roles = {other: name for other, name in roles.items() if name != asked[0]} | {role: asked[0]}
    return replace(flat, roles=roles)


def _rows(table: Table, questions: dict[str, str]) -> Iterator[Row]:
    for row in table.rows:
        task = row.values
        try:
            done = [each for each in task.get("annotations") or task.get("completions") or () if _counts(each)]
            answers: list[dict[str, Any]] = []
            for annotation in [each for each in done if each.get("ground_truth")] or done:
                answer = _answer(annotation["result"], questions)
                if answer not in answers:
                    answers.append(answer)
                    who = {"annotator": annotation.get("completed_by"), ANNOTATION_ID: annotation.get("id") or 0}
                    yield Row(row.line, {"id": task.get("id")} | task["data"] | answer | who)
            if not answers:
                yield Row(row.line, {"id": task.get("id")} | task["data"] | {"annotator": None, ANNOTATION_ID: None})
        except (KeyError, TypeError, AttributeError, IndexError):
            problem = "this is not a task as Label Studio exports it, with its data and its annotations' results."
            raise error_at(table.path, row.line, problem) from None


def _counts(annotation: dict[str, Any]) -> bool:
    return not (annotation.get("was_cancelled") or annotation.get("skipped"))


def _answer(results: list[dict[str, Any]], questions: dict[str, str]) -> dict[str, Any]:
    answer: dict[str, list[Any]] = defaultdict(list)
    for result in results:
        value = result.get("value") or {}  # a relation has none
        if "labels" in value:
            kind = "labels"
            items = [value]
        elif "start" in value:  # a question about one entity
            continue
        elif "choices" in value or "taxonomy" in value:
            kind = "choices"
            items = value.get("choices") or ["/".join(path) for path in value.get("taxonomy", ())]
        elif "rating" in value:
            kind = "rating"
            items = [value["rating"]]
        else:
            continue
        name = str(result.get("from_name") or kind)
        questions[name] = kind
        answer[name] += items
    for name in (name for name in answer if questions[name] == "labels"):
        answer[name].sort(key=lambda entity: str(entity.get("start")).zfill(9))  # so that equal answers compare equal
    return dict(answer)


_CLASS_ROLES = ("label", "labels")


def with_answer_roles(table: Table) -> Table:
    """Give each column of answers the role that its cells show. The cells stay as they are."""
    roles = dict(table.roles)
    spare = [name for name in table.header if name not in roles.values() and plain_name(name) not in BOOKKEEPING]
    candidates = [roles[role] for role in _CLASS_ROLES if role in roles]
    if is_label_studio(table):
        candidates += spare
    with_spans = [name for name in candidates if _holds_spans(table, name)]
    if with_spans and "entities" not in roles:
        if len(with_spans) > 1:
            names = " and ".join(with_spans)
            raise TongyinError(f"{table.path} has entities in {names}. Choose with --columns entities=NAME.")
        roles["entities"] = with_spans[0]
    roles = {role: name for role, name in roles.items() if role not in _CLASS_ROLES or name not in with_spans}
    if not roles.keys() & _CLASS_ROLES:
        if "cats" in spare:  # doccano's intents, beside its slots
            roles["label"] = "cats"
        elif is_label_studio(table) and len(spare) == 1 and "entities" not in roles:
            roles["label"] = spare[0]
    cells = (row.values.get(roles["label"]) for row in table.rows)
    if "label" in roles and "labels" not in roles and any(len(_classes(table, cell)) > 1 for cell in cells):
        roles["labels"] = roles.pop("label")
    return with_code_point_offsets(replace(table, roles=roles))


def _holds_spans(table: Table, column: str) -> bool:
    cells = (nested(row.values.get(column)) for row in table.rows)
    first = next((cell[0] for cell in cells if isinstance(cell, list) and cell), None)
    if isinstance(first, Mapping):
        return any(str(key).casefold().startswith("start") for key in first)
    return isinstance(first, list)


def _is_doccano_csv(table: Table) -> bool:
    return "id" in table.header and ("Comments" in table.header or table.roles.get("text") == "data")


def _classes(table: Table, cell: Any) -> list[Any]:
    found = nested(cell)
    if isinstance(found, Mapping) and "choices" in found:
        found = found["choices"]
    if isinstance(found, str) and "#" in found and _is_doccano_csv(table) and all(found.split("#")):
        return found.split("#")
    if isinstance(found, list):
        return found
    return [] if found is None else [cell]


def with_plain_answers(table: Table) -> Table:
    """Return the annotated rows, with one class in `label`, or with a list of them in `labels`."""
    if is_label_studio(table):
        table = _without_unannotated(table, next(name for name in table.header if plain_name(name) == ANNOTATION_ID))
    role = "label" if "label" in table.roles else "labels"
    column = table.roles.get(role, "")
    is_exported = is_label_studio(table) or _is_doccano_csv(table)
    if not column or (column.casefold() == "labels" and not is_exported):
        return table
    if not is_exported and not any(isinstance(nested(row.values.get(column)), list | Mapping) for row in table.rows):
        return table
    if role == "labels" and not is_exported:
        _require_lists_throughout(table, column)

    def plain(row: Row) -> dict[str, Any]:
        classes = _classes(table, table.value(row, role))
        for label in classes:
            if isinstance(nested(label), list | Mapping) or cell_text(label) in SPREADSHEET_ERRORS:
                raise error_at(table.path, row.line, f"{column} holds {cell_text(label):.60}, which is no class.")
        return {column: classes if role == "labels" else next(iter(classes), None)}

    answered = table.with_cells(plain)
    is_partial = role == "labels" or table.roles.keys() & {"entities", "slots", "commands", "transcript", "hypotheses"}
    return answered if is_partial else _without_unannotated(answered, column)


def _require_lists_throughout(table: Table, column: str) -> None:
    """Refuse one list among single classes, which is more likely a slip than a wish for several labels."""
    cells = [(row.line, nested(row.values.get(column))) for row in table.rows]
    single = next((cell for _, cell in cells if isinstance(cell, str)), None)
    line = next((line for line, cell in cells if len(_classes(table, cell)) > 1), None)
    if single and line is not None:
        raise error_at(
            table.path,
            line,
            f"{column} holds several values, while other rows hold one, such as {single:.40}. If a text may have "
            "several labels, call the column labels.",
        )


def _without_unannotated(table: Table, column: str) -> Table:
    rows = list(table.rows)
    skipped = [row.line for row in rows if is_blank(row.values.get(column))]
    if skipped:
        if len(skipped) == len(rows):
            raise TongyinError(f"{table.path} has no annotated rows.")
        log.warning("%s: not annotated. Such rows were skipped: %d.", place(table.path, skipped[0]), len(skipped))
    return replace(table, rows=[row for row in rows if not is_blank(row.values.get(column))])
