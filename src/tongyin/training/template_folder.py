"""Templates and their hot words as a model folder. Nothing is fitted, so it is written at once."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tongyin.assistant.schema import Schema
from tongyin.assistant.situation import read_pairs
from tongyin.assistant.template_reader import TemplateReader
from tongyin.assistant.values import KINDS
from tongyin.errors import require_choice
from tongyin.evaluation.model_card import write_card
from tongyin.inference.assistant import manifest_of
from tongyin.inference.resolver import Resolver


def save_templates(reader: TemplateReader, folder: Path, export: dict[str, Any] | None = None) -> None:
    Schema(kinds=reader.kinds, templates=reader.templates.document).save(folder)
    Resolver(reader.channel, reader.hotwords).save(folder, reader.context_keys)
    replace(manifest_of(reader), export=export or {}).save(folder)
    write_card(folder)


def read_slot_types(given: str | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(given, str):
        pairs = read_pairs(given, "--slot-types takes pairs such as when=datetime,level=percent")
        given = {slot: kind.lower() for slot, kind in pairs.items()}
    for slot, kind in (given or {}).items():
        require_choice(f"The kind of {slot}", kind, KINDS)
    return dict(given or {})
