"""Tokens, windows and the torch network."""
