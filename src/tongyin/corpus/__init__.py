"""Unlabelled text."""
