"""What a tagger hands to the resolver, without a network."""

import numpy as np

from tongyin import Entity
from tongyin.inference.resolver import TaggedText
from tongyin.text.spans import Tokens, tags_from_spans

TAGS = ["O", *(f"{prefix}-{label}" for label in ("LOC", "PER") for prefix in "BIES")]


def tagged(text, *spans):
    """By a tagger that is sure of its spans."""
    places = np.arange(len(text))
    chosen = np.array(tags_from_spans(spans, len(text), "BIOES"))[:, None] == TAGS
    entities = [Entity(start, end, text[start:end], label, 1.0, text[start:end]) for start, end, label in spans]
    return TaggedText(text, Tokens(places, places, places + 1), TAGS, np.where(chosen, 0.0, -9.0), None, entities)
