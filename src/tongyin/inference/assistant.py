"""An assistant's two readers: the templates read a request first, and the network of its logs reads the rest."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tongyin.assistant.schema import Schema
from tongyin.assistant.template_reader import TemplateReader
from tongyin.assistant.templates import Templates
from tongyin.inference.resolver import Resolver
from tongyin.names.index import Hotwords
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.tasks.nlu import Interpretation, Nlu

if TYPE_CHECKING:
    from tongyin.inference.labeller import Labeller

log = logging.getLogger(__name__)

# Home Assistant supplies these lists itself, so they may be empty, as in a home with no floors.
SUPPLIED_LISTS = ("name", "area", "floor")
_BEYOND_TEMPLATES = ("out_of_scope", "unexplained", "unknown_name", "too_long")


@dataclass(frozen=True)
class Assistant:
    templates: TemplateReader
    network: "Labeller | None" = None

    @property
    def hotwords(self) -> Hotwords | None:
        return self.templates.hotwords

    def predict(self, examples: Sequence[Example]) -> Iterator[Interpretation]:
        results = list(self.templates.predict(examples))
        left = [at for at, result in enumerate(results) if self.network and result.reason in _BEYOND_TEMPLATES]
        learnt = self.network.predict([examples[at] for at in left]) if self.network and left else ()
        for at, result in zip(left, learnt, strict=True):
            if result.commands or results[at].reason in ("out_of_scope", "too_long"):
                results[at] = result
        return iter(results)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return (self.network or self.templates).restore(examples)


def open_templates(
    templates: Templates, language: str | None, hotwords: Hotwords | None, kinds: Mapping[str, str] | None = None
) -> TemplateReader:
    """Return a reader, having checked that the hot words supply what the templates ask of them."""
    reader = TemplateReader(templates, language or templates.language or "cmn", hotwords, kinds)
    if hotwords is not None:
        require_lists(reader)
        _warn_of_missing_columns(reader, hotwords)
    return reader


def saved_templates(manifest: Manifest, schema: Schema, resolver: Resolver) -> TemplateReader:
    """Return a reader of a folder's templates, with the folder's hot words and its recogniser's confusions."""
    templates = Templates(schema.templates or {})
    return TemplateReader(templates, manifest.language, resolver.hotwords, schema.kinds, resolver.channel)


def manifest_of(reader: TemplateReader) -> Manifest:
    """Describe templates as a model that has no network."""
    return Manifest(
        task=Nlu.name,
        language=reader.language,
        vocabulary_size=0,
        labels=reader.intents,
        slot_labels=reader.slot_labels,
        commands=True,
    )


def require_lists(reader: TemplateReader) -> None:
    """Refuse templates with a list that neither they nor the hot words define."""
    matcher = reader.hotwords.matcher() if reader.hotwords else None
    for names, text in reader.grammar.name_lists.items():
        is_supplied = names.label in SUPPLIED_LISTS and reader.hotwords is not None
        if not (is_supplied or (matcher and matcher.can_fill(names.label))):
            advice = f"Define it under lists, or give --hotwords with entries whose label is {names.label}."
            raise reader.templates.error(text, f"there is no list {{{names.label}}}. {advice}")


def _warn_of_missing_columns(reader: TemplateReader, hotwords: Hotwords) -> None:
    """Warn of names that lack a column which their templates require, since they would never match, in silence."""
    required: dict[str, set[str]] = {}
    for names in reader.grammar.name_lists:
        required.setdefault(names.label, set()).update(each.key for each in names.conditions.required if not each.slot)
    if not any(required.values()):
        return
    entries = [entry for segment in hotwords.matcher().segments for entry in segment]
    known: dict[str, set[str]] = {label: set() for label in required}
    for entry in entries:
        if entry.label in known:
            known[entry.label].update(dict(entry.context))
    for label, keys in required.items():
        # The key belongs to the list whose entries have it, or failing that to any that the block names.
        others = set().union(*(columns for other, columns in known.items() if other != label))
        for key in sorted(keys - (others - known[label])):
            of_label = (entry for entry in entries if (entry.label or label) == label)
            lacking = [entry.name for entry in of_label if key not in dict(entry.context)]
            if lacking:
                log.warning(
                    "The templates for {%s} require `%s`, and the hot words have no such column for %s%s. "
                    "Those templates hold only if the request's context has it.",
                    label,
                    key,
                    lacking[0],
                    f" and {len(lacking) - 1:,} more" if len(lacking) > 1 else "",
                )
