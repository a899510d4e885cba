"""Readings, how sounds are confused, alignment by sound, and noise."""
