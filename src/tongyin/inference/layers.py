"""Resolve the entities of slots that may share words, one layer of slots at a time."""

from collections.abc import Sequence
from functools import cache

from tongyin.inference.resolver import Resolver, TaggedText
from tongyin.names.index import Hotwords
from tongyin.tasks.ner import Entity


def resolve_layers(resolver: Resolver, layers: Sequence[TaggedText], hotwords: Hotwords | None) -> list[Entity]:
    """Return the entities of all layers. A listed name that the network missed is added only where there is none."""
    listed = resolver.hotwords if hotwords is None else hotwords
    matcher = listed.matcher() if listed and len(layers) > 1 else None
    fits = [matcher is not None and matcher.can_fill(*layer.labels) for layer in layers]
    tagged = [entity for layer in layers for entity in layer.entities]
    entities: list[Entity] = []
    for layer, has_names in zip(layers, fits, strict=True):
        # The resolver warns of a list that fits none of its slots, which is no fault if it fits another layer's.
        own_list = _no_names(listed.language) if listed and any(fits) and not has_names else hotwords
        resolved = resolver.resolve(layer, own_list)
        others = [*tagged, *entities]
        entities += (each for each in resolved if _overlaps(each, layer.entities) or not _overlaps(each, others))
    return sorted(entities, key=lambda entity: entity.start)


def _overlaps(entity: Entity, others: Sequence[Entity]) -> bool:
    return any(entity.start < other.end and other.start < entity.end for other in others)


@cache
def _no_names(language: str) -> Hotwords:
    return Hotwords(language=language)
