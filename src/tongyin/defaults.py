"""Defaults that the command line shows without loading anything."""

DEFAULT_BASE = "google-bert/bert-base-chinese"
