"""Defaults that every room may use, and that the command line shows without loading anything."""

from pathlib import Path

DEFAULT_BASE = "google-bert/bert-base-chinese"
LANGUAGES = ("cmn", "yue")
DEMO_DATA = Path(__file__).parent / "demo"
IN_SCOPE = 0.5  # the `in_scope` under which a text is turned away
