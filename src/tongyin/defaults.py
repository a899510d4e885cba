"""Defaults that every room may use, and that the command line shows without loading anything."""

from functools import lru_cache
from pathlib import Path

DEFAULT_BASE = "google-bert/bert-base-chinese"
LANGUAGES = ("cmn", "yue")
DEMO_DATA = Path(__file__).parent / "demo"
IN_SCOPE = 0.5  # the `in_scope` under which a text is turned away
NO_INTENT = "out_of_scope"
# Users who have examples of what is not for the assistant give them one of these labels.
OUT_OF_SCOPE_LABELS = (NO_INTENT, "out-of-scope", "out of scope", "oos", "nlu_fallback")


@lru_cache(maxsize=4096)  # it is asked of every label for every text
def is_out_of_scope(label: str) -> bool:
    return label.casefold() in OUT_OF_SCOPE_LABELS
