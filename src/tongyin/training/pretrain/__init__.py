"""Continued pretraining, by recipe."""
