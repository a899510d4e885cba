"""Rasa's nlu.yml: examples under their intents, with entities marked in the text."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import Format, TextFile, check_text, require_holdable
from tongyin.io.tables.table import Row, Table

log = logging.getLogger(__name__)

# [北京](city), [北京](city:value), [北京]{"entity": "city"}, or a list of such objects.
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\(([^():]+)(?::[^()]*)?\)|(\{[^{}]*\}|\[\s*\{[^\[\]]*\}\s*\]))")
_UNREAD_MARKUP = re.compile(r"\][({]")


def read_rasa(file: TextFile) -> Table:
    """Read the examples. Synonyms, patterns and lookup tables hold none, and are passed over."""
    require_holdable(file.path)
    rows = []
    with_roles = []
    for intent, examples in _intents(file.path, _compose(file)):
        for line, marked in _examples(file.path, examples):
            try:
                text, entities = _unmarked(check_text(marked))
            except ValueError as error:
                raise error_at(file.path, line, str(error)) from None
            rows.append(Row(line, {"text": text, "label": intent, "entities": entities}))
            with_roles += [line for entity in entities if entity.keys() & {"role", "group"}]
    if with_roles:
        log.warning("%s, line %d: an entity's role and group are not learnt, only its name.", file.path, with_roles[0])
    if not rows:
        raise TongyinError(f"{file.path} has no examples of intents under `nlu:`, as Rasa's nlu.yml has.")
    roles = ["text", "label"]
    if any(row.values["entities"] for row in rows):
        roles.append("entities")
    return Table(file.path, ["text", "label", "entities"], {role: role for role in roles}, rows, Format.RASA)


def _compose(file: TextFile) -> Any:
    """Return YAML's nodes, which know their lines and leave an intent such as `yes` or `01` as it is written."""
    import yaml

    try:
        return yaml.compose(file.read(), yaml.BaseLoader)
    except TongyinError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise error_at(file.path, line, f"not valid YAML ({getattr(error, 'problem', error)}).") from None


def _fields(node: Any, name: str) -> list[Any]:
    is_mapping = node is not None and node.id == "mapping"
    return [value for key, value in node.value if key.value == name] if is_mapping else []


def _intents(path: Path, root: Any) -> Iterator[tuple[str, Any]]:
    seen = set()
    for item in (item for nlu in _fields(root, "nlu") if nlu.id == "sequence" for item in nlu.value):
        for intent in _fields(item, "intent"):
            line = intent.start_mark.line + 1
            blocks = _fields(item, "examples")
            if intent.id != "scalar" or not intent.value.strip() or not blocks:
                raise error_at(path, line, "an intent needs a name, and `examples:` below it.")
            for examples in blocks:
                if id(examples) in seen:
                    raise error_at(path, line, "this intent repeats another's examples through an alias.")
                seen.add(id(examples))
                yield intent.value, examples


def _examples(path: Path, node: Any) -> Iterator[tuple[int, str]]:
    if node.id == "scalar":
        for number, line in enumerate(node.value.split("\n"), node.start_mark.line + 1 + (node.style == "|")):
            if line.strip() and not line.lstrip().startswith("#"):
                if node.style == ">" or not line.lstrip().startswith("-"):
                    raise error_at(
                        path, number, "each example stands on a line that starts with -, after `examples: |`."
                    )
                yield number, line.lstrip()[1:].strip()
        return
    for item in node.value if node.id == "sequence" else [node]:
        text = next(iter(_fields(item, "text")), item)
        if text.id != "scalar":
            raise error_at(path, item.start_mark.line + 1, "an example is a line of text, after `examples: |`.")
        yield item.start_mark.line + 1, text.value.strip()


def _unmarked(marked: str) -> tuple[str, list[dict[str, Any]]]:
    text = ""
    entities = []
    done = 0
    for found in _ENTITY.finditer(marked):
        text += marked[done : found.start()]
        words, bare_label, as_json = found.groups()
        try:
            written = {"entity": bare_label} if bare_label else json.loads(as_json)
            fields = written[0] if isinstance(written, list) else written
            label = fields.pop("entity").strip()
        except (ValueError, KeyError, AttributeError, RecursionError):
            raise ValueError(f'{found[0][:60]} is not of the form [北京]{{"entity": "city"}}.') from None
        kept = {key: fields[key] for key in ("value", "role", "group") if key in fields}
        entities.append({"start": len(text), "end": len(text) + len(words), "label": label, **kept})
        text += words
        done = found.end()
    text += marked[done:]
    if _UNREAD_MARKUP.search(text):
        raise ValueError("an entity's brackets do not match. An entity is marked as [北京](city).")
    return text, entities
