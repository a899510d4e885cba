"""Tokens, markers and windows, with offsets."""
