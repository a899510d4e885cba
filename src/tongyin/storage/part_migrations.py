"""Bring the parts of a model that format 1 saved to the present format, and name the files of its folders."""

from collections.abc import Collection

import numpy as np

from tongyin.storage.manifest import CARD_FILE, NAMES_FILE, PARTS, Manifest
from tongyin.storage.migrations import Content


def migrated_restorer(arrays: Content) -> Content:
    """Bring a restorer's arrays to the present format.

    Format 1 did not keep the traditional spellings that the user's text prefers.
    """
    return {"spellings": np.zeros_like(arrays["alphabet"])} | arrays


def migrated_names(content: Content) -> Content:
    """Bring names.json to the present format. Format 1 did not count misheard syllables."""
    return {"confusions": {}} | content


def files_saved_without_checksums(manifest: Manifest | None, tokenizer_files: Collection[str]) -> set[str]:
    """Return what tongyin may have written in a folder from before there were checksums to list it."""
    if manifest is None:
        return {*tokenizer_files, *PARTS}
    names = {*tokenizer_files, *manifest.files()}
    if manifest.restores:
        names.add(NAMES_FILE)
    if manifest.export.get("format") == "transformers":  # only this export had a card
        names.add(CARD_FILE)
    return names
