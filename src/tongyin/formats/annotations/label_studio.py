"""Label Studio's JSON, in the flat form of its JSON-MIN and CSV exports."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tongyin.errors import error_at
from tongyin.formats.files import Reread
from tongyin.formats.tables.columns import Columns, plain_name
from tongyin.formats.tables.records import from_records
from tongyin.formats.tables.table import Row, Table

# Filled in a row that someone has annotated.
ANNOTATION_ID = "annotation_id"
BOOKKEEPING = frozenset(
    {"id", "annotator", ANNOTATION_ID, "created_at", "updated_at", "lead_time", "agreement", "was_cancelled"}
)


def is_label_studio(table: Table) -> bool:
    return {ANNOTATION_ID, "annotator"} <= set(map(plain_name, table.header))


def flattened(table: Table, naming: Columns) -> Table:
    """A row for each annotation, with the task's data and a column for each question. Other tables stay as they are."""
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
                if (answer := _answer(annotation["result"], questions)) not in answers:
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
            kind, items = "labels", [value]
        elif "start" in value:  # a question about one entity
            continue
        elif "choices" in value or "taxonomy" in value:
            kind, items = "choices", value.get("choices") or ["/".join(path) for path in value.get("taxonomy", ())]
        elif "rating" in value:
            kind, items = "rating", [value["rating"]]
        else:
            continue
        name = str(result.get("from_name") or kind)
        questions[name] = kind
        answer[name] += items
    for name in (name for name in answer if questions[name] == "labels"):
        answer[name].sort(key=lambda entity: str(entity.get("start")).zfill(9))  # so that equal answers compare equal
    return dict(answer)
