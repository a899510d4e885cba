"""Scores under injected noise."""
