"""Rows of `tokens` and `ner_tags`, as the Hugging Face Hub keeps tagged text."""

from dataclasses import replace
from typing import Any

from tongyin.formats.tables.cells import Unreadable, cell_text, nested
from tongyin.formats.tables.table import Row, Table
from tongyin.formats.tagged import TAG, are_words, join_tokens, usual_tag
from tongyin.text.spans import Span, chunks

# The columns that are worked out from the tokens. No file names a column so.
JOINED_TEXT, TAGGED_ENTITIES = "(tokens)", "(tags)"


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
    """The row's text, and where each token lies in it, unless they do not spell it."""
    tokens = _tokens(table, row)
    if table.roles["text"] == JOINED_TEXT:
        return join_tokens(tokens, of_words)
    text, places, end = table.text(row, "text"), [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            return text, None
        places.append(Span(start, end := start + len(token), ""))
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
            advice = "Spell the tags out, or give the Dataset whose ClassLabel names them." * tag.isdecimal()
            return Unreadable("", f"{column} holds {tag[:40]!r}, not a tag such as O or B-PER. {advice}".strip())
    found = chunks([usual_tag(cell_text(tag)) for tag in tags])
    return [Span(places[start].start, places[end - 1].end, label)._asdict() for start, end, label in found]
