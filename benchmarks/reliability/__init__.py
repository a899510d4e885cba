"""Slow checks that need no data."""
