"""Restore the intended spelling of a text with a noisy-channel model, before a network reads it."""
